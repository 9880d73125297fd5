import { SharedReading } from '../../src/console/cluster/shared-reading';
import { LogBook } from '../../src/console/dev/log-book';
import { TrafficWindow } from '../../src/console/traffic-window';
import { growthOfCalls, parseCallCounts } from '../../src/operate/call-counts';
import { Metrics } from '../../src/runtime/server/metrics';

test("a runtime's metrics give its calls of every trigger, and a 404 is no error", () => {
  const metrics = new Metrics('api');
  for (const status of [200, 404, 429, 500]) metrics.record('web', status, 0.25);
  metrics.record('', 503, 1);
  expect(parseCallCounts(metrics.render(2))).toEqual({ calls: 5, errors: 3, seconds: 2, inFlight: 2 });
  expect(parseCallCounts('<html>')).toBeUndefined();
});

test('counters that start again do not count backwards', () => {
  const before = { calls: 10, errors: 2, seconds: 5 };
  expect(growthOfCalls(before, { calls: 14, errors: 3, seconds: 6 })).toEqual({ calls: 4, errors: 1, seconds: 1 });
  expect(growthOfCalls(before, { calls: 3, errors: 0, seconds: 1 })).toEqual({ calls: 3, errors: 0, seconds: 1 });
});

test('a rate is over the time that was watched, and old errors leave it', () => {
  const window = new TrafficWindow(0);
  expect(window.read(0)).toEqual({ recent: undefined, history: [] });
  window.add({ calls: 50, errors: 5, seconds: 1 }, 0, 5000);
  expect(window.read(5000).recent).toEqual({ callsPerSecond: 10, calls: 50, errors: 5, meanMs: 20 });
  expect(window.read(65_000).recent).toMatchObject({ calls: 0, errors: 0 });
  expect(window.read(65_000).history).toContainEqual([50, 5]);
  expect(window.read(305_000).history).toEqual([]);
});

test('the calls of an hour in which no page was open are no spike', () => {
  const window = new TrafficWindow(0);
  window.add({ calls: 7210, errors: 0, seconds: 0 }, 0, 3_605_000);
  expect(window.read(3_605_000).recent!.callsPerSecond).toBeCloseTo(2);
});

test('pages share a reading, but not one that has failed or that a change has outdated', async () => {
  let count = 0;
  const reading = new SharedReading(async () => (++count === 1 ? Promise.reject(new Error('Away')) : count), 60_000);
  await expect(reading.get()).rejects.toThrow('Away');
  expect([...(await Promise.all([reading.get(), reading.get()])), await reading.get()]).toEqual([2, 2, 2]);
  reading.forget();
  expect(await reading.get()).toBe(3);
});

test('a slow reader of a log gets each kept line once', async () => {
  const book = new LogBook();
  const add = (n: number) => book.add('api', { time: '', level: 'info', message: String(n), fields: {} });
  const left = new AbortController();
  const read: number[] = [];
  add(0);
  for await (const { message } of book.follow('api', left.signal)) {
    if (read.push(Number(message)) === 1) for (let n = 1; n <= 2500; n++) add(n);
    if (message === '2500') setImmediate(() => left.abort());
  }
  expect(read).toEqual([0, ...Array.from({ length: 2000 }, (_, index) => 501 + index)]);
});
