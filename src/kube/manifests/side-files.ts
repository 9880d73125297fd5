import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { builtImageOf } from './image-builds';
import { DiskFile, FileContent } from '../../contract/file-content';
import {
  IMAGE_BUILDS_FOLDER,
  IMAGE_FORMAT,
  ImageBuild,
  mapFiles,
  mapPaths,
  sideFileOf,
} from '../../contract/image-build';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { sideFileOfListing, SourcePlaces, SourceTexts } from '../../contract/source-listing';
import { withAddresses } from '../../rules/package-addresses';
import { fileHashOf, withUnixLineEnds } from '../../rules/source-files';
import { RunnerError, messageOf } from '../errors';
import type { KubeObject, Manifest } from '../types';

/** Whether an object is the ConfigMap that lists a function's sources. */
export function isListing(object: KubeObject): boolean {
  return isKind(object, Kind.CONFIG_MAP) && object.metadata?.labels?.[Label.CONTENT_ROLE] === 'sources';
}

/**
 * Adds what the synth wrote beside a manifest's file.
 * @param isFleeting Whether the synth's output is about to be deleted, so that what it holds must be read now.
 */
export function withSideFiles(manifest: Manifest, file: string, isFleeting: boolean = false): Manifest {
  const { object } = manifest;
  if (file === '-' || !isListing(object)) return manifest;
  const image = builtImageOf(object);
  const imageBuild =
    image && readBeside(file, sideFileOf(image), (stored, folder) => imageBuildOf(stored, folder, image, isFleeting));
  const sourceTexts = readBeside(file, sideFileOfListing(object.metadata.name), sourceTextsOf);
  return { ...manifest, ...(imageBuild && { imageBuild }), ...(sourceTexts && { sourceTexts }) };
}

/** With a folder for each chart, the side files are one level up. */
function readBeside<T>(file: string, name: string, read: (stored: unknown, folder: string) => T): T | undefined {
  const path = ['.', '..']
    .map((level) => join(dirname(file), level, IMAGE_BUILDS_FOLDER, name))
    .find((candidate) => existsSync(candidate));
  if (path === undefined) return undefined;
  try {
    return read(JSON.parse(readFileSync(path, 'utf8')), realpathSync(dirname(path)));
  } catch (error) {
    throw new RunnerError('input', `Cannot read ${path}: ${messageOf(error)}. Run the synth again.`);
  }
}

function imageBuildOf(stored: unknown, folder: string, image: string, isFleeting: boolean): ImageBuild | undefined {
  const { format, ...portable } = stored as ImageBuild & { format: number };
  if (format !== IMAGE_FORMAT) throw new Error('another version of cdk8s-fn wrote it');
  const load = (content: DiskFile): FileContent =>
    isFleeting && content.path.startsWith(folder + sep) ? readFileSync(content.path) : content;
  const build = mapPaths(portable, (relative) => resolve(folder, relative));
  return withAddresses({ ...mapFiles(build, (content) => load(content as DiskFile)), image });
}

/** A file that is gone, or was edited after the synth, is not the one that was shipped. A plan then only names it. */
function sourceTextsOf(stored: unknown, folder: string): SourceTexts {
  const textIn = (path: string): string | undefined =>
    statSync(path, { throwIfNoEntry: false })?.isFile() ? withUnixLineEnds(readFileSync(path)) : undefined;
  const texts = Object.entries(stored as SourcePlaces).flatMap(([hash, place]) => {
    const text = 'file' in place ? textIn(resolve(folder, place.file)) : place.text;
    return text !== undefined && fileHashOf(text) === hash ? [[hash, text]] : [];
  });
  return Object.fromEntries(texts);
}
