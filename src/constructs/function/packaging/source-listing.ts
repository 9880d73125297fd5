import { isUtf8 } from 'node:buffer';
import { basename } from 'node:path';
import { gzipSync } from 'fflate';
import { CodePackage } from './code-package';
import { sha256Of } from './image-build';
import { FileContent } from '../../../contract/file-content';
import { Dependencies, ImageBuild } from '../../../contract/image-build';
import { CODE_ARCHIVE_FILE } from '../../../contract/pod-layout';
import {
  FILE_HASH_LENGTH,
  OTHER_FILES,
  PACKAGES_FILE,
  placeholderFor,
  SourcePlaces,
} from '../../../contract/source-listing';
import { compareText } from '../../../rules/text';
import { DIGEST_LENGTH } from '../../core/objects/content-config-map';
import { StringMap } from '../../core/objects/metadata';
import { hashOf } from '../../core/objects/names';

export interface Listing {
  readonly digest: string;
  readonly binaryData: StringMap;
  /** With absolute paths. */
  readonly places: SourcePlaces;
}

interface ListedFile {
  readonly path: string;
  readonly content: FileContent;
  readonly sha256: string;
  readonly origin?: string;
}

/** With this many, a plain `kubectl apply` takes the listing. */
const MAX_FILES = 1000;
/** How much of a function's text the release's record keeps. */
const MAX_TEXT_BYTES = 512 * 1024;
const CODE_FILE = /\.([cm]?[jt]sx?|py|sh|go)$/;

/**
 * The paths and hashes of the user's own files, and the list of packages, as the content of a ConfigMap that no pod mounts.
 * `diff` compares two of these, and so needs no registry and shows no bundle.
 *
 * @param build Set for code in an image.
 */
export function listSources(code: CodePackage, build?: ImageBuild): Listing {
  const files = filesOf(code, build);
  const [listed, rest] = [files.slice(0, MAX_FILES), files.slice(MAX_FILES)];
  const entries = listed.map(({ path, content, sha256 }) => [
    path,
    placeholderFor(Buffer.isBuffer(content) ? content.length : content.size, sha256),
  ]);
  if (rest.length > 0) {
    const hash = hashOf(rest.map(({ path, sha256 }) => `${path} ${sha256}`).join(), FILE_HASH_LENGTH);
    entries.push([OTHER_FILES, `(${rest.length} files, with the hash ${hash})\n`]);
  }
  const packages = [...new Set([...(code.bundledPackages?.() ?? []), ...installedPackages(build?.dependencies)])];
  if (packages.length > 0) entries.unshift([PACKAGES_FILE, `${packages.sort().join('\n')}\n`]);

  const privateFiles = new Set(code.privateFiles);
  const json = JSON.stringify(Object.fromEntries(entries.map(([path, text]) => [path, { text }])));
  return {
    digest: hashOf(`${build?.image} ${code.folder} ${json}`, DIGEST_LENGTH),
    binaryData: { [CODE_ARCHIVE_FILE]: Buffer.from(gzipSync(Buffer.from(json), { mtime: 0 })).toString('base64') },
    places: placesOf(listed.filter(({ path }) => !privateFiles.has(path))),
  };
}

/** Code comes before data, as there may not be room for all. */
function filesOf(code: CodePackage, build: ImageBuild | undefined): ListedFile[] {
  const depthOf = (path: string): number => path.split('/').length;
  const rankOf = (path: string): number => (path.startsWith('node_modules/') ? 2 : CODE_FILE.test(path) ? 0 : 1);
  // The workspaces that an image installs are the user's own too.
  const workspaces = build?.files.filter(([path]) => path.startsWith('node_modules/') && !code.files.has(path)) ?? [];
  const shipped = [...(code.sources ? [] : code.files), ...(code.largeFiles ?? []), ...workspaces];
  return [...(code.sources ?? []), ...shipped.map(([path, content]) => [path, { content }] as const)]
    .map(([path, file]) => ({ path, ...file, sha256: sha256Of(file.content) }))
    .sort(({ path: a }, { path: b }) => rankOf(a) - rankOf(b) || depthOf(a) - depthOf(b) || compareText(a, b));
}

function placesOf(files: readonly ListedFile[]): SourcePlaces {
  let remaining = MAX_TEXT_BYTES;
  const places = files.flatMap(({ content, sha256, origin }) => {
    // One large file must not crowd out the others.
    if (!Buffer.isBuffer(content) || content.length > remaining / 2 || !isUtf8(content)) return [];
    remaining -= content.length;
    return [[sha256.slice(0, FILE_HASH_LENGTH), origin ? { file: origin } : { text: content.toString() }]];
  });
  return Object.fromEntries(places);
}

function installedPackages(dependencies: Dependencies | undefined): string[] {
  if (dependencies === undefined) return [];
  if (dependencies.kind === 'go') return [dependencies.settings.GOVERSION];
  return dependencies.kind === 'pip'
    ? dependencies.requirements.map(({ specifier }) => basename(specifier))
    : dependencies.packages.flatMap(({ archive }) => (archive ? `${archive.name}@${archive.version}` : []));
}
