import { Asset } from './asset';
import { CodePackage } from './code-package';
import { mayExport } from './node-inline';
import { npmDependencies } from './npm/contents';
import { foldersUp, readPackageJson } from './npm/project';
import { productionImports } from './npm/tree';
import { checkOwnPackages } from './own-packages';
import { checkReach } from './reach';
import { followImports } from './script-imports';
import { checkEncodings } from './source-checks';
import { InputError, show } from '../../core/checks/checker';

interface FilesOptions {
  readonly handler: string;
  readonly external: readonly string[];
  readonly install: readonly string[];
}

/** Ships an asset's files as they are, with the production dependencies of the nearest package.json. */
export function packageNodeFiles(asset: Asset, { handler, external, install }: FilesOptions): CodePackage {
  const { entry, folder } = asset;
  if (!/\.[cm]?js$/.test(entry)) {
    throw new InputError(
      `${show(entry)} is not JavaScript, and \`bundle: false\` compiles nothing. Compile it first, and name the output in \`entry\`.`,
    );
  }
  if (!mayExport(asset.files.get(entry)!.toString(), handler)) {
    throw new InputError(
      `${show(entry)} does not export "${handler}". Export it, or name the right export in \`handler\`.`,
    );
  }
  checkEncodings(asset.files, /\.[cm]?js$/);
  const owner = foldersUp(folder).find((candidate) => readPackageJson(candidate) !== undefined) ?? folder;
  const files = new Map(asset.files);
  // Node learns from package.json that a .js file is a module.
  if (!files.has('package.json') && readPackageJson(owner)?.type === 'module') {
    files.set('package.json', Buffer.from('{ "type": "module" }\n'));
  }
  const shipped = [...asset.locations.keys()];
  const holds = (name: string): boolean => files.has(`node_modules/${name}/package.json`);
  const bringsPackages = shipped.some((path) => path.startsWith('node_modules/'));
  if (bringsPackages) checkOwnPackages(asset);
  const { scripts, packages } = followImports(asset);
  // A build that brings its own packages has compiled the others in, unless it still imports them.
  const listed = productionImports(owner).filter(({ name }) => !bringsPackages || (packages.has(name) && !holds(name)));
  const imports = [...listed, ...install.map((name) => ({ name, from: folder }))].filter(
    ({ name }) => !external.includes(name),
  );
  checkReach(asset, {
    scripts,
    areas: [{ root: '.', shipped, held: shipped, leftOut: asset.leftOut }],
    hasPackage: (name) => holds(name) || external.includes(name) || imports.some((wanted) => wanted.name === name),
    isBundle: false,
  });
  if (imports.length === 0) return { entry, files };
  return {
    entry,
    files,
    needsImage: `With \`bundle: false\`, packages such as "${imports[0].name}" stay on disk, which takes an image.`,
    dependencies: () => npmDependencies(asset, folder, imports),
  };
}
