import type { FileContent } from './file-content';
import type { GoBuild, GoSource } from './go-build';

/**
 * The folder, beside the manifests, that says how to build each image and where the text of each listing is.
 * It is hidden and holds no YAML or JSON by name, so kubectl, Helm, Argo CD and Flux pass over it.
 */
export const IMAGE_BUILDS_FOLDER = '.cdk8s-fn';

/** The key under which an app holds a `Map` of its builds, by image. It is the same in every copy of this library. */
export const IMAGE_BUILDS = Symbol.for('cdk8s-fn.image-builds');

/** In a local run: the key under which the ConfigMap that lists an image's sources holds its `ImageBuild`. */
export const IMAGE_BUILD = Symbol.for('cdk8s-fn.image-build');

/** Part of every tag. Raise it when the same inputs come to give another image. */
export const IMAGE_FORMAT = 2;

/** What each tool calls the processors that images can be built for. */
export const PLATFORMS = {
  'linux/amd64': { architecture: 'amd64', npm: 'x64', python: 'x86_64', elf: 62 },
  'linux/arm64': { architecture: 'arm64', npm: 'arm64', python: 'aarch64', elf: 183 },
  'linux/ppc64le': { architecture: 'ppc64le', npm: 'ppc64', python: 'ppc64le', elf: 21 },
  'linux/s390x': { architecture: 's390x', npm: 's390x', python: 's390x', elf: 22 },
} as const;

export type Platform = keyof typeof PLATFORMS;

export const DEFAULT_PLATFORMS: readonly Platform[] = ['linux/amd64', 'linux/arm64'];

/** All that is needed to build one function's image. */
export interface ImageBuild {
  /** `REPOSITORY:FUNCTION-DEPENDENCIES-HASH`. The middle part lets a build find an image that has its first layer. */
  readonly image: string;
  readonly base: string;
  /** If not set, those of `DEFAULT_PLATFORMS` that the base has. */
  readonly platforms?: readonly Platform[];
  /** By their path below `CODE_DIR`. */
  readonly files: ReadonlyArray<readonly [string, FileContent]>;
  /** Whether every file may be run, as a shell job's scripts may. */
  readonly isExecutable?: boolean;
  readonly dependencies?: Dependencies & { readonly digest: string };
}

/** How much of the dependencies' digest is in a tag. */
export const TAG_DIGEST_LENGTH = 10;

/** What a tool makes a layer of, for each platform. */
export type Dependencies = PackageDependencies | GoBuild;
export type PackageDependencies = NpmDependencies | PipDependencies;

export interface NpmDependencies {
  readonly kind: 'npm';
  /** The folder of the lock file, whose .npmrc says where packages come from. */
  readonly project: string;
  /** The lock files, in which the packages' addresses stand. */
  readonly lists: readonly string[];
  /** The first stands for the function itself. */
  readonly packages: readonly NpmPackage[];
  /** Where this machine has the packages that the function imports, by name. A local run uses those. */
  readonly installed: Readonly<Record<string, string>>;
}

/** The fields of package.json that say where a package runs. */
export interface NpmPlatforms {
  readonly os?: readonly string[];
  readonly cpu?: readonly string[];
  readonly libc?: readonly string[];
}

export interface NpmPackage extends NpmPlatforms {
  /** Below `CODE_DIR`, such as `node_modules/a/node_modules/b`. */
  readonly path: string;
  /** Not set for the function and for workspaces, whose files are part of the code. */
  readonly archive?: NpmArchive;
  /** What this machine has of it, which wins over the archive. With no archive, it is a folder that a generator wrote. */
  readonly copy?: InstalledCopy;
  /** The paths of the packages that it cannot do without. */
  readonly needs: readonly string[];
  readonly optional: readonly string[];
}

export interface InstalledCopy {
  readonly folder: string;
  /** Of its files, as `readContents` gives it. */
  readonly sha256: string;
}

export interface NpmArchive {
  readonly name: string;
  readonly version: string;
  readonly integrity?: string;
  /** A URL, or `file:` and a path. If not set, npm asks its registry. */
  readonly resolved?: string;
}

export interface PipDependencies extends RequirementsList {
  readonly kind: 'pip';
  readonly pythonVersion: string;
  /** The requirements file, for messages. */
  readonly file: string;
  /** That file and those that it includes, in which the addresses of indexes stand. */
  readonly lists: readonly string[];
}

export interface RequirementsList {
  /** pip's own options, such as `--find-links`. */
  readonly options: readonly string[];
  readonly requirements: readonly Requirement[];
}

export interface Requirement {
  /** Where it stands, as `file:line`. */
  readonly place: string;
  /** The package and its version, or a wheel's path. */
  readonly specifier: string;
  readonly marker?: string;
  readonly hashes: string;
}

/**
 * The side file of an image: its `ImageBuild` as JSON, with every file on disk and every path relative to the side file.
 * It has pointers in place of addresses, which may hold tokens.
 */
export function sideFileOf(image: string): string {
  return `${image.slice(image.lastIndexOf(':') + 1)}.build`;
}

/** Changes every file that goes into the image, or into its Go program. */
export function mapFiles(build: ImageBuild, map: (file: FileContent) => FileContent): ImageBuild {
  const all = (files: readonly GoSource[]): GoSource[] => files.map(([path, file]) => [path, map(file)]);
  const { files, dependencies } = build;
  if (dependencies?.kind !== 'go') return { ...build, files: all(files) };
  const { sources, localSources } = dependencies;
  return {
    ...build,
    files: all(files),
    dependencies: { ...dependencies, sources: all(sources), localSources: all(localSources) },
  };
}

/** Changes every path that belongs to this machine. */
export function mapPaths(build: ImageBuild, map: (path: string) => string): ImageBuild {
  const mapped = mapFiles(build, (file) => (Buffer.isBuffer(file) ? file : { ...file, path: map(file.path) }));
  const { dependencies } = mapped;
  if (dependencies === undefined || dependencies.kind === 'go') return mapped;
  return {
    ...mapped,
    dependencies: {
      ...(dependencies.kind === 'npm' ? mapNpmPaths(dependencies, map) : mapPipPaths(dependencies, map)),
      lists: dependencies.lists.map((path) => map(path)),
      digest: dependencies.digest,
    },
  };
}

function mapNpmPaths(dependencies: NpmDependencies, map: (path: string) => string): PackageDependencies {
  const { project, packages, installed } = dependencies;
  return {
    ...dependencies,
    project: map(project),
    packages: packages.map(({ archive, copy, ...rest }) => ({
      ...rest,
      copy: copy && { ...copy, folder: map(copy.folder) },
      archive: archive && { ...archive, resolved: archive.resolved?.replace(/(?<=^file:).*/s, (path) => map(path)) },
    })),
    installed: Object.fromEntries(Object.entries(installed).map(([name, folder]) => [name, map(folder)])),
  };
}

function mapPipPaths(list: PipDependencies, map: (path: string) => string): PackageDependencies {
  return {
    ...list,
    options: list.options.map((option) =>
      option.replace(/(?<=^--find-links )"(?!\w+:\/\/).*"$/, (path) => JSON.stringify(map(JSON.parse(path)))),
    ),
    requirements: list.requirements.map(({ specifier, ...rest }) => ({
      ...rest,
      specifier: specifier.endsWith('.whl') ? map(specifier) : specifier,
    })),
  };
}
