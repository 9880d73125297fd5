import { createHash } from 'node:crypto';
import { type CloudEvent, createEvent } from './cloud-event';
import { JSON_TYPE } from './payload';
import { bucketUri, OBJECT_CREATED, type ObjectData } from '../../contract/inputs/bucket';

/** Two of a million objects share a digest of this size with a chance of 1 in 10^17. It is part of a stored format. */
export const OBJECT_DIGEST_BYTES = 12;

/** One upload of an object. */
export interface ObjectVersion extends ObjectData {
  /** Tells it from an upload of the same bytes under the same key. */
  readonly version: string;
  /** In milliseconds since 1970, by the store's clock. */
  readonly time?: number;
}

export function digestOf({ key, size, etag, version }: ObjectVersion): Buffer {
  const text = JSON.stringify([key, size, etag, version]);
  return createHash('sha256').update(text).digest().subarray(0, OBJECT_DIGEST_BYTES);
}

export function objectEventOf(object: ObjectVersion): CloudEvent {
  const { bucket, key, size, etag, time } = object;
  const attributes = {
    id: digestOf(object).toString('hex'),
    type: OBJECT_CREATED,
    source: bucketUri(bucket),
    subject: key,
    time: new Date(time ?? NaN).toJSON() ?? undefined,
    datacontenttype: JSON_TYPE,
  };
  return createEvent(attributes, Buffer.from(JSON.stringify({ bucket, key, size, etag })));
}
