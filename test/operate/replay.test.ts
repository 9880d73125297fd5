import { once } from 'node:events';
import { IncomingMessage, ServerResponse, createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { ReplayOptions, RunnerEvent, replay } from '../../src/runner';
import { folderWith, runCli } from '../runner/support/cli';
import { failureOf } from '../runner/support/sandbox';

const ID = '0123456789ab';
let url: string;
let answer: (response: ServerResponse) => unknown;
let received: (Pick<IncomingMessage, 'method' | 'url' | 'headers'> & { body: Buffer })[];
let events: RunnerEvent[];

const server = createServer(async (request, response) => {
  received.push({ method: request.method, url: request.url, headers: request.headers, body: await buffer(request) });
  answer(response);
});
beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => server.close().closeAllConnections());
beforeEach(() => {
  [received, events, answer] = [[], [], (response) => response.end()];
});

function recording({
  request = {},
  response = {},
  ...fields
}: Record<string, unknown> & { request?: object; response?: object } = {}) {
  return {
    ...{ version: 1, id: ID, time: '2025-01-01T00:00:00.000Z', function: 'shop', port: 'public', durationMs: 1 },
    request: { method: 'POST', url: '/orders', headers: { host: 'shop.test' }, ...request },
    response: { status: 200, headers: {}, ...response },
    ...fields,
  };
}

const text = (content: string, size = content.length) => ({
  text: content,
  size,
  truncated: size > content.length || undefined,
});
const send = (recorded: object, options: Partial<ReplayOptions> = {}) =>
  replay(undefined, {
    id: ID,
    url,
    saved: JSON.stringify(recorded),
    onEvent: (event) => events.push(event),
    ...options,
  });

test("the answer to a batch differs by its failures and its reply's data, and not by that one's id or time", async () => {
  const partial = (index: number, n: number, data: number) =>
    JSON.stringify({ failed: [{ index }], reply: { id: `r${n}`, time: `202${n}`, data: { id: `${data}` } } });
  const recorded = recording({ response: { status: 207, body: text(partial(0, 1, 1)) } });
  const statuses = [];
  for (const body of [partial(0, 2, 1), partial(1, 2, 1), partial(0, 2, 2)]) {
    answer = (response) => response.writeHead(207).end(body);
    statuses.push((await send(recorded)).status);
  }
  expect(statuses).toEqual(['same', 'different', 'different']);
});

describe('the request', () => {
  test('keeps its bytes and its host, and loses what framed it', async () => {
    const headers = { host: 'shop.test', 'transfer-encoding': 'chunked', expect: '100-continue', 'x-a': 'b' };
    await send(
      recording({ request: { method: 'DELETE', url: '/a%2Bb?x=%7e&&y', headers, body: { base64: 'AP8=', size: 2 } } }),
    );
    expect(received).toEqual([
      {
        method: 'DELETE',
        url: '/a%2Bb?x=%7e&&y',
        headers: { host: 'shop.test', 'x-a': 'b', 'content-length': '2', connection: 'close' },
        body: Buffer.of(0, 255),
      },
    ]);
  });

  test('that came through Knative Serving goes to the host that was asked for', async () => {
    const headers = { host: 'shop.ns.svc.cluster.local', 'k-original-host': 'shop.test' };
    await send(recording({ request: { headers } }));
    expect(received).toMatchObject([{ headers: { host: 'shop.test' } }]);
  });

  test("of an event goes to the function's internal port", async () => {
    await send(recording({ port: 'internal', request: { url: '/?a=1' } }), { to: 'other' });
    expect(received).toMatchObject([{ url: '/function/other/?a=1', headers: { host: new URL(url).host } }]);
  });

  test('has what was redacted only if that is given', async () => {
    const request = {
      url: '/?key=REDACTED&a=1&api+token=REDACTED',
      redactedQuery: ['key', 'api token'],
      headers: { cookie: 'REDACTED', authorization: 'REDACTED' },
      redactedHeaders: ['cookie', 'authorization'],
    };
    const outcome = await send(recording({ request }), {
      headers: { Cookie: 'sesame' },
      query: { key: 'a&b', new: '' },
    });
    expect(received).toMatchObject([{ url: '/?key=a%26b&a=1&new=', headers: { cookie: 'sesame' } }]);
    expect(received[0].headers.authorization).toBeUndefined();
    expect(outcome.plan).toMatchObject({ missingHeaders: ['authorization'], missingQuery: ['api token'] });
    expect(JSON.stringify([outcome, events])).not.toContain('sesame');
  });

  test('that was truncated is sent with a whole body, and not without', async () => {
    const cut = recording({ request: { body: text('ab', 4) } });
    expect(await failureOf(send(cut))).toMatchObject({ code: 'refused' });
    await send(cut, { body: Buffer.from('abcd') });
    expect(received.map(({ body }) => String(body))).toEqual(['abcd']);
  });

  test('with a redacted path or body is sent with the real ones, or when that is allowed', async () => {
    const body = { ...text('{"password":"REDACTED"}'), redactedFields: ['password'] };
    const redacted = recording({ request: { url: '/reset/REDACTED?a=1', body } });
    expect(await failureOf(send(redacted))).toMatchObject({
      code: 'refused',
      message: expect.stringMatching(/in its path and body, for "password".*--path and --body.*--allow-redacted/),
    });
    expect((await failureOf(send(redacted, { path: '/reset/a' }))).message).toContain('in its body,');
    expect(await failureOf(send(redacted, { path: '/reset/a?b' }))).toMatchObject({ code: 'input' });
    expect((await send(redacted, { path: '/reset/$&', body: '{}' })).plan.redacted).toEqual([]);
    const cwd = folderWith({ 'saved.json': redacted });
    const flags = ['--url', url, '--yes', '--path', '/reset/b', '--allow-redacted'];
    const { stderr } = await runCli(['replay', ID, '-f', 'saved.json', ...flags], { cwd });
    expect(stderr).toContain('The body is sent with REDACTED');
    expect(received.map((request) => [request.url, String(request.body)])).toEqual([
      ['/reset/$&?a=1', '{}'],
      ['/reset/b?a=1', body.text],
    ]);
  });

  test('gets an answer whose credentials are neither compared nor shown, if they were redacted', async () => {
    const body = { text: '{"ssn":"REDACTED","n":1}', size: 99, redactedFields: ['ssn'] };
    const statuses = [];
    for (const n of [1, 2]) {
      answer = (response) => response.end(`{"ssn":"sesame","n":${n}}`);
      const outcome = await send(recording({ response: { body } }));
      expect(JSON.stringify(outcome)).not.toContain('sesame');
      statuses.push(outcome.status);
    }
    expect(statuses).toEqual(['same', 'different']);
    expect(events).toContainEqual({ type: 'warning', message: expect.stringContaining('answer was redacted') });
  });

  test('takes headers as invoke does: repeated, and in UTF-8', async () => {
    const cwd = folderWith({ 'saved.json': recording() });
    await runCli(['replay', ID, '-f', 'saved.json', '--url', url, '--yes', '-H', 'X-A: €', '-H', 'x-a: b'], { cwd });
    expect(Buffer.from(String(received[0].headers['x-a']), 'latin1').toString()).toBe('€, b');
  });

  test('is not sent when declined', async () => {
    expect(await send(recording(), { confirm: () => false })).toMatchObject({ status: 'declined' });
    expect(received).toEqual([]);
  });
});

describe('the answer', () => {
  const refusal = (callId: string) => JSON.stringify({ error: 'It "failed".', callId });

  test.each<[string, object, string | Buffer, object[]]>([
    ['that is the same', { body: text('ok') }, 'ok', []],
    ['whose start and size are the same', { body: text('ab', 4) }, 'abcd', []],
    ['that has grown past the cut', { body: text('ab', 4) }, 'abcde', [{ path: 'body', before: 4, after: 5 }]],
    ['that is binary', { body: { base64: 'AAE=', size: 2 } }, Buffer.of(0, 2), [{ path: 'body', before: 2, after: 2 }]],
    ["that is the runtime's error for another call", { body: text(refusal('then')) }, refusal('now'), []],
    [
      'in JSON',
      { body: text('{"a":1,"b":2}') },
      '{"a":1,"b":3}',
      [{ path: 'body', before: 13, after: 13, patch: '@@ -1,4 +1,4 @@\n {\n   "a": 1,\n-  "b": 2\n+  "b": 3\n }' }],
    ],
    [
      'that differs only in its spaces',
      { body: text('[1]') },
      '[ 1]',
      [{ path: 'body', before: 3, after: 4, patch: '@@ -1,1 +1,1 @@\n-[1]\n+[ 1]' }],
    ],
  ])('%s', async (_, response, body, differences) => {
    answer = (outgoing) => outgoing.end(body);
    expect((await send(recording({ response, callId: 'then' }))).differences).toEqual(differences);
  });

  test('is compared by status and headers, and keeps a redacted one hidden', async () => {
    answer = (outgoing) => outgoing.writeHead(201, { 'set-cookie': 'sesame', 'ce-id': '2', 'x-new': '1' }).end();
    const headers = { 'set-cookie': 'REDACTED', 'ce-id': '1', 'x-old': '1' };
    const outcome = await send(recording({ response: { headers, redactedHeaders: ['set-cookie'] } }));
    expect(outcome.differences).toEqual([
      { path: 'status', before: 200, after: 201 },
      { path: 'headers.x-new', after: '1' },
      { path: 'headers.x-old', before: '1' },
    ]);
    expect(JSON.stringify(outcome)).not.toContain('sesame');
  });

  test('is waited for under a timeout that no timer can hold', async () => {
    answer = (response) => setTimeout(() => response.end(), 20);
    expect(await send(recording(), { timeoutMs: Infinity })).toMatchObject({ status: 'same' });
  });

  test('that never comes is given up', async () => {
    answer = () => {};
    expect((await failureOf(send(recording(), { timeoutMs: 50 }))).message).toContain('did not finish its answer');
  });
});

test('a recording is found among the lines of a log, in any of its forms', async () => {
  const line = (id: string) => JSON.stringify({ message: 'Recorded a call', recording: recording({ id }) });
  const saved = [
    'Recorded a call {',
    JSON.stringify({ message: 'Recorded a call', recording: { version: 1, id: 'aaaa' } }),
    `[shop-1] ${line('aaaa1')}`,
    JSON.stringify({ pod: 'shop-1', text: line('bbbb1') }),
  ].join('\n');
  for (const id of ['aaaa', 'bbbb']) expect((await send({}, { id, saved })).plan.recording.id).toBe(`${id}1`);
});

test.each<[object, Partial<ReplayOptions>, string]>([
  [recording(), { id: '0123456789ba' }, `Did you mean "${ID}"?`],
  [recording(), { id: '01' }, 'at least 4 characters'],
  [[recording(), recording({ id: '01234567' })], { id: '0123' }, 'Several ids start like that'],
  [{}, {}, 'It holds none'],
  [{}, { saved: '{\n  "recordings": [],\n}' }, 'not valid JSON'],
  [recording({ version: 2 }), {}, 'Upgrade cdk8s-fn'],
  [recording({ request: { url: '/a b' } }), {}, 'no valid method and path'],
  [recording(), { headers: { a: 'b\r\nc: d' } }, 'The header "a" cannot be sent'],
  [recording(), { url: 'localhost:8080' }, 'is not the address of a local dev'],
  [recording(), { url: undefined }, 'needs a cluster'],
  [recording(), { to: 'other' }, 'Leave out --to'],
])('mistake %# is explained, and nothing is sent', async (recorded, options, message) => {
  expect((await failureOf(send(recorded, options))).message).toContain(message);
  expect(received).toEqual([]);
});

test.each(['utf8', 'utf16le'] as const)('the command reads files in %s with a byte order mark', async (encoding) => {
  const saved = (value: object) => Buffer.from(`\uFEFF${JSON.stringify(value)}`, encoding);
  const recordings = [recording({ request: { headers: { 'content-type': 'application/json' } } })];
  const cwd = folderWith({ 'saved.json': saved({ recordings }), 'body.json': saved({ city: 'Zürich' }) });
  const args = ['replay', ID, '-f', 'saved.json', '--body', 'body.json', '--url', url, '--yes'];
  expect(await runCli(args, { cwd })).toMatchObject({ code: 0 });
  expect(received.map(({ body }) => body.toString())).toEqual(['{"city":"Zürich"}']);
});

test('the command needs --yes, and no cluster, and keeps an answer from controlling the terminal', async () => {
  const cwd = folderWith({
    'saved.json': { recordings: [recording({ request: { headers: { host: 'shop.test', 'ce-type': '\x9b2J' } } })] },
  });
  const args = ['replay', ID, '-f', 'saved.json', '--url', url];
  expect(await runCli(args, { cwd })).toMatchObject({ code: 1, stderr: expect.stringContaining('side effects') });
  expect(received).toEqual([]);
  answer = (outgoing) => outgoing.end('\u202eevil');
  const { code, stdout, stderr } = await runCli([...args, '--yes'], { cwd });
  expect({ code, stdout }).toEqual({ code: 0, stdout: expect.stringContaining('+\\u202eevil') });
  expect(stderr).toContain('event \\u009b2J');
});
