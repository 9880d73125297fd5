import { dirname, relative, resolve } from 'node:path';
import { LockedPackage, LockFormat, PackageSource } from './lock';
import { readToml } from './toml';
import { InputError, show } from '../../../core/checks/checker';

interface UvLock {
  readonly version?: number;
  readonly 'requires-python'?: string;
  readonly package?: readonly UvPackage[];
}

interface UvPackage {
  readonly name: string;
  readonly version?: string;
  readonly source?: Readonly<Record<string, string | undefined>>;
  readonly dependencies?: readonly Edge[];
  readonly 'optional-dependencies'?: Readonly<Record<string, readonly Edge[] | undefined>>;
  readonly metadata?: {
    readonly 'requires-dist'?: ReadonlyArray<{ readonly name: string; readonly extras?: readonly string[] }>;
  };
  readonly sdist?: { readonly hash?: string };
  readonly wheels?: ReadonlyArray<{ readonly hash?: string }>;
}

/** It has a version and a source only if the name alone is ambiguous. */
interface Edge extends Pick<UvPackage, 'name' | 'version' | 'source'> {
  readonly extra?: readonly string[];
  readonly marker?: string;
}

/** The markers along one path from the project to a package, which must all hold. */
type Conditions = readonly string[];

/** Real projects have a handful. Their number can grow exponentially, so it is bounded. */
const MAX_PATHS = 256;

export const UV_LOCK: LockFormat = {
  fileName: /^uv\.lock$/,
  command: 'uv lock',
  versions: (file) => readToml<UvLock>(file).package ?? [],
  read(file, project) {
    const lock = readToml<UvLock>(file);
    const place = relative('.', file);
    if (lock.version !== 1) throw unreadable(place, `is of version ${show(lock.version)}, and only 1 is known`);
    const root = rootOf(file, project);
    if (root === undefined) {
      throw new InputError(
        `${place} does not have the project in ${show(relative('.', project) || '.')}. Run \`uv lock\`.`,
      );
    }
    // Not the edges, which leave out an extra that the package does not have.
    const asked = new Map<string, string[]>();
    for (const { name, extras = [] } of root.metadata?.['requires-dist'] ?? []) {
      asked.set(name, [...(asked.get(name) ?? []), ...extras]);
    }
    const packages = [...pathsFrom(root, lock.package ?? [], place)]
      // A virtual project has dependencies, and no code to install.
      .filter(([entry]) => entry !== root && entry.source?.virtual === undefined)
      .map(([entry, byExtra]): LockedPackage => ({
        name: entry.name,
        version: entry.version,
        marker: markerOf(byExtra.get('')!),
        hashes: (entry.wheels ?? [entry.sdist ?? {}]).flatMap(({ hash }) => hash ?? []),
        lacksExtra: (extra) => asked.has(entry.name) && !asked.get(entry.name)!.includes(extra),
        source: sourceOf(entry),
      }));
    return { requiresPython: lock['requires-python'], packages };
  },
};

/** A workspace has one lock file, at its root, for all of its members. */
export function rootOf(file: string, project: string): UvPackage | undefined {
  return readToml<UvLock>(file).package?.find(({ source }) => {
    const path = source?.editable ?? source?.virtual;
    return path !== undefined && resolve(dirname(file), path) === resolve(project);
  });
}

/** Under which conditions each package is needed, by its extra. The package itself is the extra ''. */
function pathsFrom(
  root: UvPackage,
  all: readonly UvPackage[],
  place: string,
): Map<UvPackage, Map<string, Conditions[]>> {
  const byName = new Map<string, UvPackage[]>();
  for (const entry of all) byName.set(entry.name, [...(byName.get(entry.name) ?? []), entry]);
  const reached = new Map<UvPackage, Map<string, Conditions[]>>();
  const queue: Array<[UvPackage, string, Conditions]> = [[root, '', []]];
  for (const [entry, extra, conditions] of queue) {
    const byExtra = reached.get(entry) ?? reached.set(entry, new Map()).get(entry)!;
    const known = byExtra.get(extra) ?? [];
    if (known.some((other) => isSubset(other, conditions))) continue;
    if (known.length >= MAX_PATHS) throw unreadable(place, `needs ${show(entry.name)} under too many conditions`);
    byExtra.set(extra, [...known.filter((other) => !isSubset(conditions, other)), conditions]);

    for (const edge of (extra === '' ? entry.dependencies : entry['optional-dependencies']?.[extra]) ?? []) {
      const target = byName.get(edge.name)?.find((candidate) => leadsTo(edge, candidate));
      if (target === undefined) {
        throw new InputError(`${place} lacks ${show(edge.name)}, which ${entry.name} needs. Run \`uv lock\`.`);
      }
      const next = edge.marker === undefined ? conditions : [...new Set([...conditions, edge.marker])];
      for (const name of ['', ...(edge.extra ?? [])]) queue.push([target, name, next]);
    }
  }
  return reached;
}

function leadsTo({ version, source }: Edge, entry: UvPackage): boolean {
  return (
    (version ?? entry.version) === entry.version && (!source || JSON.stringify(source) === JSON.stringify(entry.source))
  );
}

function isSubset(part: Conditions, whole: Conditions): boolean {
  return part.every((marker) => whole.includes(marker));
}

function markerOf(paths: readonly Conditions[]): string | undefined {
  return paths.map((conditions) => conditions.map((marker) => `(${marker})`).join(' and ')).join(' or ') || undefined;
}

function sourceOf({ source = {} }: UvPackage): PackageSource {
  if (source.path !== undefined) return { kind: 'file', path: source.path };
  if (source.git !== undefined) return { kind: 'repository' };
  if (source.url !== undefined) return { kind: 'address' };
  return (source.editable ?? source.directory) === undefined
    ? { kind: 'index', index: source.registry }
    : { kind: 'folder' };
}

function unreadable(place: string, why: string): InputError {
  return new InputError(
    `${place} ${why}. Run \`uv export --no-dev -o pylock.toml\`, and name that file in \`requirements\`.`,
  );
}
