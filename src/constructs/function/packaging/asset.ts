import { existsSync, lstatSync, readdirSync, readFileSync, realpathSync, Stats, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { AssetOptions } from './asset-options';
import { withoutResidue } from './build-residue';
import { Files } from './code-package';
import { describeLargeFile } from './large-file';
import { FileRules, isHiddenDataFolder } from './left-out';
import { LocalFiles } from './local-files';
import { DiskFile } from '../../../contract/file-content';
import { isInside } from '../../../rules/paths';
import { InputError, show } from '../../core/checks/checker';

/** What a folder's entry may be called. */
interface EntryNames {
  readonly stems: readonly string[];
  readonly extensions: readonly string[];
}

export interface Asset {
  /** An absolute path with no links in it. */
  readonly folder: string;
  /** Relative to `folder`. */
  readonly entry: string;
  /** The entry alone, or what a folder holds. */
  readonly files: Files;
  /** What else a folder holds, once `files` has passed `MAX_FOLDER_BYTES`. */
  readonly largeFiles: Map<string, DiskFile>;
  /** The files and hidden folders that were left out by default, and not by `exclude`. A folder ends in `/`. */
  readonly leftOut: readonly string[];
  /** Where each of `files` and `largeFiles` is on this machine, with no links in the path. */
  readonly locations: ReadonlyMap<string, string>;
  readonly rules: FileRules;
  readonly localFiles: LocalFiles;
  readonly isFolder: boolean;
}

/** No folder this large compresses into a ConfigMap. Beyond it, a large file that is no code stays on disk. */
const MAX_FOLDER_BYTES = 64 * 1024 * 1024;
const LARGE_FILE_BYTES = 256 * 1024;
const CODE_FILE = /\.([cm]?[jt]sx?|py|sh|map)$/;

/** @param names Not set for code that needs no entry. Any file of a folder then stands for it. */
export function readAsset(path: string, options: AssetOptions, names?: EntryNames): Asset {
  return readingAsset(path, () =>
    statSync(path).isDirectory() ? readFolderAsset(path, options, names) : readFileAsset(path, options),
  );
}

/** Runs `read` if the asset exists, and turns what the file system refuses into advice. */
export function readingAsset<T>(path: string, read: () => T): T {
  if (typeof path !== 'string' || path === '') {
    throw new InputError(`Code.fromAsset() was given ${show(path)}, but needs the path of a file or folder.`);
  }
  if (!existsSync(path)) {
    throw new InputError(
      `The asset ${show(path)} does not exist at ${resolve(path)}. Give a path relative to where the app runs.`,
    );
  }
  try {
    return read();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    throw new InputError(
      `The asset ${show(path)} cannot be read: ${(error as Error).message}. Fix or exclude that file.`,
    );
  }
}

export function checkShippable(rules: FileRules, path: string, content: Buffer, target?: string): void {
  const objection = rules.objection(path, content, target);
  if (objection !== undefined) {
    throw new InputError(
      `${show(path)} ${objection}, and a ConfigMap is no secret. Read it from Mount.secret() instead and leave it out, ` +
        `or ship it all the same with exclude: [${show(`!${basename(path)}`)}].`,
    );
  }
}

function readShippable(rules: FileRules, path: string, location: string, target?: string): Buffer {
  const content = rules.asksFor(path) ? readFileSync(location) : withoutResidue(path, readFileSync(location));
  checkShippable(rules, path, content, target);
  return content;
}

function readFileAsset(path: string, options: AssetOptions): Asset {
  if (options.entry !== undefined) {
    throw new InputError(`\`entry\` is for folders, and ${show(path)} is a file. Remove it, or give the folder.`);
  }
  const real = realpathSync(path);
  const [entry, rules] = [basename(real), new FileRules(options.exclude ?? [])];
  return {
    folder: dirname(real),
    entry,
    files: new Map([[entry, readShippable(rules, entry, real)]]),
    largeFiles: new Map(),
    leftOut: [],
    locations: new Map([[entry, real]]),
    rules,
    localFiles: new LocalFiles(dirname(real), entry),
    isFolder: false,
  };
}

function readFolderAsset(path: string, options: AssetOptions, names?: EntryNames): Asset {
  const folder = realpathSync(path);
  const rules = new FileRules(options.exclude ?? []);
  const contents = readFolder(folder, path, rules);
  const { files } = contents;
  const withEntry = (entry: string): Asset => {
    return { ...contents, folder, entry, rules, localFiles: new LocalFiles(folder, entry), isFolder: true };
  };
  if (names === undefined) {
    if (options.entry !== undefined) throw new InputError("The runtime's `command` says what runs. Remove `entry`.");
    const [first] = [...files].find(([, content]) => /\S/.test(content.toString('latin1', 0, 1024))) ?? [];
    if (first === undefined) {
      throw new InputError(`The folder ${show(path)} has nothing to ship. Put the program in it.`);
    }
    return { ...withEntry(first), localFiles: new LocalFiles(folder, '') };
  }
  const { stems, extensions } = names;
  if (options.entry !== undefined) {
    const entry = relative(folder, resolve(folder, options.entry)).replaceAll(sep, '/');
    if (files.has(entry)) return withEntry(entry);
    throw new InputError(
      `\`entry\` is ${show(options.entry)}, which is not among the files of ${show(path)}. Give a path inside it.`,
    );
  }
  for (const name of stems) {
    const entry = extensions.map((extension) => name + extension).find((file) => files.has(file));
    if (entry !== undefined) return withEntry(entry);
  }
  throw new InputError(
    `The folder ${show(path)} has no file named ${stems.join(', ')} that ends in ${extensions.join(', ')}. ` +
      'Name the file with the handler in `entry`.',
  );
}

export function readFolder(
  root: string,
  shown: string,
  rules: FileRules,
): Pick<Asset, 'files' | 'largeFiles' | 'leftOut' | 'locations'> {
  const files: Files = new Map();
  const largeFiles = new Map<string, DiskFile>();
  const leftOut: string[] = [];
  const locations = new Map<string, string>();
  let bytes = 0;

  const visit = (folder: string, prefix: string, ancestors: readonly string[]): void => {
    for (const name of readdirSync(folder).sort()) {
      // macOS may give names decomposed.
      const path = prefix + name.normalize('NFC');
      const stats: Stats | undefined = statSync(join(folder, name), { throwIfNoEntry: false });
      const marked = stats?.isDirectory() ? `${path}/` : path;
      if (rules.leavesOut(marked)) {
        const mayBeRead = stats?.isDirectory() ? isHiddenDataFolder(name) : lstatSync(join(folder, name)).isFile();
        if (mayBeRead && !rules.isExcluded(marked)) leftOut.push(marked);
        continue;
      }
      const real = realpathSync(join(folder, name));
      if (stats?.isDirectory() && existsSync(join(real, 'pyvenv.cfg'))) continue;

      if (!isInside(root, real) || ancestors.includes(real)) {
        throw new InputError(
          `${show(path)} in ${show(shown)} is a link to ${real}, outside the asset or above itself. ` +
            'Copy what it points to, or add it to `exclude`.',
        );
      }
      if (stats?.isDirectory()) {
        visit(real, `${path}/`, [...ancestors, real]);
      } else if (stats?.isFile()) {
        const target = relative(root, real).replaceAll(sep, '/');
        locations.set(path, real);
        bytes += stats.size;
        if (bytes > MAX_FOLDER_BYTES && stats.size > LARGE_FILE_BYTES && !CODE_FILE.test(path)) {
          largeFiles.set(
            path,
            describeLargeFile(real, (piece) => checkShippable(rules, path, piece, target)),
          );
          continue;
        }
        files.set(path, readShippable(rules, path, real, target));
      }
    }
  };
  visit(root, '', [root]);
  return { files, largeFiles, leftOut, locations };
}
