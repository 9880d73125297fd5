import { Import, planTree } from './tree';
import { FileContent } from '../../../../contract/file-content';
import { Asset, readFolder } from '../asset';
import { ImageDependencies } from '../code-package';
import { describeLargeFile } from '../large-file';
import { FileRules } from '../left-out';
import { checkNoneIsLocal } from '../local-files';

/**
 * The packages that stay on disk. Workspaces change as code does, so their files travel with the code.
 * @param folder Where the search for the lock file starts.
 */
export function npmDependencies(asset: Asset, folder: string, imports: readonly Import[]): ImageDependencies {
  const { dependencies, workspaces } = planTree(folder, imports);
  const files = [...workspaces].flatMap(([path, source]) => workspaceFiles(asset, path, source));
  return {
    dependencies: dependencies.packages.some(({ archive }) => archive) || files.length > 0 ? dependencies : undefined,
    files,
  };
}

/** The asset's `exclude` is for its own folder. In a workspace it decides only about the files that git ignores. */
function workspaceFiles({ rules, localFiles }: Asset, path: string, source: string): Array<[string, FileContent]> {
  const { files, largeFiles, locations } = readFolder(source, source, new FileRules([]));
  const shipped = [...files, ...largeFiles]
    .map(([name, content]) => ({ name: `${path}/${name}`, content, location: locations.get(name)! }))
    .filter(({ name, location }) => !rules.isExcluded(name) || localFiles.whyLocal(location) === undefined);
  checkNoneIsLocal(
    shipped.map(({ name, location }) => [name, location]),
    localFiles,
    rules,
  );
  // A file that stays on disk is not copied beside the manifests, and no plan prints it.
  return shipped.map(({ name, content, location }) => [
    name,
    rules.asksFor(name) && localFiles.whyLocal(location) ? describeLargeFile(location, () => undefined) : content,
  ]);
}
