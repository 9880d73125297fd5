import { join, relative } from 'node:path';
import type { BuildOptions, Message } from 'esbuild';
import { Asset } from './asset';
import { codeByInput } from './bundle-lines';
import { Files } from './code-package';
import { Build, build, describeMessage } from './esbuild';
import { bundleAroundNativeCode, packageNameOf } from './native-packages';
import { findInstalled } from './npm/project';
import { Import } from './npm/tree';
import { findOutsideBundle, Unbundled } from './outside-bundle';
import { LOCATION_HELPERS, LOCATION_PLACEHOLDERS } from './relocate';
import { webAppHint } from './web-app-hint';
import { InputError, show } from '../../core/checks/checker';

export interface BuildSettings {
  readonly handler: string;
  readonly keepsAllExports?: boolean;
  readonly nodeVersion: string;
  readonly external: readonly string[];
  readonly install: readonly string[];
}

type ModuleFormat = 'cjs' | 'esm';

export interface NodeBuild {
  readonly result: Build;
  readonly format: ModuleFormat;
  /** The bundle's name. */
  readonly entry: string;
  readonly code: string;
  readonly sourceMap: string;
  /** What the bundle holds of each input. */
  readonly bundled: ReadonlyMap<string, string>;
  /** The packages that it leaves out, and that the pod must have on disk. */
  readonly onDisk: readonly Import[];
  /** Those of them that are neither native nor in `install`. */
  readonly unbundled: readonly Unbundled[];
  /** The files that its packages read. */
  readonly packageFiles: Files;
  /** The workspaces in it that read their own files, relative to the asset. */
  readonly workspaces: readonly string[];
  /** Whether it imports anything that could read a file. */
  readonly mayReadFiles: boolean;
}

export const STUB = 'cdk8s-fn-entry';
const NEVER_READS_FILES =
  /^(<runtime>|(node:)?(assert|buffer|crypto|events|https?|net|os|path|stream|timers|url|util|zlib)(\/.*)?)$/;
const PRELUDE: Record<ModuleFormat, string> = {
  cjs: 'const __fnRoot = module.path;',
  esm: 'const __fnRoot = import.meta.dirname, require = (await import("node:module")).createRequire(import.meta.url);',
};

/** Bundles again for as long as that meets packages which work only on disk, each time leaving those out. */
export function buildNode(asset: Asset, settings: BuildSettings): NodeBuild {
  const unbundled = new Map<string, Unbundled>();
  for (;;) {
    let format: ModuleFormat = 'cjs';
    const { result, onDisk } = bundleAroundNativeCode(
      asset.folder,
      [...settings.install, ...unbundled.keys()],
      (leftOut) => {
        const own = { ...settings, external: [...settings.external, ...leftOut] };
        // CommonJS keeps old packages out of strict mode, so a module is only the fallback.
        const first = bundle(asset, own, format);
        const awaits = Array.isArray(first) && first.some(({ text }) => text.startsWith('Top-level await'));
        return awaits ? bundle(asset, own, (format = 'esm')) : first;
      },
    );
    if (Array.isArray(result)) throw new InputError(explain(result, asset, settings.handler));

    const entry = bundleName(format);
    const output = (suffix: string): string => result.outputFiles.find(({ path }) => path.endsWith(suffix))!.text;
    const code = output(entry);
    const bundled = codeByInput(code, Object.keys(result.metafile.inputs));
    const mayReadFiles = Object.values(result.metafile.inputs).some(({ imports }) =>
      imports.some(({ path, external }) => external && !NEVER_READS_FILES.test(path)),
    );
    const present = [...settings.external, ...onDisk.map(({ name }) => name)];
    const outside = findOutsideBundle(asset, { bundled, onDisk: present, mayReadFiles });
    const fresh = outside.packages.filter(({ name }) => !unbundled.has(name));
    fresh.forEach((item) => unbundled.set(item.name, item));
    if (fresh.length > 0) continue;

    // A package that no import names may be installed only near the one that loads it.
    const located = (wanted: Import): Import =>
      findInstalled(wanted.name, wanted.from) ? wanted : (unbundled.get(wanted.name) ?? wanted);
    return {
      result,
      format,
      entry,
      code,
      sourceMap: output(`${entry}.map`),
      bundled,
      onDisk: onDisk.map(located),
      unbundled: [...unbundled.values()],
      packageFiles: outside.files,
      workspaces: [...outside.workspaces],
      mayReadFiles,
    };
  }
}

function bundleName(format: ModuleFormat): string {
  return format === 'cjs' ? 'bundle.cjs' : 'bundle.mjs';
}

function bundle(
  asset: Asset,
  { handler, keepsAllExports, nodeVersion, external }: BuildSettings,
  format: ModuleFormat,
): Build | Message[] {
  const entry = `./${asset.entry}`;
  // Going through a stub makes esbuild check that the handler is exported.
  const stdin = {
    contents: `export { ${handler} } from ${JSON.stringify(entry)};`,
    resolveDir: asset.folder,
    sourcefile: STUB,
  };
  const options: BuildOptions = {
    ...(keepsAllExports ? { entryPoints: [entry] } : { stdin }),
    absWorkingDir: asset.folder,
    outfile: bundleName(format),
    bundle: true,
    platform: 'node',
    target: `node${nodeVersion}`,
    format,
    external: [...external],
    // An addon then shows among the inputs, and does not end the build.
    loader: { '.node': 'empty' },
    define: LOCATION_PLACEHOLDERS,
    banner: { js: `${PRELUDE[format]}\n${LOCATION_HELPERS}` },
    sourcemap: 'linked',
    sourcesContent: false,
  };
  const result = build(options);
  // `import "polyfill"` runs under Node, whatever that package.json says of side effects.
  const dropsImport = !Array.isArray(result) && result.warnings.some(({ id }) => id === 'ignored-bare-import');
  return dropsImport ? build({ ...options, ignoreAnnotations: true }) : result;
}

export function notExported({ entry, files }: Asset, handler: string): string {
  const hint = webAppHint(files.get(entry)!.toString());
  return `${show(entry)} does not export "${handler}". Export it, or name the right export in \`handler\`.${hint}`;
}

function explain(errors: readonly Message[], asset: Asset, handler: string): string {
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
  const unresolved = errors.filter(({ text }) => text.startsWith('Could not resolve'));
  const importer = unresolved.map(({ location }) => packageNameOf(location?.file ?? '')).find(Boolean);
  if (importer !== undefined) {
    lines.push(`If "${importer}" can do without these, list it in \`install\`, or list them in \`external\`.`);
  }
  if (unresolved.length > 0) {
    lines.push('Install the package, correct the path, or list a package that the image provides in `external`.');
  }
  return `${show(asset.entry)} cannot be bundled:\n${lines.join('\n')}`;
}
