import { existsSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import type { Message } from 'esbuild';
import { Build } from './esbuild';
import { loadsGeneratedBinary } from './npm/copies';
import { readPackageJson } from './npm/project';
import { Import } from './npm/tree';
import { ADDON_DOWNLOADERS, allows } from '../../../rules/npm';
import { InputError, show } from '../../core/checks/checker';

interface NativePackage {
  readonly name: string;
  /** fsevents, for one, does not. It is then neither bundled nor installed, as on a machine that never had it. */
  readonly runsOnLinux: boolean;
}

const ADDON_LOADERS = ['bindings', 'node-gyp-build', 'node-addon-api', ...ADDON_DOWNLOADERS];

/**
 * Bundles again for as long as that meets packages with native code, each time leaving those out.
 *
 * @param install The packages that stay on disk whatever they hold.
 * @returns The last build, and the packages that must be installed beside it.
 */
export function bundleAroundNativeCode(
  folder: string,
  install: readonly string[],
  bundle: (leftOut: readonly string[]) => Build | Message[],
): { result: Build | Message[]; onDisk: Import[] } {
  const leftOut = new Map(install.map((name) => [name, true]));
  for (;;) {
    const result = bundle([...leftOut.keys()]);
    // A loader of addons often imports what is not installed.
    const files = Array.isArray(result)
      ? result.flatMap(({ location }) => location?.file ?? [])
      : Object.keys(result.metafile.inputs);
    const found = findNativePackages(folder, files);
    const fresh = found.filter(({ name }) => !leftOut.has(name));
    fresh.forEach(({ name, runsOnLinux }) => leftOut.set(name, runsOnLinux));
    if (fresh.length > 0) continue;
    if (Array.isArray(result)) return { result, onDisk: [] };

    const stubborn = found[0]?.name ?? files.find((file) => file.endsWith('.node'));
    if (stubborn !== undefined) {
      throw new InputError(
        `${show(stubborn)} is native code, which cannot be bundled. List the name that it is imported by in \`install\`, or set \`bundle: false\`.`,
      );
    }
    const imported = Object.entries(result.metafile.inputs).flatMap(([file, { imports }]) =>
      imports
        .filter(({ external }) => external)
        .map(({ path }) => ({ name: packageNameOf(`node_modules/${path}`)!, from: dirname(resolve(folder, file)) }))
        .filter(({ name }) => leftOut.get(name))
        .map((wanted) => ({
          ...wanted,
          isOptional: !install.includes(wanted.name) && isOptionalFor(folder, file, wanted.name),
        })),
    );
    // A message names the first.
    imported.sort((a, b) => Number(a.isOptional) - Number(b.isOptional));
    const unseen = install.filter((name) => !imported.some((wanted) => wanted.name === name));
    return { result, onDisk: [...imported, ...unseen.map((name) => ({ name, from: folder }))] };
  }
}

/** Whether a file's package says that it can do without another, as ssh2 does without cpu-features. */
function isOptionalFor(folder: string, file: string, name: string): boolean {
  const root = packageRootOf(file);
  const { optionalDependencies = {}, peerDependenciesMeta } = (root && readPackageJson(resolve(folder, root))) || {};
  return name in optionalDependencies || peerDependenciesMeta?.[name]?.optional === true;
}

/** The folder of the package that a file is in. */
export function packageRootOf(path: string): string | undefined {
  return /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0];
}

export function packageNameOf(path: string): string | undefined {
  return packageRootOf(path)?.replace(/^.*node_modules\//, '');
}

/** Among the packages of these files. Most find their addon at run time, where esbuild does not see it, so their manifests are read. */
function findNativePackages(folder: string, files: readonly string[]): NativePackage[] {
  const withAddon = new Set(files.filter((file) => file.endsWith('.node')).map(packageRootOf));
  return [...new Set(files.flatMap((file) => packageRootOf(file) ?? []))].flatMap((root) => {
    const name = packageNameOf(root)!;
    const isNative = withAddon.has(root) || isNativePackage(resolve(folder, root));
    return isNative ? { name, runsOnLinux: allows(readPackageJson(resolve(folder, root))?.os, 'linux') } : [];
  });
}

/** @param folder That of an installed package. */
export function isNativePackage(folder: string): boolean {
  const { dependencies = {}, optionalDependencies = {} } = readPackageJson(folder) ?? {};
  const name = packageNameOf(folder.replaceAll(sep, '/'));
  return (
    existsSync(join(folder, 'binding.gyp')) ||
    ADDON_LOADERS.some((loader) => loader === name || loader in dependencies) ||
    Object.keys(optionalDependencies).some((optional) => /linux-(x64|arm64)/.test(optional)) ||
    loadsGeneratedBinary(folder)
  );
}
