import { recordsOf } from '../../../src/runtime/connectors/inputs/bucket/notifications';

// MinIO and SeaweedFS are also tested as real servers, in the tier `sources`.

const SETTINGS = { bucket: { name: 'b', region: 'r' }, prefix: 'in/', suffix: '' };
const KEY = 'in/a b+é.txt';
const ENCODED = 'in%2Fa+b%2B%C3%A9.txt';

const record = (eventSource: string, key: string, eventName = 'ObjectCreated:Put', rest: object = {}) => ({
  eventSource,
  eventName,
  eventTime: '2027-01-02T03:04:05.000Z',
  s3: { bucket: { name: 'b' }, object: { key, size: 3, eTag: 'abc', sequencer: '01' } },
  ...rest,
});
const read = (notification: object) => recordsOf(SETTINGS, JSON.stringify(notification));
const keysIn = (notification: object) => read(notification).map(({ event }) => JSON.parse(`${event.body}`).key);

test.each([
  ['Amazon', { Records: [record('aws:s3', ENCODED)] }],
  ['Amazon, through SNS', { Type: 'Notification', Message: JSON.stringify({ Records: [record('aws:s3', ENCODED)] }) }],
  ['MinIO', { Records: [record('minio:s3', ENCODED, 's3:ObjectCreated:CompleteMultipartUpload')] }],
  ['Ceph', { Records: [record('ceph:s3', KEY)] }],
])('the key from %s arrives as it was uploaded', (_, notification) => {
  const [{ event, problem }, ...others] = read(notification);
  expect([problem, others]).toEqual([undefined, []]);
  expect(JSON.parse(`${event.body}`)).toEqual({ bucket: 'b', key: KEY, size: 3, etag: 'abc' });
  expect(event.attributes).toMatchObject({
    type: 'cdk8s-fn.bucket.object-created',
    source: 's3://b',
    subject: KEY,
    time: '2027-01-02T03:04:05.000Z',
  });
});

test('a notification that comes again has the same id, and another upload of the same bytes has another', () => {
  const idOf = (rest: object) => read({ Records: [record('aws:s3', ENCODED, undefined, rest)] })[0].event.attributes.id;
  expect(idOf({})).toBe(idOf({}));
  expect(idOf({ eventTime: '2027-01-02T03:04:06.000Z' })).not.toBe(idOf({}));
});

test("only uploads of the trigger's own objects give events", () => {
  expect(read({ Service: 'Amazon S3', Event: 's3:TestEvent', Bucket: 'b' })).toEqual([]);
  const Records = [
    record('aws:s3', 'in%2Ffolder%2F'),
    record('aws:s3', 'out/a'),
    record('aws:s3', 'in/gone', 'ObjectRemoved:Delete'),
    record('minio:s3', 'in/tagged', 's3:ObjectCreated:PutTagging'),
    record('aws:s3', 'in/a', undefined, { s3: { bucket: { name: 'other' }, object: { key: 'in/a' } } }),
    record('aws:s3', 'in/first'),
    record('aws:s3', 'in/second', 'ObjectCreated:Copy'),
  ];
  expect(keysIn({ Records })).toEqual(['in/first', 'in/second']);
});

test('the key of an unknown store is taken only if encoding makes no difference', () => {
  expect(keysIn({ Records: [record('new:s3', 'in/a.txt')] })).toEqual(['in/a.txt']);
  expect(read({ Records: [record('new:s3', 'in/a+b.txt')] })).toMatchObject([
    { problem: expect.stringContaining(`"new:s3" encodes`) },
  ]);
});

test.each(['', 'not JSON', 'null', '{}', '{"Records":[{}]}', '{"Records":[{"eventName":"ObjectCreated:Put"}]}'])(
  '%j becomes a dead letter that holds it',
  (text) => {
    const [{ event, problem }, ...others] = recordsOf(SETTINGS, text);
    expect([`${event.body}`, problem, others]).toEqual([text, expect.stringContaining('no notification'), []]);
  },
);
