import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, posix, relative, resolve, sep } from 'node:path';
import { Asset, readFolder } from './asset';
import { Files } from './code-package';
import { checkNoneIsLocal } from './local-files';
import { foldersUp } from './npm/project';
import { Area } from './reach';
import { isInside } from '../../../rules/paths';

export interface WorkspaceData extends Area {
  /** By their paths in the pod. */
  readonly data: Files;
  /** Those of them that are shipped only because `exclude` asks for them. */
  readonly privateFiles: readonly string[];
}

const NOT_FOR_RUNNING = ['/test/', '/tests/', '/coverage/', '/README.md', '/CHANGELOG.md', '/tsconfig*.json', '*.map'];

/** The package of the project that a bundled file is in, unless the asset is in it too. Both are relative to `folder`. */
export function workspaceOf(folder: string, file: string): string | undefined {
  if (!file.startsWith('../')) return undefined;
  const root = foldersUp(dirname(resolve(folder, file))).find((parent) => existsSync(join(parent, 'package.json')));
  return root === undefined || isInside(root, folder) ? undefined : relative(folder, root).replaceAll(sep, '/');
}

export function placeOfWorkspace(root: string): string {
  return `.bundled/${root.replaceAll('../', '+').replace(/[^\w@.-]/g, '+')}`;
}

/**
 * The files that a bundled workspace may read. It is the user's own, so the rules for an asset's files hold for it.
 * @param bundled Has the inputs of the bundle, relative to the asset.
 */
export function readWorkspaceData(asset: Asset, root: string, bundled: ReadonlyMap<string, unknown>): WorkspaceData {
  const rules = asset.rules.withDefaults(NOT_FOR_RUNNING);
  const folder = resolve(asset.folder, root);
  const { files, locations, leftOut } = readFolder(folder, relative('.', folder), rules);
  const isSource = (path: string): boolean =>
    /\.[cm]?tsx?$/.test(path) || (/\.[cm]?jsx?$/.test(path) && bundled.has(posix.join(root, path)));
  const shipped = [...locations].filter(([path]) => !isSource(path));
  checkNoneIsLocal(shipped, asset.localFiles, rules);
  const placeOf = (path: string): string => `${placeOfWorkspace(root)}/${path}`;
  return {
    root,
    held: [...locations.keys()],
    shipped: shipped.map(([path]) => path),
    leftOut,
    data: new Map(shipped.map(([path, location]) => [placeOf(path), files.get(path) ?? readFileSync(location)])),
    privateFiles: shipped.flatMap(([path]) => (rules.asksFor(path) ? placeOf(path) : [])),
  };
}
