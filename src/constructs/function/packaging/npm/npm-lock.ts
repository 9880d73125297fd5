import { damaged, declaredIn, FROM_GIT, isGitAddress, Lock, LockedPackage } from './lock';
import { PackageJson } from '../../../../rules/npm';
import { InputError } from '../../../core/checks/checker';

interface Entry extends PackageJson {
  readonly resolved?: string;
  readonly integrity?: string;
  readonly patched?: unknown;
  readonly link?: boolean;
  readonly inBundle?: boolean;
  readonly dev?: boolean;
  readonly devOptional?: boolean;
}

interface NpmLock {
  readonly lockfileVersion?: number;
  readonly packages?: Readonly<Record<string, Entry>>;
}

/** package-lock.json, from version 2 on. A package's id is its place in the tree. */
export function readNpmLock(text: string): Lock {
  const { lockfileVersion, packages: entries } = JSON.parse(text) as NpmLock;
  if (lockfileVersion === 1) throw new InputError('it is of version 1. Run `npm install` with npm 7 or later');
  if (entries === undefined) throw damaged();

  const resolve = (from: string, name: string): string | undefined => {
    const id = `${from && `${from}/`}node_modules/${name}`;
    return id in entries ? id : from ? resolve(from.replace(/\/?[^/]+$/, ''), name) : undefined;
  };
  const packageOf = (id: string, entry: Entry): LockedPackage => {
    const { version = '', resolved, integrity, os, cpu, libc } = entry;
    const name = entry.name ?? id.replace(/^.*node_modules\//, '');
    if (entry.link) return { name, version, workspace: resolved, dependencies: [] };
    const names = Object.keys({ ...entry.peerDependencies, ...entry.dependencies, ...entry.optionalDependencies });
    const dependencies = names.flatMap((needed) => {
      const target = resolve(id, needed);
      const { inBundle, dev, devOptional } = entries[target!] ?? {};
      const isPeer = !entry.dependencies?.[needed] && !entry.optionalDependencies?.[needed];
      const isOptionalPeer = isPeer && entry.peerDependenciesMeta?.[needed]?.optional === true;
      // What is bundled comes inside its owner's archive. With `legacy-peer-deps`, a peer may be absent.
      if (inBundle || (isPeer && !target) || (isOptionalPeer && (dev || devOptional))) return [];
      return { name: needed, id: target, isOptional: isOptionalPeer || needed in (entry.optionalDependencies ?? {}) };
    });
    const obstacle = isGitAddress(resolved) ? FROM_GIT : undefined;
    return { name, version, resolved, integrity, os, cpu, libc, obstacle, isPatched: !!entry.patched, dependencies };
  };
  const knows = (workspace: string, name: string, range: string): boolean =>
    !(workspace in entries) || declaredIn(entries[workspace])[name] === range;
  const installed = Object.entries(entries).filter(([id]) => id.includes('node_modules/'));
  return { packages: new Map(installed.map(([id, entry]) => [id, packageOf(id, entry)])), resolve, knows };
}
