import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { damaged, Lock } from './lock';
import { readNpmLock } from './npm-lock';
import { readPnpmLock } from './pnpm-lock';
import { foldersUp, readPackageJson } from './project';
import { parseClassicYarnLock, readYarnLock } from './yarn-lock';
import { InputError } from '../../../core/checks/checker';
import { textOfFile } from '../text-file';

export interface Project {
  /** The folder of the lock file. */
  readonly folder: string;
  /** The lock file, for messages. */
  readonly file: string;
  /** The command that brings the lock file and node_modules up to date. */
  readonly install: string;
  readonly lock: Lock;
}

interface Installer {
  readonly name: string;
  /** It reads the first of these that exists. */
  readonly lockFiles: readonly string[];
  /** What it writes at each install. */
  readonly marks: readonly string[];
  read(text: string): Lock;
}

const INSTALLERS: readonly Installer[] = [
  {
    name: 'pnpm',
    lockFiles: ['pnpm-lock.yaml'],
    marks: ['node_modules/.modules.yaml'],
    read: (text) => readPnpmLock(parseYaml(text)),
  },
  {
    name: 'yarn',
    lockFiles: ['yarn.lock'],
    marks: ['node_modules/.yarn-integrity', 'node_modules/.yarn-state.yml', '.pnp.cjs'],
    read: (text) => readYarnLock(/^__metadata:/m.test(text) ? parseYaml(text) : parseClassicYarnLock(text)),
  },
  {
    name: 'npm',
    lockFiles: ['npm-shrinkwrap.json', 'package-lock.json'],
    marks: ['node_modules/.package-lock.json'],
    read: readNpmLock,
  },
];

/** Many functions share a lock file, and `dev` lives through its changes. */
const read = new Map<string, { readonly content: Buffer; readonly lock: Lock }>();

/** The nearest folder that has a lock file. */
export function findProjectFolder(start: string): string | undefined {
  return foldersUp(start).find((folder) => INSTALLERS.some((installer) => lockFileOf(installer, folder)));
}

export function readProject(start: string): Project {
  const folder = findProjectFolder(start);
  if (folder === undefined) {
    throw new InputError(
      `The packages of an image take their versions from a lock file, and there is none in or above ${start}. ` +
        'Run `npm install`, `pnpm install` or `yarn`, and commit the file that it writes.',
    );
  }
  const installer = installerOf(folder);
  const path = lockFileOf(installer, folder)!;
  const [file, install] = [relative('.', path), `\`${installer.name} install\``];
  const content = readFileSync(path);
  const text = read.get(path)?.content.equals(content) ? undefined : textOfFile(path, content);
  try {
    if (text !== undefined) {
      if (/^<{7} /m.test(text)) throw new InputError(`it has a merge conflict. Run ${install}, which resolves it`);
      read.set(path, { content, lock: installer.read(text) });
    }
    return { folder, file, install, lock: read.get(path)!.lock };
  } catch (error) {
    throw new InputError(`${file} cannot be used, as ${(error instanceof InputError ? error : damaged()).message}.`);
  }
}

function lockFileOf({ lockFiles }: Installer, folder: string): string | undefined {
  return lockFiles.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** Of several with a lock file: the one that installed last, or else the one that package.json names. */
function installerOf(folder: string): Installer {
  const candidates = INSTALLERS.filter((installer) => lockFileOf(installer, folder));
  if (candidates.length === 1) return candidates[0];
  const lastInstallOf = ({ marks }: Installer): number =>
    Math.max(...marks.map((mark) => statSync(join(folder, mark), { throwIfNoEntry: false })?.mtimeMs ?? -1));
  const [latest] = [...candidates].sort((a, b) => lastInstallOf(b) - lastInstallOf(a));
  if (lastInstallOf(latest) >= 0) return latest;
  const named = candidates.find(({ name }) => readPackageJson(folder)?.packageManager?.startsWith(`${name}@`));
  if (named !== undefined) return named;
  const files = candidates.map((installer) => relative('.', lockFileOf(installer, folder)!));
  throw new InputError(
    `${files.join(' and ')} lock the same project, and nothing says which is current. Delete the one that you do not use.`,
  );
}

/** The last document, as pnpm 11 puts one about itself first. A key such as `.` and a version such as `1.0` stay text. */
function parseYaml(text: string): object {
  // Few apps need the parser, and it is slow to load.
  // eslint-disable-next-line @typescript-eslint/no-require-imports
  const { parseAllDocuments }: typeof import('yaml') = require('yaml');
  const documents = parseAllDocuments(text, { schema: 'failsafe', customTags: ['bool'], uniqueKeys: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error !== undefined) throw damaged(error.linePos?.[0].line);
  return documents.at(-1)!.toJS();
}
