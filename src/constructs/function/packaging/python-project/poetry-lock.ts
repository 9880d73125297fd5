import { relative } from 'node:path';
import { LockedPackage, LockFormat, PackageSource } from './lock';
import { readToml } from './toml';
import { normalizedName } from '../../../../rules/pip';
import { InputError } from '../../../core/checks/checker';

interface PoetryLock {
  readonly metadata?: { readonly 'python-versions'?: string };
  readonly package?: readonly PoetryPackage[];
}

interface PoetryPackage {
  readonly name: string;
  readonly version: string;
  readonly groups?: readonly string[];
  /** By group, if they differ. */
  readonly markers?: string | { readonly main?: string };
  readonly files?: ReadonlyArray<{ readonly hash: string }>;
  /** What each extra needs, locked or not. */
  readonly extras?: Readonly<Record<string, readonly string[]>>;
  readonly source?: { readonly type: string; readonly url: string };
}

export const POETRY_LOCK: LockFormat = {
  fileName: /^poetry\.lock$/,
  command: 'poetry lock',
  versions: (file) => readToml<PoetryLock>(file).package ?? [],
  read(file) {
    const { metadata, package: all = [] } = readToml<PoetryLock>(file);
    if (all.some(({ groups }) => groups === undefined)) {
      throw new InputError(
        `${relative('.', file)} is from Poetry 1, and does not say which packages are for production. ` +
          'Run `poetry lock` with Poetry 2, which keeps the versions.',
      );
    }
    const main = all.filter(({ groups }) => groups!.includes('main'));
    const names = new Set(main.map(({ name }) => normalizedName(name)));
    const isLocked = (need: string): boolean =>
      need.includes(';') || names.has(normalizedName(/[\w.-]*/.exec(need)![0]));
    const packages = main.map(({ name, version, markers, files = [], extras = {}, source }): LockedPackage => ({
      name,
      version,
      marker: typeof markers === 'string' ? markers : markers?.main,
      hashes: files.map(({ hash }) => hash),
      lacksExtra: (extra) =>
        Object.entries(extras).some(([key, needs]) => normalizedName(key) === extra && !needs.every(isLocked)),
      source: sourceOf(source),
    }));
    return { requiresPython: metadata?.['python-versions'], packages };
  },
};

function sourceOf(source: PoetryPackage['source']): PackageSource {
  switch (source?.type) {
    case undefined:
    case 'legacy':
      return { kind: 'index', index: source?.url };
    case 'file':
      return { kind: 'file', path: source!.url };
    case 'directory':
      return { kind: 'folder' };
    case 'url':
      return { kind: 'address' };
    default:
      return { kind: 'repository' };
  }
}
