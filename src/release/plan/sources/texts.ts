import { gzipSync } from 'node:zlib';
import { CODE_ARCHIVE_FILE } from '../../../contract/pod-layout';
import {
  hashInPlaceholder,
  OTHER_FILES,
  PACKAGES_FILE,
  placeholderFor,
  SourceTexts,
} from '../../../contract/source-listing';
import { RunnerError } from '../../../kube/errors';
import { isListing } from '../../../kube/manifests/side-files';
import { keyOf } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import { fileHashOf } from '../../../rules/source-files';
import type { ReleaseContext } from '../../context';
import type { Snapshot } from '../../store/format';
import { isGood, ReleaseRecord } from '../../store/release-record';
import type { StaleObject, Step } from '../change-set';
import { filesOf } from '../display/code-changes';

/** The text of the files in the listings that come and go, as far as the input or the record has it. */
export async function sourceTextsFor(
  context: ReleaseContext,
  record: ReleaseRecord,
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
): Promise<SourceTexts> {
  const coming = steps.flatMap(({ action, desired }) => (action === 'create' ? desired.manifest : []));
  const texts: Record<string, string> = Object.assign({}, ...coming.map(({ sourceTexts }) => sourceTexts));
  const unknown = new Set(
    [
      ...staleObjects.map(({ live }) => live),
      ...coming.flatMap(({ object, sourceTexts }) => (sourceTexts ? [] : object)),
    ]
      .filter(isListing)
      .map(keyOf),
  );
  // An apply of bare manifests records no text, so an earlier revision with the same listing may have it.
  for (const revision of record.revisions.toReversed()) {
    if (unknown.size === 0) break;
    const snapshot = await record.snapshotOf(context, revision).catch(asEmptyIfLost);
    const entries = new Map(snapshot.map((entry) => [keyOf(entry.object), entry]));
    for (const key of unknown) {
      const entry = entries.get(key);
      Object.assign(texts, entry?.sourceTexts);
      if (entry ? entry.sourceTexts : isGood(revision)) unknown.delete(key);
    }
  }
  return texts;
}

/** A plan can do without the text. */
function asEmptyIfLost(error: unknown): Snapshot {
  if (error instanceof RunnerError && error.code === 'record') return [];
  throw error;
}

/** A record of an earlier release has listings with the text of their files. A rollback must not put that in a ConfigMap again. */
export function withHashesOnly(snapshot: Snapshot): Snapshot {
  return snapshot.map((entry) => (isListing(entry.object) ? { ...entry, object: hashedListing(entry.object) } : entry));
}

function hashedListing(listing: KubeObject): KubeObject {
  const files = [...filesOf(listing)].map(([path, file]) => [path, 'text' in file ? file.text : file.base64]);
  const isHashed = (path: string, text: string): boolean =>
    path === PACKAGES_FILE || path === OTHER_FILES || hashInPlaceholder(text) !== undefined;
  if (files.every(([path, text]) => isHashed(path, text))) return listing;
  const entries = files.map(([path, text]) => [
    path,
    { text: isHashed(path, text) ? text : placeholderFor(Buffer.byteLength(text), fileHashOf(text)) },
  ]);
  return {
    ...listing,
    // The ConfigMap is immutable, so other content needs another name. Nothing refers to it.
    metadata: { ...listing.metadata, name: `${listing.metadata.name}0` },
    binaryData: { [CODE_ARCHIVE_FILE]: gzipSync(JSON.stringify(Object.fromEntries(entries))).toString('base64') },
  };
}
