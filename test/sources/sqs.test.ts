import { join } from 'node:path';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { ServiceAccount } from 'cdk8s-plus-27';
import { FAULTS_TIMEOUT_MS, survivesFaults } from './support/fault-scenario';
import { closeInputs, inputOf, readBatches } from './support/in-process';
import { awsError, DUMMY_KEYS, Moto, REGION } from './support/moto';
import { Rig, type SourceUnderTest } from './support/rig';
import { AWS_SECRETS, sendMessages, sqsUpstream } from './support/sqs';
import { Source } from '../../src';
import { createInput } from '../../src/runtime/connectors/inputs/sqs';
import { until } from '../nats/support/system';
import { folderWith } from '../support/synth';

// moto is an imitation of SQS. It takes any key, so the refusals of AWS are injected.

let moto: Moto;
let rig: Rig | undefined;

beforeAll(async () => (moto = await Moto.start()));
afterAll(() => moto?.stop());
afterEach(async () => {
  await Promise.all([rig?.stop(), closeInputs()]);
  [rig, moto.fault, moto.calls] = [undefined, undefined, []];
});

const numbered = (count: number, more: object = {}) =>
  Array.from({ length: count }, (_, index) => ({ MessageBody: String(index), ...more }));
const callsOf = (action: string) => moto.calls.filter((call) => call.action === action);
const emptied = (queueUrl: string) =>
  until(async () => expect(await moto.countsOf(queueUrl)).toEqual({ visible: 0, hidden: 0 }));
const sqsInput = (queueUrl: string, secrets: Record<string, string> = AWS_SECRETS) =>
  inputOf(createInput, { queueUrl, region: REGION }, secrets);

test('a message arrives as it was sent, up to 1 MiB, and once even if its deletion fails', async () => {
  const QueueUrl = await moto.createQueue('plain', { MaximumMessageSize: String(2 ** 20) });
  rig = await Rig.start(sqsUpstream(moto, QueueUrl));
  const MessageAttributes = {
    'Tenant-Id': { DataType: 'String', StringValue: 'acme' },
    seal: { DataType: 'Binary', BinaryValue: Buffer.of(0, 255) },
  };
  const body = '{"amount":12345678901234567890,"name":"Zoë"}';
  const [id] = await sendMessages(moto, QueueUrl, [{ MessageBody: body, MessageAttributes }]);
  expect(await rig.called(1)).toMatchObject([
    {
      body,
      headers: {
        'ce-id': id,
        'ce-type': 'cdk8s-fn.sqs',
        'ce-source': QueueUrl,
        'ce-sqsattributetenantid': 'acme',
        'ce-sqsattributeseal': 'AP8=',
        'ce-headernames': 'Tenant-Id',
        'ce-sqstypes': 'seal=Binary',
      },
    },
  ]);
  await emptied(QueueUrl);

  const Failed = [{ Id: '0', SenderFault: false, Code: 'InternalError', Message: 'try again' }];
  moto.fault = ({ action }) => {
    if (action !== 'DeleteMessageBatch') return undefined;
    moto.fault = undefined;
    return { status: 200, body: JSON.stringify({ Successful: [], Failed }) };
  };
  await sendMessages(moto, QueueUrl, [{ MessageBody: 'undeleted' }]);
  await rig.connectors[0].logged('SQS did not delete 1 stored messages, which will come again: InternalError');
  await emptied(QueueUrl);
  await moto.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: 'x'.repeat(2 ** 20) }));
  expect((await rig.called(3)).slice(1).map(({ bytes }) => bytes.length)).toEqual(['undeleted'.length, 2 ** 20]);
  expect(new Set(moto.calls.map(({ keyId }) => keyId))).toEqual(new Set([DUMMY_KEYS.accessKeyId]));
});

test('while nothing can be stored, each message is received at most once, and the rest stay in the queue', async () => {
  const spent = await moto.createQueue('spent');
  const deadLetterTargetArn = `arn:aws:sqs:${REGION}:123456789012:spent`;
  const queueUrl = await moto.createQueue('held', {
    RedrivePolicy: JSON.stringify({ deadLetterTargetArn, maxReceiveCount: 1 }),
  });
  await sendMessages(moto, queueUrl, numbered(100));
  const input = sqsInput(queueUrl);
  await input.connect();
  const first = await input.read(AbortSignal.timeout(40_000));

  // Five renewals of each receiver's messages outlast the queue's visibility timeout.
  await until(() => expect(callsOf('ChangeMessageVisibilityBatch').length).toBeGreaterThan(5 * 8));
  expect(await moto.countsOf(queueUrl)).toEqual({ visible: 20, hidden: 80 });
  expect(await input.lag()).toBe(20);

  await first.acknowledge();
  const records = [...first.records, ...(await readBatches(input, 100 - first.records.length)).flat()];
  expect(new Set(records.map(({ event }) => String(event.body))).size).toBe(100);
  await emptied(queueUrl);
  expect(await moto.countsOf(spent)).toEqual({ visible: 0, hidden: 0 });
});

test('a long visibility timeout is cut to 30 s, and closing hands back what was not stored, in its order', async () => {
  const queueUrl = await moto.createQueue('slow.fifo', { VisibilityTimeout: '43200' });
  await sendMessages(moto, queueUrl, numbered(3, { MessageGroupId: 'ann' }));
  const input = sqsInput(queueUrl);
  await input.connect();
  const { records } = await input.read(AbortSignal.timeout(40_000));
  expect(records.map(({ event }) => [String(event.body), event.attributes.partitionkey])).toEqual(
    ['0', '1', '2'].map((body) => [body, 'ann']),
  );
  await input.close();
  expect(await moto.countsOf(queueUrl)).toEqual({ visible: 3, hidden: 0 });

  await input.connect();
  expect(await readBatches(input, 3)).toEqual([records]);
  const asked = callsOf('GetQueueAttributes').length;
  expect([await input.lag(), callsOf('GetQueueAttributes').length]).toEqual([0, asked]);
  // The answer was not full, so one receiver is left, and it waits for as long as SQS allows.
  await until(() =>
    expect(callsOf('ReceiveMessage').map(({ parameters }) => parameters.WaitTimeSeconds)).toEqual([0, 0, 20]),
  );
  expect(new Set(callsOf('ReceiveMessage').map(({ parameters }) => parameters.VisibilityTimeout))).toEqual(
    new Set([30]),
  );
});

describe('connecting fails with the cause', () => {
  test.each([
    ['GetQueueAttributes', 'GetQueueAttributes'],
    ['ReceiveMessage', 'ReceiveMessage'],
    ['DeleteMessage', 'DeleteMessageBatch'],
    ['ChangeMessageVisibility', 'ChangeMessageVisibilityBatch'],
  ])('without the permission sqs:%s, and takes no message', async (permission, denied) => {
    const queueUrl = await moto.createQueue(`no-${permission}`);
    await sendMessages(moto, queueUrl, numbered(1));
    moto.fault = ({ action }) => (action === denied ? awsError(403, 'AccessDenied', 'not authorized') : undefined);
    await expect(sqsInput(queueUrl).connect()).rejects.toThrow(
      `sqs:${permission} on ${queueUrl} failed: AccessDenied: not authorized`,
    );
    moto.fault = undefined;
    expect(await moto.countsOf(queueUrl)).toEqual({ visible: 1, hidden: 0 });
  });

  test('for a queue that does not exist', async () => {
    await expect(sqsInput(`${moto.endpoint}/123456789012/absent`).connect()).rejects.toThrow(
      /absent failed: .*does not exist/,
    );
  });

  test("for an empty key, which does not give way to the pod's identity", async () => {
    const input = sqsInput(`${moto.endpoint}/123456789012/any`, { ...AWS_SECRETS, AWS_SECRET_ACCESS_KEY: '' });
    await expect(input.connect()).rejects.toThrow('needs a value for both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY');
    expect(moto.calls).toEqual([]);
  });
});

test("with no credentials it trades the pod's token for a role, and with no token either it ends with the fix", async () => {
  const queueUrl = await moto.createQueue('by-role');
  const env: Record<string, string> = { ...moto.env };
  const source: SourceUnderTest = {
    source: (chart) =>
      Source.sqs({
        queueUrl,
        region: REGION,
        serviceAccount: ServiceAccount.fromServiceAccountName(chart, 'a', 'reader'),
      }),
    env,
  };
  rig = await Rig.start(source, { members: 0 });
  const stranger = await rig.launchConnector();

  // What EKS adds to a pod whose account has a role.
  env.AWS_ROLE_ARN = 'arn:aws:iam::123456789012:role/reader';
  env.AWS_WEB_IDENTITY_TOKEN_FILE = join(folderWith({ token: 'the-token-of-the-pod' }), 'token');
  await (await rig.launchConnector()).ready();
  await sendMessages(moto, queueUrl, numbered(1));
  await rig.called(1);
  expect(callsOf('AssumeRoleWithWebIdentity')).toMatchObject([
    { parameters: { RoleArn: env.AWS_ROLE_ARN, WebIdentityToken: 'the-token-of-the-pod' } },
  ]);
  expect(callsOf('ReceiveMessage')[0]).toMatchObject({
    keyId: expect.stringMatching(/^ASIA/),
    sessionToken: expect.any(String),
  });

  expect((await stranger.ended)[0]).toBe(1);
  expect(stranger.lines.at(-1)).toMatch(
    /the pod has no AWS identity .* Give the source `credentials`, or a `serviceAccount`/,
  );
});

test(
  'a FIFO queue loses nothing through faults, and keeps the order of each group',
  async () => survivesFaults(sqsUpstream(moto, await moto.createQueue('faults.fifo')), { isOrdered: true }),
  FAULTS_TIMEOUT_MS,
);
