import { join } from 'node:path';
import { App, Chart } from 'cdk8s';
import { webApp } from './suite';
import { Code, Function, HandlerStyle, Runtime, Source, Trigger, Warnings } from '../../../src';
import { TestApp } from '../../../src/testing';
import { ROOT, run } from '../../support/run';
import { NODE, Pod, readFiles } from '../support/pod';

const { FETCH, NODE_HTTP } = HandlerStyle;
const APPS = join(__dirname, 'apps');
const program = { ...NODE, code: readFiles(APPS) };
const env = { NODE_PATH: join(ROOT, 'node_modules') };
const FRAMEWORKS = [
  { name: 'express', style: NODE_HTTP },
  { name: 'fastify', style: NODE_HTTP, closes: true },
  { name: 'koa', style: NODE_HTTP },
  { name: 'hono', style: FETCH, hasForms: true, worksLater: true },
];

afterAll(Pod.stopAll);

describe.each(FRAMEWORKS)('$name', ({ name, style, ...traits }) => {
  const entry = `${name}.cjs`;
  webApp({ program, env, config: { entry, style, handler: 'default' }, ...traits });

  test('with no style, the pod does not start, and names the one that it needs', async () => {
    const code = { ...program.code, 'index.cjs': `exports.handler = require('./${entry}');` };
    const pod = new Pod(program, { env, code, config: { entry: 'index.cjs' } });
    expect(await pod.exited).toBe(1);
    expect(pod.lines[0].error.message).toContain(`HandlerStyle.${style === FETCH ? 'FETCH' : 'NODE_HTTP'}`);
  });
});

test('each runs from its bundle in a TestApp', async () => {
  const chart = new Chart(new App(), 'app', { namespace: 'ns' });
  Warnings.of(chart).acknowledge('large-code');
  for (const { name, style } of FRAMEWORKS) {
    const code = Code.fromAsset(join(APPS, `${name}.cjs`));
    const target = new Function(chart, name, { code, runtime: Runtime.NODE_24, handlerStyle: style });
    new Trigger(chart, `to-${name}`, { source: Source.http({ host: `${name}.example.com` }), target });
  }
  const app = await TestApp.start(chart);
  try {
    for (const { name } of FRAMEWORKS) {
      const response = await app.request(`http://${name}.example.com/`, { body: { n: 1 } });
      expect(response.body).toEqual({ body: { n: 1 }, type: null });
    }
  } finally {
    await app.stop();
  }
});

const start = (style: string, text: string) =>
  new Pod(NODE, {
    code: { 'app.mjs': text },
    config: { entry: 'app.mjs', handler: 'default', style, routes: [{ trigger: 'web', path: '/' }] },
  });

test.each([
  [NODE_HTTP, 'export default { fetch() {} }', 'HandlerStyle.FETCH'],
  [FETCH, 'export const app = { fetch() {} }', 'Set the function\'s handler to "app"'],
  [NODE_HTTP, 'export default 1', 'Write `export default app`, or in CommonJS `module.exports = app`'],
])('%s does not start with: %s', async (style, text, message) => {
  const pod = start(style, text);
  expect(await pod.exited).toBe(1);
  expect(pod.lines[0].error.message).toContain(message);
});

test.each([
  [NODE_HTTP, 'The "default" export of the entry file is not a web app.'],
  [undefined, 'the entry file exports no function named "default".'],
])('under the style %s, a missing export is not blamed on the bundle', async (style, message) => {
  const pod = new Pod(NODE, {
    code: { 'bundle.cjs': '' },
    config: { entry: 'bundle.cjs', handler: 'default', style },
  });
  expect(await pod.exited).toBe(1);
  expect(pod.lines[0].error.message).toContain(message);
});

test('an http.Server is served, and its failure is 500 without the headers that it had set', async () => {
  const pod = await start(
    NODE_HTTP,
    `import { createServer } from 'node:http';
     export default createServer((req, res) => { res.setHeader('set-cookie', 'a=1'); res.end(req.url === '/' ? 'hi' : 1); });`,
  ).ready();
  expect((await pod.public.call()).text).toBe('hi');
  const { status, headers } = await pod.public.call({ path: '/fail' });
  expect([status, headers['set-cookie']]).toEqual([500, undefined]);
});

test.each([
  [undefined, false],
  ['development', true],
])('with NODE_ENV %s, whether Express shows its caller an error is %s', async (NODE_ENV, isShown) => {
  const pod = await new Pod(NODE, {
    env: { ...env, NODE_ENV },
    code: { 'app.cjs': 'module.exports = require("express")().use(() => { throw new Error("the cause"); });' },
    config: { entry: 'app.cjs', handler: 'default', style: NODE_HTTP },
  }).ready();
  const { status, text } = await pod.internal.call();
  expect([status, text.includes('the cause')]).toEqual([500, isShown]);
});

describe('fetch', () => {
  // Each runs against the stand-ins in a pod, and against Node's own classes here.
  const CHECKS = `async (request) => {
    const attempt = async (work) => { try { return await work(); } catch (error) { return error.name; } };
    const shape = async (r) => [r instanceof Response, r.status, r.statusText, r.ok, [...r.headers], await r.text(), r.bodyUsed];
    class Own extends Response {}
    request.headers.set('x-added', '1');
    const [copy, twin] = [request.clone(), request.clone()];
    const moved = new Request(request);
    return Promise.all([
      () => [request instanceof Request, request.method, moved.headers.get('x-added'), new Response() instanceof Own],
      () => copy.json(),
      () => moved.text(),
      () => request.text(),
      () => new Request('http://a/', twin).text(),
      () => shape(new Response()),
      () => shape(new Own('é', { status: 404, headers: { 'X-A': ' b ', 'x-n': 1 } })),
      () => shape(new Response(new Blob(['a'], { type: 'a/b' }), { statusText: 'Fine' }).clone()),
      () => shape(new Response('a', new Response(null, { status: 201, headers: [['a', '1'], ['a', '2']] }))),
      () => shape(Response.json({ a: 1 }, { status: 400 })),
      () => shape(Response.redirect('http://a/', 307)),
      () => { const r = new Response('a'); r.body; r.headers.set('late', '1'); return shape(r.clone()); },
      () => new Response('a', { status: 204 }),
      () => new Response('a', { status: 99 }),
      () => new Response('a', { headers: { a: 'b\\r\\nc: d' } }),
    ].map(attempt));
  }`;

  test("Request and Response behave as Node's own", async () => {
    const pod = await start(
      FETCH,
      `export default async (request) => Response.json(await (${CHECKS})(request));`,
    ).ready();
    const script = `(${CHECKS})(new Request('http://a/', { method: 'POST', body: '{"n":1}' })).then(JSON.stringify).then(console.log)`;
    const { json } = await pod.public.call({ json: { n: 1 } });
    expect(json).toEqual(JSON.parse(await run(process.execPath, ['-e', script])));
  });

  test('a Host that would change the path is refused', async () => {
    const pod = await start(FETCH, 'export default (request) => new Response(request.url);').ready();
    expect((await pod.public.call({ path: '/a?b', headers: { host: 'shop:81' } })).text).toBe('http://shop:81/a?b');
    expect((await pod.public.call({ headers: { host: 'shop/admin?' } })).status).toBe(400);
  });
});
