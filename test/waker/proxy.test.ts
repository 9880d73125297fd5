import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type RequestListener, type RequestOptions } from 'node:http';
import { type AddressInfo, connect } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type RuntimeConfig, RuntimeEnv, TIME_LEFT_HEADER, TRIGGER_HEADER } from '../../src/contract/runtime-config';
import type { WokenFunction } from '../../src/contract/waker';
import { Listeners } from '../../src/runtime/proxy/listeners';
import { Admission } from '../../src/runtime/server/admission';
import { connectionPool } from '../../src/runtime/shared/connection-pool';
import type { Refusal } from '../../src/runtime/shared/refusal';
import { Entrance } from '../../src/runtime/waker/entrance';
import { renderMetrics } from '../../src/runtime/waker/metrics';
import { Lobby } from '../../src/runtime/waker/rules/lobby';
import { Room } from '../../src/runtime/waker/rules/room';
import { freePort } from '../support/free-port';

const host = (process.env[RuntimeEnv.HOST] = '127.0.0.1');
const cleanUps: (() => unknown)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function until(isMet: () => boolean) {
  while (!isMet()) await sleep(5);
}

const echo: RequestListener = async (incoming, response) => {
  const digest = createHash('sha256')
    .update(await buffer(incoming))
    .digest('hex');
  response.end(JSON.stringify({ headers: incoming.rawHeaders, url: incoming.url, digest }));
};

/** A waker's two ports for one function, whose pod starts when the test says so. */
async function waker(
  handler: RequestListener = echo,
  { startMs = 30_000, requests = 100, bytes = Infinity, calls = 100 } = {},
) {
  const [internal, outer, pod] = [await freePort(), await freePort(), await freePort()];
  const routes = [{ host: 'shop.test', path: '/orders', methods: ['POST'] }];
  const fn = {
    name: 'fn',
    startMs,
    maxConcurrency: 10,
    internal: { waker: internal, pod },
    public: { waker: outer, pod, routes },
  };
  const server = createServer(handler);
  const clock = { now: () => performance.now(), sleep };
  const lobby = new Lobby(fn, { clock, isUp: async () => server.listening }, new Room({ requests, bytes }));
  const demand = jest.fn();
  lobby.onDemand = demand;
  const listeners = new Listeners(calls);
  for (const side of ['internal', 'public'] as const) {
    const entrance = new Entrance(fn as unknown as WokenFunction, side, lobby);
    await listeners.listen(fn[side].waker, (passage) => entrance.serve(passage), false);
  }
  cleanUps.push(() => (server.closeAllConnections(), server.close(), listeners.drain(0)));
  const open = (options: RequestOptions = {}) => request({ host, port: internal, agent: false, ...options });
  const list = (isReady: boolean) =>
    lobby.see({ pods: [{ name: 'a', address: host, isReady }], listsWaker: true, isOurs: true });
  return {
    ...{ lobby, demand, server, listeners, internal, outer, open, list },
    async call(options: RequestOptions = {}, body?: Buffer | string) {
      const [answer] = (await once(open(options).end(body), 'response')) as [IncomingMessage];
      return { status: answer.statusCode, headers: answer.headers, body: await text(answer) };
    },
    async start(held = 1) {
      await until(() => lobby.held === held);
      await once(server.listen(pod, host), 'listening');
      expect((server.address() as AddressInfo).port).toBe(pod);
      list(false);
    },
  };
}

test.each([
  ['a length', {}],
  ['chunks', { 'Transfer-Encoding': 'chunked' }],
  ["Java's offer of HTTP/2", { connection: 'Upgrade, HTTP2-Settings', upgrade: 'h2c', 'http2-settings': 'AA' }],
])('a held request with %s arrives whole, with its own headers', async (_, more) => {
  const { call, start } = await waker();
  const body = randomBytes(5 * 2 ** 20);
  const headers = { 'X-Signature': ['a', 'b'], host: 'fn.shop', ...more };
  const [answer] = await Promise.all([call({ method: 'PUT', path: '/a%2Fb/../c?d=e', headers }, body), start()]);
  const seen = JSON.parse(answer.body);
  expect(seen).toMatchObject({ url: '/a%2Fb/../c?d=e', digest: createHash('sha256').update(body).digest('hex') });
  expect(seen.headers.slice(0, 6)).toEqual(['X-Signature', 'a', 'X-Signature', 'b', 'host', 'fn.shop']);
  expect(seen.headers.join()).not.toMatch(/h2c|forwarded/i);
});

test('a refused connection puts the request back, with its body unread', async () => {
  const { call, start, list } = await waker();
  list(true);
  const [answer] = await Promise.all([call({ method: 'POST' }, 'once'), start()]);
  expect(JSON.parse(answer.body).digest).toBe(createHash('sha256').update('once').digest('hex'));
});

test.each([0, 1])('pooled connection %i is not used again once it has expired', async (index) => {
  const { call, start, lobby, demand } = await waker();
  await Promise.all([call(), call(), start(2)]);
  const idle = () => Object.values(connectionPool.freeSockets).flatMap((sockets) => sockets!);
  await until(() => !lobby.isBusy);
  // In the same turn of the event loop as the next call, so that Node has not yet heard of it.
  demand.mockImplementation(() => idle().slice(-2).at(index)?.destroy());
  expect((await call({ method: 'POST' }, 'body')).status).toBe(200);
});

test('a call that a pod has broken off is not made again', async () => {
  const handler = jest.fn((incoming: IncomingMessage) => void incoming.socket.destroy());
  const { call, start } = await waker(handler);
  const [answer] = await Promise.all([call(), start()]);
  expect([answer.status, handler.mock.calls.length]).toEqual([502, 1]);
});

test("a dispatcher's call breaks as its pod's does, and so uses up no try", async () => {
  const { call, start } = await waker((incoming) => void incoming.socket.destroy());
  const broken = expect(call({ headers: { [TRIGGER_HEADER]: 'work' } })).rejects.toMatchObject({ code: 'ECONNRESET' });
  await Promise.all([broken, start()]);
});

describe('a 429', () => {
  const { message: full } = new Admission({ maxConcurrency: 0 } as RuntimeConfig).takeSlot() as Refusal;
  const refusing =
    (error: string, times: number): RequestListener =>
    (incoming, response) => {
      if (times-- <= 0) return echo(incoming, response);
      response.statusCode = 429;
      response.end(JSON.stringify({ error }));
    };

  test.each([0, 10, 80_000])('of a full pod puts a request of %i bytes back', async (size) => {
    const { call, start } = await waker(refusing(full, 2));
    const body = randomBytes(size);
    const [answer] = await Promise.all([call({ method: 'POST' }, body), start()]);
    expect(JSON.parse(answer.body).digest).toBe(createHash('sha256').update(body).digest('hex'));
  });

  test('of a full pod puts back a request whose body is still coming', async () => {
    const handler = jest.fn(refusing(full, 1));
    const { open, start } = await waker(handler);
    const outgoing = open({ method: 'POST', headers: { 'content-length': 4 } });
    outgoing.write('ab');
    await start();
    await until(() => handler.mock.calls.length === 2);
    const [answer] = await once(outgoing.end('cd'), 'response');
    expect(JSON.parse(await text(answer)).digest).toBe(createHash('sha256').update('abcd').digest('hex'));
  });

  test.each([
    ["that is the handler's own", 'Slow down.', {}],
    ['for a body that is spent', full, { 'transfer-encoding': 'chunked' }],
  ])('%s reaches the caller', async (_, error, headers) => {
    const { call, start } = await waker(refusing(error, 1));
    const [answer] = await Promise.all([call({ method: 'POST', headers }, 'body'), start()]);
    expect(answer).toMatchObject({ status: 429, body: JSON.stringify({ error }) });
  });
});

test('calls that are being passed on count towards a bound, which spares health checks', async () => {
  const running: (() => void)[] = [];
  const { call, start, listeners } = await waker(
    ({ url }, response) => (url === '/long' ? running.push(() => response.end()) : response.end()),
    { calls: 1 },
  );
  const port = await freePort();
  await listeners.listen(port, async (passage) => passage.answer(200, 'ok'), false, false);
  const long = call({ path: '/long' });
  await start();
  await until(() => running.length === 1);
  expect(await call()).toMatchObject({ status: 503, headers: { 'retry-after': '1' } });
  expect((await call({ port })).status).toBe(200);
  running[0]();
  expect((await long).status).toBe(200);
});

test('a stream flows piece by piece, and ends when its caller hangs up', async () => {
  let closed!: Promise<unknown>;
  const { open, start } = await waker((_, response) => {
    closed = once(response, 'close');
    response.writeHead(201, { 'set-cookie': ['a=1', 'b=2'] }).write('first');
  });
  const [[answer]] = await Promise.all([
    once(open({ headers: { connection: 'keep-alive' } }).end(), 'response'),
    start(),
  ]);
  expect([answer.statusCode, answer.headers]).toMatchObject([
    201,
    { 'set-cookie': ['a=1', 'b=2'], connection: 'close' },
  ]);
  expect(String(await once(answer, 'data'))).toBe('first');
  answer.destroy();
  await closed;
});

test('a stream that breaks off does not pass for a whole one', async () => {
  const { call, start } = await waker((_, response) => void response.write('half', () => response.destroy()));
  await expect(Promise.all([call(), start()])).rejects.toThrow(/aborted|socket hang up/);
});

test('it is the pod that asks for a body, or refuses it', async () => {
  const { open, start, server } = await waker();
  server.on('checkContinue', (incoming, response) => {
    if (incoming.url === '/large') return void response.writeHead(413).end();
    response.writeContinue();
    echo(incoming, response);
  });
  const asked: string[] = [];
  const send = async (path: string) => {
    const outgoing = open({ method: 'POST', path, headers: { expect: '100-continue', 'content-length': 2 } });
    outgoing.on('continue', () => (asked.push(path), outgoing.end('ok')));
    const [answer] = await once(outgoing, 'response');
    outgoing.destroy();
    return answer.statusCode;
  };
  expect(await Promise.all([send('/small'), send('/large'), start(2)])).toEqual([200, 413, undefined]);
  expect(asked).toEqual(['/small']);
});

test('a WebSocket is held, tunnelled both ways, and counts until it closes', async () => {
  const { open, start, server, lobby } = await waker();
  server.on('upgrade', (_, socket) => {
    socket.write('HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\nx-key: 1\r\n\r\n');
    socket.pipe(socket);
  });
  const upgraded = once(open({ headers: { connection: 'Upgrade', upgrade: 'websocket' } }).end(), 'upgrade');
  const [[answer, socket]] = await Promise.all([upgraded, start()]);
  socket.write('ping');
  expect([answer.headers['x-key'], String(await once(socket, 'data')), lobby.isBusy]).toEqual(['1', 'ping', true]);
  socket.destroy();
  await until(() => !lobby.isBusy);
});

test('a WebSocket that the pod declines gets its answer', async () => {
  const { call, start } = await waker((_, response) => void response.writeHead(403).end('no'));
  const [answer] = await Promise.all([call({ headers: { connection: 'Upgrade', upgrade: 'websocket' } }), start()]);
  expect(answer).toMatchObject({ status: 403, body: 'no' });
});

test("the wait is taken off an invoke's time", async () => {
  const { call, start, demand } = await waker();
  const answer = call({ headers: { [TIME_LEFT_HEADER]: '60000' } });
  await until(() => demand.mock.calls.length > 3);
  await start();
  expect(Number(JSON.parse((await answer).body).headers[1])).toBeLessThan(59_950);
});

test('a caller who hangs up frees the place, pipelined requests and all', async () => {
  const { lobby, internal } = await waker();
  const socket = connect(internal, host);
  socket.write('GET / HTTP/1.1\r\nhost: fn\r\n\r\n'.repeat(3));
  await until(() => lobby.held === 3);
  socket.destroy();
  await until(() => !lobby.isBusy);
  expect(lobby.held).toBe(0);
});

test.each([
  ['number', { requests: 0 }, /Too many requests are waiting for the function \\"fn\\"/],
  ['bytes', { bytes: 50_000 }, /Too many requests/],
  ['time', { startMs: 100 }, /No pod of \\"fn\\" took the request within 0.1 s/],
])('past the bound in %s, a caller is told to come back, and a dispatcher to wait', async (_, bounds, message) => {
  const { call } = await waker(echo, bounds);
  const send = (headers: object) =>
    call({ method: 'POST', headers: { connection: 'keep-alive', ...headers } }, randomBytes(60_000));
  const refusal = { headers: { 'retry-after': '1' }, body: expect.stringMatching(message) };
  expect(await send({})).toMatchObject({ status: 503, ...refusal });
  expect(await send({ [TRIGGER_HEADER]: 'work' })).toMatchObject({ status: 429, ...refusal });
});

test.each<[string, 'internal' | 'outer', RequestOptions, number]>([
  ['a probe', 'internal', { path: '/_fn/ready' }, 200],
  ['a scrape', 'internal', { path: '/_fn/metrics?x' }, 200],
  ["a scrape of an image's own", 'internal', { path: '/metrics', headers: { 'user-agent': 'Prometheus/3.1' } }, 200],
  ["a load balancer's check", 'outer', { headers: { host: '10.0.0.7:8081' } }, 200],
  ['another host', 'outer', { method: 'POST', path: '/orders', headers: { host: 'other.test' } }, 404],
  ['another path', 'outer', { path: '/_fn/ready', headers: { host: 'shop.test' } }, 404],
  ['another method', 'outer', { path: '/orders', headers: { host: 'shop.test' } }, 405],
  ['a path that is not plain', 'outer', { method: 'POST', path: '/orders/../x', headers: { host: 'shop.test' } }, 400],
  ['a request for a proxy', 'internal', { path: 'http://other/' }, 400],
])('%s wakes nothing', async (_, side, options, status) => {
  const rig = await waker();
  expect((await rig.call({ port: rig[side], ...options })).status).toBe(status);
  expect(rig.demand).not.toHaveBeenCalled();
});

test.each<[string, RequestOptions]>([
  ['a route', { method: 'POST' }],
  ['a preflight', { method: 'OPTIONS', headers: { 'access-control-request-method': 'POST' } }],
])('%s is passed on', async (_, options) => {
  const { call, start, outer } = await waker();
  const headers = { host: 'shop.test', ...options.headers };
  const [answer] = await Promise.all([call({ port: outer, path: '/orders/7', ...options, headers }), start()]);
  expect(JSON.parse(answer.body).url).toBe('/orders/7');
});

test("a client that gives a checker's name through a proxy is a caller", async () => {
  const { call, start } = await waker();
  const headers = { 'user-agent': 'kube-probe/1', 'x-forwarded-for': '203.0.113.9' };
  const [answer] = await Promise.all([call({ headers }), start()]);
  expect(JSON.parse(answer.body).url).toBe('/');
});

test('a stopping waker answers what it holds', async () => {
  const { call, start, listeners, lobby } = await waker();
  const answer = call();
  await until(() => lobby.held === 1);
  const order: string[] = [];
  await Promise.all([listeners.drain(0).then(() => order.push(`drained with ${lobby.held}`)), start()]);
  expect([(await answer).status, order]).toEqual([200, ['drained with 0']]);
});

test('the metrics count the requests that wait, and how each has ended', async () => {
  const { lobby, call, start } = await waker(echo, { startMs: 1000, requests: 1 });
  const samples = () => renderMetrics([['fn', lobby]]).match(/(?<=^cdk8s_fn_waker_).*/gm);
  const late = call();
  await until(() => lobby.held === 1);
  expect(samples()).toContain('held_requests{function="fn"} 1');
  await Promise.all([call(), late]);
  await Promise.all([call(), start()]);
  await until(() => !lobby.isBusy);
  expect(samples()).toEqual([
    'held_requests{function="fn"} 0',
    'requests_total{function="fn",outcome="sent"} 1',
    'requests_total{function="fn",outcome="abandoned"} 0',
    'requests_total{function="fn",outcome="no_room"} 1',
    'requests_total{function="fn",outcome="too_late"} 1',
  ]);
});
