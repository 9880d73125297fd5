import { RepairPace, Retries } from '../../src/release/watch/pacing';

const times = <T>(count: number, make: () => T) => Array.from({ length: count }, make);
const [SECOND, MINUTE] = [1000, 60_000];
/** The first and the longest pause between repairs, and the calm that ends a fight. */
const REPAIR_MS = [250, MINUTE, 2 * MINUTE];

function expectDoubling(delays: number[], [first, longest]: readonly number[]): void {
  expect(delays).toEqual([first, ...delays.slice(0, -1).map((before) => Math.min(2 * before, longest))]);
  expect(delays.at(-1)).toBe(longest);
}

test.each([
  ['cluster', [SECOND, MINUTE]],
  ['locked', [SECOND, MINUTE]],
  ['input', [5 * SECOND, 5 * MINUTE]],
  ['refused', [5 * SECOND, 5 * MINUTE]],
] as const)('a failure of the kind %s is retried for ever, ever more slowly', (code, range) => {
  const retries = new Retries();
  // Enough doublings to overflow a number.
  const delays = times(1100, () => retries.afterFailure(code));
  expectDoubling(delays, range);
});

test('a failed rollout gets three more tries, whatever else fails between them', () => {
  const [retries, promised] = [new Retries(), [15 * SECOND, MINUTE, 4 * MINUTE]];
  const delays = times(promised.length + 2, () => (retries.afterFailure('cluster'), retries.afterFailedRollout()));
  expect(delays).toEqual([...promised, undefined, undefined]);
});

test('a fight slows repairs until it is over', () => {
  const [first, longest, calm] = REPAIR_MS;
  const pace = new RepairPace();
  let now = 0;
  const delays = times(20, () => {
    const delayMs = pace.delayMs(now);
    pace.noteRepair((now += delayMs));
    return delayMs;
  });
  expectDoubling(delays, [first, longest]);
  expect([pace.delayMs(now + calm), pace.isFight]).toEqual([longest, true]);
  expect([pace.delayMs(now + calm + 1), pace.isFight]).toEqual([first, false]);
});

test('repairs that are far apart are no fight', () => {
  const [first, , calm] = REPAIR_MS;
  const pace = new RepairPace();
  for (let now = 0; now < 20 * calm; now += calm + 1) {
    expect(pace.delayMs(now)).toBe(first);
    pace.noteRepair(now);
    expect(pace.isFight).toBe(false);
  }
});
