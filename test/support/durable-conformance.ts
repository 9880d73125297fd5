import type { IncomingMessage, ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { sign } from '@octokit/webhooks-methods';
import { define, SECRETS } from './durable-app';
import type { DeadLetter, DeadLetterSelection } from '../../src/contract/dispatcher';
import { type RuntimeConfig, TRIGGER_HEADER } from '../../src/contract/runtime-config';
import { type Backend as Server, close, createLocalServer, listen, originAt } from '../../src/local';
import type { Context, HandlerEvent } from '../../src/runtime/shared/handler';
import { FakeServer } from '../../src/testing/fake-server';
import { Journal } from '../../src/testing/journal';
import { manifestsOf, post, Sent, until } from '../nats/support/system';

// What durable events mean. The real dispatcher and local runs must both pass it.

export interface Backend {
  readonly publicOrigin: string;
  hubUrl(kind: 'Channel' | 'Broker' | 'Sequence', name: string): string;
  deadLetters(): Promise<DeadLetter[]>;
  /** The listing before it is parsed. */
  deadLettersText(): Promise<string>;
  change(verb: 'redrive' | 'purge', selection: DeadLetterSelection): Promise<{ count: number }>;
  stop(): Promise<void>;
}

/** Starts a chart, whose functions are served by what `serve` makes from their runtime's settings. */
export type Start = (objects: any[], serve: (config: RuntimeConfig) => Server) => Promise<Backend>;

type Handler = (event: HandlerEvent<any>, context: Context) => unknown;

const failWith = (status: number, headers = {}) => new Response('no', { status, headers });

/** For answers that no handler can give. */
function rawServer(answer: (response: ServerResponse) => void): Server {
  const server = createLocalServer((request: IncomingMessage, response) =>
    request.resume().on('end', () => answer(response)),
  );
  const port = listen(server);
  return { origin: async () => originAt(await port), stop: () => close(server) };
}

export function durableConformance(start: Start) {
  let backend: Backend;
  let handlers: Record<string, Handler>;
  let seen: Record<string, HandlerEvent<any>[]>;
  let answerRaw: (response: ServerResponse) => void;

  const send = (hub: string, event?: Sent) =>
    post(backend.hubUrl(hub === 'bus' ? 'Broker' : hub === 'steps' ? 'Sequence' : 'Channel', hub), event);
  const got = (name: string, count: number) => until(() => (expect(seen[name]).toHaveLength(count), seen[name]));
  const dead = (count: number) =>
    until(async () => backend.deadLetters().then((all) => (expect(all).toHaveLength(count), all)));
  const request = (path: string, headers: Record<string, string>, body: string) =>
    fetch(backend.publicOrigin + path, { method: 'POST', headers: { 'content-type': 'text/plain', ...headers }, body });

  /** All that the channel "single" delivers. It makes one call at a time, so a marker comes after the rest. */
  async function drained() {
    await send('single', { type: 'marker' });
    await until(() => expect(seen.a.at(-1)?.type).toBe('marker'));
    return seen.a.slice(0, -1);
  }

  beforeAll(async () => {
    const serve = (config: RuntimeConfig) =>
      config.name === 'raw'
        ? rawServer((response) => answerRaw(response))
        : new FakeServer(
            (event, context) => (seen[config.name].push(event), handlers[config.name]?.(event, context)),
            config,
            () => new Journal(),
            () => [],
          );
    backend = await start(manifestsOf(define), serve);
  });
  afterAll(() => backend.stop());
  beforeEach(async () => {
    handlers = {};
    seen = { a: [], b: [], parked: [], after: [], first: [], second: [] };
    await backend.change('purge', {});
  });

  test('every trigger gets an event, with its attributes and bytes as they were sent', async () => {
    const headers = {
      'ce-subject': 'a%2Fb "c"',
      'ce-city': Buffer.from('Zürich').toString('latin1'),
      'ce-time': '2026-01-01T00:00:00Z',
    };
    expect((await send('both', { id: 'x 1', data: Buffer.from([0, 255, 13, 10]), headers })).status).toBe(202);
    for (const name of ['a', 'b']) {
      const [event] = await got(name, 1);
      expect(event).toMatchObject({ id: 'x 1', source: '/test', subject: 'a%2Fb "c"', time: '2026-01-01T00:00:00Z' });
      expect(event.extensions).toEqual({ city: 'Zürich' });
      expect([...event.data]).toEqual([0, 255, 13, 10]);
      expect(event.http.headers[TRIGGER_HEADER]).toBe(`both-${name}`);
    }
  });

  test('only a true repeat is dropped: the same id with another type, source or data is another event', async () => {
    const first = { id: '1042', type: 'order.created', data: 1 };
    const events: Sent[] = [
      first,
      first,
      { ...first, headers: { 'ce-time': '2026-01-01T00:00:00Z' } },
      { ...first, type: 'order.paid' },
      { ...first, headers: { 'ce-source': '/other' } },
      { ...first, data: 2 },
    ];
    for (const event of events) expect((await send('single', event)).status).toBe(202);
    expect((await drained()).map(({ type, source, data }) => [type, source, data])).toEqual([
      ['order.created', '/test', 1],
      ['order.paid', '/test', 1],
      ['order.created', '/other', 1],
      ['order.created', '/test', 2],
    ]);
  });

  test("an event names its caller, and one caller's Idempotency-Key does not drop another's request", async () => {
    for (const caller of ['ada', 'ada', 'bob'] as const) {
      const headers = { 'x-api-key': SECRETS[`keys.${caller}`], 'idempotency-key': 'first' };
      expect((await request('/keyed', headers, 'tea')).status).toBe(202);
    }
    expect((await drained()).map(({ id, extensions }) => [id, extensions])).toEqual([
      ['first', { authtype: 'api-key', authid: 'ada' }],
      ['first', { authtype: 'api-key', authid: 'bob' }],
    ]);
  });

  test("a webhook's event has the sender's delivery id and event name, so a redelivery is a repeat", async () => {
    const signed = {
      'x-hub-signature-256': await sign(SECRETS['signing.current'], 'pushed'),
      'x-github-event': 'push',
    };
    for (const id of ['d-1', 'd-1', 'd-2']) {
      const response = await request('/github', { ...signed, 'x-github-delivery': id }, 'pushed');
      expect([response.status, await response.json()]).toEqual([202, { id }]);
    }
    const extensions = { webhookevent: 'push', authtype: 'webhook' };
    expect(await drained()).toMatchObject(['d-1', 'd-2'].map((id) => ({ id, extensions })));
  });

  test("a structured event's large number is not rounded on its way, in a dead letter or in a redrive", async () => {
    const data = '{"n":9007199254740993}';
    handlers.a = () => failWith(400);
    await fetch(backend.hubUrl('Channel', 'one'), {
      method: 'POST',
      headers: { 'content-type': 'application/cloudevents+json' },
      body: `{"specversion":"1.0","id":"large","source":"/test","type":"test","data":${data}}`,
    });
    await dead(1);
    expect(await backend.deadLettersText()).toContain(`"data":${data}`);
    handlers = {};
    await backend.change('redrive', {});
    expect((await got('a', 2)).map(({ http }) => String(http.rawBody))).toEqual([data, data]);
  });

  test('an event passes from one channel into another', async () => {
    await send('relayed', { id: 'relay' });
    expect(await got('a', 1)).toMatchObject([{ id: 'relay' }]);
  });

  test('a broker filters, and takes replies back', async () => {
    const city = (name: string) => ({ 'ce-city': Buffer.from(name).toString('latin1') });
    await send('bus', { type: 'order.created', headers: city('Oslo') });
    await send('bus', { type: 'order.created', id: 'swiss', headers: city('Zürich 1') });
    handlers.first = () => ({ answer: 42 });
    await send('bus', { type: 'ask' });
    expect(await got('after', 1)).toMatchObject([
      { type: 'first.done', source: '/functions/first', data: { answer: 42 } },
    ]);
    expect(await got('a', 1)).toMatchObject([{ id: 'swiss' }]);
  });

  test('behind a broker, a body that is no event is a failure', async () => {
    handlers.first = () => new Response('plain');
    await send('bus', { type: 'ask' });
    expect(await dead(1)).toMatchObject([{ trigger: 'asked', attempts: 3, status: 502 }]);
  });

  test('a loop of replies ends after 255 hops', async () => {
    handlers.second = () => 'again';
    await send('bus', { type: 'second.done' });
    expect(await dead(1)).toMatchObject([{ trigger: 'echo', status: 400 }]);
    expect(seen.second).toHaveLength(255);
  });

  test('a sequence passes replies on, and a step that fails is redriven alone', async () => {
    handlers = { first: ({ data }) => data + 1, second: () => failWith(400) };
    await send('steps', { data: 1 });
    expect(await dead(1)).toMatchObject([{ trigger: 'steps/2', event: { type: 'first.done', data: 2 } }]);
    handlers.second = ({ data }) => data * 10;
    await backend.change('redrive', { trigger: 'steps/2' });
    expect(await got('after', 1)).toMatchObject([{ type: 'second.done', data: 20 }]);
    expect(seen.first).toHaveLength(1);
  });

  test('a failure is retried after a pause that grows', async () => {
    const times: number[] = [];
    handlers.a = () => (times.push(Date.now()) < 3 ? failWith(503) : undefined);
    await send('one');
    await got('a', 3);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(95);
    expect(times[2] - times[1]).toBeGreaterThanOrEqual(195);
  });

  test.each([
    [500, 3],
    [404, 3],
    [400, 1],
  ])('a %i is tried %i times, and then kept', async (status, attempts) => {
    handlers.a = () => failWith(status);
    await send('one', { id: `failed-${status}`, data: { n: 1 } });
    const [letter] = await dead(1);
    expect(letter).toEqual({
      id: expect.stringMatching(/^events-\d+$/),
      trigger: 'one-a',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      attempts,
      status,
      reason: `answered ${status} no`,
      event: {
        specversion: '1.0',
        id: `failed-${status}`,
        source: '/test',
        type: 'test',
        datacontenttype: 'application/json',
        data: { n: 1 },
      },
    });
    expect(seen.a).toHaveLength(attempts);
  });

  test('a call that takes too long fails with no status', async () => {
    handlers.a = (_, { signal }) => sleep(30_000, undefined, { signal });
    await send('hasty');
    const [letter] = await dead(1);
    expect([letter.reason, letter.status]).toEqual(['no answer within 300 ms', undefined]);
  });

  test('a redrive goes to the failed trigger alone, and may fail again', async () => {
    handlers.a = () => failWith(400);
    await send('both', { id: 'again' });
    const [{ id }] = await dead(1);
    expect(await backend.change('redrive', { ids: [id] })).toMatchObject({ count: 1 });
    await got('a', 2);
    expect((await dead(1))[0].id).not.toBe(id);
    handlers = {};
    await backend.change('redrive', {});
    expect((await got('a', 3))[2].id).toBe('again');
    expect([seen.b.length, await backend.deadLetters()]).toEqual([1, []]);
  });

  test('a redrive gives each event all its tries again, and keeps their order', async () => {
    handlers.a = () => failWith(400);
    for (const data of ['A', 'B', 'C']) await send('single', { data });
    await dead(3);
    handlers.a = ({ data }) => (data === 'C' ? failWith(500) : undefined);
    expect(await backend.change('redrive', { trigger: 'single-a' })).toEqual({ count: 3, skipped: 0 });
    expect(await dead(1)).toMatchObject([{ attempts: 3, status: 500, event: { data: 'C' } }]);
    expect(seen.a.map(({ data }) => data).join('')).toBe('ABCABCCC');
  });

  test('a purge takes only what was chosen', async () => {
    handlers = { a: () => failWith(400), b: () => failWith(400) };
    await Promise.all([send('both'), send('both')]);
    const { id } = (await dead(4)).find(({ trigger }) => trigger === 'both-b')!;
    expect(await backend.change('purge', { trigger: 'both-a' })).toEqual({ count: 2 });
    expect(await backend.change('purge', { ids: [id] })).toEqual({ count: 1 });
    expect(await dead(1)).toMatchObject([{ trigger: 'both-b' }]);
  });

  test("`deadLetter` gets the event with Knative's extensions, and what it refuses too is kept", async () => {
    handlers = { a: () => failWith(422), parked: ({ data }) => (data === 'worse' ? failWith(500) : undefined) };
    await send('guarded', { data: 'bad' });
    expect(await got('parked', 1)).toMatchObject([
      { data: 'bad', extensions: { knativeerrorcode: '422', knativeerrordata: btoa('no') } },
    ]);
    await send('guarded', { data: 'worse' });
    expect(await dead(1)).toMatchObject([{ status: 422, attempts: 1, event: { data: 'worse' } }]);
    expect(seen.parked).toHaveLength(4);
  });

  /** An event that is kept, sent after others. Had they been kept too, they would be listed by the time that it is. */
  async function expectOnlyMarkerKept() {
    handlers.a = () => failWith(500);
    await send('one', { data: 'marker' });
    await until(async () => expect(await backend.deadLetters()).toMatchObject([{ trigger: 'one-a' }]));
  }

  test("`discardFailed` drops an event after its retries, in place of its channel's dead letter", async () => {
    handlers.a = () => failWith(500);
    await send('careless');
    await got('a', 3);
    await expectOnlyMarkerKept();
    expect([seen.a.length, seen.parked]).toEqual([6, []]);
  });

  test('`discardFailed` beside a `deadLetter` drops only what that refuses too', async () => {
    handlers = { a: () => failWith(422), parked: () => failWith(422) };
    await send('lenient', { data: 'bad' });
    expect(await got('parked', 1)).toMatchObject([{ data: 'bad' }]);
    await expectOnlyMarkerKept();
  });

  test("a trigger with a `deadLetter` does not inherit its channel's `discardFailed`", async () => {
    handlers = { a: () => failWith(422), parked: () => failWith(422) };
    await send('careful');
    expect(await dead(1)).toMatchObject([{ trigger: 'careful-a' }]);
  });

  test('what a target refuses as its own dead letter too is kept', async () => {
    handlers.a = () => failWith(422);
    await send('circular');
    expect(await dead(1)).toMatchObject([{ trigger: 'circular-a' }]);
    expect(seen.a).toHaveLength(2);
  });

  test('a reply that is refused is retried alone, and the first event is the dead letter', async () => {
    handlers = { first: () => 'reply', after: () => failWith(500) };
    await send('answered', { id: 'question' });
    expect(await got('parked', 1)).toMatchObject([{ id: 'question' }]);
    expect([seen.first.length, seen.after.length]).toEqual([1, 3]);
  });

  test('a 429 uses up no retries, and a tiny Retry-After still makes a pause, which grows', async () => {
    const times: number[] = [];
    handlers.a = () => (times.push(Date.now()) < 5 ? failWith(429, { 'retry-after': '0.0001' }) : undefined);
    await send('one');
    await got('a', 5);
    [95, 195, 395, 795].forEach((least, index) =>
      expect(times[index + 1] - times[index]).toBeGreaterThanOrEqual(least),
    );
    expect(await backend.deadLetters()).toEqual([]);
  });

  test('an event that got a 429 keeps its slot, and waits as long as Retry-After says', async () => {
    const times: number[] = [];
    handlers.a = () => (times.push(Date.now()) === 1 ? failWith(429, { 'retry-after': '0.5' }) : undefined);
    for (const data of ['A', 'B']) await send('single', { data });
    expect((await drained()).map(({ data }) => data)).toEqual(['A', 'A', 'B']);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(495);
  });

  test('an answer of 101 is a failure, and holds nothing', async () => {
    answerRaw = ({ socket }) =>
      socket!.write('HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: other\r\n\r\n');
    await send('wired');
    expect(await dead(1)).toMatchObject([{ trigger: 'wired-a', attempts: 1, status: 101 }]);
  });

  test('the first two calls that break off are not counted as tries, and the third is', async () => {
    let calls = 0;
    answerRaw = (response) => (calls++, response.destroy());
    await send('wired');
    expect(await dead(1)).toMatchObject([{ trigger: 'wired-a', attempts: 1, reason: 'socket hang up' }]);
    expect(calls).toBe(3);
  });

  test('`maxConcurrency` bounds a trigger, which holds no other back', async () => {
    const gates: (() => void)[] = [];
    handlers.a = () => new Promise<void>((open) => gates.push(open));
    for (let n = 0; n < 6; n++) await send('narrow');
    await got('b', 6);
    for (const count of [2, 4, 6]) {
      await got('a', count);
      gates.splice(0).forEach((open) => open());
    }
  });

  test('an event that waits for its retry takes no slot', async () => {
    handlers.a = ({ data }) => (data === 'bad' ? failWith(500) : undefined);
    for (const data of ['bad', 'bad', 'good']) await send('patient', { data });
    expect((await got('a', 3))[2].data).toBe('good');
  });

  test('a delayed event arrives when it is due, and one that is due in days does not', async () => {
    handlers.b = async (_, { publish }) => {
      await publish('one', { type: 'later', delaySeconds: 29 * 86_400 });
      await publish('one', { type: 'soon', data: Date.now(), delaySeconds: 0.5 });
    };
    let waited = 0;
    handlers.a = ({ type, data }) => void (type === 'soon' && (waited = Date.now() - data));
    await send('both');
    expect((await got('a', 2)).map(({ type }) => type)).toEqual(['test', 'soon']);
    expect(waited).toBeGreaterThanOrEqual(495);
  });

  test('what is too large or malformed is refused when it is published', async () => {
    const refused = async (event: Sent) => send('one', event).then(({ status, text }) => `${status} ${text}`);
    expect(await refused({ data: Buffer.alloc(1024 * 1024 + 1) })).toMatch(/^413 .*larger than 1048576 bytes/);
    expect(await refused({ headers: { 'ce-note': 'x'.repeat(9000) } })).toMatch(/^413 .*attributes/);
    expect(await refused({ headers: { 'cdk8s-fn-delay-seconds': 'soon' } })).toMatch(/^400 .*from 0 to/);
    expect(await refused({ data: Buffer.alloc(1024 * 1024) })).toBe('202 ');
    expect((await got('a', 1))[0].data).toHaveLength(1024 * 1024);
  });

  test('a request to an HTTP trigger gets 202 and the id of its event, and cannot pose as an event', async () => {
    const call = (method: string) =>
      fetch(`${backend.publicOrigin}/hook/7?x=1&access_token=hush&code=DE`, {
        method,
        headers: { 'content-type': 'application/json', 'idempotency-key': 'key-1', 'ce-type': 'forged' },
        body: '{"n":1}',
      });
    const response = await call('POST');
    expect([response.status, await response.json()]).toEqual([202, { id: 'key-1' }]);
    expect(await got('a', 1)).toMatchObject([
      {
        id: 'key-1',
        type: 'cdk8s-fn.http',
        source: '/cdk8s-fn/http/hook',
        subject: '/hook/7',
        data: { n: 1 },
        extensions: { query: 'x=1&access_token=REDACTED&code=DE' },
      },
    ]);
    expect((await call('PUT')).status).toBe(405);
  });
}
