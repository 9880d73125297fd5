import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { STARTER_FILES } from '../src/scaffold/starter';

/** `init` writes an example, which the linter and the tests keep sound. As JSON, no user's jest finds its test. */
export function copyStarter(root: string = resolve(__dirname, '..')): void {
  const textOf = (path: string): string =>
    readFileSync(join(root, 'examples/starter', path), 'utf8').replaceAll('\r\n', '\n');
  const texts = Object.fromEntries(STARTER_FILES.map((path) => [path, textOf(path)]));
  writeFileSync(join(root, 'dist/starter.json'), JSON.stringify(texts));
}
