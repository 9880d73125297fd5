import { createHash } from 'node:crypto';
import { decodeKey, unquoted } from './keys';
import { type BucketSettings, bucketUri, takesKey } from '../../../../contract/inputs/bucket';
import type { InputRecord } from '../../../../engine/ports';
import { createEvent } from '../../../shared/cloud-event';
import { objectEventOf, type ObjectVersion } from '../../../shared/object-event';

interface S3Record {
  readonly eventSource?: string;
  readonly eventName: string;
  readonly eventTime?: string;
  readonly s3: {
    readonly bucket: { readonly name: string };
    readonly object: {
      readonly key: string;
      readonly size?: number;
      readonly eTag?: string;
      readonly sequencer?: string;
    };
  };
}

interface SeaweedEntry {
  readonly is_directory?: boolean;
  readonly chunks?: readonly { readonly fid?: object }[];
  readonly attributes: { readonly file_size?: number; readonly mtime: number };
  /** Its values are in base64. */
  readonly extended?: Readonly<Record<string, string>>;
}

interface SeaweedChange {
  readonly key: string;
  readonly message: { readonly old_entry?: SeaweedEntry; readonly new_entry?: SeaweedEntry };
}

const UNREADABLE = 'cdk8s-fn.bucket.unreadable-notification';
/** MinIO also calls a change of tags, retention or legal hold "ObjectCreated". */
const UPLOADS = /^(s3:)?ObjectCreated:(Put|Post|Copy|CompleteMultipartUpload)$/;
/** By `eventSource`. To decode a key that was not encoded would turn each `+` into a space. */
const ENCODES_KEYS = new Map([
  ['aws:s3', true],
  ['minio:s3', true],
  ['ceph:s3', false],
]);
/** The parts of an upload are below `.uploads`, and the versions of an object below `KEY.versions`. */
const SEAWEED_PATH = /^\/buckets\/([^/]+)\/(?!\.uploads\/)(.+?)(?:\.versions\/v_[^/]+)?$/s;

/** The records for one notification: an event for each new object that the trigger takes, or else a dead letter. */
export function recordsOf(settings: Omit<BucketSettings, 'by'>, text: string): InputRecord[] {
  const { name } = settings.bucket;
  try {
    return objectsIn(JSON.parse(text))
      .filter(({ bucket, key }) => bucket === name && takesKey(settings, key))
      .map((object) => ({ event: objectEventOf(object) }));
  } catch (error) {
    const id = createHash('sha256').update(text).digest('hex').slice(0, 24);
    const attributes = { id, type: UNREADABLE, source: bucketUri(name), datacontenttype: 'text/plain' };
    const cause =
      error instanceof UnknownStore ? error.message : 'it is no notification of S3, MinIO, Ceph or SeaweedFS';
    return [{ event: createEvent(attributes, Buffer.from(text)), problem: cause }];
  }
}

class UnknownStore extends Error {}

/** It throws for what has none of the shapes. */
function objectsIn(notification: Record<string, unknown>): ObjectVersion[] {
  // S3 sends this when its notifications are set up.
  if (notification.Event === 's3:TestEvent') return [];
  // SNS wraps what it passes on to SQS.
  if (notification.Type === 'Notification') return objectsIn(JSON.parse(notification.Message as string));
  if ('event_type' in notification) return fromSeaweed(notification as unknown as SeaweedChange);
  return (notification.Records as S3Record[]).filter(({ eventName }) => eventName.match(UPLOADS)).map(fromRecord);
}

function fromRecord({ eventSource = '', eventTime = '', s3: { bucket, object } }: S3Record): ObjectVersion {
  const isEncoded = ENCODES_KEYS.get(eventSource);
  const decoded = decodeKey(object.key);
  if (isEncoded === undefined && decoded !== object.key) {
    throw new UnknownStore(
      `it is not known whether the store ${JSON.stringify(eventSource)} encodes its keys. Remove \`notifications\`, to poll`,
    );
  }
  return {
    bucket: bucket.name,
    key: isEncoded ? decoded : object.key,
    size: object.size ?? 0,
    etag: unquoted(object.eTag),
    version: `${eventTime} ${object.sequencer ?? ''}`,
    time: Date.parse(eventTime),
  };
}

/** SeaweedFS reports each change to any of its files: folders, tags and its own settings too. */
function fromSeaweed({ key: path, message: { old_entry: old, new_entry: entry } }: SeaweedChange): ObjectVersion[] {
  const [, bucket, key] = SEAWEED_PATH.exec(path) ?? [];
  if (bucket === undefined || entry === undefined || entry.is_directory) return [];
  const etag = etagOf(entry);
  const isDeleteMarker = entry.extended?.['Seaweed-X-Amz-Delete-Marker'] !== undefined;
  if (isDeleteMarker || (old !== undefined && contentOf(old) === contentOf(entry))) return [];
  const { file_size: size = 0, mtime } = entry.attributes;
  return [{ bucket, key, size, etag, version: `${mtime} ${contentOf(entry)}`, time: mtime * 1000 }];
}

function etagOf({ extended }: SeaweedEntry): string {
  return unquoted(Buffer.from(extended?.['Seaweed-X-Amz-ETag'] ?? '', 'base64').toString());
}

/** Each upload gets chunks of its own. */
function contentOf(entry: SeaweedEntry): string {
  return JSON.stringify([etagOf(entry), entry.chunks?.map(({ fid }) => fid)]);
}
