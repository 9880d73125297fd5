import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { Asset } from './asset';
import { Build, describeMessage } from './esbuild';
import { foldersUp } from './npm/project';
import { textOfFile } from './text-file';

const MAX_WARNINGS = 5;
/** Reported with the other loads that a bundle cannot follow. */
const REPORTED_ELSEWHERE = ['require-resolve-not-external'];
const STRING_OR_COMMENT = /("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[^]*?\*\//g;

/** How a bundle may behave otherwise than its source does under `tsc` and `node`, in sentences. */
export function differencesOf({ folder, entry }: Asset, { warnings }: Build, bundle: string): string[] {
  const differences = warnings
    .filter(({ id }) => !REPORTED_ELSEWHERE.includes(id))
    .slice(0, MAX_WARNINGS)
    .map(({ location, ...message }) => {
      const place = location && { ...location, file: relative('.', join(folder, location.file)) };
      return `esbuild warns of ${describeMessage({ ...message, location: place })}. Correct it, or set \`bundle: false\`.`;
    });
  const config = foldersUp(dirname(resolve(folder, entry)))
    .map((parent) => join(parent, 'tsconfig.json'))
    .find((path) => existsSync(path));
  if (config !== undefined && bundle.includes('__decorateClass(') && emitsMetadata(config, [])) {
    differences.push(
      `${relative('.', config)} sets emitDecoratorMetadata, which esbuild ignores, so decorators get no types. ` +
        'Compile with tsc first, and give Code.fromAsset() its output.',
    );
  }
  return differences;
}

/** Nothing if neither the file nor those that it extends say. */
function emitsMetadata(config: string, visited: readonly string[]): boolean | undefined {
  const text = textOfFile(config, readFileSync(config)).replace(STRING_OR_COMMENT, '$1');
  const own = /"emitDecoratorMetadata"\s*:\s*(true|false)/.exec(text)?.[1];
  if (own !== undefined) return own === 'true';
  const bases = /"extends"\s*:\s*("[^"]*"|\[[^\]]*\])/.exec(text)?.[1].match(/(?<=")[^",\s][^"]*(?=")/g) ?? [];
  return bases
    .flatMap((base) => locateBase(config, base) ?? [])
    .filter((base) => !visited.includes(base))
    .map((base) => emitsMetadata(base, [...visited, config]))
    .filter((answer) => answer !== undefined)
    .pop();
}

function locateBase(config: string, base: string): string | undefined {
  for (const specifier of [base, `${base}.json`, `${base}/tsconfig.json`].filter((path) => path.endsWith('.json'))) {
    try {
      return createRequire(config).resolve(specifier);
    } catch {
      // esbuild warns of a base that is missing.
    }
  }
  return undefined;
}
