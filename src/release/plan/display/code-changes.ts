import { gunzipSync } from 'node:zlib';
import { filePatch } from './hide-values';
import { Annotation, Label } from '../../../contract/labels';
import { CODE_ARCHIVE_FILE, CodeArchive } from '../../../contract/pod-layout';
import { MIB } from '../../../kube/manifests/limits';
import { at, isMapping } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import { fileHashOf } from '../../../rules/source-files';
import type { FileChange } from '../../types';

const MAX_ARCHIVE_BYTES = 64 * MIB;

/** How the files in two versions of a ConfigMap of code differ. */
export function codeChanges(before: KubeObject | undefined, after: KubeObject): FileChange[] {
  const [oldFiles, newFiles] = [filesOf(before), filesOf(after)];
  const isPrivate = privacyIn([before, after]);
  const isUserCode = !['runtime', 'sources'].includes(after.metadata.labels?.[Label.CONTENT_ROLE] ?? '');
  return [...new Set([...oldFiles.keys(), ...newFiles.keys()])].sort().flatMap((path): FileChange[] => {
    const [from, to] = [oldFiles.get(path), newFiles.get(path)];
    if (JSON.stringify(from) === JSON.stringify(to)) return [];
    const [oldText, newText] = [from, to].map((file) => (file ? at<string>(file, 'text') : ''));
    const isReadable =
      isUserCode &&
      !isPrivate(path) &&
      !path.endsWith('.map') &&
      typeof oldText === 'string' &&
      typeof newText === 'string';
    const patch = isReadable ? filePatch(path, oldText, newText) : undefined;
    return [{ path, action: !from ? 'create' : !to ? 'delete' : 'update', ...(patch && { patch }) }];
  });
}

/** Tells whether any of these ConfigMaps forbids printing a file, which it may hold because `exclude` asked for it. */
export function privacyIn(configMaps: readonly (KubeObject | undefined)[]): (key: string) => boolean {
  const hashes = new Set(
    configMaps.flatMap((object) => object?.metadata.annotations?.[Annotation.PRIVATE_FILES]?.split(',') ?? []),
  );
  return (key) => hashes.size > 0 && hashes.has(fileHashOf(key));
}

export function filesOf(configMap: KubeObject | undefined): Map<string, CodeArchive[string]> {
  const entries = (field: string): [string, string][] =>
    Object.entries(at<Record<string, string>>(configMap, field) ?? {});
  const archive = unpack(at<string>(configMap, 'binaryData', CODE_ARCHIVE_FILE));
  return new Map<string, CodeArchive[string]>(
    archive
      ? Object.entries(archive)
      : [
          ...entries('data').map(([path, text]) => [path, { text }] as const),
          ...entries('binaryData').map(([path, base64]) => [path, { base64 }] as const),
        ],
  );
}

function unpack(base64: string | undefined): CodeArchive | undefined {
  if (base64 === undefined) return undefined;
  try {
    const archive: unknown = JSON.parse(
      gunzipSync(Buffer.from(base64, 'base64'), { maxOutputLength: MAX_ARCHIVE_BYTES }).toString(),
    );
    return isMapping(archive) ? (archive as CodeArchive) : undefined;
  } catch {
    // It then shows as one binary file.
    return undefined;
  }
}
