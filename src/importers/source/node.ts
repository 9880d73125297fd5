import { createRequire, isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import type { BuildFailure, Loader, Plugin } from 'esbuild';
import { CodeFolders } from './code-folders';
import { ImportError } from '../import-error';
import { Field } from '../input/field';
import { sourceText } from '../input/yaml';

type Contents = Map<string, Buffer>;

export const NODE_EXTENSIONS = ['.js', '.mjs', '.cjs', '.ts'];

const LOADERS: Readonly<Record<string, Loader>> = {
  '.ts': 'ts',
  '.mts': 'ts',
  '.cts': 'ts',
  '.tsx': 'tsx',
  '.jsx': 'jsx',
  '.json': 'json',
};
/** Common packages with native code, and the version from which each ships its binaries. */
const SHIPS_BINARIES = new Map([
  ['sharp', '0.33.0'],
  ['bcrypt', '6.0.0'],
  ['argon2', '0.40.1'],
]);
/** Common packages that get their binaries from an install script, which is never run. */
const NEEDS_SCRIPT =
  /^(canvas|sqlite3|better-sqlite3|node-rdkafka|grpc|oracledb|pg-native|re2|puppeteer|playwright(-core)?|opencv4nodejs|@tensorflow\/tfjs-node)$/;
const PACKAGE_NAME = /^(@[\w-][\w.-]*\/)?[\w-][\w.-]*$/;
/** A version, a range or a tag. Anything else is a path or an address. */
const FROM_REGISTRY = /^(?!\.)(npm:(@[\w.-]+\/)?[\w.-]+@)?[\w\s.*^~<>=|+-]*$/;

export interface Imports {
  readonly packages: ReadonlySet<string>;
  readonly missingFiles: ReadonlySet<string>;
  /** The files that the entry imports, itself included. */
  readonly files: ReadonlySet<string>;
}

/** Follows the imports as synth will. Gives what is wrong with code that cannot be bundled. */
export async function traceImports(contents: Contents, entry: string): Promise<Imports | string> {
  const imports = { packages: new Set<string>(), missingFiles: new Set<string>(), files: new Set<string>() };
  const inMemory: Plugin = {
    name: 'in-memory',
    setup(bundler) {
      bundler.onResolve({ filter: /^/ }, ({ path, importer }) => {
        if (importer === '') return { path: entry, namespace: 'source' };
        if (!/^[./]/.test(path)) {
          if (!isBuiltin(path)) imports.packages.add(path.split('/', path.startsWith('@') ? 2 : 1).join('/'));
          return { external: true };
        }
        const file = path.startsWith('/')
          ? undefined
          : resolveFile(contents, posix.join(posix.dirname(importer), path));
        if (file === undefined) imports.missingFiles.add(path);
        return file === undefined ? { external: true } : { path: file, namespace: 'source' };
      });
      bundler.onLoad({ filter: /^/ }, ({ path }) => {
        imports.files.add(path);
        return { contents: contents.get(path), loader: LOADERS[posix.extname(path)] ?? 'js' };
      });
    },
  };
  const { build } = await import('esbuild').catch(esbuildOfProject);
  const failureAs = (format: 'cjs' | 'esm'): Promise<BuildFailure | void> =>
    build({
      entryPoints: ['entry'],
      bundle: true,
      write: false,
      platform: 'node',
      format,
      logLevel: 'silent',
      plugins: [inMemory],
    }).then(
      () => undefined,
      (error: BuildFailure) => error,
    );
  // Only a module may await at its top level.
  const failure = (await failureAs('cjs')) && (await failureAs('esm'));
  if (!failure) return imports;
  if (failure.errors === undefined) throw failure;
  // The message is left out, as it quotes the code.
  const { location } = failure.errors[0];
  return `${location?.file.replace(/^source:/, '') ?? entry} has an error on line ${location?.line ?? 1}`;
}

function resolveFile(contents: Contents, path: string): string | undefined {
  const extensions = ['.ts', '.tsx', '.jsx', '.js', '.json'];
  return [
    path,
    ...extensions.map((extension) => path + extension),
    path.replace(/\.js$/, '.ts'),
    ...extensions.map((extension) => posix.join(path, `index${extension}`)),
  ].find((candidate) => contents.has(candidate));
}

/** The versions in a package.json. One that is not valid would stop the bundler, so it is renamed. */
export function readDependencies(contents: Contents, origin: Field): Map<string, string> {
  const manifest = contents.get('package.json');
  if (manifest === undefined) return new Map();
  const text = sourceText(manifest, `${origin.place.file.path}: its function's package.json`);
  try {
    const { devDependencies, optionalDependencies, dependencies } = JSON.parse(text);
    const versions = Object.entries({ ...devDependencies, ...optionalDependencies, ...dependencies });
    return new Map(versions.map(([name, version]) => [name, String(version)]));
  } catch {
    contents.delete('package.json');
    contents.set('package.json.txt', manifest);
    origin.supply('The package.json of this function is not valid JSON, and was saved as package.json.txt.', 'code');
    return new Map();
  }
}

/** Adds the packages that the code imports to the project. Gives those that it cannot add, and those that take an image. */
export function providePackages(
  { packages, missingFiles }: Imports,
  versions: ReadonlyMap<string, string>,
  { dependencies }: CodeFolders,
  origin: Field,
): { external: string[]; native: string[] } {
  const external: string[] = [];
  const leaveOut = (name: string, problem: string, fix: string): void => {
    external.push(name);
    origin.supply(`The code imports ${JSON.stringify(name)}, ${problem}. ${fix}`, 'code');
  };
  const install = 'Install it in this project, and take it out of `external`.';
  for (const name of [...packages].sort()) {
    const version = withBinaries(name, versions.get(name), origin);
    const taken = dependencies.get(name) ?? version;
    if (NEEDS_SCRIPT.test(name)) {
      leaveOut(name, 'which needs its install script', 'Install it in a base image, and give that to Runtime.node().');
    } else if (version === undefined || !PACKAGE_NAME.test(name)) {
      leaveOut(name, 'which no package.json of its own lists', install);
    } else if (!FROM_REGISTRY.test(version)) {
      leaveOut(name, 'which is not from a registry', install);
    } else if (taken !== version) {
      origin.guess(
        `The code asks for ${name} ${version}, and gets another function's ${taken}. For its own, run \`npm install\` in its folder.`,
        'code',
      );
    } else {
      dependencies.set(name, version);
    }
  }
  for (const path of [...missingFiles].sort()) {
    leaveOut(path, 'which is not among its files', 'Add it, and take it out of `external`.');
  }
  return { external, native: [...packages].filter((name) => SHIPS_BINARIES.has(name) && !external.includes(name)) };
}

function withBinaries(name: string, range: string | undefined, origin: Field): string | undefined {
  const first = SHIPS_BINARIES.get(name);
  const lowest = /^[\^~]?(\d[\d.]*)/.exec(range ?? '')?.[1];
  if (!first || !lowest || lowest.localeCompare(first.replace(/(\.0)+$/, ''), 'en', { numeric: true }) >= 0) {
    return range;
  }
  origin.guess(
    `${name} ${range} needs its install script, so the code gets ^${first}. Check that it still works.`,
    'code',
  );
  return `^${first}`;
}

/** The command of the Python package is not installed in the project. */
function esbuildOfProject(): typeof import('esbuild') {
  try {
    return createRequire(join(process.cwd(), 'package.json'))('esbuild');
  } catch {
    throw new ImportError(
      'Node handlers need esbuild, which was not installed with cdk8s-fn. Run `npm install esbuild`.',
    );
  }
}
