import type { Entry, Stored } from '../../src/engine/ports';
import { Timers } from '../../src/runtime/dispatcher/store/timers';

// A test cannot set a server's clock, or make it fail to release a schedule, so these stand in for the streams.

const [MINUTE, HOUR] = [60_000, 3_600_000];

function storeWith(delayed: Pick<Stored, 'storedAt' | 'due'>[]) {
  const left = delayed.map((times, index) => ({ ...times, position: index + 1, key: [index], event: { body: '' } }));
  const moved: Entry[] = [];
  const removed: number[] = [];
  const shelves = {
    list: (_shelf: string, _queue: string, after = 0) =>
      left.filter(({ position }) => position > after && !removed.includes(position)),
    remove: (_stream: string, position: number) => removed.push(position),
  };
  const census = { queues: new Map([['work', { config: {}, state: { messages: left.length } }]]) };
  const timers = new Timers({} as any, census as any, shelves as any, async (entry) => moved.push(entry));
  return { timers, moved, removed };
}

test('after the clock is set back, a delay lasts no longer than was asked', async () => {
  const now = Date.now();
  const { timers, moved, removed } = storeWith([
    { storedAt: now - 2 * HOUR, due: now + HOUR },
    { storedAt: now, due: now + MINUTE },
  ]);
  timers.hear(now);
  await timers.followClock();
  expect(moved).toEqual([]);
  timers.hear(now - HOUR);
  await timers.followClock();
  expect(removed).toEqual([2]);
  expect(Math.round((moved[0].due! - (now - HOUR)) / MINUTE)).toBe(1);
});

test('an event that the server did not release is found behind any number of long delays', async () => {
  const now = Date.now();
  const long = Array.from({ length: 300 }, () => ({ storedAt: now - HOUR, due: now + HOUR }));
  const { timers, moved, removed } = storeWith([...long, { storedAt: now - HOUR, due: now - 2 * MINUTE }]);
  for (let look = 0; look < 3; look++) await timers.releaseOverdue();
  expect([moved, removed]).toMatchObject([[{ shelf: 'due' }], [301]]);
});
