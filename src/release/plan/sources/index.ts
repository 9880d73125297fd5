import { posix } from 'node:path';
import { FileComparer, packageChanges } from './compare';
import { Sources } from './model';
import { pairVersions, Version, VersionPair } from './versions';
import { readListing, readUnbundled } from './written';
import { Annotation } from '../../../contract/labels';
import { OTHER_FILES, SourceTexts } from '../../../contract/source-listing';
import { isMapping, listAt, refOf } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import type { CodeChange } from '../../types';
import { filesOf, privacyIn } from '../display/code-changes';

/** The key of a file whose path cannot be one. */
const HASHED_KEY = /^[0-9a-f]{6}-/;

const NOTES = {
  sameCode: 'The code that runs is the same, so these edits restart no pods.',
  sameSources:
    'The code differs, but none of your files or package versions does. ' +
    'The cause may be an option, the base image, a patched package or another release of cdk8s-fn.',
};

/**
 * How each function's code changes, in the user's own files and in the names of packages.
 * @param running The release's objects as they are now, less the old code that is only kept.
 * @param wanted Its objects as they are to be.
 * @param texts The text of the files that their listings name.
 */
export function sourceChanges(
  running: readonly KubeObject[],
  wanted: readonly KubeObject[],
  texts: SourceTexts = {},
): CodeChange[] {
  const comparer = new FileComparer();
  const pairs = pairVersions(running, wanted).filter((pair) => !isSame(pair, 'code') || !isSame(pair, 'listing'));
  let paths: ReadonlyMap<string, string> | undefined;
  const pathOf = (key: string): string =>
    (HASHED_KEY.test(key) && (paths ??= pathsByKey([running, wanted])).get(key)) || key;
  return pairs.map((pair) => {
    const { name, namespace, before, after } = pair;
    const isNew = !before.code && !before.listing;
    const configMaps = [after.code, after.listing].flatMap((object) => (object ? refOf(object) : []));
    const change = { function: name, namespace, isNew, configMaps };
    const runsTheSame = runningCodeOf(before) === runningCodeOf(after);
    const isPrivate = privacyIn([before.code, after.code]);
    const [from, to] = [before, after].map(({ code, listing }) =>
      listing ? readListing(filesOf(listing), texts) : readShipped(code, pathOf, isPrivate),
    );
    const files = comparer.changes(inProject(from, before), inProject(to, after));
    const packages = packageChanges(from, to);
    const isEmpty = files.length + packages.length === 0;
    const note = runsTheSame ? !isEmpty && NOTES.sameCode : isEmpty && NOTES.sameSources;
    return { ...change, files, packages, notes: note ? [note] : [] };
  });
}

function readShipped(
  code: KubeObject | undefined,
  pathOf: (key: string) => string,
  isPrivate: (key: string) => boolean,
): Sources {
  const shipped = [...filesOf(code)];
  const { files, packages } = readUnbundled(new Map(shipped.map(([key, file]) => [pathOf(key), file])));
  const hidden = new Set(shipped.flatMap(([key]) => (isPrivate(key) ? pathOf(key) : [])));
  return {
    files: new Map([...files].map(([path, file]) => [path, hidden.has(path) ? { hash: file.hash } : file])),
    packages,
  };
}

function isSame({ before, after }: VersionPair, role: keyof Version): boolean {
  return before[role]?.metadata.name === after[role]?.metadata.name;
}

/** The name of a ConfigMap or of an image. */
function runningCodeOf({ code, listing }: Version): string | undefined {
  return code?.metadata.name ?? listing?.metadata.annotations?.[Annotation.IMAGE];
}

/** Names files by their paths in the project. */
function inProject({ files, packages }: Sources, { code, listing }: Version): Sources {
  const folder = (listing ?? code)?.metadata.annotations?.[Annotation.SOURCE_FOLDER] ?? '';
  const isInFolder = (path: string): boolean => path !== OTHER_FILES && !path.startsWith('node_modules/');
  const named = [...files].map(([path, file]) => [isInFolder(path) ? posix.join(folder, path) : path, file] as const);
  return { files: new Map(named), packages };
}

/** A ConfigMap's key has no folders. The volumes that mount it, at any depth of any workload, say which file it is. */
function pathsByKey(value: unknown, paths: Map<string, string> = new Map()): Map<string, string> {
  if (!Array.isArray(value) && !isMapping(value)) return paths;
  if (isMapping(value) && value.name === 'code') {
    for (const { key, path } of listAt<{ key: string; path: string }>(value, 'configMap', 'items')) {
      paths.set(key, path);
    }
  }
  for (const child of Object.values(value)) pathsByKey(child, paths);
  return paths;
}
