import { dirname, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LockedPackage, LockFormat, PackageSource } from './lock';
import { readToml } from './toml';
import { InputError, show } from '../../../core/checks/checker';

/** PEP 751. */
interface Pylock {
  readonly 'lock-version'?: string;
  readonly 'requires-python'?: string;
  readonly 'default-groups'?: readonly string[];
  readonly packages?: readonly PylockPackage[];
}

interface PylockPackage {
  readonly name: string;
  readonly version?: string;
  readonly marker?: string;
  readonly index?: string;
  readonly vcs?: object;
  readonly directory?: { readonly path: string };
  readonly archive?: Archive;
  readonly sdist?: Archive;
  readonly wheels?: readonly Archive[];
}

interface Archive {
  readonly url?: string;
  readonly path?: string;
  readonly hashes?: Readonly<Record<string, string>>;
}

/** Only lock files have such markers, and pip cannot judge them. */
const MEMBERSHIP = /["']([\w.-]+)["'] (not )?in (extras|dependency_groups)\b/g;

export const PYLOCK: LockFormat = {
  fileName: /^pylock\.([^.]+\.)?toml$/,
  command: 'uv export --no-dev -o pylock.toml',
  versions: (file) => readToml<Pylock>(file).packages ?? [],
  read(file, project) {
    const lock = readToml<Pylock>(file);
    if (!/^1\./.test(String(lock['lock-version']))) {
      throw new InputError(
        `${relative('.', file)} has the lock-version ${show(lock['lock-version'])}, and only 1 is known. Export a requirements.txt instead.`,
      );
    }
    const judge = (_: string, name: string, not: string | undefined, set: string): string => {
      const isMember = set === 'dependency_groups' && (lock['default-groups'] ?? []).includes(name);
      return isMember === (not === undefined) ? 'os_name != ""' : 'os_name == ""';
    };
    const packages = (lock.packages ?? [])
      .filter(({ directory }) => !directory || resolve(dirname(file), directory.path) !== resolve(project))
      .map((entry): LockedPackage => ({
        name: entry.name,
        version: entry.version,
        marker: entry.marker?.replace(MEMBERSHIP, judge),
        hashes: (entry.wheels ?? [entry.archive ?? entry.sdist ?? {}]).flatMap(({ hashes = {} }) =>
          Object.entries(hashes).map((hash) => hash.join(':')),
        ),
        source: sourceOf(entry),
      }));
    return { requiresPython: lock['requires-python'], packages };
  },
};

function sourceOf({ vcs, directory, archive, index, wheels }: PylockPackage): PackageSource {
  if (vcs) return { kind: 'repository' };
  if (directory) return { kind: 'folder' };
  const { path, url } = archive ?? wheels?.[0] ?? {};
  const local = path ?? (url?.startsWith('file:') ? fileURLToPath(url) : undefined);
  if (archive) return local === undefined ? { kind: 'address' } : { kind: 'file', path: local };
  return { kind: 'index', index: local === undefined ? index : dirname(local) };
}
