import { randomBytes } from 'node:crypto';
import { on, once } from 'node:events';
import { type ClientOptions, WebSocket } from 'ws';
import { API_KEY, KEY, OPEN, serverPod } from './support';
import type { RuntimeConfig } from '../../../src/contract/runtime-config';
import { NODE, Pod, usePod } from '../support/pod';

afterAll(() => Pod.stopAll());

interface Chat {
  readonly socket: WebSocket;
  /** What the server knows of its caller. */
  readonly greeting: object;
  /** With the code of the close. */
  readonly closed: Promise<number>;
  say(message: string | Buffer): Promise<Buffer>;
}

/** Gives the status if the handshake is refused. */
function open(pod: Pod, options: ClientOptions = {}, path = '/chat'): Promise<Chat | number> {
  const socket = new WebSocket(`ws://127.0.0.1:${pod.public.port}${path}`, options);
  const messages = on(socket, 'message');
  const next = async (): Promise<Buffer> => (await messages.next()).value[0];
  const closed = new Promise<number>((resolve) => socket.on('close', resolve));
  const say = (message: string | Buffer) => (socket.send(message), next());
  return new Promise((resolve, reject) => {
    socket.on('unexpected-response', (_request, response) => resolve(response.resume().statusCode!));
    next().then((greeting) => resolve({ socket, closed, say, greeting: JSON.parse(String(greeting)) }), reject);
  });
}

const chat = async (...args: Parameters<typeof open>) => (await open(...args)) as Chat;
const HANDSHAKE = `GET /chat HTTP/1.1\r\nhost: a\r\nconnection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: ${'A'.repeat(22)}==\r\n\r\n`;

describe.each([
  ['a server', {}],
  ['a web app', { style: 'node-http', child: undefined, entry: 'program.cjs', handler: 'default' }],
])('the WebSockets of %s', (_kind, kind) => {
  const optionsOf = (config: Partial<RuntimeConfig>) => serverPod({ config: { routes: [OPEN], ...kind, ...config } });
  const routes = [
    { trigger: 'keys', host: 'keys.test', path: '/', auth: API_KEY },
    { trigger: 'tls', host: 'tls.test', path: '/', https: true },
    { trigger: 'any', host: 'any.test', path: '/', cors: { origins: ['*'] } },
    { trigger: 'friend', host: 'friend.test', path: '/', cors: { origins: ['https://app.test'], credentials: true } },
    OPEN,
  ];
  const pod = usePod(NODE, optionsOf({ routes }));
  const inFlight = (count: number, of = pod()) =>
    of.internal.metric(`cdk8s_fn_calls_in_flight{function="probe"} ${count}`);

  test('carry messages both ways, and count as calls', async () => {
    const { socket, say, closed } = await chat(pod());
    const large = randomBytes(3_000_000);
    expect(String(await say('hello'))).toBe('hello');
    expect((await say(large)).equals(large)).toBe(true);
    await inFlight(1);
    socket.close(1000);
    expect(await closed).toBe(1000);
    await pod().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="open",code="101"} 1');
    await inFlight(0);
  });

  test('are guarded', async () => {
    expect(await open(pod(), { headers: { host: 'keys.test' } })).toBe(401);
    const { greeting, socket } = await chat(pod(), { headers: { host: 'keys.test', 'x-api-key': KEY } });
    expect(decodeURIComponent((greeting as { subject: string }).subject)).toBe('ann lée');
    socket.terminate();
    expect(await open(pod(), { headers: { host: 'tls.test', 'x-forwarded-proto': 'ws' } })).toBe(308);
    await inFlight(0);
  });

  test.each([
    ['open.test', 'https://open.test', { cookie: 'a=1' }],
    ['open.test', 'https://evil.test', 403],
    ['open.test', 'null', 403],
    ['tls.test', 'http://tls.test', 403],
    ['any.test', 'https://evil.test', {}],
    ['friend.test', 'https://app.test', { cookie: 'a=1' }],
    ['friend.test', 'https://evil.test', 403],
  ])('at %s, a page of %s gets %j', async (host, origin, expected) => {
    const opened = await open(pod(), { origin, headers: { host, cookie: 'a=1' } });
    expect(typeof opened === 'number' ? opened : (opened.socket.terminate(), opened.greeting)).toEqual(expected);
  });

  test("the code's own refusal is passed on and counted", async () => {
    expect(await open(pod(), {}, '/elsewhere')).toBe(400);
    await pod().internal.metric('cdk8s_fn_calls_total{function="probe",trigger="open",code="400"} 1');
  });

  test('an offer of h2c is an ordinary request, and a handshake behind another request harms nothing', async () => {
    const headers = { connection: 'upgrade', upgrade: 'h2c' };
    expect((await pod().public.call({ headers, body: 'hello' })).json.text).toBe('hello');
    await pod().public.wire(`GET / HTTP/1.1\r\nhost: a\r\nx-action: duplex\r\n\r\n${HANDSHAKE}`).closed;
    expect((await pod().public.call()).status).toBe(200);
    expect(pod().lines.filter(({ level }) => level === 'error')).toEqual([]);
  });

  test('take a slot, and a stopping pod waits for them', async () => {
    const stopping = await new Pod(NODE, optionsOf({ maxConcurrency: 1 })).ready();
    const { socket, say } = await chat(stopping);
    expect(await open(stopping)).toBe(429);
    stopping.kill('SIGTERM');
    await stopping.logged({ message: 'Draining' });
    expect(String(await say('still there'))).toBe('still there');
    socket.close();
    expect(await stopping.exited).toBe(0);
  });

  test('end at the timeout with "going away", which is no failure', async () => {
    const timed = await new Pod(NODE, optionsOf({ timeoutMs: 2500 })).ready();
    const { closed, say } = await chat(timed);
    // A client that never closes its half must not keep its slot.
    const deaf = timed.public.wire(HANDSHAKE);
    deaf.socket.allowHalfOpen = true;
    const ended = once(deaf.socket, 'end');
    for (const size of [1, 200, 70_000]) await say(Buffer.alloc(size));
    expect(await closed).toBe(1001);
    await ended;
    await timed.internal.metric('cdk8s_fn_calls_total{function="probe",trigger="open",code="101"} 2');
    expect(timed.lines.filter(({ level }) => level === 'error')).toEqual([]);
    deaf.socket.destroy();
  });
});

test('an app that listens by itself gets WebSockets on that server', async () => {
  const app = `
    const app = (request, response) => response.end();
    const server = require('node:http').createServer(app).listen(8080);
    const { WebSocketServer } = require(process.env.WS_MODULE);
    new WebSocketServer({ server }).on('connection', (socket) => socket.send('{"isOwn":true}'));
    module.exports = app;`;
  const config = { style: 'node-http', child: undefined, entry: 'app.cjs', handler: 'default', routes: [OPEN] };
  const pod = await new Pod(NODE, serverPod({ config, code: { 'app.cjs': app } })).ready();
  const { greeting, socket } = await chat(pod);
  expect(greeting).toEqual({ isOwn: true });
  socket.terminate();
});
