import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { dirname, relative, resolve } from 'node:path';
import { Requirement, RequirementsList } from '../../../../contract/image-build';
import { InputError, show } from '../../../core/checks/checker';

/** What a lock file says, whichever tool wrote it. */
export interface Lock {
  /** The Python versions that it was resolved for. */
  readonly requiresPython?: string;
  /** What the project needs in production. */
  readonly packages: readonly LockedPackage[];
}

export interface LockFormat {
  readonly fileName: RegExp;
  /** What brings such a file up to date. */
  readonly command: string;
  /** @param project The folder of the pyproject.toml whose packages are wanted. */
  read(file: string, project: string): Lock;
  /** Every package in the file, those for development included. */
  versions(file: string): ReadonlyArray<{ readonly name: string; readonly version?: string }>;
}

export interface LockedPackage {
  readonly name: string;
  readonly version?: string;
  readonly marker?: string;
  /** Of its archives, as `sha256:...`. */
  readonly hashes: readonly string[];
  /** Whether the lock file lacks the packages of this extra, if the format can tell. */
  readonly lacksExtra?: (extra: string) => boolean;
  readonly source: PackageSource;
}

/** Paths are relative to the lock file. An index is an address, or a folder of wheels. */
export type PackageSource =
  | { readonly kind: 'index'; readonly index?: string }
  | { readonly kind: 'file'; readonly path: string }
  | { readonly kind: 'folder' | 'repository' | 'address' };

const PYPI = 'https://pypi.org/simple';
const PIN = /^[A-Za-z0-9][\w.-]*==[\w.!+-]+$/;
const HASH = /^sha(256|384|512):[\da-f]+$/;

/** The list that pip downloads. Its hashes make sure that each wheel is the locked one, whichever index has it. */
export function requirementsOf({ packages }: Lock, file: string): RequirementsList {
  const [place, folder] = [relative('.', file), dirname(resolve(file))];
  const indexes = new Set(packages.flatMap(({ source }) => (source.kind === 'index' ? (source.index ?? PYPI) : [])));
  // pip's own settings stand for PyPI, so a mirror works. If no package is from there, pip does not ask there.
  const others = [...indexes].filter((index) => index.replace(/\/$/, '') !== PYPI);
  const options = others.map((index, position) =>
    indexOption(index, position === 0 && others.length === indexes.size, place, folder),
  );
  const requirements = packages.map((locked) => requirementOf(locked, place, folder));

  const isHashed = packages.some(({ source, hashes }) => source.kind === 'index' && hashes.length > 0);
  if (!isHashed) return { options, requirements: requirements.map((entry) => ({ ...entry, hashes: '' })) };
  const bare = requirements.find(({ hashes }) => hashes === '');
  if (bare === undefined) return { options, requirements };
  throw new InputError(
    `${place} has no hash of ${bare.specifier}, and pip checks either all packages or none. ` +
      'Depend on the path of its wheel, or export a requirements.txt without hashes.',
  );
}

function indexOption(index: string, isMain: boolean, place: string, folder: string): string {
  if (!index.includes('://')) return `--find-links ${JSON.stringify(resolve(folder, index))}`;
  if (/\s/.test(index)) throw new InputError(`${place} has an index with a space in its address. Lock again.`);
  return `${isMain ? '--index-url' : '--extra-index-url'} ${index}`;
}

function requirementOf(
  { name, version, marker, hashes, source }: LockedPackage,
  place: string,
  folder: string,
): Requirement {
  const entry = (specifier: string, digests: readonly string[]): Requirement => ({
    place,
    specifier,
    marker: marker?.replace(/\s+/g, ' '),
    hashes: digests.map((digest) => ` --hash=${digest}`).join(''),
  });
  if (source.kind === 'index') {
    const pin = `${name}==${version ?? ''}`;
    if (!PIN.test(pin)) throw new InputError(`${place} has ${show(pin)}, which is no name and version. Lock again.`);
    return entry(pin, hashes.filter((hash) => HASH.test(hash)).sort());
  }
  if (source.kind === 'file' && source.path.endsWith('.whl')) {
    const wheel = resolve(folder, source.path);
    if (!existsSync(wheel)) throw new InputError(`${place} names ${wheel}, which does not exist. Build it.`);
    const digest = `sha256:${createHash('sha256').update(readFileSync(wheel)).digest('hex')}`;
    if (hashes.some((hash) => hash.startsWith('sha256:')) && !hashes.includes(digest)) {
      throw new InputError(`${wheel} has changed since ${place} was written. Lock again.`);
    }
    return entry(wheel, [digest]);
  }
  const origin = { file: 'a source archive', folder: 'a folder', repository: 'a repository', address: 'an address' };
  throw new InputError(
    `${place} takes ${show(name)} from ${origin[source.kind]}, and only wheels from an index or a path are shipped. ` +
      'Make its wheel with `pip wheel --no-deps`, and depend on that file.',
  );
}
