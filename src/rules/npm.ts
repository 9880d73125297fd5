import type { NpmPlatforms } from '../contract/image-build';

/** The fields of a package.json that packaging reads. */
export interface PackageJson extends NpmPlatforms {
  readonly name?: string;
  readonly version?: string;
  readonly type?: string;
  readonly packageManager?: string;
  readonly main?: string;
  readonly module?: string;
  readonly types?: string;
  readonly bin?: unknown;
  readonly exports?: unknown;
  readonly files?: readonly string[];
  readonly scripts?: Readonly<Record<string, string>>;
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly devDependencies?: Readonly<Record<string, string>>;
  readonly optionalDependencies?: Readonly<Record<string, string>>;
  readonly peerDependencies?: Readonly<Record<string, string>>;
  readonly peerDependenciesMeta?: Readonly<Record<string, { readonly optional?: boolean }>>;
}

/** Packages with which an install script downloads an addon. */
export const ADDON_DOWNLOADERS = ['node-pre-gyp', '@mapbox/node-pre-gyp', 'prebuild-install'];

/** One folder below node_modules, with or without a scope. */
export const PACKAGE_NAME = /^(?:@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*$/;

/** Whether a field such as `os` allows a value, by the rules of npm-install-checks. */
export function allows(field: readonly string[] | string | undefined, value: string): boolean {
  const entries = [field ?? []].flat();
  if (entries.includes(`!${value}`)) return false;
  return entries.includes(value) || entries.includes('any') || entries.every((entry) => entry.startsWith('!'));
}
