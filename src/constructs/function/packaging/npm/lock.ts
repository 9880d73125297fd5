import { NpmArchive, NpmPlatforms } from '../../../../contract/image-build';

/** A lock file, whichever tool wrote it. The ids of its packages are the tool's own. */
export interface Lock {
  readonly packages: ReadonlyMap<string, LockedPackage>;
  /** The id of a workspace's dependency. The workspace is relative to the lock file, and empty for the root. */
  resolve(workspace: string, name: string, range: string): string | undefined;
}

export interface LockedPackage extends NpmArchive, NpmPlatforms {
  /** For a package that is a folder of the project: its path, relative to the lock file. */
  readonly workspace?: string;
  /** Why it is not simply an archive to download, such as "is patched". */
  readonly obstacle?: string;
  readonly dependencies: readonly LockedDependency[];
}

export interface LockedDependency {
  readonly name: string;
  readonly id: string | undefined;
  readonly isOptional: boolean;
}

export const FROM_GIT = 'comes from a git repository';
export const PATCHED = 'is patched';

export function isGitAddress(address: string | undefined): boolean {
  return /^(git[+:@]|github:|ssh:)|\.git(#|$)|^https:\/\/codeload\.github\.com\//.test(address ?? '');
}

/** Splits `name@rest`, where a scope starts with an `@` too. */
export function splitName(text: string): [string, string] {
  const at = text.indexOf('@', 1);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}
