// Whether common npm libraries give the same result in a bundle as they do under plain Node.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { USES } from './libraries/uses';
import { InputError } from '../src/constructs/core/checks/checker';
import { packageAsset } from '../src/constructs/function/languages/package-code';
import { conventionOf } from '../src/constructs/function/packaging/convention';

const FOLDER = resolve(__dirname, '../.cache/libraries');
const CALL =
  'import(process.argv[1]).then(({ handler }) => handler()).then((value) => { console.log(JSON.stringify(value)); process.exit(); })';

type Verdict = 'agrees' | 'refused at synth' | 'DIFFERS';

function install(): void {
  const dependencies = Object.fromEntries(Object.entries(USES).map(([name, [version]]) => [name, version]));
  mkdirSync(FOLDER, { recursive: true });
  writeFileSync(join(FOLDER, 'package.json'), JSON.stringify({ private: true, dependencies }));
  const flags = ['--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', ['install', ...flags], { cwd: FOLDER, stdio: ['ignore', 'ignore', 'inherit'] });
}

/** Nothing if it fails. */
function resultOf(file: string): string | undefined {
  const { status, stdout } = spawnSync(process.execPath, ['-e', CALL, file], { encoding: 'utf8', timeout: 60_000 });
  return status === 0 ? stdout : undefined;
}

function compare(name: string, use: string): [Verdict, string[]] {
  const source = join(FOLDER, 'handler.mjs');
  const defaultExport = /\ball\b/.test(use) ? `import all from '${name}';` : '';
  writeFileSync(
    source,
    `import * as lib from '${name}'; ${defaultExport}\nexport const handler = async () => (${use});`,
  );
  const unbundled = resultOf(source);
  if (unbundled === undefined) throw new Error(`The use of ${name} fails even without a bundle.`);

  // Far from any node_modules, as a pod is.
  const pod = mkdtempSync(join(tmpdir(), 'library-'));
  try {
    const language = { name: 'node', version: '20' } as const;
    const target = { language, convention: conventionOf(undefined, language, undefined), canBuildImage: false };
    const { files, entry, needsImage } = packageAsset(source, {}, target);
    if (needsImage !== undefined) return ['refused at synth', [needsImage]];
    for (const [path, content] of files) {
      mkdirSync(dirname(join(pod, path)), { recursive: true });
      writeFileSync(join(pod, path), content);
    }
    return [resultOf(join(pod, entry)) === unbundled ? 'agrees' : 'DIFFERS', []];
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return ['refused at synth', [error.message.split('\n').at(-1)!]];
  } finally {
    rmSync(pod, { recursive: true });
  }
}

install();
console.log('| Library | Bundled | Synth says |\n|---|---|---|');
const counts = new Map<Verdict, number>();
for (const [name, [, use]] of Object.entries(USES)) {
  const [verdict, said] = compare(name, use);
  counts.set(verdict, (counts.get(verdict) ?? 0) + 1);
  console.log(`| ${name} | ${verdict} | ${said.join(' ')} |`);
}
console.log(`\n${[...counts].map(([verdict, count]) => `${verdict}: ${count}`).join('; ')}`);
console.log(`${counts.has('DIFFERS') ? 'MISSED' : 'Met'}: none differs without a word at synth`);
if (counts.has('DIFFERS')) process.exitCode = 1;
