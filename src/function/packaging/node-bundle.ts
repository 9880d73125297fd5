import { join, relative, resolve } from 'node:path';
import type { Message } from 'esbuild';
import { Asset } from './asset';
import { checkInputs, typeScriptTwin } from './bundle-inputs';
import { CodePackage, HEAVY_CODE_ADVICE } from './code-package';
import { Build, build, describeMessage } from './esbuild';
import { mayExport } from './node-inline';
import { LOCATION_HELPERS, LOCATION_PLACEHOLDERS, relocate } from './relocate';
import { InputError, show } from '../../core/checker';

export const NODE_EXTENSIONS = ['.ts', '.mts', '.cts', '.tsx', '.js', '.mjs', '.cjs', '.jsx'];

interface BundleOptions {
  readonly handler: string;
  readonly keepsAllExports?: boolean;
  readonly nodeVersion: string;
  readonly external: readonly string[];
}

type ModuleFormat = 'cjs' | 'esm';

const STUB = 'cdk8s-fn-entry';
const PRELUDE: Record<ModuleFormat, string> = {
  cjs: 'const __fnRoot = module.path;',
  esm: 'const __fnRoot = import.meta.dirname, require = (await import("node:module")).createRequire(import.meta.url);',
};

/** Bundles the entry with its imports, and keeps the folder's other files beside the bundle. */
export function packageNodeAsset(asset: Asset, options: BundleOptions): CodePackage {
  if (!NODE_EXTENSIONS.some((extension) => asset.entry.endsWith(extension))) {
    throw new InputError(`${show(asset.entry)} is not TypeScript or JavaScript. Use a \`runtime\` that fits it.`);
  }
  // CommonJS keeps old packages out of strict mode, so a module is only the fallback.
  let format: ModuleFormat = 'cjs';
  let result = bundle(asset, options, format);
  if (Array.isArray(result) && result.some(({ text }) => text.startsWith('Top-level await'))) {
    format = 'esm';
    result = bundle(asset, options, format);
  }
  if (Array.isArray(result)) {
    throw new InputError(explain(result, asset, options.handler));
  }

  if (!mayExport(asset.files.get(asset.entry)!.toString(), options.handler)) {
    throw new InputError(notExported(asset, options.handler));
  }

  const inputs = Object.keys(result.metafile.inputs);
  checkInputs(
    asset,
    inputs.filter((input) => input !== STUB),
  );

  const entry = bundleName(format);
  const sourceMap = `${entry}.map`;
  const bundled = new Set(inputs);
  const isSource = (path: string): boolean =>
    /\.[cm]?tsx?$/.test(path) ||
    (bundled.has(path) && /\.[cm]?jsx?$/.test(path)) ||
    typeScriptTwin(asset, path) !== undefined;
  const files = new Map([...asset.files].filter(([path]) => !isSource(path)));
  if (files.has(entry)) {
    throw new InputError(
      `The asset has a file named "${entry}", which is the bundle's name. Rename it, or add it to \`exclude\`.`,
    );
  }
  const output = (suffix: string): string =>
    (result as Build).outputFiles.find(({ path }) => path.endsWith(suffix))!.text;
  const relocated = relocate(output(entry), output(sourceMap), inputs);
  files.set(entry, Buffer.from(relocated.code));
  files.set(sourceMap, Buffer.from(relocated.sourceMap));
  // A path such as `${__dirname}/../data` only leads anywhere if the folder is still there.
  for (const folder of [...relocated.folders.keys()].filter((path) => !/^(\.$|\.\.|node_modules\/)/.test(path))) {
    files.set(`${folder}/.keep`, Buffer.alloc(0));
  }
  const imports = inputs
    .filter((input) => input !== STUB && !input.includes('node_modules/'))
    .map((input) => resolve(asset.folder, input));
  return { entry, files, imports, dispensable: sourceMap, doubts: doubtsAbout(asset, relocated.folders) };
}

function doubtsAbout(asset: Asset, folders: ReadonlyMap<string, boolean>): string[] {
  const asking = [...folders].filter(([, asksForFolder]) => asksForFolder).map(([folder]) => folder);
  const packages = new Set(asking.flatMap((folder) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(folder)?.[1] ?? []));
  const doubts = [...packages].map(
    (name) =>
      `The package "${name}" uses its own folder, whose files are not bundled. If it needs them, put it in a base image and list it in \`external\`.`,
  );
  if (!asset.isFolder && asking.some((folder) => !folder.startsWith('node_modules/'))) {
    doubts.push(
      `The code uses its own folder, but ${show(asset.entry)} is shipped alone. To ship its neighbours, give Code.fromAsset() the folder.`,
    );
  }
  return doubts;
}

function bundleName(format: ModuleFormat): string {
  return format === 'cjs' ? 'bundle.cjs' : 'bundle.mjs';
}

function bundle(
  asset: Asset,
  { handler, keepsAllExports, nodeVersion, external }: BundleOptions,
  format: ModuleFormat,
): Build | Message[] {
  const entry = `./${asset.entry}`;
  // Going through a stub makes esbuild check that the handler is exported.
  const stdin = {
    contents: `export { ${handler} } from ${JSON.stringify(entry)};`,
    resolveDir: asset.folder,
    sourcefile: STUB,
  };
  return build({
    ...(keepsAllExports ? { entryPoints: [entry] } : { stdin }),
    absWorkingDir: asset.folder,
    outfile: bundleName(format),
    bundle: true,
    platform: 'node',
    target: `node${nodeVersion}`,
    format,
    external: [...external],
    define: LOCATION_PLACEHOLDERS,
    banner: { js: `${PRELUDE[format]}\n${LOCATION_HELPERS}` },
    sourcemap: 'linked',
    sourcesContent: false,
  });
}

function notExported({ entry }: Asset, handler: string): string {
  return `${show(entry)} does not export "${handler}". Export it, or name the right export in \`handler\`.`;
}

function explain(errors: readonly Message[], asset: Asset, handler: string): string {
  if (errors.some(({ text }) => text.includes('".node" files'))) {
    return `${describeMessage(errors[0])}. That is native code, which cannot be bundled. ${HEAVY_CODE_ADVICE}`;
  }
  if (errors.every(({ text, location }) => text.startsWith('No matching export') && location?.file.endsWith(STUB))) {
    return notExported(asset, handler);
  }
  const lines = errors.slice(0, 10).map((message) =>
    describeMessage({
      ...message,
      location: message.location && {
        ...message.location,
        file: relative('.', join(asset.folder, message.location.file)),
      },
    }),
  );
  if (errors.some(({ text }) => text.startsWith('Could not resolve'))) {
    lines.push('Install the package, correct the path, or list a package that the image provides in `external`.');
  }
  return `${show(asset.entry)} cannot be bundled:\n${lines.join('\n')}`;
}
