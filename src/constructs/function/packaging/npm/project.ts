import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { PackageJson } from '../../../../rules/npm';
import { InputError } from '../../../core/checks/checker';
import { textOfFile } from '../text-file';

/** The folder itself, and then each that it is in. */
export function foldersUp(folder: string): string[] {
  return [folder, ...(dirname(folder) === folder ? [] : foldersUp(dirname(folder)))];
}

export function readPackageJson(folder: string): PackageJson | undefined {
  const path = join(folder, 'package.json');
  try {
    return existsSync(path) ? JSON.parse(textOfFile(path, readFileSync(path))) : undefined;
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${relative('.', path)} cannot be read: ${(error as Error).message}. Correct it.`);
  }
}

/** The folder, with no links in its path, from which Node would load a package. */
export function findInstalled(name: string, from: string): string | undefined {
  const owner = findInstaller(name, from);
  return owner && realpathSync(join(owner, 'node_modules', name));
}

/** The nearest folder whose node_modules has a package. */
export function findInstaller(name: string, from: string): string | undefined {
  return foldersUp(from).find((folder) => existsSync(join(folder, 'node_modules', name, 'package.json')));
}

/** Whether an installer put a folder there. One that it only linked is a folder of the project. */
export function isInNodeModules(folder: string): boolean {
  return folder.split(sep).includes('node_modules');
}

export function requiredPeersOf(folder: string): string[] {
  const { peerDependencies = {}, peerDependenciesMeta } = readPackageJson(folder) ?? {};
  return Object.keys(peerDependencies).filter((name) => !peerDependenciesMeta?.[name]?.optional);
}
