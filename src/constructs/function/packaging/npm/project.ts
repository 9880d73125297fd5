import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Yaml } from 'cdk8s';
import { Lock } from './lock';
import { readNpmLock } from './npm-lock';
import { readPnpmLock } from './pnpm-lock';
import { parseClassicYarnLock, readYarnLock } from './yarn-lock';
import { InputError } from '../../../core/checks/checker';
import { PackageJson } from '../../../../rules/npm';
import { textOfFile } from '../text-file';

export interface Project {
  /** The folder of the lock file. */
  readonly folder: string;
  /** The lock file, for messages. */
  readonly file: string;
  readonly lock: Lock;
}

const READERS: Readonly<Record<string, (text: string, path: string) => Lock>> = {
  // pnpm 11 puts a document about itself first.
  'pnpm-lock.yaml': (_, path) => readPnpmLock(Yaml.load(path).at(-1)),
  'yarn.lock': (text, path) =>
    readYarnLock(/^__metadata:/m.test(text) ? Yaml.load(path)[0] : parseClassicYarnLock(text)),
  'npm-shrinkwrap.json': readNpmLock,
  'package-lock.json': readNpmLock,
};

/** Many functions share a lock file, and `dev` lives through its changes. */
const read = new Map<string, { readonly content: Buffer; readonly lock: Lock }>();

/** The folder itself, and then each that it is in. */
export function foldersUp(folder: string): string[] {
  return [folder, ...(dirname(folder) === folder ? [] : foldersUp(dirname(folder)))];
}

function findLockFile(folder: string): string | undefined {
  return foldersUp(folder)
    .flatMap((candidate) => Object.keys(READERS).map((name) => join(candidate, name)))
    .find((path) => existsSync(path));
}

export function readProject(start: string): Project {
  const path = findLockFile(start);
  if (path === undefined) {
    throw new InputError(
      `The packages of an image take their versions from a lock file, and there is none in or above ${start}. ` +
        'Run `npm install`, `pnpm install` or `yarn`, and commit the file that it writes.',
    );
  }
  const [folder, file] = [dirname(path), relative('.', path)];
  const content = readFileSync(path);
  const text = read.get(path)?.content.equals(content) ? undefined : textOfFile(path, content);
  try {
    if (text !== undefined) read.set(path, { content, lock: READERS[relative(folder, path)](text, path) });
    return { folder, file, lock: read.get(path)!.lock };
  } catch (error) {
    const cause =
      error instanceof InputError ? error.message : 'it is damaged. Resolve any conflict in it, and install again';
    throw new InputError(`${file} cannot be used, as ${cause}.`);
  }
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
