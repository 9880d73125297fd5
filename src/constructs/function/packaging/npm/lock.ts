import { NpmArchive, NpmPlatforms } from '../../../../contract/image-build';
import { InputError } from '../../../core/checks/checker';

/** A lock file, whichever tool wrote it. The ids of its packages are the tool's own. */
export interface Lock {
  readonly packages: ReadonlyMap<string, LockedPackage>;
  /** The id of a workspace's dependency. The workspace is relative to the lock file, and empty for the root. */
  resolve(workspace: string, name: string, range: string): string | undefined;
  /** Whether it was written while the workspace asked for this range. A folder of which it has no record passes. */
  knows(workspace: string, name: string, range: string): boolean;
}

export interface LockedPackage extends NpmArchive, NpmPlatforms {
  /** For a package that is a folder of the project: its path, relative to the lock file. */
  readonly workspace?: string;
  /** Why it is not simply an archive to download, as a clause. */
  readonly obstacle?: string;
  /** Whether the installer changes the archive's files. */
  readonly isPatched?: boolean;
  readonly dependencies: readonly LockedDependency[];
}

export interface LockedDependency {
  readonly name: string;
  readonly id: string | undefined;
  readonly isOptional: boolean;
}

export const FROM_GIT = 'comes from a git repository';

export function damaged(line?: number): InputError {
  const place = line === undefined ? '' : ` at line ${line}`;
  return new InputError(`it is damaged${place}. Restore it from git, or delete it and install again`);
}

export function isGitAddress(address: string | undefined): boolean {
  return /^(git[+:@]|github:|ssh:)|\.git(#|$)|^https:\/\/codeload\.github\.com\//.test(address ?? '');
}

/** Splits `name@rest`, where a scope starts with an `@` too. */
export function splitName(text: string): [string, string] {
  const at = text.indexOf('@', 1);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at + 1)];
}

export type DependencyFields<T> = Readonly<
  Partial<Record<'dependencies' | 'devDependencies' | 'optionalDependencies', Readonly<Record<string, T>>>>
>;

/** What a package.json, or a lock file's record of one, asks for. */
export function declaredIn<T>(owner: DependencyFields<T> | undefined): Readonly<Record<string, T | undefined>> {
  return { ...owner?.devDependencies, ...owner?.dependencies, ...owner?.optionalDependencies };
}
