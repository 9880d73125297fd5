import { EVENT_HEADERS } from './support/client';
import { evaluator } from './support/evaluate';
import { NODE, Pod, usePod } from './support/pod';

const source = 'exports.handler = (event, context) => eval(event.data);';
const pod = usePod({ ...NODE, entry: 'index.cjs', code: { 'index.cjs': source } });
const returning = evaluator(pod);

afterAll(Pod.stopAll);

test.each([
  ['new Blob(["A", "B"], { type: "text/csv" })', 'text/csv', 'AB'],
  ['new File(["AB"], "a")', 'application/octet-stream', 'AB'],
  ['new Map([["a", new Set([1, 2])], [3, null]])', 'application/json', '{"3":null,"a":[1,2]}'],
  ['({ pairs: new Map([[{ a: 1 }, 2]]) })', 'application/json', '{"pairs":[[{"a":1},2]]}'],
  [
    '({ status: 200, a: {}, b: null, c: new URL("http://a") })',
    'application/json',
    '{"status":200,"a":{},"b":null,"c":"http://a/"}',
  ],
])('%s is sent whole, with no warning', async (expression, type, text) => {
  expect(await returning(expression)).toMatchObject({
    status: 200,
    headers: { 'content-type': type },
    text,
    lines: [],
  });
});

test.each([
  ['({ user: Promise.resolve(1) })', 'The Promise at user cannot be sent as JSON. Await it first.'],
  ['({ rows: [1, { mean: 0 / 0 }] })', 'The NaN at rows[1].mean cannot be sent'],
  ['({ rows: [{ id: 1n }] })', 'The BigInt at rows[0].id cannot be sent'],
  ['[new Headers({ a: "b" })]', 'The Headers at [0] cannot be sent'],
  ['Object.assign(new TypeError("a"), { code: 1 })', 'returned an error. Throw it instead.'],
])('%s fails, and the log names the part', async (expression, message) => {
  expect(await returning(expression)).toMatchObject({
    status: 500,
    lines: [{ error: { message: expect.stringContaining(message) } }],
  });
});

test('an object that a Response has turned into text breaks the answer off', async () => {
  await expect(pod().internal.call({ id: 'text', json: 'new Response({ a: 1 })' })).rejects.toThrow('aborted');
  expect((await pod().logged({ callId: 'text' })).error.message).toContain('use Response.json(value)');
});

test.each([
  ['[1, 2].map(async (n) => n)', 500],
  ['({ saved: [Promise.resolve(1)] })', 500],
  ['new Error("a")', 500],
  ['({ mean: 0 / 0, id: 1n, context })', 202],
])('an event whose handler returns %s gets %i', async (json, status) => {
  expect((await pod().internal.call({ json, headers: EVENT_HEADERS })).status).toBe(status);
});

test('a logged error keeps its plain fields, and nothing that may hold a credential', async () => {
  const own = '{ code: "E1", status: 503, token: "hush", config: { a: "hush" }, input: "pg://u:hush@db/a" }';
  const { lines } = await returning(
    `context.log.info("a", { seen: new Set([1]), error: Object.assign(new AggregateError([new Error("first")], "all", { cause: "why" }), ${own}) })`,
  );
  expect(lines).toMatchObject([
    {
      seen: [1],
      error: { code: 'E1', status: 503, input: 'pg://REDACTED@db/a', cause: 'why', errors: [{ message: 'first' }] },
    },
  ]);
  expect(JSON.stringify(lines)).not.toContain('hush');
});
