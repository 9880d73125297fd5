import { NODE, Pod } from './support/pod';
import { holdsBackForSlowReaders, RESPONSE_BYTES, SLOW_READERS_CONFIG } from './support/slow-readers';

afterAll(Pod.stopAll);

const BODY = `Buffer.alloc(${RESPONSE_BYTES})`;
const start = (style: string | undefined, handler: string) =>
  new Pod(NODE, {
    code: { 'app.cjs': `const cached = ${BODY}; exports.handler = ${handler};` },
    config: { ...SLOW_READERS_CONFIG, entry: 'app.cjs', style },
  }).ready();

test.each([
  [undefined, `() => ${BODY}`],
  [undefined, `() => new Response(${BODY})`],
  [undefined, `function* () { yield ${BODY}; }`],
  ['fetch', `() => new Response(${BODY})`],
  ['node-http', `(_, response) => response.end(${BODY})`],
  ['node-http', `(_, response) => response.end(${BODY}.toString())`],
  [
    'node-http',
    '(_, response) => { for (let i = 0; i < 1024; i++) response.write(Buffer.alloc(16384)); response.end(); }',
  ],
])('under the style %s, slow readers of %s make further calls wait', async (style, handler) => {
  await holdsBackForSlowReaders(await start(style, handler));
});

test('a body that an app sends to every caller counts once', async () => {
  const pod = await start('node-http', '(_, response) => response.end(cached)');
  const responses = [];
  for (let count = 0; count < 6; count++) responses.push(await pod.internal.begin({}));
  expect(responses.map(({ statusCode }) => statusCode)).toEqual(Array(6).fill(200));
  for (const response of responses) response.destroy();
});
