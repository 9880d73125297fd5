import { MAX_OPERATIONS, RunHead, WorkflowConfig } from '../../src/contract/workflow';
import type { Operation, TurnEnding } from '../../src/contract/workflow-turn';
import { resultOf } from '../../src/engine/delivery-rules';
import { Engine } from '../../src/engine/engine';
import { MemoryRunStore } from '../../src/engine/memory/memory-run-store';
import { MemoryStore } from '../../src/engine/memory/memory-store';
import { RUN_API } from '../../src/engine/workflows/api';
import { VirtualClock } from '../../src/testing/virtual-clock';

// The engine against a scripted pod, on a clock that the test moves.

const DAY_MS = 86_400_000;
const CONFIG: WorkflowConfig = { name: 'flow', version: 1, retentionMs: DAY_MS, port: 0, turns: 'flow/turns' };

type Pod = (
  report: (operations: Operation[], isIdle?: boolean) => Promise<unknown>,
  turn: number,
) => Promise<TurnEnding>;

async function startRun(pod: Pod) {
  const clock = new VirtualClock();
  const store = new MemoryStore(clock);
  const target = { kind: 'url', url: 'http://flow', timeoutMs: 1 } as const;
  const queue = {
    name: CONFIG.turns,
    purpose: '',
    target,
    delivery: { retries: 0, orderBy: 'subject' },
    maxConcurrency: 1,
  };
  let [turns, busy] = [0, 0];
  const engine: Engine = new Engine(
    { name: 'events', hubs: [], queues: [queue], workflows: [CONFIG] },
    {
      store,
      clock,
      observer: { tried() {}, settled() {}, warn: (message) => console.error(message) },
      runs: { store: new MemoryRunStore(), reportsUrl: () => '', wait: (...wait) => clock.sleep(...wait) },
      transport: {
        async send({ event }) {
          let { token, cursor } = JSON.parse(event.body.toString()).reporting;
          const report = async (operations: Operation[], isIdle?: boolean) =>
            ([{ cursor }] = await engine.workflows.report('flow', [{ token, cursor, operations, isIdle }]));
          busy++;
          const ending = await pod(report, ++turns).finally(() => busy--);
          return resultOf({ status: 200, headers: {}, body: Buffer.from(JSON.stringify(ending)) });
        },
      },
    },
  );
  engine.start();
  const { ask } = engine.workflows;
  const pass = async (ms: number) => {
    const end = clock.now() + ms;
    do for (let turn = 0; turn < 30 || busy > 0; turn++) await new Promise(setImmediate);
    while (clock.fireNext(end));
    clock.passTo(end);
  };
  const start = () => RUN_API['/start'](engine.workflows, 'flow', { id: 'one' });
  await start();
  await pass(0);
  const head = async (): Promise<RunHead | undefined> => (await ask('flow', 'list', {})).runs[0];
  return { engine, store, ask, pass, start, head, turns: () => turns };
}

const step = (name: string, value = '1'): Operation => ({ kind: 'step', name, attempt: 1, ms: 0, value });
const WAITING: TurnEnding = { outcome: 'waiting' };

test.each([
  ['steps', MAX_OPERATIONS + 1, '1', `"s${MAX_OPERATIONS}" is past the ${MAX_OPERATIONS} steps`],
  ['bytes', 90, JSON.stringify('x'.repeat(200_000)), '"s83" takes the run past its 16777216 bytes'],
])('a run pauses at its limit of %s, and can still be undone', async (_, count, value, message) => {
  const run = await startRun(async (report, turn) => {
    await report(
      turn === 1
        ? [...Array(count).keys()].map((n) => step(`s${n}`, value))
        : [{ ...step('undo:s0'), kind: 'undo' } as Operation],
    );
    return turn === 1 ? WAITING : { outcome: 'threw', error: { message: 'Cancelled' } };
  });
  expect(await run.head()).toMatchObject({ status: 'paused', error: { message: expect.stringContaining(message) } });
  await run.ask('flow', 'cancel', { id: 'one' });
  await run.pass(0);
  const { head, entries } = (await run.ask('flow', 'show', { id: 'one' })).run;
  expect([head.status, entries.at(-2)]).toMatchObject(['cancelled', { type: 'done', name: 'undo:s0' }]);
});

test('a report that comes twice is stored once', async () => {
  const run = await startRun(async (report) => {
    for (let sent = 0; sent < 2; sent++) await report([step('a'), { kind: 'sleep', name: 'nap', seconds: 60 }]);
    return report([], true).then(() => WAITING);
  });
  expect(await run.head()).toMatchObject({ status: 'waiting', length: 3, waitsFor: 'nap' });
});

test('a mismatch is tried again for as long as a rollout may take, and then pauses the run', async () => {
  const run = await startRun(async () => ({ outcome: 'mismatch', stored: 'charge', asked: 'pay' }));
  await run.pass(120_000);
  expect(await run.head()).toMatchObject({ status: 'running', error: { step: 'charge' } });
  await run.pass(120_000);
  expect(await run.head()).toMatchObject({ status: 'paused', error: { step: 'charge' } });
  expect(run.turns()).toBeLessThan(20);
});

test('a mismatch that a later pod does not have leaves no trace', async () => {
  const run = await startRun(async (_, turn) =>
    turn < 4 ? { outcome: 'outdated', version: 0 } : { outcome: 'returned' },
  );
  await run.pass(60_000);
  expect(await run.head()).toMatchObject({ status: 'succeeded', length: 2, error: undefined });
});

test('an ended run is deleted after its time, which frees its id', async () => {
  const run = await startRun(async () => ({ outcome: 'returned' }));
  for (const isKept of [true, false]) {
    await run.pass(0.6 * DAY_MS);
    await run.engine.workflows.sweep();
    expect((await run.head()) !== undefined).toBe(isKept);
  }
  expect(run.engine.workflows.counts.get('flow')!.succeeded).toBe(0);
  expect(await run.start()).toEqual({ id: 'one', isNew: true });
});

test('a run whose timer the store has lost is woken all the same', async () => {
  const run = await startRun(async (report, turn) => {
    if (turn > 1) return { outcome: 'returned' };
    await report([{ kind: 'sleep', name: 'year', seconds: 365 * 86_400 }]);
    return report([], true).then(() => WAITING);
  });
  expect(await run.store.purge('delayed', CONFIG.turns)).toBe(1);
  await run.pass(366 * DAY_MS);
  await run.engine.workflows.sweep();
  await run.pass(0);
  expect(await run.head()).toMatchObject({ status: 'succeeded' });
});

test('an imported run wakes at its time, with no event of its old queue', async () => {
  const before = await startRun(async (report) => {
    await report([{ kind: 'sleep', name: 'nap', seconds: 3600 }]);
    await report([], true);
    return WAITING;
  });
  const [{ head, entries }] = (await before.ask('flow', 'export', {})).runs;

  const after = await startRun(async () => ({ outcome: 'returned' }));
  await after.ask('flow', 'import', { runs: [{ head: { ...head, id: 'two' }, entries }] });
  const status = async () => (await after.ask('flow', 'list', {})).runs.find(({ id }) => id === 'two')!.status;
  await after.pass(3_599_000);
  expect(await status()).toBe('waiting');
  await after.pass(2000);
  expect(await status()).toBe('succeeded');
});
