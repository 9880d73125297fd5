import { existsSync, realpathSync } from 'node:fs';
import { basename, dirname, join, relative, resolve } from 'node:path';
import { Lock, LockFormat, requirementsOf } from './lock';
import { POETRY_LOCK } from './poetry-lock';
import { PYLOCK } from './pylock';
import { areInRange, dependenciesOf, PYPROJECT } from './pyproject';
import { rootOf, UV_LOCK } from './uv-lock';
import { PipDependencies } from '../../../../contract/image-build';
import { newestPatch, normalizedName, pinOf } from '../../../../rules/pip';
import { InputError, show } from '../../../core/checks/checker';
import { Asset } from '../asset';
import { foldersUp } from '../npm/project';
import { inThePod } from '../pip';
import { readRequirements } from '../python-requirements';

export const REQUIREMENTS = 'requirements.txt';
/** The first that a folder has is used. */
const LISTS = [REQUIREMENTS, 'uv.lock', 'poetry.lock', 'pylock.toml'];
const FORMATS = [UV_LOCK, POETRY_LOCK, PYLOCK];

export interface ListOptions {
  readonly pythonVersion: string;
  /** The file that the user named. */
  readonly requirements?: string;
  /** Matches the packages that the runtime stands in for. */
  readonly leftOut?: RegExp;
}

/** The packages of an asset, from its requirements file or lock file. Nothing if it has neither, and needs none. */
export function readPackageList(asset: Asset, options: ListOptions): PipDependencies | undefined {
  const { requirements } = options;
  if (requirements === undefined) {
    return asset.isFolder
      ? readProject(asset.folder, asset, (name) => !asset.rules.isExcluded(name), options)
      : undefined;
  }
  const project = realpathSync(dirname(requirements));
  if (basename(requirements) === PYPROJECT) return readProject(project, asset, () => true, options);
  const isLock = formatOf(requirements) !== undefined;
  return readList(isLock ? join(project, basename(requirements)) : requirements, project, asset, isLock, options);
}

function readProject(
  project: string,
  asset: Asset,
  counts: (name: string) => boolean,
  options: ListOptions,
): PipDependencies | undefined {
  const isDeclared = counts(PYPROJECT) && existsSync(join(project, PYPROJECT));
  const [own, ...others] = LISTS.filter((name) => counts(name) && existsSync(join(project, name))).map((name) =>
    join(project, name),
  );
  const needs =
    own === undefined && isDeclared ? dependenciesOf(project).filter(({ text }) => !options.leftOut?.test(text)) : [];
  const file = own ?? (needs.length > 0 && counts('uv.lock') ? workspaceLock(project) : undefined);
  if (file === undefined) {
    if (needs.length === 0) return undefined;
    throw new InputError(
      `${relative('.', join(project, PYPROJECT))} asks for ${show(needs[0].text)}, and no lock file says which version to ship. ` +
        `Run \`uv lock\` or \`poetry lock\`, or write a pylock.toml or a ${REQUIREMENTS}. ` +
        `If the image has the packages, set exclude: ${show([PYPROJECT])}.`,
    );
  }
  const list = readList(file, project, asset, isDeclared, options);
  others.forEach((other) => checkAgree(list, other));
  return list;
}

function workspaceLock(project: string): string | undefined {
  return foldersUp(project)
    .map((folder) => join(folder, 'uv.lock'))
    .find((file) => existsSync(file) && rootOf(file, project) !== undefined);
}

function formatOf(file: string): LockFormat | undefined {
  return FORMATS.find(({ fileName }) => fileName.test(basename(file)));
}

function readList(
  file: string,
  project: string,
  asset: Asset,
  isDeclared: boolean,
  options: ListOptions,
): PipDependencies {
  const { pythonVersion, leftOut } = options;
  const common = { kind: 'pip', pythonVersion, file: relative('.', file) } as const;
  const format = formatOf(file);
  if (format === undefined) {
    const list = { ...common, ...readRequirements(file, leftOut, asset.isFolder ? asset.folder : undefined) };
    if (isDeclared) {
      checkIsCurrent(
        list,
        undefined,
        project,
        'Write that list again, or name it in `requirements` to ship it as it is.',
        options,
      );
    }
    return list;
  }
  return whileWellFormed(file, format, () => {
    const lock = format.read(file, project);
    checkPython(common.file, lock, pythonVersion);
    const packages = lock.packages.filter(({ name, version }) => !leftOut?.test(`${name}==${version}`));
    const list = { ...common, ...requirementsOf({ packages }, file), lists: [resolve(file)] };
    if (isDeclared) checkIsCurrent(list, lock, project, `Run \`${format.command}\`.`, options);
    return list;
  });
}

/** Tools write these files, so their shape is not checked field by field. */
function whileWellFormed<T>(file: string, { command }: LockFormat, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new InputError(`${relative('.', file)} is damaged (${error.message}). Delete it, and run \`${command}\`.`);
  }
}

/** A lock file leaves out what only other versions of Python need. */
function checkPython(file: string, { requiresPython }: Lock, version: string): void {
  if (requiresPython === undefined || areInRange([[requiresPython, [`${version}.0`, newestPatch(version)]]])[0]) return;
  throw new InputError(
    `${file} is for Python ${requiresPython}, and the runtime has ${version}. ` +
      'Change requires-python and lock again, or use Runtime.python({ image, version }) with a version that fits.',
  );
}

/** Refuses a list that lacks what pyproject.toml asks for, as it was written before an edit of that file. */
function checkIsCurrent(
  list: PipDependencies,
  lock: Lock | undefined,
  project: string,
  fix: string,
  { leftOut }: ListOptions,
): void {
  const declared = relative('.', join(project, PYPROJECT));
  const needs = inThePod(dependenciesOf(project), list.pythonVersion, () => declared).filter(
    ({ text }) => !leftOut?.test(text),
  );
  const versions = versionsByName(list.requirements.map(({ specifier }) => pinOf(specifier)));
  const inRange = areInRange(needs.map(({ name, range }) => [range, versions.get(name) ?? []]));
  const lacks = (name: string, extra: string): boolean =>
    (lock?.packages ?? []).some(
      (entry) => normalizedName(entry.name) === name && entry.lacksExtra?.(normalizedName(extra)),
    );
  const unmet = needs.find(({ name, extras }, index) => !inRange[index] || extras.some((extra) => lacks(name, extra)));
  if (unmet === undefined) return;
  const found = inRange[needs.indexOf(unmet)]
    ? 'lacks that extra'
    : `has ${versions.get(unmet.name)?.join(' and ') ?? 'no version of it'}`;
  throw new InputError(
    `${list.file} is out of date: ${declared} asks for ${show(unmet.text)}, and it ${found}. ${fix}`,
  );
}

/** Of two lists that differ, one is stale, and nothing says which. */
function checkAgree(list: PipDependencies, other: string): void {
  const format = formatOf(other)!;
  const locked = whileWellFormed(other, format, () => versionsByName(format.versions(other)));
  const shared = list.requirements.map(({ specifier }) => pinOf(specifier)).filter(({ name }) => locked.has(name));
  const agree = areInRange(shared.map(({ name, version }) => [`==${version}`, locked.get(name)!]));
  const differing = shared[agree.indexOf(false)];
  if (differing === undefined) return;
  const { name, version } = differing;
  throw new InputError(
    `${list.file} has ${name} ${version}, and ${relative('.', other)} has ${locked.get(name)!.join(' and ')}. ` +
      'Update or delete the stale one, or name the right one in `requirements`.',
  );
}

function versionsByName(packages: ReturnType<LockFormat['versions']>): Map<string, string[]> {
  const versions = new Map<string, string[]>();
  for (const { name, version } of packages) {
    if (version !== undefined) {
      versions.set(normalizedName(name), [...(versions.get(normalizedName(name)) ?? []), version]);
    }
  }
  return versions;
}
