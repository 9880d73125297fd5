import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, sep } from 'node:path';
import { Asset } from './asset';
import { foldersUp } from './npm/project';
import { portablePath } from './relocate';

/**
 * Where an asset's files are in the project, so that a plan can name them as the user does.
 * It is empty for the project's own folder, and for a place that may differ between machines.
 *
 * @param given The path that Code.fromAsset() was given.
 */
export function folderInProject({ folder, isFolder }: Pick<Asset, 'folder' | 'isFolder'>, given: string): string {
  const project = foldersUp(folder).find((candidate) => existsSync(join(candidate, 'cdk8s.yaml')));
  if (project === undefined && isAbsolute(given)) return '';
  const path = project === undefined ? relative('.', isFolder ? given : dirname(given)) : relative(project, folder);
  return portablePath(path.replaceAll(sep, '/')).normalize('NFC');
}
