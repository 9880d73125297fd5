import { join } from 'node:path';
import { DEAD, DELAYED, Site, lineOf } from './site';
import * as runner from '../../../src/runner';
import { folderWith } from '../../runner/support/cli';
import { failureOf } from '../../runner/support/sandbox';

const LARGE = '9007199254740993';

let site: Site;
beforeAll(async () => {
  site = await Site.start({ triggers: { 'on-order': 'bill', audit: 'mail' } });
}, 120_000);
afterAll(() => site.stop());
afterEach(async () => {
  for (const trigger of Object.keys(await site.held())) await purge(trigger);
});

const purge = (trigger: string, options = {}) =>
  runner.purgeQueue(site.box.cluster, { ...site.where, trigger, ...options });
const load = (input: runner.ImportQueuesOptions['input'], options = {}) =>
  runner.importQueues(site.box.cluster, { ...site.where, input, ...options });
const peek = (trigger: string, options = {}) =>
  runner.peekQueue(site.box.cluster, { ...site.where, trigger, ...options });
const fileOf = (content: string | Buffer) => join(folderWith({ 'events.jsonl': content }), 'events.jsonl');

test('an export, a purge and an import give back every event in its state, byte for byte', async () => {
  const bodies = [`{"n":${LARGE}}`, `{\r\n  "n": ${LARGE}\r\n}\n`, ' 1', 'null', '"\u202e\u2028"'];
  const json = { 'content-type': 'application/json' };
  for (const body of bodies) await site.publish('Channel/orders', { data: Buffer.from(body), headers: json });
  await site.publish('Channel/orders', { data: Buffer.from('a\n\u202e'), headers: { 'content-type': 'text/plain' } });
  await site.publish('Channel/orders', { data: Buffer.of(0, 255, 10) });
  await site.put('on-order', DELAYED);
  await site.put('on-order', DEAD);
  await site.put('fulfil/2');
  const before = await peek('on-order');
  expect(before[1].eventJson).toContain(bodies[1]);

  const { stdout, stderr, code } = await site.cli(['queues', 'export']);
  expect([code, stderr]).toEqual([0, 'Exported: 17 events.\n']);
  const triggers = stdout.split('\n').flatMap((line) => (line ? JSON.parse(line).trigger : []));
  expect(new Set(triggers)).toEqual(new Set(['audit', 'on-order', 'fulfil/ship']));
  const held = await site.held();
  for (const trigger of Object.keys(held)) await purge(trigger);
  expect(await site.held()).toEqual({});

  expect(await site.cli(['queues', 'import', '-', '--yes'], stdout)).toMatchObject({
    stdout: 'Imported: 17 events.\n',
  });
  expect(await site.held()).toEqual(held);
  const lasting = (events: runner.QueuedEvent[]) =>
    new Set(events.map(({ id, time, ...rest }) => ({ ...rest, time: rest.state === 'dead' && time })));
  expect(lasting(await peek('on-order'))).toEqual(lasting(before));
});

test('many pages go both ways, and a repeated import stores nothing', async () => {
  const lines = Array.from({ length: 450 }, (_, index) =>
    lineOf('audit', DEAD, `"${'x'.repeat(index < 6 ? 9e5 : 1)}"`),
  );
  expect(await load(lines)).toEqual({ status: 'changed', count: 450, skipped: 0 });
  // These have new ids, so the dispatcher takes none for a repeat.
  const exported = runner.exportQueues(site.box.cluster, { ...site.where, trigger: 'audit' });
  expect(await load(exported)).toEqual({ status: 'unchanged', count: 0, skipped: 450 });
  expect(await peek('audit', { limit: 201 })).toHaveLength(201);
});

test.each<[string, (text: string) => string | Buffer]>([
  ['a byte order mark, CRLF and blank lines', (text) => `\uFEFF${text.replaceAll('\n', '\r\n\r\n')}`],
  ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['no last line break', (text) => text.trimEnd()],
])('a file with %s is imported', async (_, save) => {
  expect(await load(fileOf(save(lineOf('audit', {}, '"é😀"') + lineOf('audit', DEAD))))).toMatchObject({ count: 2 });
  expect((await peek('audit'))[0].eventJson).toContain('"é😀"');
});

test.each<[string | Buffer, string]>([
  [lineOf('audit').slice(0, -9), 'This is not one whole JSON object'],
  [lineOf('audit', { state: 'delayed' }), '"due" must be a time'],
  [lineOf('audit').replace('"type":"test",', ''), 'type'],
  [lineOf('audit', {}, `"${'x'.repeat(2 ** 20)}"`), 'larger than'],
  [lineOf('gone'), 'No trigger "gone" is on JetStream'],
  [Buffer.from(lineOf('audit', {}, '"é"'), 'latin1'), 'not valid UTF-8'],
])('bad input %# is named by its line, and nothing is stored', async (bad, cause) => {
  const good = Array.from({ length: 250 }, () => lineOf('audit')).join('');
  const file = fileOf(Buffer.concat([Buffer.from(good), Buffer.from(bad)]));
  const { message } = await failureOf(load(file));
  expect(message).toContain(`${file}:251: `);
  expect(message).toContain(cause);
  expect(await site.held()).toEqual({});
});

test('an import directs the events of one trigger to another', async () => {
  const lines = [lineOf('gone', DELAYED), lineOf('audit')];
  expect((await failureOf(load(lines, { to: 'on-order' }))).message).toContain('Choose one with --trigger');
  expect((await failureOf(load(lines, { trigger: 'gon' }))).message).toContain('It has those of: gone, audit.');
  expect(await load(lines, { trigger: 'gone', to: 'fulfil/2' })).toMatchObject({ count: 1 });
  expect(await site.held()).toEqual({ 'fulfil/ship': [0, 1, 0] });
});

test('move and purge ask first, and keep to the states', async () => {
  await load([{}, DELAYED, DEAD].map((fields) => lineOf('audit', fields)));
  const confirm = jest.fn().mockReturnValue(false);
  expect(await purge('audit', { confirm })).toEqual({ status: 'declined', count: 0 });
  expect(confirm.mock.calls[0][0]).toContain('Delete 1 due event, 1 delayed event and 1 dead letter of "audit"');
  expect(await site.cli(['queues', 'purge', 'audit'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/--yes/),
  });
  expect((await site.cli(['queues', 'move', 'audit', 'on-ordr', '-y'])).stderr).toContain('on-order');

  expect((await site.cli(['queues', 'move', 'audit', 'on-order', '-y'])).stdout).toBe('Moved: 3 events.\n');
  expect((await site.cli(['queues', 'peek', 'on-order'])).stdout).toMatch(/delayed .* 2099-01-01T00:00:00Z/);
  expect((await site.cli(['queues', 'purge', 'on-order', '--state', 'delayed', '-y'])).stdout).toContain('1 event.');
  expect((await site.cli(['queues', 'list'])).stdout).toMatch(/^on-order +events +1 +\w+ +0 +1$/m);
});

test('dead letters are printed with their exact numbers', async () => {
  await load([lineOf('audit', DEAD, `{"n":${LARGE}}`)]);
  const { stdout } = await site.cli(['dead-letters', 'list', '-o', 'json']);
  expect(stdout).toContain(`"n": ${LARGE}\n`);
  const [letter] = JSON.parse(stdout).deadLetters;
  expect(Object.keys(letter)).toEqual(['id', 'trigger', 'time', 'attempts', 'status', 'reason', 'event']);
  expect((await site.cli(['dead-letters', 'show', letter.id])).stdout).toContain(`"n": ${LARGE}\n`);
});
