import { Convention } from './convention';
import { DiskFile, FileContent } from '../../../contract/file-content';
import { Dependencies, Platform } from '../../../contract/image-build';

/** What code is packaged for. */
export interface PackagingTarget {
  readonly convention: Convention;
  /** Whether there is a repository to push an image to. */
  readonly canBuildImage: boolean;
  /** Those of the Cluster, if it names any. */
  readonly platforms?: readonly Platform[];
  readonly isJob: boolean;
}

/** Files by their relative path, with `/` between folders. */
export type Files = Map<string, Buffer>;

export interface CodePackage {
  readonly files: Files;
  /** The file to load or run. */
  readonly entry: string;
  /** The export to call, where the convention has several. */
  readonly handler?: string;
  /** A file that is left out if the code does not fit with it. */
  readonly dispensable?: string;
  /** The absolute paths of the files that a bundle was made from, other than those of packages. */
  readonly imports?: readonly string[];
  /** Why no ConfigMap can hold it, whatever its size, as a sentence. */
  readonly needsImage?: string;
  /** Whether every file may be run. */
  readonly isExecutable?: boolean;
  /** Set if nothing in the pod unpacks an archive: why code that needs one fits no ConfigMap, as a sentence. */
  readonly cannotUnpack?: string;
  /** More files, which are too large to keep in memory or in a ConfigMap. */
  readonly largeFiles?: ReadonlyMap<string, DiskFile>;
  /** The files of packages, for a ConfigMap. */
  readonly vendored?: Files;
  /** The packages, for an image. */
  readonly dependencies?: () => ImageDependencies;
  /** The files that the user wrote, if `files` were made from them. */
  readonly sources?: ReadonlyMap<string, SourceFile>;
  /** The paths, among `files` and `sources`, of those that hold text which a plan must not print. */
  readonly privateFiles?: readonly string[];
  /** The packages in a bundle, each as `name@version`. */
  readonly bundledPackages?: () => string[];
  /** Where an asset's files are in the project. */
  readonly folder?: string;
  /** How many bytes of the entry each package in it takes, before any minifying. */
  readonly bundledSizes?: ReadonlyMap<string, number>;
}

export interface SourceFile {
  readonly content: Buffer;
  /** Where it is on this machine. Set if it is not shipped as it is, so that its text must stay out of all that a synth writes. */
  readonly origin?: string;
}

export interface ImageDependencies {
  readonly dependencies?: Dependencies;
  /** Those of their files that travel with the code. */
  readonly files?: ReadonlyArray<[string, FileContent]>;
}
