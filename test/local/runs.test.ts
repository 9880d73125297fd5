import { join } from 'node:path';
import { inline, start } from './support';
import { attempt, ROOT } from '../support/run';
import { workflow } from '../support/synth';

const CODE = inline(`async ({ data }, w) => {
  await w.step('flaky', ({ attempt }) => { if (attempt === 1) throw new Error('Not \\u001b[2Jyet'); }, { backoffSeconds: 0 });
  if (data.isBuggy) data.missing.field;
  return w.waitFor('go');
}`);

let runs: (...args: string[]) => ReturnType<typeof attempt>;
beforeAll(async () => {
  const app = await start((chart) => workflow(chart, 'flow', { code: CODE }), { clock: 'manual' });
  for (const id of ['a', 'b']) await app.workflow('flow').start({ id, data: {} });
  await app.workflow('flow').start({ id: 'bug', data: { isBuggy: true } });
  const url = `http://localhost:${app.port}`;
  runs = (...args) => attempt(process.execPath, [join(ROOT, 'dist/cli/main.js'), 'runs', ...args, '--url', url]);
});

test('list says what each run waits for, or why it has paused', async () => {
  expect((await runs('list')).stdout).toMatch(/flow +a +waiting +\S+ +for "go"/);
  const { stdout } = await runs('list', 'flow', '--status', 'paused');
  expect(stdout.trimEnd().split('\n').slice(1)).toEqual([
    expect.stringMatching(/bug +paused .* at "flaky": Cannot read/),
  ]);
});

test('show draws the tries, and prints no control character', async () => {
  const { stdout } = await runs('show', 'flow', 'a');
  expect(stdout).toMatch(/flaky +step +succeeded +2 .*\ngo +signal +waiting/);
  expect([stdout.includes('Try 1 of "flaky" failed: Not'), stdout.includes('\u001b[2J')]).toEqual([true, false]);
});

test('signal, cancel and retry change runs', async () => {
  expect(await runs('signal', 'flow', 'a', 'go', '-d', '{"by":"finance"}')).toMatchObject({ status: 0 });
  expect(await runs('cancel', 'flow', 'b', '--yes')).toMatchObject({ status: 0 });
  expect((await runs('retry', 'flow', '--paused')).stdout).toContain('Runs resumed: 1.');
  const { runs: listed } = JSON.parse((await runs('list', '-o', 'json')).stdout);
  expect(Object.fromEntries(listed.map(({ id, status }: any) => [id, status]))).toEqual({
    a: 'succeeded',
    b: 'cancelled',
    bug: 'paused',
  });
});

test.each([
  [['show', 'flo', 'a'], /Did you mean "flow"/],
  [['show', 'flow', 'z'], /has no run "z"/],
  [['signal', 'flow', 'bug', 'go', '-d', 'yes'], /must be JSON/],
  [['retry', 'flow'], /id or --paused/],
])('%j says what is wrong', async (args, message) => {
  const { status, stderr } = await runs(...args);
  expect([status > 0, stderr]).toEqual([true, expect.stringMatching(message)]);
});
