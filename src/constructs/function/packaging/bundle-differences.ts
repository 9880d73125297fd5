import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative, resolve } from 'node:path';
import { Asset } from './asset';
import { Build, describeMessage } from './esbuild';
import { foldersUp } from './npm/project';
import { textOfFile } from './text-file';
import { InputError, show } from '../../core/checks/checker';

const MAX_SHOWN = 5;
/** The warnings of esbuild that mean a wrong bundle. Its others are about slips that run the same without one. */
const WRONG_BUNDLE = [
  'assign-to-define',
  'call-import-namespace',
  'commonjs-variable-in-esm',
  'direct-eval',
  'empty-glob',
  'import-is-undefined',
  'unsupported-jsx-comment',
];
const MISSING_BASE = 'Cannot find base config file';
const STRING_OR_COMMENT = /("(?:[^"\\]|\\.)*")|\/\/.*|\/\*[^]*?\*\//g;

/** Refuses a bundle that would behave otherwise than its source does under `tsc` and `node`. */
export function checkBehavesTheSame({ folder, entry }: Asset, { warnings }: Build, bundle: string): void {
  const differences = warnings
    .filter(({ id, text }) => WRONG_BUNDLE.includes(id) || text.startsWith(MISSING_BASE))
    .filter(({ location }) => !location?.file.includes('node_modules/'))
    .slice(0, MAX_SHOWN)
    .map(({ location, ...message }) => {
      const place = location && { ...location, file: relative('.', join(folder, location.file)) };
      return describeMessage({ ...message, location: place });
    });
  if (differences.length > 0) {
    throw new InputError(
      `The bundle would not do what ${show(entry)} says:\n${differences.join('\n')}\nCorrect that, or set \`bundle: false\`.`,
    );
  }
  const config = foldersUp(dirname(resolve(folder, entry)))
    .map((parent) => join(parent, 'tsconfig.json'))
    .find((path) => existsSync(path));
  if (config !== undefined && bundle.includes('__decorateClass(') && emitsMetadata(config, [])) {
    throw new InputError(
      `${relative('.', config)} sets emitDecoratorMetadata, which esbuild ignores, so decorators get no types. ` +
        'Compile with tsc first, and give Code.fromAsset() its output. If nothing reads those types, turn the setting off.',
    );
  }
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
