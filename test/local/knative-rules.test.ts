// The objects are written out, as the constructs refuse to emit most of what these rules are about.
import { start } from './support';
import { Fake } from '../../src/testing';

const to = (host: string) => ({ uri: `http://${host}` });
const object = (group: string, kind: string, name: string, spec: object = {}) => ({
  apiVersion: `${group}.knative.dev/v1`,
  kind,
  metadata: { name, namespace: 'ns' },
  spec,
});
const channel = (spec?: object) => object('messaging', 'Channel', 'hub', spec);
const broker = (spec?: object) => object('eventing', 'Broker', 'hub', spec);
const subscription = (spec: object = {}, name = 'a') =>
  object('messaging', 'Subscription', name, {
    channel: { kind: 'Channel', name: 'hub' },
    subscriber: to(name),
    ...spec,
  });
const trigger = (spec: object = {}, name = 'a') =>
  object('eventing', 'Trigger', name, { broker: 'hub', subscriber: to(name), ...spec });

const status =
  (code: number, body: string | null = null, headers = {}): Fake =>
  () =>
    new Response(body, { status: code, headers });
const replyHeaders = (type: string) => ({ 'ce-specversion': '1.0', 'ce-id': 'r', 'ce-source': '/r', 'ce-type': type });
const reply = (type: string, code = 200) => status(code, 'answer', replyHeaders(type));
const accept = status(202);

/** What follows from one event to the hub. */
async function flow(objects: object[], fakes: Record<string, Fake>, event: object = {}) {
  const app = await start(objects, { fakes });
  const { deliveries } = await app.send('hub', { type: 'order', id: '1', data: { n: 1 }, ...event });
  await app.stop();
  return deliveries.slice(1);
}

describe('retries', () => {
  test.each([
    ...[404, 408, 409, 429, 500, 502, 503, 599].map((code) => [code, 3, false] as const),
    ...[302, 400, 401, 403, 413, 415, 422].map((code) => [code, 1, false] as const),
    ...[200, 202, 204, 299].map((code) => [code, 1, true] as const),
  ])('a %d is tried %d times', async (code, attempts, succeeded) => {
    const a = jest.fn(status(code));
    expect(await flow([channel(), subscription({ delivery: { retry: 2 } })], { a })).toMatchObject([
      { status: code, attempts, succeeded },
    ]);
    expect(a).toHaveBeenCalledTimes(attempts);
  });

  test('a broken connection is retried, and counts as 500 for the dead letter', async () => {
    const broken = async function* () {
      yield Buffer.from('half');
      throw new Error('gone');
    };
    const a = () => new Response(ReadableStream.from(broken()));
    const delivery = { retry: 1, deadLetterSink: to('dead') };
    const [first, second] = await flow([channel(), subscription({ delivery })], { a, dead: accept });
    expect(first).toMatchObject({ attempts: 2, status: undefined });
    expect(second.event.extensions.knativeerrorcode).toBe('500');
  });

  test('each try has the same source and id, and a success ends them', async () => {
    const a = jest.fn(accept).mockImplementationOnce(status(503));
    expect(await flow([channel(), subscription({ delivery: { retry: 5 } })], { a })).toMatchObject([
      { attempts: 2, succeeded: true },
    ]);
    expect(a.mock.calls.map(([{ source, id }]) => [source, id])).toEqual(Array(2).fill(['/test', '1']));
  });

  test.each([
    ['exponential', 'PT1S', [1000, 2000, 4000]],
    ['linear', 'PT1S', [0, 1000, 2000]],
    ['exponential', 'PT0.25S', [200, 400, 800]],
    ['exponential', 'PT0.05S', [0, 0, 0]],
    ['linear', 'PT1M', [0, 60_000, 120_000]],
    ['linear', 'P1M', [0, 2_629_746_000, 5_259_492_000]],
    ['exponential', 'P1DT1H', [90_000_000, 180_000_000, 360_000_000]],
    ['exponential', undefined, [0, 0, 0]],
    [undefined, 'PT1S', [0, 0, 0]],
  ])('backoff %s of %s pauses for %j', async (backoffPolicy, backoffDelay, backoffMs) => {
    const delivery = { retry: 3, backoffPolicy, backoffDelay };
    expect(await flow([channel(), subscription({ delivery })], { a: status(500) })).toMatchObject([{ backoffMs }]);
  });

  test('Retry-After is ignored', async () => {
    const a = status(429, null, { 'retry-after': '30' });
    expect(await flow([channel(), subscription({ delivery: { retry: 1 } })], { a })).toMatchObject([
      { backoffMs: [0] },
    ]);
  });

  test('a try ends at its timeout, and is retried', async () => {
    const a: Fake = (_, { signal }) => new Promise((resolve) => signal.addEventListener('abort', resolve));
    const delivery = { retry: 1, timeout: 'PT0.1S' };
    expect(await flow([channel(), subscription({ delivery })], { a })).toMatchObject([
      { attempts: 2, succeeded: false },
    ]);
  });
});

describe('whose delivery holds', () => {
  const fakes = { a: status(500), dead: accept };

  test('a broker with none retries ten times, from 200 ms', async () => {
    const [{ backoffMs }] = await flow([broker(), trigger()], { a: status(500) });
    expect(backoffMs).toEqual(Array.from({ length: 10 }, (_, n) => 200 * 2 ** n));
  });

  test('a channel with none does not retry', async () => {
    expect(await flow([channel(), subscription()], { a: status(500) })).toMatchObject([{ attempts: 1 }]);
  });

  test('a block with only a dead letter turns retries off', async () => {
    expect(await flow([broker({ delivery: { deadLetterSink: to('dead') } }), trigger()], fakes)).toMatchObject([
      { attempts: 1 },
      { to: 'dead' },
    ]);
  });

  test.each([
    ['trigger', broker, trigger],
    ['subscription', channel, subscription],
  ])("a %s's block replaces its parent's, but for the dead letter", async (_, parent, child) => {
    const delivery = { retry: 4, backoffPolicy: 'linear', backoffDelay: 'PT1S', deadLetterSink: to('dead') };
    expect(await flow([parent({ delivery }), child({ delivery: { retry: 2 } })], fakes)).toMatchObject([
      { attempts: 3, backoffMs: [0, 0] },
      { to: 'dead' },
    ]);
    expect(await flow([parent({ delivery }), child()], fakes)).toMatchObject([{ attempts: 5 }, { to: 'dead' }]);
  });
});

describe('dead letters', () => {
  const objects = [channel(), subscription({ delivery: { retry: 2, deadLetterSink: to('dead') } })];

  test('get the event, and where, how and why it failed', async () => {
    const dead = jest.fn(accept);
    await flow(objects, { a: status(400, 'no sku'), dead });
    expect(dead.mock.calls[0][0]).toMatchObject({
      id: '1',
      data: { n: 1 },
      extensions: { knativeerrordest: 'http://a', knativeerrorcode: '400', knativeerrordata: btoa('no sku') },
    });
  });

  test('get at most 1024 characters of the answer', async () => {
    const [, { event }] = await flow(objects, { a: status(400, 'x'.repeat(5000)), dead: accept });
    expect(event.extensions.knativeerrordata).toHaveLength(1024);
  });

  test('are retried by the same policy, and have no dead letter themselves', async () => {
    expect(await flow(objects, { a: status(400), dead: status(500) })).toMatchObject([
      { attempts: 1 },
      { role: 'dead-letter', attempts: 3, succeeded: false },
    ]);
  });

  test.each([
    [
      status(400),
      { knativebrokerttl: '255', knativeerrorcode: '400', knativeerrordest: 'http://a', knativeerrordata: '' },
    ],
    [status(200, 'ok'), { knativebrokerttl: '255' }],
  ])("of a broker see its count of hops, and the details of a subscriber's own failure only", async (a, extensions) => {
    const [, { event }] = await flow([broker({ delivery: { deadLetterSink: to('dead') } }), trigger()], {
      a,
      dead: accept,
    });
    expect(event.extensions).toEqual(extensions);
  });

  test('cannot reply', async () => {
    const replying = [broker(), trigger({ delivery: { deadLetterSink: to('dead') } })];
    expect(await flow(replying, { a: status(400), dead: reply('again') })).toHaveLength(2);
  });

  test('get the first event when its reply cannot be delivered', async () => {
    const delivery = { deadLetterSink: to('dead') };
    const fakes = { a: reply('invoice'), next: status(400), dead: accept };
    expect(await flow([channel(), subscription({ reply: to('next'), delivery })], fakes)).toMatchObject([
      { to: 'a', succeeded: true },
      { to: 'next', succeeded: false },
      { to: 'dead', event: { type: 'order', extensions: { knativeerrordest: 'http://next' } } },
    ]);
  });
});

describe('replies', () => {
  test('a subscriber is asked for one, and where it goes is not', async () => {
    const [a, next] = [jest.fn(reply('invoice')), jest.fn(accept)];
    await flow([channel(), subscription({ reply: to('next') })], { a, next });
    expect([a, next].map(({ mock }) => mock.calls[0][0].http.headers.prefer)).toEqual(['reply', undefined]);
    expect(next.mock.calls[0][0]).toMatchObject({ type: 'invoice', data: 'answer' });
  });

  test('a subscription with no `reply` drops it', async () => {
    expect(await flow([channel(), subscription()], { a: reply('invoice') })).toMatchObject([{ succeeded: true }]);
  });

  test.each([
    ['a 202', reply('invoice', 202)],
    [
      'structured mode',
      status(200, JSON.stringify({ specversion: '1.0', id: 'r', source: '/r', type: 'invoice', data: 'answer' }), {
        'content-type': 'application/cloudevents+json',
      }),
    ],
  ])('one may come in %s', async (_, a) => {
    expect(await flow([channel(), subscription({ reply: to('next') })], { a, next: accept })).toMatchObject([
      {},
      { role: 'reply', event: { type: 'invoice', data: 'answer' } },
    ]);
  });

  test.each([
    ['"ok"', status(200, 'ok')],
    ['half an event', status(200, null, { 'ce-specversion': '1.0' })],
  ])('%s runs eleven times behind a broker, and once behind a channel', async (_, a) => {
    expect(await flow([broker(), trigger()], { a })).toMatchObject([{ attempts: 11, status: 502, succeeded: false }]);
    expect(await flow([channel(), subscription({ delivery: { retry: 3 } })], { a })).toMatchObject([
      { attempts: 1, succeeded: true },
    ]);
  });

  test("a trigger's goes back into its broker, and on to a trigger with no filter", async () => {
    const objects = [broker(), trigger({ filters: [{ exact: { type: 'order' } }] }), trigger({}, 'b')];
    const deliveries = await flow(objects, { a: reply('invoice'), b: accept });
    expect(deliveries.map(({ to: receiver, event }) => `${receiver} ${event.type}`)).toEqual([
      'a order',
      'b order',
      'hub invoice',
      'b invoice',
    ]);
  });

  test('a loop ends after 255 hops, which subscribers do not see', async () => {
    const a = jest.fn(reply('again'));
    const deliveries = await flow([broker(), trigger()], { a });
    expect(a).toHaveBeenCalledTimes(255);
    expect(a.mock.lastCall![0].extensions).toEqual({});
    expect(deliveries.at(-1)).toMatchObject({ to: 'hub', status: 400, attempts: 1 });
  });
});

test('every subscription gets an event, whatever becomes of the others', async () => {
  const objects = [channel(), subscription({ delivery: { retry: 2 } }), subscription({}, 'b')];
  expect(await flow(objects, { a: status(500), b: accept })).toMatchObject([
    { to: 'a', attempts: 3 },
    { to: 'b', attempts: 1, succeeded: true },
  ]);
});

test("a broker's triggers get only what their filters pass", async () => {
  const objects = [
    broker(),
    trigger({ filters: [{ cesql: 'amount > 100' }] }),
    trigger({ filter: { attributes: { amount: '7' } } }, 'b'),
  ];
  expect(await flow(objects, { a: accept, b: accept }, { extensions: { amount: 101 } })).toMatchObject([{ to: 'a' }]);
});

test.each([
  ['json', 'application/cloudevents+json'],
  ['binary', 'application/octet-stream'],
])('`format: %s` sends %s, with the same event', async (format, contentType) => {
  const a = jest.fn(accept);
  const event = { data: Buffer.from([0, 255]), subject: 'ünï "x" 100%' };
  await flow([channel(), subscription({ delivery: { format } })], { a }, event);
  expect(a.mock.calls[0][0]).toMatchObject({ ...event, http: { headers: { 'content-type': contentType } } });
});

describe('a sequence', () => {
  const steps = [to('a'), { ...to('b'), delivery: { retry: 1, deadLetterSink: to('dead') } }];
  const objects = [object('flows', 'Sequence', 'hub', { steps, reply: to('end') })];
  const wayOf = async (fakes: Record<string, Fake>) =>
    (await flow(objects, { a: reply('one'), b: reply('two'), end: accept, dead: accept, ...fakes })).map(
      ({ from, to: receiver, event }) => `${from} ${event.type} ${receiver}`,
    );

  test('gives each step the reply of the one before', async () => {
    expect(await wayOf({})).toEqual(['hub order a', 'a one b', 'b two end']);
  });

  test('ends at a step that does not reply', async () => {
    expect(await wayOf({ a: accept })).toEqual(['hub order a']);
  });

  test("gives a failing step's own event to that step's dead letter", async () => {
    expect(await wayOf({ b: status(500) })).toEqual(['hub order a', 'a one b', 'a one dead']);
  });
});

test('a ping has its type and source, and is retried five times from 50 ms', async () => {
  const spec = { contentType: 'application/json', data: '{"n":1}', sink: to('a') };
  const app = await start([object('sources', 'PingSource', 'tick', spec)], { fakes: { a: status(503) } });
  expect((await app.fire('tick')).deliveries).toMatchObject([
    {
      event: { type: 'dev.knative.sources.ping', source: '/apis/v1/namespaces/ns/pingsources/tick', data: { n: 1 } },
      backoffMs: [50, 100, 200, 400, 800],
    },
  ]);
});

test.each([
  ['GET', {}, 405],
  ['POST', {}, 400],
  ['POST', { 'ce-type': 'order' }, 400],
  ['POST', { ...replyHeaders('order'), 'ce-my_name': 'x' }, 400],
  ['POST', replyHeaders('order'), 202],
])('a broker answers a %s with %j by %d', async (method, headers, code) => {
  const app = await start([broker()]);
  expect(await app.request('/broker/hub', { method, headers })).toMatchObject({ status: code });
});
