import { posix } from 'node:path';
import { damaged, declaredIn, DependencyFields, FROM_GIT, isGitAddress, Lock, LockedPackage, splitName } from './lock';
import { PackageJson } from '../../../../rules/npm';
import { InputError } from '../../../core/checks/checker';

interface Declared {
  readonly specifier: string;
  readonly version: string;
}

type Importer = DependencyFields<Declared>;

interface Entry extends PackageJson {
  readonly resolution?: { integrity?: string; tarball?: string; directory?: string; type?: string };
}

interface PnpmLock extends Importer {
  readonly lockfileVersion?: string;
  readonly importers?: Readonly<Record<string, Importer>>;
  readonly packages?: Readonly<Record<string, Entry>>;
  readonly snapshots?: Readonly<Record<string, Entry>>;
}

/** pnpm-lock.yaml, in versions 6 and 9 of github.com/pnpm/spec. An id is `name@version`, with any peers in brackets. */
export function readPnpmLock(document: object): Lock {
  const lock = document as PnpmLock;
  if (!lock.lockfileVersion) throw damaged();
  if (Number(lock.lockfileVersion) < 6) {
    throw new InputError('it is too old. Run `pnpm install` with pnpm 8 or later');
  }
  // Version 6 has no snapshots, and starts its keys with a slash.
  const bare = (key: string): string => key.replace(/^\//, '');
  const entries = new Map(
    Object.entries(lock.snapshots ?? lock.packages ?? {}).map(([key, entry]) => [bare(key), entry]),
  );
  const packages = new Map<string, LockedPackage>();

  const idOf = (from: string, name: string, reference: string): string | undefined => {
    if (!reference.startsWith('link:')) return [`${name}@${reference}`, bare(reference)].find((id) => entries.has(id));
    const workspace = posix.join(from, reference.slice('link:'.length));
    packages.set(`link:${workspace}`, { name, version: '', workspace, dependencies: [] });
    return `link:${workspace}`;
  };
  for (const [id, snapshot] of entries) {
    const withoutPeers = id.replace(/\(.*/, '');
    const [keyName, keyVersion] = splitName(withoutPeers);
    const entry = lock.packages?.[withoutPeers] ?? snapshot;
    const { name = keyName, version = keyVersion, os, cpu, libc } = entry;
    const { integrity, tarball: resolved, directory: workspace, type } = entry.resolution ?? {};
    const dependencies = Object.entries({ ...snapshot.dependencies, ...snapshot.optionalDependencies }).map(
      ([needed, reference]) => ({
        name: needed,
        id: idOf('', needed, reference),
        isOptional: needed in (snapshot.optionalDependencies ?? {}),
      }),
    );
    const isPatched = id.startsWith(`${withoutPeers}(patch_hash=`);
    const obstacle = type === 'git' || isGitAddress(resolved) ? FROM_GIT : undefined;
    packages.set(id, {
      name,
      version,
      integrity,
      resolved,
      os,
      cpu,
      libc,
      workspace,
      obstacle,
      isPatched,
      dependencies,
    });
  }

  const importerOf = (workspace: string): Importer | undefined =>
    lock.importers ? lock.importers[workspace || '.'] : workspace ? undefined : lock;
  const resolve = (workspace: string, name: string): string | undefined => {
    const locked = declaredIn(importerOf(workspace))[name];
    return locked && idOf(workspace, name, locked.version);
  };
  const knows = (workspace: string, name: string, range: string): boolean =>
    importerOf(workspace) === undefined || declaredIn(importerOf(workspace))[name]?.specifier === range;
  return { packages, resolve, knows };
}
