import { Asset } from './asset';
import { CodePackage } from './code-package';
import { mayHoldCredentials } from './left-out';
import { checkNoneIsLocal } from './local-files';
import { folderInProject } from './project-folder';
import { checkNamesNoLeftOut } from './source-checks';
import { InputError, show } from '../../core/checks/checker';

/** Packages an asset with a language's `pack`, and makes the checks that hold for every language. */
export function packageFiles(path: string, asset: Asset, pack: () => CodePackage): CodePackage {
  if (asset.files.get(asset.entry)!.toString().trim() === '') {
    throw new InputError(`${show(asset.entry)} is empty. Write the function's code in it.`);
  }
  // Wheels are shipped unpacked.
  const largeFiles = new Map([...asset.largeFiles].filter(([name]) => !name.endsWith('.whl')));
  const packaged = pack();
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
