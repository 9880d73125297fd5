import { setImmediate } from 'node:timers/promises';
import fc from 'fast-check';
import { Random } from './model/random';
import { PARTIAL_STATUS } from '../../src/contract/batch';
import { hubPath, MAX_BLOCKED_KEYS, QueueConfig } from '../../src/contract/dispatcher';
import { readBatchResult } from '../../src/engine/batch-results';
import { ACCEPTED, Result, resultOf, spreadPause } from '../../src/engine/delivery-rules';
import { Engine } from '../../src/engine/engine';
import { MemoryLead } from '../../src/engine/memory/memory-lead';
import { MemoryStore } from '../../src/engine/memory/memory-store';
import { Leg, Unreachable } from '../../src/engine/ports';
import { systemClock } from '../../src/runtime/shared/system-clock';
import { VirtualClock } from '../../src/testing/virtual-clock';

const HUB = hubPath('Channel', 'ns', 'work');
const HOUR = 3_600_000;
const status = (code: number, body = '') => resultOf({ ...ACCEPTED, status: code, body: Buffer.from(body) });

/** One queue on a virtual clock, whose engine can be rolled out. */
class Rig {
  public readonly clock = new VirtualClock();
  public readonly store = new MemoryStore(this.clock);
  public readonly warnings: string[] = [];
  public engine!: Engine;

  constructor(
    private readonly delivery: Partial<QueueConfig['delivery']>,
    private readonly maxConcurrency: number,
    private readonly send: (legs: readonly Leg[]) => Promise<Result> | Result,
  ) {
    this.rollOut();
  }

  public rollOut() {
    const { store, clock, maxConcurrency, engine: old } = this;
    const delivery = { retries: 1000, backoff: { policy: 'linear', delayMs: 100 }, ...this.delivery } as const;
    const target = { kind: 'url', url: 'http://fn', timeoutMs: HOUR, isService: true } as const;
    const queues = [{ name: 'work', purpose: 'work', hub: HUB, target, delivery, maxConcurrency }];
    const observer = {
      tried() {},
      settled() {},
      warn: (...said: unknown[]) => this.warnings.push(JSON.stringify(said)),
    };
    const transport = { send: async (leg: Leg) => this.send(leg.batch ?? [leg]) };
    this.engine = new Engine({ name: 'events', hubs: [HUB], queues }, { store, clock, observer, transport });
    this.engine.start();
    void old?.stop();
  }

  /** An id is a key and a number. */
  public publish(ids: readonly string[]) {
    const eventOf = (id: string) => ({ attributes: { id, subject: id.replace(/-?\d+$/, '') }, body: Buffer.from(id) });
    return this.engine.hubs.publishAll(HUB, ids.map(eventOf));
  }

  public async advance(ms: number) {
    const end = this.clock.now() + ms;
    const watched = jest.spyOn(this.clock, 'sleep');
    do {
      do await (watched.mockClear(), setImmediate().then(() => setImmediate()));
      while (watched.mock.calls.length > 0);
    } while (this.clock.fireNext(end));
    watched.mockRestore();
    this.clock.passTo(end);
  }

  public async state() {
    return (await this.engine.states())[0];
  }
}

const idsIn = (legs: readonly Leg[]) => legs.map(({ event }) => event.attributes.id);
const numbered = (key: string, length: number) => Array.from({ length }, (_, n) => `${key}${n}`);

const settings = fc.record({
  seed: fc.nat(),
  orderBy: fc.constantFrom('subject', 'subject', undefined),
  maxSize: fc.constantFrom(undefined, 1, 3, 8),
  maxWaitMs: fc.constantFrom(0, 300),
  rate: fc.constantFrom(undefined, 8, 50),
  maxConcurrency: fc.constantFrom(1, 3, 100),
  hasRoom: fc.boolean(),
});

test('through failures and rollouts, each event is handled once, in the order of its key, within the slots and the rate', async () => {
  const property = fc.asyncProperty(fc.noBias(settings), async (setting) => {
    const { orderBy, maxSize, maxWaitMs, rate, maxConcurrency } = setting;
    const random = new Random(setting.seed);
    const [published, handled, triedAt, faults] = [[], [], [], []] as [string[], string[], number[], string[]];
    const running = new Set<readonly Leg[]>();
    const keyOf = (id: string) => (orderBy && id.replace(/\d+$/, '')) || id;
    const isPoison = (id: string) => id.endsWith('13');

    const send = async (legs: readonly Leg[]): Promise<Result> => {
      if (random.percent(5)) throw new Unreachable('no pod');
      const ids = idsIn(legs);
      const busy = new Set([...running].flatMap(idsIn).map(keyOf));
      if (ids.some((id) => busy.has(keyOf(id)))) faults.push(`${ids} overlaps a call of its key`);
      if (running.add(legs).size > maxConcurrency) faults.push(`${ids} is over the concurrency`);
      if (ids.length > (maxSize ?? 1)) faults.push(`${ids} is too large`);
      triedAt.push(...ids.map(() => rig.clock.now()));
      await rig.clock.sleep(1 + random.below(random.percent(5) ? 8000 : 50));
      running.delete(legs);
      if (ids.some(isPoison)) return status(400);
      if (random.percent(15)) return status(random.pick([500, 429])!);
      const failed = maxSize ? ids.flatMap((_, index) => (random.percent(10) ? { index } : [])) : [];
      const isBehindFailure = (id: string, at: number) =>
        failed.some(({ index }) => index <= at && keyOf(ids[index]) === keyOf(id));
      handled.push(...ids.filter((id, at) => !isBehindFailure(id, at)));
      return failed.length > 0 ? status(PARTIAL_STATUS, JSON.stringify({ failed })) : status(200);
    };
    const batch = maxSize ? { maxSize, maxBytes: Infinity, maxWaitMs } : undefined;
    const rig: Rig = new Rig(
      { orderBy, batch, rateLimit: rate ? { events: rate, perMs: 1000 } : undefined },
      maxConcurrency,
      send,
    );

    const setAside = jest.spyOn(MemoryLead.prototype, 'setAside');
    if (!setting.hasRoom) setAside.mockResolvedValue(undefined);
    for (let step = 0; step < 20; step++) {
      const ids = numbered('', random.below(8)).map(
        (_, n) => `${random.pick(['a', 'b', 'c', ''])}${published.length + n}`,
      );
      published.push(...ids);
      await rig.publish(ids);
      if (random.percent(15)) rig.rollOut();
      await rig.advance(random.below(500));
    }
    setAside.mockRestore();
    await rig.advance(HOUR);

    const byKey = (ids: string[]) => [...ids].sort((a, b) => keyOf(a).localeCompare(keyOf(b)));
    expect([...faults, ...rig.warnings]).toEqual([]);
    expect(byKey(handled)).toEqual(byKey(published.filter((id) => !isPoison(id))));
    expect(rig.store.deadLetters.map(({ event }) => event.attributes.id).sort()).toEqual(
      published.filter(isPoison).sort(),
    );
    expect(await rig.state()).toMatchObject({ backlog: 0, delayed: 0 });
    expect(rate ? triedAt.filter((time, index) => triedAt[index + rate] < time + 1000) : []).toEqual([]);
  });
  await fc.assert(property, {
    seed: Number(process.env.FUZZ_SEED ?? 1),
    numRuns: Number(process.env.FUZZ_RUNS ?? 150),
  });
}, 600_000);

test.each([
  ['fails', (_rig: Rig) => status(500), 0],
  ['is slow', (rig: Rig) => rig.clock.sleep(HOUR).then(() => status(200)), 5000],
])('a key that %s, with more events than a leader keeps in memory, holds up no other', async (_, first, patienceMs) => {
  const seen: string[] = [];
  const backoff = { policy: 'exponential', delayMs: HOUR } as const;
  const rig: Rig = new Rig({ orderBy: 'subject', backoff }, 2, (legs) =>
    seen.push(...idsIn(legs)) === 1 ? first(rig) : status(200),
  );
  await rig.publish([...numbered('a', 5000), 'b0']);
  await rig.advance(2 * patienceMs);
  expect([seen, await rig.engine.backlogOf('work')]).toEqual([['a0', 'b0'], patienceMs === 0 ? 0 : 1]);
  rig.rollOut();
  await rig.advance(HOUR);
  expect(seen.slice(-4999)).toEqual(numbered('a', 5000).slice(1));
  expect(await rig.state()).toMatchObject({ backlog: 0, blocked: undefined });
});

test('past the limit of blocked keys the other events wait, and none is lost', async () => {
  const [seen, count] = [new Set<string>(), MAX_BLOCKED_KEYS + 5000];
  let isWell = false;
  const backoff = { policy: 'exponential', delayMs: HOUR } as const;
  const rig = new Rig(
    { orderBy: 'subject', backoff },
    1000,
    ([{ event }]) => (seen.add(event.attributes.id), status(isWell ? 200 : 500)),
  );
  await rig.publish(numbered('key', count).map((key) => `${key}-0`));
  await rig.advance(0);
  expect(seen.size).toBeLessThan(count);
  expect(await rig.state()).toMatchObject({ backlog: count, blocked: { count: seen.size } });
  isWell = true;
  await rig.advance(HOUR);
  expect([seen.size, (await rig.state()).backlog]).toEqual([count, 0]);
}, 60_000);

test('a key counts as blocked until its failed event is handled', async () => {
  const rig: Rig = new Rig({ orderBy: 'subject' }, 1, ([{ attempt, event }]) =>
    attempt === 1 && event.attributes.id === 'a0' ? status(500) : rig.clock.sleep(HOUR).then(() => status(200)),
  );
  await rig.publish(['a0', 'a1']);
  await rig.advance(HOUR / 2);
  expect((await rig.state()).blocked).toMatchObject({ count: 1, keys: [{ key: 'a', attempts: 1 }] });
  await rig.advance(HOUR);
  expect(await rig.state()).toMatchObject({ backlog: 1, blocked: undefined });
});

test('long keys that begin alike are two keys', async () => {
  const seen: string[] = [];
  const rig = new Rig(
    { orderBy: 'subject', backoff: { policy: 'exponential', delayMs: HOUR } },
    1,
    (legs) => (seen.push(...idsIn(legs)), status(500)),
  );
  const ids = ['a0', 'b0', 'a1'].map((end) => 'x'.repeat(200) + end);
  await rig.publish(ids);
  await rig.advance(0);
  expect(seen).toEqual(ids.slice(0, 2));
});

test('a batch ends at its size in bytes, and an event over that goes alone', async () => {
  const calls: string[][] = [];
  const rig = new Rig(
    { batch: { maxSize: 9, maxBytes: 5, maxWaitMs: 0 } },
    1,
    (legs) => (calls.push(idsIn(legs)), status(200)),
  );
  await rig.publish(['10', '11', '12', '1000000', '13']);
  await rig.advance(0);
  expect(calls).toEqual([['10', '11'], ['12'], ['1000000'], ['13']]);
});

test.each(['', 'null', '{"failed":{}}', '{"failed":[null]}', '{"failed":[{"index":2}]}', '{"failed":[{"index":"0"}]}'])(
  'a 207 with the body %j fails the whole batch',
  (body) => expect(readBatchResult(status(PARTIAL_STATUS, body), 2).whole).toMatchObject({ succeeded: false }),
);

test('pauses differ, are no shorter than asked, and never pass the longest', () => {
  const pausesOf = (ms: number) =>
    numbered('', 200).map(() =>
      spreadPause(ms, { backoff: { policy: 'linear', delayMs: 1, maxMs: 1000 } }, systemClock),
    );
  for (const [ms, least] of [
    [100, 100],
    [1000, 750],
  ]) {
    const pauses = pausesOf(ms);
    expect(new Set(pauses).size).toBeGreaterThan(100);
    expect(pauses.filter((pause) => pause < least || pause > Math.min(1.25 * ms, 1000))).toEqual([]);
  }
});
