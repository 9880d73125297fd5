import { posix, resolve } from 'node:path';
import { Asset } from './asset';
import { checkBehavesTheSame } from './bundle-differences';
import { BundleInput, readInputs, typeScriptTwin } from './bundle-inputs';
import { CodePackage, Files } from './code-package';
import { Build } from './esbuild';
import { minify } from './minify';
import { packageNameOf, packageRootOf } from './native-packages';
import { buildNode, BuildSettings, NodeBuild, notExported, STUB } from './node-build';
import { mayExport } from './node-inline';
import { npmDependencies } from './npm/contents';
import { copyInstalled } from './npm/installed';
import { findInstaller, readPackageJson } from './npm/project';
import { checkReach } from './reach';
import { relocate } from './relocate';
import { restoreNames } from './restore-names';
import { readWorkspaceData } from './workspace-data';
import { InputError, show } from '../../core/checks/checker';

export const NODE_EXTENSIONS = ['.ts', '.mts', '.cts', '.tsx', '.js', '.mjs', '.cjs', '.jsx'];

interface BundleOptions extends BuildSettings {
  readonly minify?: boolean;
}

/** Bundles the entry with its imports, and keeps the folder's other files beside the bundle. */
export function packageNodeAsset(asset: Asset, options: BundleOptions): CodePackage {
  if (!NODE_EXTENSIONS.some((extension) => asset.entry.endsWith(extension))) {
    throw new InputError(`${show(asset.entry)} is not TypeScript or JavaScript. Use a \`runtime\` that fits it.`);
  }
  const built = buildNode(asset, options);
  const { result, entry, format, bundled, onDisk, unbundled, packageFiles } = built;
  if (!mayExport(asset.files.get(asset.entry)!.toString(), options.handler)) {
    throw new InputError(notExported(asset, options.handler));
  }
  const inputs = [...bundled.keys()];
  const own = inputs.filter((input) => input !== STUB && !input.includes('node_modules/'));
  const ownInputs = readInputs(asset, own, bundled);
  checkBehavesTheSame(asset, result, built.code);

  const beside = filesBeside(asset, built, ownInputs);
  if (beside.has(entry)) {
    throw new InputError(
      `The asset has a file named "${entry}", which is the bundle's name. Rename it, or add it to \`exclude\`.`,
    );
  }
  const workspaces = built.workspaces.map((root) => readWorkspaceData(asset, root, ownInputs));
  const needsNoImage = onDisk.every(({ name }) => unbundled.some((item) => item.name === name));
  const copied = needsNoImage ? copyInstalled(onDisk, options.external) : undefined;
  const installed = [...onDisk.map(({ name }) => name), ...options.external];
  checkReach(asset, {
    scripts: [...ownInputs.keys()],
    areas: [
      { root: '.', shipped: [...beside.keys()], held: [...asset.files.keys()], leftOut: asset.leftOut },
      ...workspaces,
    ],
    hasPackage: (name) => installed.includes(name) || copied?.files.has(`node_modules/${name}/package.json`) === true,
    isBundle: true,
  });
  const relocated = relocate(restoreNames(built.code, asset.folder, inputs), built.sourceMap, asset.folder, inputs);
  const target = `node${options.nodeVersion}`;
  const final = options.minify ? minify(relocated, { folder: asset.folder, file: entry, format, target }) : relocated;
  const sourceMap = `${entry}.map`;
  const files = new Map([
    ...beside,
    ...packageFiles,
    ...workspaces.flatMap(({ data }) => [...data]),
    ...(copied?.files ?? []),
  ]);
  files.set(entry, Buffer.from(final.code));
  files.set(sourceMap, Buffer.from(final.sourceMap));
  // A path such as `${__dirname}/../data` only leads anywhere if the folder is still there.
  const withFiles = new Set([...packageFiles.keys()].map(packageRootOf));
  for (const folder of relocated.folders) {
    const isNeeded = packageRootOf(folder) ? withFiles.has(packageRootOf(folder)) : !/^\.$|^\.\./.test(folder);
    if (isNeeded) files.set(posix.join(folder, '.keep'), Buffer.alloc(0));
  }
  const privateInputs = [...ownInputs].flatMap(([path, { isPrivate }]) => (isPrivate ? path : []));
  return {
    entry,
    files,
    imports: own.map((input) => resolve(asset.folder, input)),
    dispensable: sourceMap,
    sources: new Map([
      ...[...ownInputs].map(([path, { source }]) => [path, source] as const),
      ...[...beside].map(([path, content]) => [path, { content }] as const),
    ]),
    privateFiles: [
      ...(privateInputs.length > 0 ? [...privateInputs, entry] : []),
      ...workspaces.flatMap(({ privateFiles }) => privateFiles),
    ],
    bundledPackages: () => [...packageVersions(asset.folder, result), ...(copied?.versions ?? [])],
    bundledSizes: packageSizes(result),
    ...(copied === undefined && installing(asset, built, options.install)),
  };
}

function installing(asset: Asset, { onDisk, unbundled }: NodeBuild, install: readonly string[]): Partial<CodePackage> {
  const native = onDisk.find(({ name }) => ![...install, ...unbundled.map((item) => item.name)].includes(name));
  const needsImage = native
    ? `The package "${native.name}" needs native code, which cannot be bundled. If it is an optional speed-up, list it in \`external\`.`
    : install.length > 0
      ? `\`install\` keeps "${install[0]}" on disk, which takes an image.`
      : `The package ${unbundled[0].cause}. So "${unbundled[0].name}" stays on disk, and with its dependencies that takes an image.`;
  // The bundle is made of what is installed, so a lock file nearer than that, which nobody installs from, does not count.
  const folder = findInstaller(onDisk[0].name, asset.folder) ?? asset.folder;
  return { needsImage, dependencies: () => npmDependencies(asset, folder, onDisk) };
}

/** The folder's files, less those that the bundle stands for. */
function filesBeside(asset: Asset, { mayReadFiles }: NodeBuild, own: ReadonlyMap<string, BundleInput>): Files {
  const isSource = (path: string): boolean =>
    (/\.[cm]?tsx?$/.test(path) && (own.has(path) || !asset.rules.asksFor(path))) ||
    (own.has(path.replace(/\.map$/, '')) && /\.[cm]?jsx?(\.map)?$/.test(path)) ||
    (own.get(path)?.isPartial === true && !mayReadFiles) ||
    typeScriptTwin(asset, path) !== undefined;
  return new Map([...asset.files].filter(([path]) => !isSource(path)));
}

function packageVersions(folder: string, { metafile }: Build): string[] {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.entries(output.inputs));
  const roots = new Set(
    inputs.flatMap(([path, { bytesInOutput }]) => (bytesInOutput > 0 && packageRootOf(path)) || []),
  );
  return [...roots].map((root) =>
    [packageNameOf(root), readPackageJson(resolve(folder, root))?.version].filter(Boolean).join('@'),
  );
}

function packageSizes({ metafile }: Build): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const [path, { bytesInOutput }] of Object.values(metafile.outputs).flatMap(({ inputs }) =>
    Object.entries(inputs),
  )) {
    const name = packageNameOf(path);
    if (name !== undefined) sizes.set(name, (sizes.get(name) ?? 0) + bytesInOutput);
  }
  return sizes;
}
