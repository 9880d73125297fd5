import { lstatSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';

/** Files by their path in the project, with `/` between folders. */
export type ProjectFiles = ReadonlyMap<string, string | Uint8Array>;

/** A project cannot be written. The message says why. */
export class ScaffoldError extends Error {
  public override readonly name: string = 'ScaffoldError';
}

/** Writes every file or none: never over an existing one, through a link, or outside the folder. */
export function writeProject(folder: string, files: ProjectFiles): void {
  const root = resolve(folder);
  const created: string[] = [];
  try {
    checkRoom(folder, [...files.keys()]);
    for (const [path, content] of files) {
      const file = join(root, path);
      const firstFolder = mkdirSync(dirname(file), { recursive: true });
      if (firstFolder !== undefined) created.push(firstFolder);
      writeFileSync(file, content, { flag: 'wx' });
      created.push(file);
    }
  } catch (error) {
    created.forEach((path) => rmSync(path, { recursive: true, force: true }));
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    throw new ScaffoldError(`Cannot write to ${folder}: ${(error as Error).message}. Name another folder.`);
  }
}

function checkRoom(folder: string, paths: readonly string[]): void {
  const root = resolve(folder);
  if (statSync(root, { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new ScaffoldError(`${folder} is a file. Name a new or empty folder.`);
  }
  const obstacles = new Set(paths.flatMap((path) => obstacleTo(root, path) ?? []));
  if (obstacles.size > 0) {
    throw new ScaffoldError(
      `${root} already has ${[...obstacles].join(', ')}, so nothing was written. Name a new or empty folder.`,
    );
  }
}

/** The file itself, or one of its folders if that is a file or a link. */
function obstacleTo(root: string, path: string): string | undefined {
  const inside = relative(root, resolve(root, path));
  const parts = inside.split(sep);
  if (inside === '' || parts[0] === '..' || isAbsolute(inside)) {
    throw new ScaffoldError(`${JSON.stringify(path)} would be outside the project, so nothing was written.`);
  }
  for (let length = 1; length <= parts.length; length++) {
    const stats = lstatSync(join(root, ...parts.slice(0, length)), { throwIfNoEntry: false });
    if (stats === undefined) return undefined;
    if (length === parts.length || !stats.isDirectory()) return parts.slice(0, length).join('/');
  }
  return undefined;
}
