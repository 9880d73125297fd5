import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import ignore, { Ignore } from 'ignore';

/** Why git ignores a file. */
export interface IgnoredBy {
  /** The file itself, or the outermost ignored folder that it is in. */
  readonly path: string;
  readonly pattern: string;
  /** The .gitignore that has the pattern. */
  readonly list: string;
}

interface Folder {
  /** The .gitignore files that apply in it, the nearest first. */
  readonly lists: ReadonlyArray<{ readonly folder: string; readonly rules: Ignore }>;
  readonly ignoredBy?: IgnoredBy;
}

/** A name that only a pattern for all of a folder's files matches. */
const ANY_NAME = '\u2400';

/**
 * Tells what git ignores, for absolute paths with no links in them. It reads each .gitignore once.
 * It does not run git, and reads neither the user's global list nor .git/info/exclude, as those differ between machines.
 */
export class GitIgnores {
  private readonly folders = new Map<string, Folder>();

  public whyIgnored(path: string, isFolder: boolean = false): IgnoredBy | undefined {
    const { lists, ignoredBy } = this.folderAt(dirname(path));
    if (ignoredBy !== undefined) return ignoredBy;
    for (const { folder, rules } of lists) {
      const { ignored, unignored, rule } = rules.test(nameIn(folder, path) + (isFolder ? '/' : ''));
      if (ignored) return { path, pattern: rule!.pattern, list: join(folder, '.gitignore') };
      if (unignored) break;
    }
    return undefined;
  }

  /** As `dist`, `dist/*` and a `*` in the folder's own .gitignore do. */
  public ignoresAllIn(folder: string): boolean {
    return this.whyIgnored(join(folder, ANY_NAME)) !== undefined;
  }

  private folderAt(folder: string): Folder {
    if (!this.folders.has(folder)) this.folders.set(folder, this.readFolder(folder));
    return this.folders.get(folder)!;
  }

  private readFolder(folder: string): Folder {
    if (isTop(folder)) return { lists: listIn(folder) };
    const ignoredBy = this.whyIgnored(folder, true);
    if (ignoredBy !== undefined) return { lists: [], ignoredBy };
    // Where a nearer list has taken the folder back, a farther one must not go on ignoring all that is in it.
    const inherited = this.folderAt(dirname(folder)).lists.map((list) => {
      const name = `${nameIn(list.folder, folder)}/`;
      if (!list.rules.ignores(name)) return list;
      return { ...list, rules: ignore({ allowRelativePaths: true }).add([list.rules, `!${patternFor(name)}`]) };
    });
    return { lists: [...listIn(folder), ...inherited] };
  }
}

/** The pattern that matches this relative path and no other. */
export function patternFor(path: string): string {
  return `/${path.replace(/[\\*?[]| $/g, '\\$&')}`;
}

function listIn(folder: string): Folder['lists'] {
  const path = join(folder, '.gitignore');
  // `folder` may turn out to be a file, below which statSync throws.
  if (!existsSync(path) || !statSync(path).isFile()) return [];
  return [{ folder, rules: ignore({ allowRelativePaths: true }).add(readFileSync(path, 'utf8')) }];
}

function nameIn(folder: string, path: string): string {
  return relative(folder, path).replaceAll(sep, '/');
}

/** The root of a repository or, in a copy with no .git, that of the cdk8s project. */
function isTop(folder: string): boolean {
  if (dirname(folder) === folder || existsSync(join(folder, '.git'))) return true;
  return existsSync(join(folder, 'cdk8s.yaml')) && repositoryOf(folder) === undefined;
}

export function repositoryOf(folder: string): string | undefined {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
}
