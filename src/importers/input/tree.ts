import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { Field, InputFile } from './field';
import { sourceText } from './yaml';
import { repositoryOf } from '../../rules/git-ignore';
import { isInside } from '../../rules/paths';
import { ImportError } from '../import-error';

/**
 * The files that an input may refer to: those of its git repository, or else of its folder.
 * Input that someone else wrote therefore cannot pull the rest of the machine into a project.
 */
export class Tree {
  private readonly root: string;

  /** @param base The folder being imported, as it was typed. */
  public constructor(
    private readonly base: string,
    private readonly reach: string = base,
    /** The real paths of the files that definitions were read from. */
    public readonly imported = new Set<string>(),
  ) {
    this.root = repositoryOf(realpathSync(reach)) ?? realpathSync(reach);
  }

  /** The same, with a folder above it within reach. */
  public reaching(folder: string): Tree {
    return isInside(resolve(folder), resolve(this.reach)) ? new Tree(this.base, folder, this.imported) : this;
  }

  public fileAt(path: string): InputFile {
    return { path, name: relative(this.base, path).replaceAll(sep, '/') };
  }

  /** What is at a path, if anything is and no link leads out of reach. */
  public kindAt(path: string): 'file' | 'folder' | undefined {
    if (!existsSync(path) || !isInside(this.root, realpathSync(path))) return undefined;
    const stats = statSync(path);
    return stats.isDirectory() ? 'folder' : stats.isFile() ? 'file' : undefined;
  }

  /**
   * Finds what a field names, from the folder of its file. The old tools took such paths from the working directory,
   * which may have been a folder above, so leading folders are also left off.
   */
  public locate(field: Field, kind: 'file' | 'folder', prop?: string): string | undefined {
    const given = field.text()?.trim().replaceAll('\\', '/');
    if (given === undefined) return undefined;
    const folder = dirname(field.place.file.path);
    const exact = isAbsolute(given) ? given : join(folder, given);
    if (existsSync(exact)) return this.kindAt(exact) === kind ? exact : undefined;

    const segments = given.split('/').filter((segment) => !['', '.', '..'].includes(segment));
    const found = [
      join(folder, relative(realpathSync(folder), this.root), given),
      ...segments.map((_, index) => join(folder, ...segments.slice(index))),
    ].find((path) => this.kindAt(path) === kind);
    if (found !== undefined) field.guess(`${field.shown} is not there, so ${this.fileAt(found).name} was read.`, prop);
    return found;
  }

  /** Says why `locate` found nothing. */
  public absence(field: Field): string {
    if (!field.isSet) return 'is not named';
    const path = resolve(dirname(field.place.file.path), field.peek() ?? '');
    const isBeyond = existsSync(path) && !isInside(this.root, realpathSync(path));
    return `${field.shown} ${isBeyond ? 'is outside the imported folder and its repository' : 'was not found'}`;
  }
}

export function readBytes(path: string): Buffer {
  try {
    return readFileSync(path);
  } catch (error) {
    throw unreadable(path, error);
  }
}

export function readText(path: string): string {
  return sourceText(readBytes(path), path);
}

export function unreadable(path: string, error: unknown): ImportError {
  return new ImportError(`${path} cannot be read (${(error as NodeJS.ErrnoException).code}). Check its permissions.`);
}
