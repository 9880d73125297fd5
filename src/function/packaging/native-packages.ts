import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';

interface PackageJson {
  readonly dependencies?: Record<string, string>;
  readonly optionalDependencies?: Record<string, string>;
}

const ADDON_LOADERS = [
  'bindings',
  'node-gyp-build',
  'node-pre-gyp',
  '@mapbox/node-pre-gyp',
  'prebuild-install',
  'node-addon-api',
];

/** Most packages find their addon at run time, where esbuild does not see it, so their manifests are read. */
export function findNativePackage(folder: string, inputs: readonly string[]): string | undefined {
  const roots = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  return [...roots].find((root) => isNative(resolve(folder, root)))?.replace(/^.*node_modules\//, '');
}

function isNative(root: string): boolean {
  if (existsSync(join(root, 'binding.gyp'))) return true;
  if (!existsSync(join(root, 'package.json'))) return false;
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8').trim()) as PackageJson;
  return (
    ADDON_LOADERS.some((loader) => manifest.dependencies?.[loader] !== undefined) ||
    Object.keys(manifest.optionalDependencies ?? {}).some((name) => /linux-(x64|arm64)/.test(name))
  );
}
