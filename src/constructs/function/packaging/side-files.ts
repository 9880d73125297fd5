import { mkdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { App } from 'cdk8s';
import { IConstruct } from 'constructs';
import { sha256Of } from './image-build';
import { DiskFile, FileContent } from '../../../contract/file-content';
import {
  IMAGE_BUILDS,
  IMAGE_BUILDS_FOLDER,
  IMAGE_FORMAT,
  ImageBuild,
  mapFiles,
  mapPaths,
  sideFileOf,
} from '../../../contract/image-build';
import { sideFileOfListing, SourcePlaces } from '../../../contract/source-listing';
import { withAddressPointers } from '../../../rules/package-addresses';

const LISTINGS = Symbol.for('cdk8s-fn.listings');

/** What an app writes beside its manifests: builds by their image, and places by the name of their listing. */
interface SideFiles {
  [IMAGE_BUILDS]: Map<string, ImageBuild>;
  [LISTINGS]: Map<string, SourcePlaces>;
}

/** Keeps a build with its app, for tests, and has `app.synth()` write it beside the manifests. */
export function registerBuild(scope: IConstruct, build: ImageBuild): void {
  sideFilesOf(scope)[IMAGE_BUILDS].set(build.image, build);
}

export function registerListing(scope: IConstruct, configMapName: string, places: SourcePlaces): void {
  sideFilesOf(scope)[LISTINGS].set(configMapName, places);
}

function sideFilesOf(scope: IConstruct): SideFiles {
  const app = scope.node.root as App & SideFiles;
  if (app[LISTINGS] === undefined) {
    app[IMAGE_BUILDS] = new Map();
    app[LISTINGS] = new Map();
    // cdk8s has no hook for files other than manifests.
    const synth = app.synth?.bind(app);
    app.synth = (): void => {
      synth();
      writeSideFiles(join(realpathSync(app.outdir), IMAGE_BUILDS_FOLDER), app);
    };
  }
  return app;
}

function writeSideFiles(folder: string, sideFiles: SideFiles): void {
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder);
  // The manifests are often committed, and this is build output.
  writeFileSync(join(folder, '.gitignore'), '*\n');
  const portable = (path: string): string => relative(folder, path).replaceAll(sep, '/');
  const stored = (file: FileContent): DiskFile => {
    if (!Buffer.isBuffer(file)) return file;
    const sha256 = sha256Of(file);
    writeFileSync(join(folder, sha256), file);
    return { path: join(folder, sha256), size: file.length, sha256 };
  };
  for (const build of sideFiles[IMAGE_BUILDS].values()) {
    const content = mapPaths(withAddressPointers(mapFiles(build, stored)), portable);
    writeFileSync(join(folder, sideFileOf(build.image)), JSON.stringify({ format: IMAGE_FORMAT, ...content }));
  }
  for (const [name, places] of sideFiles[LISTINGS]) {
    const entries = Object.entries(places).map(([hash, place]) => [
      hash,
      'file' in place ? { file: portable(place.file) } : place,
    ]);
    writeFileSync(join(folder, sideFileOfListing(name)), JSON.stringify(Object.fromEntries(entries)));
  }
}
