import { Asset, readAsset } from './asset';
import { AssetOptions, Packaging } from './asset-options';
import { CodePackage, PackagingTarget } from './code-package';
import { mayHoldCredentials } from './left-out';
import { checkNoneIsLocal } from './local-files';
import { NODE_EXTENSIONS, packageNodeAsset } from './node-bundle';
import { packageNodeFiles } from './node-files';
import { packageInlineNode } from './node-inline';
import { folderInProject } from './project-folder';
import { packageInlinePython, packagePythonAsset } from './python';
import { checkNamesNoLeftOut, withImportedModules } from './source-checks';
import { textOfFile } from './text-file';
import { PACKAGE_NAME } from '../../../rules/npm';
import { InputError, show } from '../../core/checks/checker';

const EXTENSIONS = { node: NODE_EXTENSIONS, python: ['.py'], shell: ['.sh'] };
const LANGUAGE_OF_OPTION = {
  external: 'Node',
  install: 'Node',
  bundle: 'Node',
  minify: 'Node',
  requirements: 'Python',
};

export function packageInline(text: string, { language, convention }: PackagingTarget): CodePackage {
  if (typeof text !== 'string' || text.trim() === '') {
    throw new InputError(`Code.fromInline() was given ${show(text)}, but needs the handler's source as a string.`);
  }
  switch (language.name) {
    case 'node':
      return packageInlineNode(text, convention);
    case 'python':
      return packageInlinePython(text, convention);
    case 'shell':
      return packageScripts({ entry: 'main.sh', files: new Map([['main.sh', Buffer.from(text)]]) });
  }
}

/** Turns a file or folder into the files that the pod gets. */
export function packageAsset(path: string, options: AssetOptions, target: PackagingTarget): CodePackage {
  checkOptionsFit(options, target);
  const given = readAsset(path, options, {
    stems: target.convention.entries,
    extensions: EXTENSIONS[target.language.name],
  });
  const asset = target.language.name === 'python' ? withImportedModules(given) : given;
  if (asset.files.get(asset.entry)!.toString().trim() === '') {
    throw new InputError(`${show(asset.entry)} is empty. Write the function's code in it.`);
  }
  // Wheels are shipped unpacked.
  const largeFiles = new Map([...asset.largeFiles].filter(([name]) => !name.endsWith('.whl')));
  const packaged = packageFiles(asset, options, target);
  const privateFiles = [...(packaged.privateFiles ?? []), ...privateFilesOf(asset)];
  const code = { ...packaged, largeFiles, privateFiles, folder: folderInProject(asset, path) };
  checkShipped(code, asset);
  const [large] = asset.largeFiles.keys();
  if (large === undefined) return code;
  const needsImage = `The folder ${show(path)} passes 64 MiB at ${show(large)}, far more than a ConfigMap holds. Leave files out with \`exclude\`.`;
  return { needsImage, ...code };
}

function checkShipped({ files, largeFiles, sources }: CodePackage, asset: Asset): void {
  const shipped = [...asset.locations].filter(([path]) => files.has(path) || largeFiles?.has(path));
  checkNoneIsLocal(shipped, asset.localFiles, asset.rules);
  checkNamesNoLeftOut(asset, sources ? new Map([...sources].map(([path, { content }]) => [path, content])) : files);
}

/** The files that are shipped only because `exclude` asks for them. */
function privateFilesOf({ files, locations, rules, localFiles }: Asset): string[] {
  return [...files]
    .filter(([path]) => rules.asksFor(path))
    .filter(([path, content]) => localFiles.whyLocal(locations.get(path)!) || mayHoldCredentials(path, content))
    .map(([path]) => path);
}

function checkOptionsFit(options: AssetOptions, { language }: PackagingTarget): void {
  for (const [option, owner] of Object.entries(LANGUAGE_OF_OPTION)) {
    if (options[option as keyof AssetOptions] !== undefined && owner.toLowerCase() !== language.name) {
      throw new InputError(`\`${option}\` is for ${owner}, and this runtime is ${language.name}. Remove it.`);
    }
  }
  const { install = [], external = [], minify, bundle } = options;
  if (minify && bundle === false) {
    throw new InputError('`minify` is for a bundle, and `bundle` is false. Remove one of them.');
  }
  for (const name of install) {
    if (typeof name !== 'string' || !PACKAGE_NAME.test(name)) {
      throw new InputError(
        `\`install\` has ${show(name)}, but takes names such as "sharp". Versions come from the lock file.`,
      );
    }
    if (external.includes(name)) throw new InputError(`"${name}" is in both \`install\` and \`external\`. Keep one.`);
  }
}

function packageFiles(asset: Asset, options: AssetOptions, target: PackagingTarget): CodePackage {
  const { language, convention, canBuildImage } = target;
  const { external = [], install = [], minify, bundle = true, requirements, packaging } = options;
  switch (language.name) {
    case 'node':
      return (bundle ? packageNodeAsset : packageNodeFiles)(asset, {
        handler: convention.handlers[0],
        keepsAllExports: convention.isAdapted,
        nodeVersion: language.version,
        external,
        install,
        minify,
      });
    case 'python':
      return packagePythonAsset(asset, {
        convention,
        pythonVersion: language.version,
        requirements,
        canBuildImage,
        isImage: packaging === Packaging.IMAGE,
      });
    case 'shell':
      return packageScripts(asset);
  }
}

/** A shell takes the byte order mark and carriage returns of a Windows checkout for part of a command. */
function packageScripts({ entry, files }: CodePackage): CodePackage {
  const clean = (path: string, content: Buffer): Buffer =>
    path === entry || path.endsWith('.sh') ? Buffer.from(textOfFile(path, content).replaceAll('\r\n', '\n')) : content;
  return { entry, files: new Map([...files].map(([path, content]) => [path, clean(path, content)])) };
}
