import { createHash, createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { API_KEY, KEY, OPEN, serverPod, untilEnded } from './support';
import { BATCH_TYPE } from '../../../src/contract/batch';
import { RECORDING_MESSAGE } from '../../../src/contract/recording';
import { Client, EVENT_HEADERS, BROKEN_OFF } from '../support/client';
import { NODE, Pod, usePod } from '../support/pod';
import { closedUrl, useSink } from '../support/sink';

afterAll(() => Pod.stopAll());

const sha = (bytes: Uint8Array) => createHash('sha256').update(bytes).digest('hex');
const chunk = (text: string) => `${text.length.toString(16)}\r\n${text}\r\n`;
const upload = (action: string, more = '') =>
  `POST / HTTP/1.1\r\nhost: a\r\nx-action: ${action}\r\ntransfer-encoding: chunked\r\n${more}\r\n`;
const start = (...options: Parameters<typeof serverPod>) => new Pod(NODE, serverPod(...options));

describe('a server behind the runtime', () => {
  const webhook = { kind: 'webhook', scheme: 'github', secret: 'keys' } as const;
  const routes = [
    { trigger: 'keys', path: '/keys', auth: API_KEY },
    { trigger: 'hook', path: '/hook', auth: webhook },
    { trigger: 'events', path: '/events', events: true },
    { ...OPEN, cors: { origins: ['https://app.test'] } },
  ];
  const pod = usePod(
    NODE,
    serverPod(
      { config: { routes, maxBodyBytes: 1_000_000 } },
      { command: [process.execPath, 'program.cjs', '$HOST:${PORT}', '$PORTAL'] },
    ),
  );

  test('gets the request as it was sent, and its answer is passed back', async () => {
    const headers = { host: 'shop.test', origin: 'https://app.test', 'keep-alive': 'timeout=1' };
    const answer = await pod().public.call({ method: 'PUT', path: '/a%20b?x=1&x=2', headers, body: 'hello', id: 'c1' });
    expect(answer.json).toMatchObject({ method: 'PUT', url: '/a%20b?x=1&x=2', text: 'hello' });
    expect(answer.json.headers).toMatchObject({ host: 'shop.test', 'x-request-id': 'c1', 'content-length': '5' });
    expect(answer.json.headers['keep-alive']).toBeUndefined();
    expect(Number(answer.json.headers['cdk8s-fn-time-left-ms'])).toBeGreaterThan(0);
    expect(answer.headers).toMatchObject({
      'set-cookie': ['a=1', 'b=2'],
      'access-control-allow-origin': headers.origin,
    });
    await pod().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="open",code="200"} 1');
  });

  test("is told where to listen, and gets none of the runtime's own variables", async () => {
    const { args, env } = (await pod().internal.call({ action: 'self' })).json;
    expect(args).toEqual([`127.0.0.1:${env.PORT}`, '$PORTAL']);
    expect(
      Object.keys(env)
        .filter((name) => name.startsWith('CDK8S_FN_'))
        .sort(),
    ).toEqual(['CDK8S_FN_CODE_DIR', 'CDK8S_FN_NAMESPACE']);
  });

  test('learns who called, and is not called without the key', async () => {
    expect((await pod().public.call({ path: '/keys' })).status).toBe(401);
    const { json } = await pod().public.call({
      path: '/keys',
      headers: { 'x-api-key': KEY, 'cdk8s-fn-subject': 'root' },
    });
    expect(json.headers).toMatchObject({ 'cdk8s-fn-subject': 'ann%20l%C3%A9e', 'cdk8s-fn-claims': '{}' });
  });

  test.each(['/', '/events', 'internal'])('a caller at %s cannot say who it is', async (path) => {
    const names = ['cdk8s-fn-subject', 'CDK8S_FN_SUBJECT', 'cdk8s.fn.subject', 'cdk8s-fn-claims', 'cdk8s_fn-claims'];
    const headers = Object.fromEntries(names.map((name) => [name, 'root']));
    const { json } = await (path === 'internal'
      ? pod().internal.call({ headers })
      : pod().public.call({ path, headers }));
    expect(Object.values(json.headers)).not.toContain('root');
  });

  test('a signature is checked over the whole of a large body before the server gets any', async () => {
    const body = randomBytes(300_000);
    const signed = (bytes: Buffer) => ({
      'x-hub-signature-256': `sha256=${createHmac('sha256', KEY).update(bytes).digest('hex')}`,
    });
    expect((await pod().public.call({ path: '/hook', body, headers: signed(body) })).json.sha).toBe(sha(body));
    expect((await pod().public.call({ path: '/hook', body, headers: signed(body.subarray(1)) })).status).toBe(401);
  });

  test('streams pass both ways at once, and the connection serves on', async () => {
    const wire = pod().public.wire(upload('duplex') + chunk('one'));
    await wire.until(/one/);
    await wire.send(chunk('two')).until(/two/);
    await wire.send(chunk('')).until(/0\r\n\r\n$/);
    await wire
      .forget()
      .send('GET /next HTTP/1.1\r\nhost: a\r\n\r\n')
      .until(/"url":"\/next"/);
    wire.socket.destroy();
  });

  test('large and compressed bodies arrive whole, and a large answer keeps its length', async () => {
    const body = randomBytes(900_000);
    expect((await pod().public.call({ body })).json).toMatchObject({
      sha: sha(body),
      headers: { 'content-length': '900000' },
    });
    const zipped = gzipSync('hello');
    expect((await pod().public.call({ body: zipped, headers: { 'content-encoding': 'gzip' } })).json.sha).toBe(
      sha(zipped),
    );
    const { headers, bytes } = await pod().public.call({ action: 'large' });
    expect([headers['content-length'], bytes.length]).toEqual(['5000000', 5_000_000]);
    const head = await pod().public.call({ action: 'large', method: 'HEAD' });
    expect([head.headers['content-length'], head.text]).toEqual(['5000000', '']);
  });

  test('a caller that waits to be asked for its body is asked only once it has passed auth', async () => {
    const head = (key: string) =>
      `POST /keys HTTP/1.1\r\nhost: a\r\nx-api-key: ${key}\r\nexpect: 100-continue\r\ncontent-length: 100000\r\n\r\n`;
    const [stranger, caller] = [pod().public.wire(head('wrong')), pod().public.wire(head(KEY))];
    expect(await stranger.until(/\r\n\r\n/)).toMatch(/^HTTP\/1.1 401/);
    await caller.until(/^HTTP\/1.1 100/);
    await caller.send('x'.repeat(100_000)).until(/"size":100000/);
    for (const { socket } of [stranger, caller]) socket.destroy();
  });

  test('a body over the limit gets 413, and the server never takes a part for the whole', async () => {
    expect((await pod().public.call({ body: Buffer.alloc(1_000_001) })).status).toBe(413);
    const wire = pod().public.wire(upload('hang', 'x-request-id: big\r\n') + chunk('x'));
    await pod().logged({ message: 'Hanging', id: 'big' });
    expect(await wire.send(chunk('x'.repeat(1_000_000)) + chunk('')).until(/\r\n\r\n/)).toMatch(/^HTTP\/1.1 413/);
    expect(await pod().logged({ message: 'Closed', id: 'big' })).toMatchObject({ isWhole: false });
    wire.socket.destroy();
  });

  test('it may refuse a body that is still coming', async () => {
    const wire = pod().public.wire(upload('deny') + chunk('x'));
    expect(await wire.until(/no\r\n0\r\n\r\n$/)).toMatch(/^HTTP\/1.1 403/);
    await wire
      .forget()
      .send(`${chunk('x'.repeat(500_000))}${chunk('')}GET /next HTTP/1.1\r\nhost: a\r\n\r\n`)
      .until(/\/next/);
    wire.socket.destroy();
  });

  test('it sees a caller hang up, which is no failure', async () => {
    const response = await pod().public.begin({ action: 'hang', id: 'gone', headers: { 'x-begin': 'yes' } });
    await once(response, 'data');
    response.destroy();
    await pod().logged({ message: 'Closed', id: 'gone' });
    await pod().internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
    await pod().public.call({ action: 'drop', id: 'later' });
    await pod().logged({ callId: 'later' });
    expect(pod().lines.filter(({ callId }) => callId === 'gone')).toEqual([]);
  });

  test('no answer is a 502, and half an answer is broken off', async () => {
    expect(await pod().public.call({ action: 'drop', id: 'dropped' })).toMatchObject({
      status: 502,
      json: { callId: 'dropped' },
    });
    await pod().logged({ message: 'The program gave no answer', callId: 'dropped' });
    const delivery = { ...EVENT_HEADERS, 'cdk8s-fn-trigger': 't' };
    expect((await pod().internal.call({ action: 'drop', headers: delivery, json: 1 })).status).toBe(502);
    await expect(pod().public.call({ action: 'half', id: 'half' })).rejects.toMatchObject(BROKEN_OFF);
    expect((await pod().logged({ callId: 'half' })).error.message).toBe('The program broke its answer off.');
  });

  test('an event is acknowledged, unless the server refuses it, and a batch passes as it is', async () => {
    expect(await pod().internal.call({ headers: EVENT_HEADERS, json: 1 })).toMatchObject({ status: 202, text: '' });
    expect((await pod().internal.call({ headers: EVENT_HEADERS, json: 1, action: 'deny' })).status).toBe(403);
    const batch = { headers: { 'content-type': BATCH_TYPE }, body: '[{},{}]' };
    expect((await pod().internal.call(batch)).json).toMatchObject({ text: '[{},{}]', headers: batch.headers });
    expect(await pod().internal.call({ ...batch, action: 'partial' })).toMatchObject({
      status: 207,
      text: '{"failed":[{"index":1}]}',
    });
  });
});

test('an event comes in binary mode, and the answer is the reply unless it is empty', async () => {
  const pod = await start({ config: { replyType: 'done' } }).ready();
  const event = { specversion: '1.0', id: 'e1', source: '/shop', type: 'order.created', data: { n: 1 } };
  const headers = { 'content-type': 'application/cloudevents+json', 'transfer-encoding': 'chunked' };
  const reply = await pod.internal.call({ headers, body: JSON.stringify(event) });
  expect(reply.headers['ce-type']).toBe('done');
  expect(reply.json).toMatchObject({
    text: '{"n":1}',
    headers: { ...EVENT_HEADERS, 'content-type': 'application/json' },
  });
  expect((await pod.internal.call({ headers: EVENT_HEADERS, json: 1, action: 'emptyInChunks' })).status).toBe(202);
  expect(await pod.internal.call({ headers: EVENT_HEADERS, json: 7, action: 'duplex' })).toMatchObject({
    headers: { 'ce-type': 'done' },
    text: '7',
  });
});

test('a timeout gives 504, closes the connection to the server and frees the slot', async () => {
  const pod = await start({ config: { timeoutMs: 1000, maxConcurrency: 1 } }).ready();
  expect((await pod.internal.call({ action: 'hang', id: 'slow' })).status).toBe(504);
  await pod.logged({ message: 'Closed', id: 'slow' });
  await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0');
  expect((await pod.internal.call({ path: '/_fn/live' })).status).toBe(200);
});

test('a streamed call is recorded, and its health path decides the probes', async () => {
  const pod = await start(
    { config: { recording: { samplePercent: 100, maxBodyBytes: 10 } } },
    { healthPath: '/healthz' },
  ).ready();
  await pod.internal.call({ id: 'seen', body: 'abcde'.repeat(20_000), action: 'duplex' });
  const { recording } = await pod.logged({ message: RECORDING_MESSAGE, callId: 'seen' });
  const body = { text: 'abcdeabcde', size: 100_000, truncated: true };
  expect(recording).toMatchObject({ request: { body }, response: { status: 200, body } });
  expect((await pod.internal.call({ path: '/_fn/ready' })).status).toBe(200);
  await pod.internal.call({ action: 'sicken' });
  expect((await pod.internal.call({ path: '/_fn/ready' })).status).toBe(503);
  expect((await pod.internal.call({ path: '/_fn/live' })).status).toBe(503);
});

describe('its life', () => {
  test.each([
    ['SIGTERM', 'Told to stop'],
    ['SIGQUIT', 'Told to quit'],
  ] as const)("it gets the pod's %s after the last call, and what it started ends too", async (signal, message) => {
    const pod = await start({ env: { KUBERNETES_SERVICE_HOST: '127.0.0.1' } }).ready();
    const { pid } = (await pod.internal.call({ action: 'self' })).json;
    const helper = Number((await pod.internal.call({ action: 'helper' })).text);
    const call = pod.internal.call({ action: 'hang' });
    await pod.logged({ message: 'Hanging' });
    pod.kill(signal);
    await pod.logged({ message: 'Draining' });
    process.kill(pid, 'SIGUSR2');
    expect((await call).text).toBe('released');
    expect(await pod.exited).toBe(0);
    await pod.logged({ message });
    await untilEnded(helper);
  });

  test('its death ends the pod, and breaks a delivery off in place of failing it', async () => {
    const pod = await start().ready();
    const headers = { ...EVENT_HEADERS, 'cdk8s-fn-trigger': 't' };
    await expect(pod.internal.call({ action: 'exit', headers, json: 1 })).rejects.toMatchObject(BROKEN_OFF);
    expect(await pod.exited).toBe(1);
    await pod.logged({ level: 'error', message: `The program "${process.execPath}" exited with code 3` });
  });

  test.each([
    [['no-such-program'], 'The program "no-such-program" could not start: it was not found'],
    [['./program.cjs'], 'it is not executable'],
    [['sh', '-c', 'exit 0'], 'exited with code 0. It must keep running, and serve HTTP on $PORT.'],
  ])('%j does not start', async (command, reason) => {
    const pod = start({}, { command });
    expect(await pod.exited).toBe(1);
    expect((await pod.logged({ message: 'The function could not start' })).error.message).toContain(reason);
  });
});

describe('what it sends', () => {
  const sink = useSink();
  let env: Record<string, string>;
  beforeAll(async () => {
    const publish = { orders: sink.url('/orders'), 'Full Queue': sink.url('/status/507') };
    const invoke = { prices: sink.url('/status/418'), gone: await closedUrl() };
    const pod = await start({ config: { publish, invoke, delays: ['orders'] } }).ready();
    ({ env } = (await pod.internal.call({ action: 'self' })).json);
  });
  const post = (variable: string, rest: string, body: string, headers = {}) => {
    const { port, pathname } = new URL(env[`CDK8S_FN_${variable}`]);
    const asCurl = { 'content-type': 'application/x-www-form-urlencoded', ...headers };
    return new Client(Number(port)).call({ path: pathname + rest, body, headers: asCurl });
  };
  const traceparent = `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01`;

  test('a body and a query become an event', async () => {
    const query = '?type=order.created&subject=o%201&tenant=acme&delaySeconds=5';
    expect((await post('PUBLISH_ORDERS', query, '{"n":1}', { traceparent })).status).toBe(202);
    const described = { 'ce-type': 'order.created', 'ce-source': '/functions/probe', 'ce-tenant': 'acme', traceparent };
    expect(sink.received).toMatchObject([
      { json: { n: 1 }, headers: { ...described, 'ce-id': expect.any(String), 'cdk8s-fn-delay-seconds': '5' } },
    ]);
    await post('PUBLISH_ORDERS', '?type=a', 'a=b');
    expect(sink.received[1].headers).toMatchObject({
      'content-type': 'application/x-www-form-urlencoded',
      'ce-time': expect.any(String),
    });
  });

  test('a whole CloudEvent keeps its attributes, in either mode', async () => {
    const time = '2020-01-01T00:00:00Z';
    await post('PUBLISH_ORDERS', '', '<a/>', { ...EVENT_HEADERS, 'ce-time': time, 'content-type': 'text/xml' });
    const event = {
      specversion: '1.0',
      id: 'e1',
      source: '/shop',
      type: 'order.created',
      time,
      datacontenttype: 'text/xml',
      data: '<a/>',
    };
    await post('PUBLISH_ORDERS', '', JSON.stringify(event), { 'content-type': 'application/cloudevents+json' });
    const sent = { text: '<a/>', headers: { ...EVENT_HEADERS, 'ce-time': time, 'content-type': 'text/xml' } };
    expect(sink.received).toMatchObject([sent, sent]);
  });

  test.each([
    ['PUBLISH_ORDERS', '', 400, '?type=NAME'],
    ['PUBLISH_ORDERS', '?type=a&Bad=1', 400, 'cannot name an extension'],
    ['PUBLISH_ORDERS', 'x?type=a', 404, 'Use the address in a variable'],
    ['PUBLISH_FULL_QUEUE', '?type=a', 507, 'did not accept the event'],
  ])('%s with "%s" gets %i', async (variable, rest, status, reason) => {
    expect(await post(variable, rest, '1')).toMatchObject({ status, json: { error: expect.stringContaining(reason) } });
  });

  test('an invoke gives the answer as it is', async () => {
    const headers = { traceparent, 'x-request-id': 'c7' };
    expect(await post('INVOKE_PRICES', '', '[1]', headers)).toMatchObject({ status: 418, text: 'the reason' });
    expect(sink.received).toMatchObject([{ json: [1], headers }]);
    const failed = await post('INVOKE_GONE', '', '1', { 'cdk8s-fn-time-left-ms': '50' });
    expect(failed).toMatchObject({ status: 502, json: { error: expect.stringContaining('Invoking "gone" failed') } });
  });
});
