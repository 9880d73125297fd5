import { execFile, execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { cpSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CompleteMultipartUploadCommand,
  CreateMultipartUploadCommand,
  DeleteObjectCommand,
  HeadObjectCommand,
  PutBucketNotificationConfigurationCommand,
  PutBucketVersioningCommand,
  PutObjectTaggingCommand,
  UploadPartCommand,
} from '@aws-sdk/client-s3';
import { Duration } from 'cdk8s';
import { ISecret } from 'cdk8s-plus-27';
import { FAULTS_TIMEOUT_MS, survivesFaults } from './support/fault-scenario';
import { Moto, REGION } from './support/moto';
import { NO_IDENTITY, ObjectStore, STORE_KEYS, WEBHOOK_TOKEN } from './support/object-store';
import { podNode } from './support/programs';
import { Call, Rig } from './support/rig';
import { sendMessages } from './support/sqs';
import { BucketNotifications } from '../../src';
import { INPUT_FILE } from '../../src/contract/connector';
import { TRANSFER_VARIABLE } from '../../src/contract/object-job';
import { RuntimePath } from '../../src/contract/pod-layout';
import { until } from '../nats/support/system';
import { ROOT } from '../support/run';
import { folderWith } from '../support/synth';

const ODD_KEY = 'in/a b+é%41&<\u0001>.txt';
const POLL = { prefix: 'in/', pollInterval: Duration.seconds(1) };
const WEBHOOK = {
  prefix: 'in/',
  notifications: BucketNotifications.webhook({ token: { secret: { name: 'hook' } as ISecret, key: 'token' } }),
};

let minio: ObjectStore;
let seaweed: ObjectStore;
let rig: Rig;

beforeAll(async () => ([minio, seaweed] = await Promise.all([ObjectStore.minio(), ObjectStore.seaweed()])));
afterAll(() => Promise.all([minio?.stop(), seaweed?.stop()]));
afterEach(() => rig?.stop());

const keyOf = ({ body }: Call): string => JSON.parse(body).key;
const calledFor = (key: string) => until(() => expect(rig.calls.map(keyOf)).toContain(key), 90);
const storedByConnector = async () =>
  Number(/outcome="event"} (\d+)/.exec(await (await rig.connectors[0].probe(RuntimePath.METRICS)).text())![1]);

/** Gives a function that completes the upload. */
async function beginUpload({ s3 }: ObjectStore, Bucket: string, Key: string) {
  const { UploadId } = await s3.send(new CreateMultipartUploadCommand({ Bucket, Key }));
  const upload = { Bucket, Key, UploadId };
  const { ETag } = await s3.send(new UploadPartCommand({ ...upload, PartNumber: 1, Body: 'part' }));
  return () =>
    s3.send(new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts: [{ ETag, PartNumber: 1 }] } }));
}

/** An object of the second in which a trigger starts counts as new. */
async function leaveSecondOf(Bucket: string, Key: string) {
  const { LastModified } = await minio.s3.send(new HeadObjectCommand({ Bucket, Key }));
  await sleep(LastModified!.getTime() + 2000 - Date.now());
}

function tag({ s3 }: ObjectStore, Bucket: string, Key: string) {
  return s3.send(new PutObjectTaggingCommand({ Bucket, Key, Tagging: { TagSet: [{ Key: 'a', Value: 'b' }] } }));
}

describe('polling', () => {
  test('takes each new object once, through a kill, a new name and a wider prefix', async () => {
    await minio.create('polled');
    await Promise.all([minio.put('polled', 'in/old'), minio.put('polled', 'other/old')]);
    const complete = await beginUpload(minio, 'polled', 'in/multipart');
    await leaveSecondOf('polled', 'other/old');

    rig = await Rig.start(minio.source('polled', POLL));
    const etag = await minio.put('polled', ODD_KEY, 'abc');
    const [{ body, headers }] = await rig.called(1);
    expect(JSON.parse(body)).toEqual({ bucket: 'polled', key: ODD_KEY, size: 3, etag });
    expect(headers).toMatchObject({ 'ce-type': 'cdk8s-fn.bucket.object-created', 'ce-source': 's3://polled' });
    await until(async () => expect(await storedByConnector()).toBe(1));

    await rig.connectors[0].stop();
    await Promise.all([complete(), minio.put('polled', ODD_KEY, 'changed'), minio.put('polled', 'in/folder/', '')]);
    await rig.connectors[0].start().ready();
    await rig.called(3);
    // The dispatcher would hide a repeat that came so soon, so the connector's own count is what shows that there is none.
    await until(async () => expect(await storedByConnector()).toBe(2));

    await rig.connectors[0].stop('SIGTERM');
    await minio.put('polled', 'in/meanwhile');
    await leaveSecondOf('polled', 'in/meanwhile');
    await rig.redeploy(minio.source('polled', { ...POLL, prefix: '' }), { name: 'renamed' });
    await minio.put('polled', 'other/z');
    await calledFor('other/z');
    await until(async () => expect(await storedByConnector()).toBe(2));
    await rig.called(5);
    expect(rig.calls.map(keyOf).sort()).toEqual([ODD_KEY, ODD_KEY, 'in/meanwhile', 'in/multipart', 'other/z']);
  });

  test('with `fromBeginning` takes all pages of a store that lists in an order of its own', async () => {
    await seaweed.create('listed');
    const keys = [ODD_KEY, 'in/a.txt', 'in/a/b', ...Array.from({ length: 1010 }, (_, index) => `in/a/${index}`)];
    const left = keys.values();
    const putRest = async () => {
      for (const key of left) await seaweed.put('listed', key, Buffer.alloc(0));
    };
    await Promise.all(Array.from({ length: 8 }, putRest));
    rig = await Rig.start(seaweed.source('listed', { ...POLL, fromBeginning: true }));
    expect((await rig.called(keys.length, 90)).map(keyOf).sort()).toEqual(keys.sort());
  });

  test.each([
    ['wrong keys', 'polled', 'not-the-secret', /cannot list .*polled\/in\/.*SignatureDoesNotMatch/],
    ['no such bucket', 'absent', STORE_KEYS.AWS_SECRET_ACCESS_KEY, /cannot list .*NoSuchBucket/],
  ])('with %s says why it cannot start', async (_, bucket, key, cause) => {
    rig = await Rig.start(minio.source(bucket, POLL, { ...STORE_KEYS, AWS_SECRET_ACCESS_KEY: key }), { members: 0 });
    const connector = await rig.launchConnector();
    await until(async () => expect((await rig.state()).problem).toMatch(cause));
    expect((await connector.probe(RuntimePath.READY).catch(() => undefined))?.ok).toBeFalsy();
    expect(connector.output).not.toContain(key);
  });

  test(
    'survives faults',
    async () => {
      await minio.create('faults');
      const sent = new Set<string>();
      const upstream = {
        ...minio.source('faults', POLL),
        // A second upload would be a second event.
        async send(records: readonly { key: string; seq: number }[]) {
          for (const name of records.map(({ key, seq }) => `in/${String(seq).padStart(6, '0')}-${key}`)) {
            if (!sent.has(name)) await minio.put('faults', name);
            sent.add(name);
          }
          await sleep(60);
        },
        recordOf: (call: Call) => ({ key: keyOf(call).slice(10), seq: parseInt(keyOf(call).slice(3), 10) }),
        kill: () => minio.kill(),
        start: () => minio.start(),
      };
      // With one key for all events, they must be handled in the order of the listings.
      await survivesFaults(upstream, { isOrdered: true, delivery: { orderBy: 'source' } });
    },
    FAULTS_TIMEOUT_MS,
  );
});

describe('notifications', () => {
  test("from MinIO arrive decoded, also those of a killed connector's time, and need the token", async () => {
    await minio.create('hooked');
    rig = await Rig.start(minio.source('hooked', WEBHOOK));
    const rule = { QueueArn: 'arn:minio:sqs::FN:webhook', Events: ['s3:ObjectCreated:*' as const] };
    const NotificationConfiguration = { QueueConfigurations: [rule] };
    await minio.s3.send(new PutBucketNotificationConfigurationCommand({ Bucket: 'hooked', NotificationConfiguration }));
    const etag = await minio.put('hooked', ODD_KEY, 'abc');
    expect(JSON.parse((await rig.called(1))[0].body)).toEqual({ bucket: 'hooked', key: ODD_KEY, size: 3, etag });

    const [connector] = rig.connectors;
    await connector.stop();
    await Promise.all([tag(minio, 'hooked', ODD_KEY), minio.put('hooked', 'out/a')]);
    await minio.put('hooked', 'in/while-down');
    await connector.start().ready();
    await calledFor('in/while-down');

    const post = async (authorization: string, body: string | Buffer) =>
      (await fetch(connector.origin, { method: 'POST', headers: { authorization }, body })).status;
    const s3 = { bucket: { name: 'hooked' }, object: { key: 'in/ceph+key' } };
    const ceph = JSON.stringify({ Records: [{ eventSource: 'ceph:s3', eventName: 'ObjectCreated:Put', s3 }] });
    for (const wrong of ['', 'Bearer ', `Bearer ${WEBHOOK_TOKEN}x`, `Basic ${btoa(`${WEBHOOK_TOKEN}:`)}`]) {
      expect(await post(wrong, ceph.replace('ceph+key', 'forged'))).toBe(401);
    }
    expect(await post(`Bearer ${WEBHOOK_TOKEN}`, 'no notification')).toBe(200);
    expect(await rig.deadLetters()).toMatchObject([{ event: { data: 'no notification' } }]);

    // It answers only once the event is stored.
    await rig.dispatcher.stop();
    let status: number | undefined;
    const answered = post(`Basic ${btoa(`ceph:${WEBHOOK_TOKEN}`)}`, ceph).then((given) => (status = given));
    await connector.logged('its records cannot be stored');
    expect(status).toBeUndefined();
    rig.dispatcher.start();
    expect(await answered).toBe(200);
    await calledFor('in/ceph+key');
    expect([...new Set(rig.calls.map(keyOf))]).toEqual([ODD_KEY, 'in/while-down', 'in/ceph+key']);
  });

  test('from SeaweedFS are only those of uploads, with and without versions', async () => {
    const Bucket = 'hooked';
    await seaweed.create(Bucket);
    rig = await Rig.start(seaweed.source(Bucket, { ...WEBHOOK, prefix: '' }));
    const etag = await seaweed.put(Bucket, ODD_KEY, 'abc');
    expect(JSON.parse((await rig.called(1))[0].body)).toEqual({ bucket: Bucket, key: ODD_KEY, size: 3, etag });
    await tag(seaweed, Bucket, ODD_KEY);
    await seaweed.put(Bucket, ODD_KEY, 'abc');
    await (
      await beginUpload(seaweed, Bucket, 'multipart')
    )();
    await seaweed.s3.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: 'Enabled' } }));
    await seaweed.put(Bucket, 'versioned');
    await seaweed.s3.send(new DeleteObjectCommand({ Bucket, Key: 'versioned' }));
    await seaweed.put(Bucket, 'z');
    await calledFor('z');
    await until(() => expect(rig.calls.map(keyOf).sort()).toEqual([ODD_KEY, ODD_KEY, 'multipart', 'versioned', 'z']));
    expect(await rig.deadLetters()).toEqual([]);
  });

  test('in SQS, as moto plays it, are read and deleted, the test event too', async () => {
    const moto = await Moto.start();
    try {
      const queueUrl = await moto.createQueue('notifications');
      const s3 = { bucket: { name: 'queued' }, object: { key: 'in%2Fa+b%2B%C3%A9.txt', size: 1, eTag: 'e' } };
      const bodies = [
        { Event: 's3:TestEvent' },
        { Records: [{ eventSource: 'aws:s3', eventName: 'ObjectCreated:Put', s3 }] },
      ];
      await sendMessages(
        moto,
        queueUrl,
        bodies.map((body) => ({ MessageBody: JSON.stringify(body) })),
      );
      const notifications = BucketNotifications.sqs({ queueUrl, region: REGION });
      rig = await Rig.start({ ...minio.source('queued', { notifications }), env: moto.env });
      await until(async () => expect(await moto.countsOf(queueUrl)).toEqual({ visible: 0, hidden: 0 }));
      expect((await rig.called(1)).map(keyOf)).toEqual(['in/a b+é.txt']);
      expect(await rig.deadLetters()).toEqual([]);
    } finally {
      await moto.stop();
    }
  });
});

describe("the program that moves a job's files", () => {
  let program: string;

  beforeAll(async () => {
    const input = JSON.parse(readFileSync(join(ROOT, 'dist/pod-inputs.json'), 'utf8')).bucket;
    const folder = folderWith({ [INPUT_FILE]: Buffer.from(input, 'base64') });
    cpSync(join(ROOT, 'dist/pod/transfer'), folder, { recursive: true });
    program = join(folder, 'transfer.cjs');
    await Promise.all([minio.create('moved'), seaweed.create('moved')]);
  });

  function transfer({ endpoint }: ObjectStore, variables: Record<string, string>, output?: object) {
    const config = JSON.stringify({ bucket: { name: 'moved', region: 'us-east-1', endpoint }, output });
    const env = {
      ...NO_IDENTITY,
      ...STORE_KEYS,
      [TRANSFER_VARIABLE]: config,
      STORAGE_OBJECT_KEY: 'in/a',
      ...variables,
    };
    return new Promise((resolve) =>
      execFile(podNode(), [program], { env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      ),
    );
  }

  test.each(['MinIO', 'SeaweedFS'])('uploads a tree to %s, and downloads from it', async (name) => {
    const store = name === 'MinIO' ? minio : seaweed;
    const large = randomBytes(9 * 2 ** 20);
    const files = { 'empty.bin': '', 'a/b c+d.bin': large, 'notes.txt': 'left out' };
    const rule = { prefix: 'out/', suffixes: ['.bin'] };
    expect(await transfer(store, { TMP_OUTPUT_DIR: folderWith(files) }, rule)).toMatchObject({ code: 0, stderr: '' });
    expect((await store.keys('moved')).sort()).toEqual(['out/a/b c+d.bin', 'out/empty.bin']);

    const INPUT_FILE_PATH = join(folderWith({}), 'file');
    expect(await transfer(store, { STORAGE_OBJECT_KEY: 'out/a/b c+d.bin', INPUT_FILE_PATH })).toMatchObject({
      code: 0,
    });
    expect(readFileSync(INPUT_FILE_PATH).equals(large)).toBe(true);
    expect(await transfer(store, { INPUT_FILE_PATH })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^cannot download "s3:\/\/moved\/in\/a": NoSuchKey.*\n$/),
    });
  });

  test.each<[string, (path: string) => unknown]>([
    ['a link to a file', (path) => symlinkSync(join(folderWith({ private: 'keys' }), 'private'), path)],
    ['a link to a folder', (path) => symlinkSync(folderWith({ private: 'keys' }), path)],
    ['a pipe', (path) => execFileSync('mkfifo', [path])],
  ])('uploads nothing if the script has left %s', async (_, create) => {
    const TMP_OUTPUT_DIR = folderWith({ a: 'plain' });
    create(join(TMP_OUTPUT_DIR, 'b'));
    expect(await transfer(minio, { TMP_OUTPUT_DIR }, { prefix: 'refused/' })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('"b" in $TMP_OUTPUT_DIR is a link or a special file'),
    });
    expect(await minio.keys('moved', 'refused/')).toEqual([]);
  });
});
