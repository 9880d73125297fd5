import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { Code, Function, HandlerStyle, Runtime } from '../../../src';
import { TestApp } from '../../../src/testing';
import { BROKEN_OFF } from '../../runtime/support/client';
import { Pod, readFiles } from '../../runtime/support/pod';
import { webApp } from '../../runtime/web-apps/suite';
import { frameworksPython } from '../../support/python-frameworks';
import { PYTHON } from '../runtime/program';

const { ASGI, WSGI } = HandlerStyle;
const program = { ...PYTHON, command: [frameworksPython(), '-u', '-B'], code: readFiles(join(__dirname, 'apps')) };

afterAll(Pod.stopAll);

describe.each([
  { name: 'fastapi', style: ASGI, closes: true, worksLater: true },
  { name: 'flask', style: WSGI },
  { name: 'django', style: WSGI },
])('$name', ({ name, style, ...traits }) => {
  const entry = `${name}_app.py`;
  webApp({ program, config: { entry, style, handler: 'app' }, hasForms: true, ...traits });

  test.each([{ handler: 'handler' }, { handler: 'app' }, { handler: 'app', style: style === ASGI ? WSGI : ASGI }])(
    'with %j, the pod does not start, and names the style that it needs',
    async (config) => {
      const pod = new Pod(program, { config: { entry, ...config } });
      expect(await pod.exited).toBe(1);
      expect(pod.lines[0].error.message).toContain(`HandlerStyle.${style.toUpperCase()}`);
    },
  );
});

const start = (style: string, text: string) =>
  new Pod(program, { code: { 'main.py': text }, config: { entry: 'main.py', handler: 'app', style } });

test('a lifespan that fails keeps the pod from starting', async () => {
  const pod = start(
    ASGI,
    'from starlette.applications import Starlette\nfrom contextlib import asynccontextmanager\n' +
      '@asynccontextmanager\nasync def lifespan(_):\n  raise OSError("no database")\n  yield\napp = Starlette(lifespan=lifespan)',
  );
  expect(await pod.exited).toBe(1);
  expect(pod.lines.at(-1)!.error.message).toMatch(/startup failed[^]*no database/);
});

test("Django's ASGI app, which has no lifespan, is served", async () => {
  const code = {
    ...program.code,
    'asgi.py': 'import django_app\nfrom django.core.asgi import get_asgi_application\napp = get_asgi_application()',
  };
  const pod = await new Pod(program, { code, config: { entry: 'asgi.py', handler: 'app', style: ASGI } }).ready();
  expect((await pod.internal.call({ json: { n: 1 } })).json).toEqual({ body: { n: 1 }, type: null });
  expect(pod.lines.map(({ message }) => message)).toEqual(['Listening']);
});

test('a response that is not what its head says never passes for whole', async () => {
  const pod = await start(
    WSGI,
    `def app(environ, start):
  start("200 OK", [("Content-Length", environ["QUERY_STRING"]), ("X-Path", environ["PATH_INFO"])])
  return [b"ab", b"cd"]`,
  ).ready();
  expect(await pod.internal.call({ path: '/?4' })).toMatchObject({ text: 'abcd', headers: { 'content-length': '4' } });
  await expect(pod.internal.call({ path: '/?5' })).rejects.toMatchObject(BROKEN_OFF);
  await expect(pod.internal.call({ path: '/?3' })).rejects.toMatchObject(BROKEN_OFF);
  expect((await pod.internal.call({ path: '/%0D%0Aa:b?4' })).status).toBe(500);
});

test('both styles run in a TestApp', async () => {
  const chart = new Chart(new App(), 'app', { namespace: 'ns' });
  const add = (handlerStyle: HandlerStyle, text: string) =>
    new Function(chart, handlerStyle, { code: Code.fromInline(text), runtime: Runtime.PYTHON_3_13, handlerStyle });
  add(WSGI, 'def application(environ, start):\n  start("200 OK", [])\n  yield environ["PATH_INFO"].encode()');
  add(
    ASGI,
    `async def app(scope, receive, send):
  assert scope["type"] == "http"
  await send({"type": "http.response.start", "status": 200})
  await send({"type": "http.response.body", "body": scope["raw_path"]})`,
  );
  const app = await TestApp.start(chart);
  try {
    for (const name of [ASGI, WSGI]) expect((await app.request(`/function/${name}/a`)).body).toBe('/a');
  } finally {
    await app.stop();
  }
});
