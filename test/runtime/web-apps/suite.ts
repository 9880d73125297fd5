import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import type { RuntimeConfig } from '../../../src/contract/runtime-config';
import { EVENT_HEADERS, BROKEN_OFF } from '../support/client';
import { Pod, type PodOptions, type Program, usePod } from '../support/pod';
import { useSink } from '../support/sink';

export interface WebApp {
  readonly program: Program;
  readonly config: Partial<RuntimeConfig>;
  readonly env?: PodOptions['env'];
  /** Whether the framework parses multipart forms with no plugin. */
  readonly hasForms?: boolean;
  /** Whether it logs "closed" as it stops. */
  readonly closes?: boolean;
  /** Whether `/later/GATE` works on after its response. */
  readonly worksLater?: boolean;
}

const ORIGIN = 'https://shop.example.com';

/** What must hold for every framework. Each app has the same routes. */
export function webApp({ program, config, env, hasForms, closes, worksLater }: WebApp): void {
  afterAll(Pod.stopAll);
  const isBlocking = config.style === 'wsgi';
  const sink = useSink();
  const options = (more: Partial<RuntimeConfig>): PodOptions => ({ config: { ...config, ...more }, env });
  const pod = usePod(program, () =>
    options({
      routes: [
        { trigger: 'cors', path: '/cookies', cors: { origins: [ORIGIN] } },
        { trigger: 'web', path: '/' },
      ],
      publish: { orders: sink.url('/'), full: sink.url('/status/503') },
      invoke: { prices: sink.url('/status/200') },
      maxBodyBytes: 2_000_000,
    }),
  );
  const strict = usePod(program, () =>
    options({ timeoutMs: 3000, replyType: 'seen', recording: { samplePercent: 100, maxBodyBytes: 100 } }),
  );

  test('the app routes an encoded path, and answers for one that it lacks', async () => {
    const { status, text: body } = await pod().public.call({ path: '/users/J%C3%BCrgen%20K%25?q=a%26b' });
    expect([status, JSON.parse(body)]).toEqual([200, { name: 'Jürgen K%', q: 'a&b' }]);
    expect((await pod().public.call({ path: '/missing' })).status).toBe(404);
    await pod().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="web",code="404"} 1');
  });

  test('bodies arrive whole, one after another on a connection', async () => {
    const post = (n: number) =>
      `POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 7\r\n\r\n{"n":${n}}`;
    const wire = pod().public.wire(`${post(1)}GET /users/x?q=y HTTP/1.1\r\nHost: a\r\n\r\n${post(2)}`);
    expect(await wire.until(/"n": ?2/)).toMatch(/"n": ?1[^]*"name": ?"x"[^]*"n": ?2/);
    wire.socket.destroy();
  });

  test.each([{}, { 'transfer-encoding': 'chunked' }])(
    'an upload comes back byte for byte, with %j',
    async (framing) => {
      const body = randomBytes(1_000_000);
      const headers = { 'content-type': 'application/octet-stream', ...framing };
      expect((await pod().public.call({ path: '/bytes', body, headers })).bytes.equals(body)).toBe(true);
    },
  );

  test('a body over the limit gets 413', async () => {
    expect((await pod().public.call({ path: '/bytes', body: Buffer.alloc(2_000_001) })).status).toBe(413);
  });

  if (hasForms) {
    test('a multipart form', async () => {
      const body = new FormData();
      body.set('title', 'Grüße');
      body.set('photo', new Blob([Buffer.alloc(70_000)]), 'cat.png');
      const response = await fetch(`http://127.0.0.1:${pod().public.port}/form`, { method: 'POST', body });
      expect(await response.json()).toEqual({ title: 'Grüße', filename: 'cat.png', size: 70_000 });
    });
  }

  test("cookies stay apart, and the route's CORS replaces the app's", async () => {
    const { headers } = await pod().public.call({ path: '/cookies', headers: { origin: ORIGIN } });
    expect(headers['set-cookie']!.map((cookie) => cookie.split(';')[0])).toEqual(['a=1', 'b=2']);
    expect(headers['access-control-allow-origin']).toBe(ORIGIN);
  });

  test("the client is the connection's, or the one that the proxy saw", async () => {
    const client = async (headers = {}) => JSON.parse((await pod().public.call({ path: '/client', headers })).text);
    expect(await client()).toEqual({ address: '127.0.0.1', scheme: 'http' });
    expect(await client({ 'x-forwarded-for': '192.0.2.1, 203.0.113.7', 'x-forwarded-proto': 'https' })).toEqual({
      address: '203.0.113.7',
      scheme: 'https',
    });
  });

  test('HEAD has no body, and does not claim an empty one', async () => {
    const { status, headers, bytes } = await pod().public.call({ method: 'HEAD', path: '/users/x?q=y' });
    expect([status, bytes.length]).toEqual([200, 0]);
    expect(headers['content-length']).not.toBe('0');
  });

  test('a stream is sent as it is made', async () => {
    const response = await pod().public.begin({ path: '/stream/piece' });
    await once(response, 'readable');
    expect(String(response.read())).toBe('first');
    pod().open('piece');
    expect(await text(response)).toBe('second');
  });

  test('a caller that hangs up gives its slot back', async () => {
    (await pod().public.begin({ path: '/stream/gone' })).destroy();
    pod().open('gone');
    await pod().internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
  });

  test('a failure is 500, and the next call is served', async () => {
    expect((await pod().public.call({ id: 'failed', path: '/fail?token=hush' })).status).toBe(500);
    await pod().logged({ callId: 'failed', level: 'error', method: 'GET', path: '/fail', trigger: 'web' });
    expect((await pod().public.call({ path: '/caller' })).text).toMatch(/"subject": ?null/);
  });

  test('the app publishes', async () => {
    expect((await pod().public.call({ path: '/publish', json: { id: 7 } })).status).toBe(201);
    expect(sink.received).toMatchObject([{ json: { id: 7 }, headers: { 'ce-type': 'placed' } }]);
  });

  test('the app invokes', async () => {
    expect((await pod().public.call({ path: '/invoke' })).text).toBe('the reason');
  });

  if (!isBlocking) {
    test('the response waits for a publish that the app does not await, and fails with it', async () => {
      expect(await pod().public.call({ path: '/careless/orders' })).toMatchObject({ status: 200, text: 'sent' });
      expect(sink.received).toHaveLength(1);
      const { status, json } = await pod().public.call({ id: 'careless', path: '/careless/full' });
      expect([status, json.callId]).toEqual([500, 'careless']);
    });
  }

  test('an event gets 202 with no body, or a reply', async () => {
    expect(await pod().internal.call({ json: { n: 1 }, headers: EVENT_HEADERS })).toMatchObject({
      status: 202,
      text: '',
    });
    const reply = await strict().internal.call({
      body: JSON.stringify({ specversion: '1.0', id: '1', source: '/', type: 'placed', data: { n: 2 } }),
      headers: { 'content-type': 'application/cloudevents+json' },
    });
    expect([reply.headers['ce-type'], JSON.parse(reply.text)]).toEqual(['seen', { body: { n: 2 }, type: 'placed' }]);
  });

  test('a call is recorded', async () => {
    const { text: sent } = await strict().internal.call({ id: 'kept', json: { n: 3 } });
    const { recording } = await strict().logged({ callId: 'kept', message: 'Recorded a call' });
    expect(recording).toMatchObject({
      request: { body: { text: '{"n":3}' } },
      response: { status: 200, body: { text: sent }, headers: { 'content-type': expect.stringContaining('json') } },
    });
  });

  test('the timeout answers 504, or breaks a stream off', async () => {
    const stream = text(await strict().internal.begin({ path: '/stream/never' })).catch(({ code }) => code);
    const { status, json } = await strict().internal.call({ id: 'late', path: '/slow/never' });
    expect([status, json.callId, await stream]).toEqual([504, 'late', BROKEN_OFF.code]);
    await strict().logged({ callId: 'late', message: 'waiting at never' });
    strict().open('never');
    await strict().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="",code="504"} 2');
    expect((await strict().internal.call({ path: '/caller' })).status).toBe(200);
  });

  test('a stopping pod finishes its work, and then closes the app', async () => {
    if (worksLater) expect((await pod().public.call({ path: '/later/after' })).text).toBe('accepted');
    const slow = pod().public.call({ path: '/slow/last' });
    await pod().logged({ message: 'waiting at last' });
    pod().kill('SIGTERM');
    await pod().logged({ message: 'Draining' });
    pod().open('last');
    expect(await slow).toMatchObject({ status: 200, text: 'done' });
    pod().open('after');
    expect(await pod().exited).toBe(0);
    const expected = [...(worksLater ? ['finished later'] : []), ...(closes ? ['closed'] : []), 'Stopped'];
    expect(
      pod()
        .lines.map(({ message }) => message)
        .slice(-expected.length),
    ).toEqual(expected);
  });
}
