import ts from 'typescript';
import { scheduledJob } from './conformance/jobs';
import { NODE, Pod, type Program } from './support/pod';

const withCode = (source: string, entry = 'index.cjs'): Program => ({ ...NODE, entry, code: { [entry]: source } });
const serve = (source: string, entry?: string) => new Pod(withCode(source, entry)).ready();

afterEach(Pod.stopAll);

test('an ES module may await before it is ready', async () => {
  const pod = await serve(
    'const value = await new Promise((r) => setTimeout(r, 20, 7)); export const handler = () => value;',
    'a b#.mjs',
  );
  expect((await pod.internal.call()).json).toBe(7);
});

test.each([
  ['a top-level await', withCode('await new Promise(() => {});', 'index.mjs')],
  ['a job', withCode('exports.handler = () => new Promise(() => {});')],
])('%s that can never end is a failure', async (_name, program) => {
  const pod = scheduledJob(program, '');
  expect([await pod.exited, pod.lines[0].message]).toEqual([1, expect.stringContaining('nothing can settle')]);
});

test('a stray rejection fails a job', async () => {
  const pod = scheduledJob(withCode('exports.handler = async () => { Promise.reject(new Error("lost")); };'), '');
  expect([await pod.exited, (await pod.logged({ level: 'error' })).error.message]).toEqual([1, 'lost']);
});

test('a job ends although its code keeps a timer', async () => {
  expect(await scheduledJob(withCode('setInterval(() => {}, 1000); exports.handler = () => {};'), '').exited).toBe(0);
});

test('SIGTERM ends a load that hangs', async () => {
  const pod = new Pod(
    withCode('console.log("loading"); await new Promise((r) => setTimeout(r, 600000));', 'index.mjs'),
  );
  await pod.logged({ message: 'loading' });
  pod.kill('SIGTERM');
  expect([await pod.exited, pod.lines[1].message]).toEqual([1, 'Received SIGTERM while the code was loading']);
});

test('a stack names the source that a map points to', async () => {
  const source = 'type A = 1;\nexport function handler() {\n  throw new Error("a");\n}';
  const pod = await serve(ts.transpile(source, { module: ts.ModuleKind.CommonJS, inlineSourceMap: true }, 'shop.ts'));
  await pod.internal.call();
  expect((await pod.logged({ level: 'error' })).error.stack).toMatch(/shop\.ts:3:9/);
});

test('a context can be spread, and has nothing else', async () => {
  const pod = await serve(
    'exports.handler = (event, context) => [Object.keys({ ...context }), { ...context }.signal.aborted];',
  );
  expect((await pod.internal.call()).json).toEqual([['log', 'publish', 'invoke', 'workflow', 'signal'], false]);
});

test('an error is logged with its cause but not its other properties', async () => {
  const pod = await serve(`exports.handler = (event, { log }) => {
    log.error('failed', Object.assign(new Error('outer', { cause: new Error('inner') }), { token: 'private' }));
    log.info({ not: 'text' }, { big: 1n });
    throw undefined;
  };`);
  expect((await pod.internal.call()).status).toBe(500);
  await pod.logged({ message: 'The handler failed' });
  expect(pod.lines.slice(1, 3)).toMatchObject([
    { error: { message: 'outer', cause: { message: 'inner' } } },
    { message: "{ not: 'text' }", big: '1' },
  ]);
  expect(JSON.stringify(pod.lines)).not.toContain('private');
});

test.each([
  'new ReadableStream({ start: (c) => c.enqueue("a"), cancel: () => console.log("stopped") })',
  'new (require("node:stream").Readable)({ construct(done) { this.push("a"); done(); }, read() {}, destroy: (e, done) => done(console.log("stopped")) })',
])('an idle stream is stopped when its reader hangs up: %s', async (stream) => {
  const pod = await serve(`exports.handler = () => ${stream};`);
  (await pod.internal.begin({})).destroy();
  await pod.logged({ message: 'stopped' });
  expect(await pod.internal.metric('cdk8s_fn_calls_in_flight{function="probe"} 0')).toContain('code="200"} 1');
});

test('a fetched response is passed on without the encoding that fetch has undone', async () => {
  const pod = await serve(`exports.handler = ({ http }) => http.path === '/origin'
    ? new Response(require('node:zlib').gzipSync('plain'), { headers: { 'content-encoding': 'gzip' } })
    : fetch('http://' + http.headers.host + '/origin');`);
  const { text, headers } = await pod.internal.call();
  expect([text, headers['content-encoding']]).toEqual(['plain', undefined]);
});

test('requests that are sent ahead are bounded, and those of a closed connection no longer count', async () => {
  const pod = await serve('exports.handler = () => "ok";');
  const pipeline = (count: number) =>
    pod.internal.wire(`${'GET /_fn/live HTTP/1.1\r\nHost: a\r\n\r\n'.repeat(count)}GET / HTTP/1.0\r\n\r\n`).closed;
  const answersIn = (text: string) => text.split('HTTP/1.1 200').length - 1;
  expect(answersIn(await pipeline(1500))).toBeLessThan(1500);
  for (let round = 0; round < 2; round++) expect(answersIn(await pipeline(900))).toBe(901);
});
