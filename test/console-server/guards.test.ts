import { readFileSync, readdirSync } from 'node:fs';
import { IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { text as textOf } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { serveConsole } from '../../src/console';
import type { Asker, Backend } from '../../src/console/backend';
import type { ConsoleServer } from '../../src/console/server/listener';
import { ROOT } from '../support/run';

const queue = { name: 'q', namespace: 'ns', jetStream: 'events' };
const workflow = { name: 'w', namespace: 'ns' };

let readOnly: string | undefined;
const purged: unknown[] = [];
const backend = {
  session: async () => ({ mode: 'cluster', name: 'prod', readOnly }),
  overview: () => Promise.reject(new Error('The cluster is away.')),
  runs: {},
  queues: {
    async purgeDeadLetters(fields: unknown, { confirm }: Asker) {
      if (!confirm('Delete 2 dead letters')) return { status: 'declined' };
      return { status: 'changed', count: purged.push(fields) };
    },
  },
} as unknown as Backend;

let server: ConsoleServer;
let url: URL;
const serve = () => serveConsole({ backend, explain: String, port: 0 });
beforeAll(async () => void (url = new URL((server = await serve()).url)));
afterAll(() => server.close());
beforeEach(() => void ([readOnly, purged.length] = [undefined, 0]));

/** As the page sends it, but for `changes`. */
async function send(
  path: string,
  body: unknown = {},
  changes: Record<string, string | undefined> = {},
  method = 'POST',
) {
  const usual = {
    origin: url.origin,
    'sec-fetch-site': 'same-origin',
    authorization: `Bearer ${url.hash.slice('#token='.length)}`,
    'content-type': 'application/json',
  };
  const headers = Object.fromEntries(Object.entries({ ...usual, ...changes }).filter(([, value]) => value));
  const content = method === 'GET' ? undefined : typeof body === 'string' ? body : JSON.stringify(body);
  const response = await new Promise<IncomingMessage>((resolve, reject) =>
    request(url.origin, { path, method, headers }, resolve).on('error', reject).end(content),
  );
  return { status: response.statusCode, headers: response.headers, text: await textOf(response) };
}

test('each console is on loopback, with a long token of its own', async () => {
  const other = await serve();
  await other.close();
  expect(server.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/#token=[\w-]{43}$/);
  expect(new URL(other.url).hash).not.toBe(url.hash);
});

test('a change gives its question, and is made only once that is confirmed', async () => {
  expect(JSON.parse((await send('/api/purgeDeadLetters', { queue })).text)).toEqual({
    question: 'Delete 2 dead letters',
  });
  expect(purged).toEqual([]);
  expect((await send('/api/purgeDeadLetters?confirmed', { queue })).status).toBe(200);
  expect(purged).toEqual([{ queue }]);
});

test.each([
  ['no token', { authorization: undefined }, 401],
  ['another token', { authorization: `Bearer ${'x'.repeat(43)}` }, 401],
  ['another host', { host: 'shop.example', origin: 'http://shop.example' }, 403],
  ['a host that only begins well', { host: 'localhost.example', origin: 'http://localhost.example' }, 403],
  ['another origin', { origin: 'http://shop.example' }, 403],
  ['another port of this machine', { origin: 'http://127.0.0.1:1' }, 403],
  ['a sandboxed page', { origin: 'null' }, 403],
  ['another site with no origin', { origin: undefined, 'sec-fetch-site': 'same-site' }, 403],
  ['the type of a form', { 'content-type': 'text/plain' }, 415],
])('a request with %s changes nothing', async (_what, changes, status) => {
  const answer = await send('/api/purgeDeadLetters?confirmed', { queue }, changes);
  expect(answer.status).toBe(status);
  expect(answer.headers['access-control-allow-origin']).toBeUndefined();
  expect(purged).toEqual([]);
});

test.each([
  ['an empty list of ids', { queue, ids: [] }, 400, '\\"ids\\"'],
  ['an option of the runner', { queue, all: true }, 400, '\\"all\\"'],
  ['an option inside another', { queue: { ...queue, release: 'x' } }, 400, '\\"queue\\"'],
  ['a list', [], 400, 'JSON object'],
  ['broken JSON', '{', 400, 'not JSON'],
  ['too much', `"${'x'.repeat(9 * 2 ** 20)}"`, 413, '8 MiB'],
])('%s is refused', async (_what, body, status, cause) => {
  expect(await send('/api/purgeDeadLetters?confirmed', body)).toMatchObject({
    status,
    text: expect.stringContaining(cause),
  });
  expect(purged).toEqual([]);
});

test.each([
  ['invoke', { ...workflow, kind: 'function', body: '', headers: {} }],
  ['redrive', { queue }],
  ['purgeDeadLetters', { queue }],
  ['purgeQueue', { queue, state: 'due' }],
  ['moveQueue', { queue, to: 'other' }],
  ['startRun', { workflow }],
  ['signalRun', { workflow, id: '1', name: 'go' }],
  ['cancelRun', { workflow, id: '1' }],
  ['retryRun', { workflow, id: '1' }],
])('a read-only console refuses %s', async (name, body) => {
  readOnly = 'Look only.';
  expect(await send(`/api/${name}?confirmed`, body)).toMatchObject({ status: 403, text: '{"error":"Look only."}\n' });
});

test('it serves its own files and operations, and nothing else', async () => {
  const get = (path: string, changes = {}) => send(path, undefined, { authorization: undefined, ...changes }, 'GET');
  const page = await get('/');
  expect(page.status).toBe(200);
  expect(page.headers['content-security-policy']).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect((await get('/', { host: 'shop.example' })).status).toBe(403);
  expect((await get('/../index.js')).status).toBe(404);
  expect((await send('/api/constructor')).status).toBe(404);
  expect((await send('/api/session', undefined, {}, 'GET')).status).toBe(405);
  expect(await send('/api/overview')).toMatchObject({
    status: 502,
    text: expect.stringContaining('The cluster is away.'),
  });
});

test('the page is under 300 kB compressed', () => {
  const folder = join(ROOT, 'dist/console/page');
  const sizes = readdirSync(folder).map((file) => gzipSync(readFileSync(join(folder, file))).length);
  expect(sizes).toHaveLength(4);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(300_000);
});
