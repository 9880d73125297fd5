import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { serve } from '../../images/support/servers';
import { freePort } from '../../support/free-port';
import { ROOT } from '../../support/run';
import { NODE, Pod } from '../support/pod';

afterAll(Pod.stopAll);

const PRELUDE = `
  const listener = (request, response) => response.end('served');
  const createServer = () => require('node:http').createServer(listener);
  const fastify = () => require('fastify')().get('/', () => 'served');
  const nest = (server = createServer()) => ({
    inspector: new Proxy({}, { get: () => () => {} }),
    async init() { this.getHttpServer = () => server; },
    close: () => console.log('closed'),
    getHttpServer() {},
  });
`;

const start = (style: string | undefined, text: string, env = {}) =>
  new Pod(NODE, {
    code: { 'app.cjs': PRELUDE + text },
    env: { NODE_PATH: join(ROOT, 'node_modules'), ...env },
    config: { entry: 'app.cjs', handler: 'default', style },
  });

test.each([
  ['node-http', 'exports.default = Promise.resolve(createServer())'],
  ['node-http', 'module.exports = Promise.resolve(listener)'],
  ['node-http', 'module.exports = async () => createServer()'],
  ['node-http', 'module.exports = fastify'],
  ['node-http', 'module.exports = (...args) => listener(...args)'],
  ['node-http', 'module.exports = function () { listener(...arguments); }'],
  ['node-http', 'module.exports = Promise.resolve(nest())'],
  ['fetch', "exports.default = Promise.resolve({ fetch: () => new Response('served') })"],
  ['fetch', "module.exports = () => new Response('served')"],
])('%s serves: %s', async (style, text) => {
  const pod = await start(style, text).ready();
  expect((await pod.internal.call()).text).toBe('served');
});

test("an app of NestJS's shape is closed as the pod stops", async () => {
  const pod = await start('node-http', 'module.exports = nest()').ready();
  pod.kill('SIGTERM');
  expect(await pod.exited).toBe(0);
  expect(pod.lines.map(({ message }) => message)).toContain('closed');
});

test.each([
  ['node-http', 'module.exports = async (options = {}) => createServer()'],
  ['node-http', 'module.exports = (options) => createServer()'],
  ['fetch', 'module.exports = () => ({ fetch() {} })'],
])('%s says to call a factory that could be a handler: %s', async (style, text) => {
  const pod = await start(style, text).ready();
  expect((await pod.internal.call()).status).toBe(500);
  expect((await pod.logged({ message: 'The handler failed' })).error.message).toContain('makes the app. Call it');
});

test('a stub that has every method is not taken for the app', async () => {
  const pod = start('node-http', 'exports.inspector = nest().inspector');
  expect(await pod.exited).toBe(1);
  expect(pod.lines[0].error.message).toContain('Write `export default app`');
});

describe("a call to listen on the runtime's port", () => {
  test.each([
    'module.exports = createServer().listen(process.env.PORT, "127.0.0.1", () => console.log("up"))',
    'const app = require("express")().use(listener); app.listen(process.env.PORT, () => console.log("up")); module.exports = app',
    'const app = fastify(); exports.default = app.listen({ port: +process.env.PORT }).then(() => (console.log("up"), app))',
  ])('does no harm: %s', async (text) => {
    const pod = await start('node-http', text, { PORT: String(await freePort()) }).ready();
    await pod.logged({ message: 'up' });
    expect((await pod.internal.call()).text).toBe('served');
    pod.kill('SIGTERM');
    expect(await pod.exited).toBe(0);
  });

  test('is named as the cause in any other style', async () => {
    const text =
      'module.exports = new Promise((done) => createServer().listen(process.env.PORT, "127.0.0.1", () => done({ default() {} })))';
    const pod = start(undefined, text, { PORT: String(await freePort()) });
    expect(await pod.exited).toBe(1);
    expect(pod.lines[0].error.message).toContain('remove its call to `listen`');
  });
});

test.each([
  [undefined, '() => fetch(url).then((r) => new Response(r.body, r))'],
  ['fetch', '() => fetch(url)'],
  ['fetch', '() => fetch(url).then((r) => r.clone()).then((r) => new Response(r.body, r))'],
  ['fetch', '() => fetch(url).then(async (r) => new Response(await r.text(), { headers: r.headers }))'],
  [
    'node-http',
    'async (_, out) => { const r = await fetch(url); out.writeHead(200, [...r.headers]).end(await r.text()); }',
  ],
])('under the style %s, a fetched body has the label that is true of it: %s', async (style, handler) => {
  let encoding = 'gzip';
  const upstream = await serve((_, response) =>
    response.setHeader('content-encoding', encoding).end(encoding === 'gzip' ? gzipSync('upstream') : 'upstream'),
  );
  try {
    const pod = await start(style, `const url = 'http://${upstream.host}'; module.exports = ${handler}`).ready();
    const seen = () => pod.internal.call().then(({ text, headers }) => [text, headers['content-encoding']]);
    expect(await seen()).toEqual(['upstream', undefined]);
    encoding = 'unknown-to-fetch';
    expect(await seen()).toEqual(['upstream', encoding]);
  } finally {
    upstream.close();
  }
});
