import { type Delivered, type Shape, timeOf } from './delivered';
import type { ObjectData } from '../../../../contract/inputs/bucket';
import { parseJson } from '../../../shared/payload';
import { ACCOUNT, REGION } from '../identity';

export const s3Records: Shape = (events, { name }) =>
  JSON.stringify({ Records: events.map((event) => recordOf(event, name)) });

function recordOf(event: Delivered, trigger: string): object {
  const { bucket, key, size, etag } = parseJson(event.body) as ObjectData;
  const { id } = event.attributes;
  const time = timeOf(event);
  const sequencer = time.getTime().toString(16).toUpperCase().padStart(18, '0');
  return {
    eventVersion: '2.1',
    eventSource: 'aws:s3',
    awsRegion: REGION,
    eventTime: time.toISOString(),
    eventName: 'ObjectCreated:Put',
    userIdentity: { principalId: ACCOUNT },
    requestParameters: { sourceIPAddress: '0.0.0.0' },
    responseElements: { 'x-amz-request-id': id, 'x-amz-id-2': id },
    s3: {
      s3SchemaVersion: '1.0',
      configurationId: trigger,
      bucket: { name: bucket, ownerIdentity: { principalId: ACCOUNT }, arn: `arn:aws:s3:::${bucket}` },
      object: { key: encodeKey(key), size, eTag: etag, sequencer },
    },
  };
}

/** As a form's value, with `+` for a space, but slashes stay. Handlers decode it, and would mangle a plain key. */
function encodeKey(key: string): string {
  return String(new URLSearchParams({ key })).slice('key='.length).replaceAll('%2F', '/');
}
