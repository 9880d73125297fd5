import { cpSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { ASSETS } from './setup';
import {
  Bucket,
  Channel,
  ChannelClass,
  Cluster,
  Code,
  Eventing,
  FunctionProps,
  HandlerStyle,
  ISource,
  PayloadFormat,
  Runtime,
  Source,
  Trigger,
} from '../../src';
import type { Outcome, TestApp } from '../../src/testing';
import { start } from '../local/support';
import { fn, folderWith } from '../support/synth';

const folder = folderWith({});
cpSync(join(__dirname, 'code/lambda-node'), folder, { recursive: true });
symlinkSync(join(ASSETS, 'node_modules'), join(folder, 'node_modules'));

const LAMBDA = { handlerStyle: HandlerStyle.LAMBDA };
const node = (file: string) => ({ ...LAMBDA, code: Code.fromAsset(join(folder, file)) });
const python = (handler?: string) => ({
  ...LAMBDA,
  handler,
  code: Code.fromAsset(join(__dirname, 'code/lambda-python')),
  runtime: Runtime.python({ image: 'example.com/powertools:1' }),
  env: { PYTHONPATH: join(ASSETS, 'python') },
});
const go = (KIND = 'api') => ({
  ...LAMBDA,
  code: Code.fromAsset(join(__dirname, 'code/lambda-go')),
  runtime: Runtime.GO,
  env: { KIND },
});
const V1 = { lambda: { payloadFormat: PayloadFormat.V1 } };
const BYTES = { method: 'POST', body: Buffer.from([0, 255]), headers: { 'content-type': 'application/octet-stream' } };

const route = (path = '/items/{sku}') => Source.http({ anyHost: true, path });
const channel = (chart: Chart) => Source.channel(new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() }));

function run(props: Partial<FunctionProps>, source: (chart: Chart) => ISource = () => route(), delivery?: object) {
  return start((chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream(), imageRepository: 'example.com/shop' });
    new Trigger(chart, 'feed', { source: source(chart), target: fn(chart, 'shop', props), delivery });
  });
}

test('middy parses a body, and answers for one that it cannot', async () => {
  const app = await run(node('middy.mjs'));
  expect(await app.request('/items/tea', { body: { count: 2 } })).toMatchObject({ status: 201, body: '2 cups' });
  const broken = { body: '{', headers: { 'content-type': 'application/json' } };
  expect((await app.request('/items/tea', broken)).status).toBe(415);
});

test.each([{}, V1])('Express gets bytes, a query and cookies through serverless-http, with %j', async (options) => {
  const app = await run({ ...node('express.cjs'), ...options }, () => route('/'));
  const headers = { ...BYTES.headers, cookie: 'x=1; y=2' };
  const answer = await app.request('/items/t%C3%A9?tag=a&tag=b%20c', { ...BYTES, headers });
  expect(answer.body).toEqual({ sku: 'té', query: { tag: ['a', 'b c'] }, hex: '00ff', cookie: 'x=1; y=2' });
  expect(String(answer.headers['set-cookie'])).toMatch(/^a=1.*b=2/s);
});

test.each([{}, V1])('Starlette gets them through Mangum, with %j', async (options) => {
  const app = await run({ ...python('asgi'), ...options });
  const { body } = await app.request('/items/tea?tag=a&tag=b', BYTES);
  expect(body).toEqual({ sku: 'tea', tags: ['a', 'b'], hex: '00ff' });
});

test("Powertools for Python routes a request, and its log lines become the call's", async () => {
  const { body, logs } = await (await run(python())).request('/items/tea');
  expect(body).toEqual({ sku: 'tea', price: '4.5' });
  const { level, fields } = logs.find(({ message }) => message === 'Looked up')!;
  expect([level, fields]).toMatchObject(['warn', { function_name: 'shop', callId: expect.any(String) }]);
  expect(fields.function_request_id).toBe(fields.awsRequestId);
});

test('aws-lambda-go has its context, and goes on after an error and a panic', async () => {
  const app = await run(go());
  for (const [body, message] of [
    ['error', 'no milk'],
    ['panic', 'out of tea'],
  ]) {
    const { status, logs } = await app.request('/items/tea', { body });
    expect([status, JSON.stringify(logs)]).toEqual([500, expect.stringContaining(message)]);
  }
  const { status, body } = await app.request('/items/tea');
  expect([status, body]).toEqual([
    201,
    { sku: 'tea', name: 'shop', isSameCall: true, secondsLeft: expect.any(Number) },
  ]);
  expect(body.secondsLeft).toBeGreaterThan(15);
}, 180_000);

test.each([
  ['TypeScript', () => node('batch.mjs')],
  ['Python', () => python('batch')],
  ['Go', () => go('queue')],
])(
  'in %s, only the messages in batchItemFailures fail, though batches overlap',
  async (_, props) => {
    const app = await run(props(), channel, { retries: 0, batch: { maxSize: 4, maxWait: Duration.seconds(1) } });
    const events = [...Array(40).keys()].map((id) => ({ type: 'entry', id: `${id}`, data: id % 7 ? 'good' : 'bad' }));
    await app.send(
      'in',
      events.map((event) => ({ ...event, data: JSON.stringify(event.data) })),
    );
    const failed = (await app.deadLetters()).map(({ event }) => Number(event.id));
    expect(failed.sort((a, b) => a - b)).toEqual([0, 7, 14, 21, 28, 35]);
  },
  180_000,
);

type Case = [string, string, (chart: Chart) => ISource, (app: TestApp) => Promise<Outcome>, object?];
const request = (app: TestApp) => app.request('/items/tea?a=1', { body: { count: 1 } });
const feed = (app: TestApp) => app.send('feed', { type: 'x', data: { count: 1 } });
const CASES: Case[] = [
  ['APIGatewayProxyEventV2Schema', 'APIGatewayProxyEventV2Model', () => route(), request],
  ['APIGatewayProxyEventSchema', 'APIGatewayProxyEventModel', () => route(), request, V1],
  ['SqsSchema', 'SqsModel', channel, (app) => app.send('in', { type: 'x', data: { count: 1 } })],
  ['EventBridgeSchema', 'EventBridgeModel', () => Source.schedule('0 0 * * *'), (app) => app.fire('feed')],
  [
    'S3Schema',
    'S3Model',
    (chart) => Source.bucket(Bucket.fromName(chart, 'files', { name: 'files', region: 'eu-west-1' })),
    (app) => app.putObject('files', 'in/a b.txt', 'hello'),
  ],
  [
    'SqsSchema',
    'SqsModel',
    () => Source.sqs({ queueUrl: 'https://sqs.eu-west-1.amazonaws.com/123456789012/q.fifo' }),
    feed,
  ],
  [
    'KafkaMskEventSchema',
    'KafkaMskEventModel',
    () => Source.kafka({ bootstrapServers: ['kafka:9092'], topics: ['clicks'], consumerGroup: 'clicks' }),
    feed,
  ],
];

describe.each(CASES)("Powertools' %s accepts the event", (schema, model, source, call, options) => {
  test.each([
    ['TypeScript', () => ({ ...node('schemas.mjs'), env: { SCHEMA: schema } })],
    ['Python', () => ({ ...python('schemas'), env: { ...python().env, SCHEMA: model } })],
  ])('in %s', async (_, props) => {
    const { logs } = await call(await run({ ...props(), ...options }, source));
    const told = logs.filter(({ level, message }) => level === 'error' || message.startsWith('Accepted'));
    expect(told).toEqual([expect.objectContaining({ message: expect.stringMatching(/^Accepted/) })]);
  });
});
