import type { RuntimeConfig } from '../../../src/contract/runtime-config';
import { Pod } from '../../runtime/support/pod';
import { holdsBackForSlowReaders, RESPONSE_BYTES, SLOW_READERS_CONFIG } from '../../runtime/support/slow-readers';
import { frameworksPython } from '../../support/python-frameworks';
import { PYTHON } from '../runtime/program';

afterAll(Pod.stopAll);

const start = (style: string | undefined, text: string, config: Partial<RuntimeConfig> = {}) =>
  new Pod(
    { ...PYTHON, command: [frameworksPython(), '-u', '-B'] },
    {
      code: { 'main.py': text },
      config: { entry: 'main.py', handler: 'app', style, routes: [{ trigger: 'web', path: '/' }], ...config },
    },
  ).ready();

const ECHO = `import json
async def app(scope, receive, send):
  assert scope["type"] == "http"
  seen = {"client": scope["client"][0], "headers": [b": ".join(pair).decode() for pair in scope["headers"]]}
  await send({"type": "http.response.start", "status": 200})
  await send({"type": "http.response.body", "body": json.dumps(seen).encode()})`;

test.each(['await asyncio.sleep(0.05)', 'pass'])('a stream that does `%s` is closed after a hang-up', async (pause) => {
  const pod = await start(
    'asgi',
    `import asyncio, gc
from starlette.responses import StreamingResponse
gc.disable()
async def pieces():
  try:
    while True:
      yield "piece"
      ${pause}
  finally:
    print("closed")
async def app(scope, receive, send):
  assert scope["type"] == "http"
  await StreamingResponse(pieces())(scope, receive, send)`,
  );
  (await pod.internal.begin({})).destroy();
  expect(await pod.logged({ message: 'closed' })).toBeDefined();
});

test.each(['[("Content-Length", "2")]', '[]'])(
  "with the headers %s, WSGI's close follows the answer",
  async (headers) => {
    const pod = await start(
      'wsgi',
      `import os, tempfile, threading, time
class Body(list):
  def close(self):
    while not os.path.exists(tempfile.gettempdir() + "/gate"): time.sleep(0.01)
    print("closed on its thread" if threading.get_ident() == self.thread else "closed elsewhere")
def app(environ, start):
  start("200 OK", ${headers})
  body = Body([b"ok"])
  body.thread = threading.get_ident()
  return body`,
    );
    expect((await pod.internal.call()).text).toBe('ok');
    pod.kill('SIGTERM');
    await pod.logged({ message: 'Draining', inFlight: 1 });
    pod.open('gate');
    await pod.logged({ message: 'closed on its thread' });
    expect(await pod.exited).toBe(0);
  },
);

test('an ASGI app gets repeated headers apart, and none that would make a request an event', async () => {
  const pod = await start('asgi', ECHO);
  const sent = ['host: a', 'x-tag: 1, 2', 'x-tag: 3', 'cookie: a=1', 'cookie: b=2', 'ce-id: 1', 'ce-id: 2'];
  const types = ['content-type: text/plain', 'content-type: application/cloudevents+json'];
  const answer = await pod.public.wire(['GET / HTTP/1.1', ...sent, ...types, '', ''].join('\r\n')).until(/]}$/);
  expect(JSON.parse(answer.split('\r\n\r\n')[1]).headers).toEqual([
    'host: a',
    'x-tag: 1, 2',
    'x-tag: 3',
    'cookie: a=1; b=2',
    'content-type: text/plain, application/cloudevents+json',
  ]);
});

test("the client is the address before the proxy's own, on the routes whose proxy adds that", async () => {
  const routes = [
    { trigger: 'gke', path: '/gke', proxyNamesItself: true },
    { trigger: 'web', path: '/' },
  ];
  const pod = await start('asgi', ECHO, { routes });
  const clientOf = async (path: string, addresses: string) =>
    JSON.parse((await pod.public.call({ path, headers: { 'x-forwarded-for': addresses } })).text).client;
  expect(await clientOf('/gke', '192.0.2.1,192.0.2.2, 192.0.2.3')).toBe('192.0.2.2');
  expect(await clientOf('/gke', '192.0.2.3')).toBe('192.0.2.3');
  expect(await clientOf('/', '192.0.2.1,192.0.2.2, 192.0.2.3')).toBe('192.0.2.3');
});

test.each([
  [undefined, `def app(event, context):\n  yield bytes(${RESPONSE_BYTES})`],
  ['wsgi', `def app(environ, start):\n  start("200 OK", [])\n  yield bytes(${RESPONSE_BYTES})`],
])('under the style %s, slow readers of a stream make further calls wait', async (style, text) => {
  await holdsBackForSlowReaders(await start(style, text, SLOW_READERS_CONFIG));
});
