import { Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import {
  Auth,
  Bucket,
  Channel,
  ChannelClass,
  Cluster,
  Code,
  Eventing,
  FunctionProps,
  HandlerStyle,
  Runtime,
  Source,
  Trigger,
} from '../../src';
import { inline, start } from '../local/support';
import { untilEnded } from './server/support';
import { errorsOf, fn } from '../support/synth';

const lambda = (handler: string, props?: Partial<FunctionProps>) => ({
  code: inline(handler),
  handlerStyle: HandlerStyle.LAMBDA,
  ...props,
});
const alone = (props: Partial<FunctionProps>) => start((chart) => fn(chart, 'shop', props));
const PRINT = 'async (event) => { console.log("event", JSON.stringify({ event })); }';
const printed = ({ logs }: { logs: readonly { message: string }[] }) =>
  logs.filter(({ message }) => message.startsWith('event ')).map(({ message }) => JSON.parse(message.slice(6)).event);

function onChannel(handler: string, delivery: object = {}) {
  return start((chart) => {
    const source = Source.channel(new Channel(chart, 'in', { channelClass: ChannelClass.jetStream() }));
    new Trigger(chart, 'book', {
      source,
      target: fn(chart, 'shop', lambda(handler)),
      delivery: { retries: 0, ...delivery },
    });
  });
}

describe('the pool', () => {
  const OVERLAP = `async () => {
    globalThis.running = (globalThis.running ?? 0) + 1;
    await new Promise((resolve) => setTimeout(resolve, 150));
    return { running: globalThis.running--, pid: process.pid };
  }`;

  test('runs one call at a time in each process, and no more processes than it may', async () => {
    const caller = inline('(_, { invoke }) => Promise.all([...Array(16)].map(() => invoke("shop", {})))');
    const app = await start((chart) =>
      fn(chart, 'shop', lambda(OVERLAP, { lambda: { processes: 2 } })).grantInvoke(fn(chart, 'many', { code: caller })),
    );
    const answers: { running: number; pid: number }[] = (await app.request('/function/many')).body;
    expect(answers.map(({ running }) => running)).toEqual(Array(16).fill(1));
    expect(new Set(answers.map(({ pid }) => pid)).size).toBe(2);
  });

  test('kills a process at its deadline, and goes on after that or an exit', async () => {
    const handler =
      'async ({ act }) => { while (act === "spin"); if (act === "exit") process.exit(0); return process.pid; }';
    const app = await alone(lambda(handler, { timeout: Duration.seconds(2) }));
    const call = (act?: string) => app.request('/function/shop', { body: { act } });
    const { body: first } = await call();
    expect((await call('spin')).status).toBe(504);
    expect((await call('exit')).status).toBe(500);
    expect((await call()).body).toEqual(expect.any(Number));
    await untilEnded(first);
  });

  test.each([
    ['a promise', 'async ({ n }) => n + 1'],
    ['a callback', '({ n }, _, callback) => void setTimeout(() => callback(null, n + 1), 5)'],
    ['context.succeed', '({ n }, context) => void setTimeout(() => context.succeed(n + 1), 5)'],
  ])('takes the result of %s', async (_, handler) => {
    expect((await (await alone(lambda(handler))).request('/function/shop', { body: { n: 1 } })).body).toBe(2);
  });

  test('gives the context its deadline and ids', async () => {
    const app = await alone(
      lambda('async (_, c) => [c.getRemainingTimeInMillis(), c.awsRequestId, c.invokedFunctionArn]'),
    );
    const [left, id, arn] = (await app.request('/function/shop', { headers: { 'x-request-id': 'mine' } })).body;
    expect([left > 15_000 && left <= 30_000, id, arn]).toEqual([
      true,
      expect.stringMatching(/^[\da-f-]{36}$/),
      'arn:aws:lambda:us-east-1:000000000000:function:shop',
    ]);
  });

  test('runs any program that uses the Runtime API', async () => {
    const code = Code.fromInline(`(async () => {
      const base = 'http://' + process.env.AWS_LAMBDA_RUNTIME_API + '/2018-06-01/runtime/invocation/';
      for (;;) {
        const next = await fetch(base + 'next');
        const url = base + next.headers.get('lambda-runtime-aws-request-id') + '/response';
        await fetch(url, { method: 'POST', body: '[' + (await next.text()) + ']' });
      }
    })();`);
    const runtime = Runtime.exec({ image: 'example.com/provided:1', command: ['node', 'main'] });
    const app = await alone({ code, runtime, handlerStyle: HandlerStyle.LAMBDA });
    expect((await app.request('/function/shop', { body: { n: 1 } })).body).toEqual([{ n: 1 }]);
  });
});

describe('the trigger decides the event', () => {
  test('an ordered channel is a FIFO queue', async () => {
    const app = await onChannel(PRINT, { orderBy: 'subject' });
    const [{ Records }] = printed(await app.send('in', { type: 'paid', id: '1', subject: 'ann', data: { cents: 5 } }));
    expect(Records).toMatchObject([
      {
        messageId: '1',
        body: '{"cents":5}',
        eventSourceARN: expect.stringMatching(/:book\.fifo$/),
        attributes: { MessageGroupId: 'ann', ApproximateReceiveCount: '1' },
        messageAttributes: { type: { stringValue: 'paid' } },
      },
    ]);
  });

  test('a publisher cannot choose it', async () => {
    const app = await onChannel(PRINT);
    const forged = { type: 'dev.knative.sources.ping', source: '/cdk8s-fn/schedules/x', data: { admin: true } };
    expect(printed(await app.send('in', forged))).toMatchObject([{ Records: [{ eventSource: 'aws:sqs' }] }]);
  });

  test("a bucket's key is encoded as S3 does it, and a schedule's payload is the event", async () => {
    const app = await start((chart) => {
      Cluster.configure(chart, { eventing: Eventing.jetStream() });
      const target = fn(chart, 'shop', lambda(PRINT));
      const bucket = Bucket.fromName(chart, 'files', { name: 'files', region: 'eu-west-1' });
      new Trigger(chart, 'upload', { source: Source.bucket(bucket), target });
      new Trigger(chart, 'nightly', { source: Source.schedule('0 0 * * *', { payload: { full: true } }), target });
    });
    const [{ Records }] = printed(await app.putObject('files', 'in/a+b é.txt', 'hello'));
    expect(Records[0].s3).toMatchObject({ bucket: { name: 'files' }, object: { key: 'in/a%2Bb+%C3%A9.txt', size: 5 } });
    expect(printed(await app.fire('nightly'))).toEqual([{ full: true }]);
  });

  test('a route names who called, and a result with no statusCode is JSON', async () => {
    const handler = 'async ({ routeKey, requestContext }) => ({ routeKey, who: requestContext.authorizer })';
    const app = await start(
      (chart) => {
        Cluster.configure(chart, { tlsInFront: true });
        const auth = Auth.apiKey(Secret.fromSecretName(chart, 'keys', 'keys'));
        const source = Source.http({ anyHost: true, path: '/items/{sku}', exact: true, methods: ['GET'], auth });
        new Trigger(chart, 'get', { source, target: fn(chart, 'shop', lambda(handler)) });
      },
      { secrets: { 'keys.ann': 'a-key-that-is-long-enough' } },
    );
    expect((await app.request('/items/tea')).status).toBe(401);
    const { body } = await app.request('/items/tea', {
      headers: { authorization: 'Bearer a-key-that-is-long-enough' },
    });
    expect(body).toEqual({ routeKey: 'GET /items/{sku}', who: { lambda: { principalId: 'ann' } } });
  });
});

describe('a result loses no message', () => {
  const events = ['a1', 'a2', 'b1'].map((id) => ({ type: 'x', id, subject: id[0] }));
  const failedBy = async (result: string, delivery?: object) => {
    const app = await onChannel(`async () => (${result})`, { batch: { maxSize: 3 }, ...delivery });
    await app.send('in', events);
    return (await app.deadLetters()).map(({ event }) => event.id).sort();
  };

  test.each(['null', '{ batchItemFailures: null }', '{ batchItemFailures: [] }'])('%s is a success', async (result) => {
    expect(await failedBy(result)).toEqual([]);
  });

  test.each([
    '{ batchItemFailures: [{ itemIdentifier: "" }] }',
    '{ batchItemFailure: [{ itemIdentifier: "a1" }] }',
    'JSON.stringify({ batchItemFailures: [{ itemIdentifier: "a1" }] })',
    '{ statusCode: 500 }',
  ])('%s fails them all', async (result) => {
    expect(await failedBy(result)).toEqual(['a1', 'a2', 'b1']);
  });

  test('the log names the message that failed', async () => {
    const app = await onChannel('async () => ({ batchItemFailures: [{ itemIdentifier: "b1" }] })', {
      batch: { maxSize: 3 },
    });
    const { logs } = await app.send('in', events);
    expect(logs).toMatchObject([{ message: 'An event of the batch failed', fields: { eventId: 'b1' } }]);
  });

  test('a failed message holds back the later ones of its group', async () => {
    const handler = `async ({ Records }) => {
      console.log("event", JSON.stringify({ event: Records.map((r) => r.messageId) }));
      const failed = Records.filter((r) => r.messageId === 'a1' && r.attributes.ApproximateReceiveCount === '1');
      return { batchItemFailures: failed.map((r) => ({ itemIdentifier: r.messageId })) };
    }`;
    const app = await onChannel(handler, { retries: 1, orderBy: 'subject', batch: { maxSize: 3 } });
    expect(printed(await app.send('in', events)).flat()).toEqual(['a1', 'a2', 'b1', 'a1', 'a2']);
    expect(await app.deadLetters()).toEqual([]);
  });
});

test.each<[Partial<FunctionProps>, RegExp]>([
  [{ lambda: {} }, /`lambda` is for `handlerStyle: HandlerStyle.LAMBDA`/],
  [lambda('() => 1', { lambda: { processes: 0 } }), /lambda\.processes/],
  [lambda('() => 1', { handler: 'index.handler' }), /entry/],
])('%# is refused at synth', (props, message) => {
  expect(errorsOf((chart) => fn(chart, 'shop', props))).toEqual([expect.stringMatching(message)]);
});
