import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { generatedFoldersOf } from './copies';
import { placeIn, twoVersionsError } from './placement';
import { findInstalled, isInNodeModules, readPackageJson, requiredPeersOf } from './project';
import { Import } from './tree';
import { compareText } from '../../../../rules/text';
import { withoutResidue } from '../build-residue';
import { Files } from '../code-package';
import { isNativePackage } from '../native-packages';

export interface CopiedPackages {
  /** By their paths in the pod. */
  readonly files: Files;
  /** Each as `name@version`. */
  readonly versions: readonly string[];
}

interface Installed {
  readonly folder: string;
  readonly release: string;
}

/** More does not compress into a ConfigMap. */
const MAX_COPIED_BYTES = 16 * 1024 * 1024;
/** What only people, compilers and a package's own tests read. */
const NOT_FOR_RUNNING =
  /^(tests?|__tests__|docs?|examples?|benchmarks?|coverage)\/|(^|\/)(\.|node_modules\/)|\.([cm]?ts|map|md|flow|tsbuildinfo)$|(^|\/)(package-lock\.json|npm-shrinkwrap\.json|yarn\.lock|pnpm-lock\.yaml)$/;

/** The files of an installed package that its code may read or load, by their paths in it. */
export function runtimeFilesOf(root: string, prefix: string = ''): string[] {
  return readdirSync(join(root, prefix), { withFileTypes: true }).flatMap((entry) => {
    const path = prefix + entry.name + (entry.isDirectory() ? '/' : '');
    if (NOT_FOR_RUNNING.test(path)) return [];
    return entry.isDirectory() ? runtimeFilesOf(root, path) : entry.isFile() ? path : [];
  });
}

export function readPackageFile(root: string, path: string): Buffer {
  return withoutResidue(path, readFileSync(join(root, path)));
}

/**
 * Copies packages, with all that they depend on, from this machine's node_modules. The copy is the same whichever tool installed them.
 * Gives nothing if they must be installed in an image instead: one is native, a workspace or loads generated code,
 * or they are far too large.
 *
 * @param external The packages that the base image has.
 */
export function copyInstalled(imports: readonly Import[], external: readonly string[]): CopiedPackages | undefined {
  const placed = new Map<string, Installed>();
  const known = new Map<string, Installed>();
  const link = (dependent: string, wanted: readonly Import[]): void => {
    for (const { name, from, isOptional } of [...wanted].sort((a, b) => compareText(a.name, b.name))) {
      const folder = external.includes(name) ? undefined : findInstalled(name, from);
      if (folder === undefined || (isOptional && !runsAnywhere(folder))) continue;
      const release = `${name}@${readPackageJson(folder)!.version}`;
      if (!known.has(release)) known.set(release, { folder, release });
      const rival = dependent === '' ? placed.get(`node_modules/${name}`) : undefined;
      if (rival !== undefined && rival.release !== release) throw twoVersionsError(name, rival.release, release);
      placeIn(placed, dependent, name, known.get(release)!);
    }
  };

  link('', imports);
  const files: Files = new Map();
  let bytes = 0;
  // A map visits what is added to it on the way.
  for (const [place, { folder }] of placed) {
    if (!isInNodeModules(folder) || !runsAnywhere(folder) || generatedFoldersOf(folder).length > 0) return undefined;
    for (const path of runtimeFilesOf(folder)) {
      bytes += statSync(join(folder, path)).size;
      if (bytes > MAX_COPIED_BYTES || path.endsWith('.node')) return undefined;
      files.set(`${place}/${path}`, readPackageFile(folder, path));
    }
    link(place, needsOf(folder));
  }
  return { files, versions: [...known.keys()] };
}

function needsOf(folder: string): Import[] {
  const { dependencies, optionalDependencies = {} } = readPackageJson(folder)!;
  return [...Object.keys({ ...dependencies, ...optionalDependencies }), ...requiredPeersOf(folder)]
    .filter((name) => !name.startsWith('@types/'))
    .map((name) => ({ name, from: folder, isOptional: name in optionalDependencies }));
}

function runsAnywhere(folder: string): boolean {
  const { os, cpu } = readPackageJson(folder)!;
  return os === undefined && cpu === undefined && !isNativePackage(folder);
}
