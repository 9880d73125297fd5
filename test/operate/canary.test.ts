import fc from 'fast-check';
import { Evidence, judge } from '../../src/operate/canary/judge';
import { Shift } from '../../src/operate/canary/split';
import { Tally, parseSample } from '../../src/operate/canary/tally';
import { Metrics } from '../../src/runtime/server/metrics';

const split = (weights: Record<string, number>) =>
  Object.entries(weights).map(([target, weight]) => ({ target, weight }));

describe('counting', () => {
  test("takes one trigger's calls from the runtime's metrics, and blames the function only for its own failures", () => {
    const metrics = new Metrics('shop');
    for (const status of [200, 302, 404, 408, 429, 499, 500, 504]) metrics.record('shop', status, 1);
    for (const trigger of ['', 'shop-admin']) metrics.record(trigger, 500, 1);
    expect(parseSample(metrics.render(3), 'shop')).toEqual({ requests: 8, errors: 4, inFlight: 3 });
    expect(parseSample('<html>', 'shop')).toBeUndefined();
  });

  test('leaves out history, and follows pods that come, restart and go', () => {
    const tally = new Tally(new Set(['old', 'slow']));
    tally.add('old', { requests: 100, errors: 50 });
    tally.add('old', { requests: 110, errors: 51 });
    tally.add('slow', { requests: 900, errors: 900 });
    expect(tally.total).toEqual({ requests: 10, errors: 1 });
    tally.add('new', { requests: 5, errors: 2 });
    tally.add('old', { requests: 3, errors: 3 });
    tally.add('new', { requests: 9, errors: 0 });
    expect(tally.total).toEqual({ requests: 27, errors: 6 });
  });
});

describe('a step', () => {
  const rules = { to: 'next', intervalMs: 60, minRequests: 20, maxErrorPercent: 5, timeoutMs: 300, callTimeoutMs: 30 };

  test.each<[string, number, number, number, Partial<Evidence>, string]>([
    ['at the limit', 100, 5, 60, {}, 'pass'],
    ['just over the limit', 100, 6, 60, {}, 'errors'],
    ['that is not over', 100, 0, 59, {}, 'wait'],
    ['with bad luck early on', 20, 2, 1, {}, 'wait'],
    ['with one early error', 1, 1, 1, {}, 'wait'],
    ['that is clearly failing', 3, 3, 1, {}, 'errors'],
    ['with too few requests', 19, 0, 359, {}, 'wait'],
    ['with too few requests for too long', 19, 0, 360, {}, 'no-traffic'],
    ['with a call or two running', 100, 0, 60, { pending: 2 }, 'pass'],
    ['whose calls pile up', 100, 0, 60, { pending: 50 }, 'wait'],
    ['whose running calls have had time to fail', 100, 0, 90, { pending: 50 }, 'pass'],
    ['with a pod that cannot be read', 100, 0, 60, { blindSpot: 'silent' }, 'wait'],
    ['with a crash', 100, 0, 60, { trouble: 'crashed' }, 'unhealthy'],
    ['that the gateway has not seen', 100, 0, 60, { routeLag: 'unseen' }, 'wait'],
    ['that the gateway never sees', 100, 0, 360, { routeLag: 'unseen' }, 'cluster'],
  ])('%s', (_, requests, errors, durationMs, evidence, expected) => {
    const judgement = judge({ percent: 5, requests, errors, durationMs }, { pending: 0, ...evidence }, rules);
    expect(typeof judgement === 'string' ? judgement : judgement.cause).toBe(expected);
  });

  const backsOutEarly = (requests: number, errors: number, given: object) =>
    judge({ percent: 5, requests, errors, durationMs: 0 }, { pending: 0 }, { ...rules, ...given }) !== 'wait';

  test.each([1, 5, 30])(
    'at a limit of %i percent backs out early at most once in 1000, with a look at each request',
    (limit) => {
      const given = { minRequests: 10, maxErrorPercent: limit };
      // The chance of each count of errors, among the runs that have not backed out.
      let chances = [1];
      for (let requests = 1; requests <= 150; requests++) {
        chances = [...chances, 0].map((chance, errors, all) =>
          backsOutEarly(requests, errors, given) ? 0 : (chance * (100 - limit) + (all[errors - 1] ?? 0) * limit) / 100,
        );
      }
      expect(1 - chances.reduce((sum, chance) => sum + chance)).toBeLessThanOrEqual(0.001);
      expect(backsOutEarly(150, 3 * limit + 12, given)).toBe(true);
    },
  );

  test('that allows no errors backs out at the first', () => {
    expect([0, 1].map((errors) => backsOutEarly(9, errors, { maxErrorPercent: 0 }))).toEqual([false, true]);
  });

  test('whose calls hang for longer than it may last is not put down to a lack of traffic', () => {
    const step = { percent: 5, requests: 0, errors: 0, durationMs: 360 };
    expect(judge(step, { pending: 9 }, { ...rules, callTimeoutMs: 1000 })).toMatchObject({ cause: 'unhealthy' });
  });
});

describe('a shift', () => {
  test('goes from the heaviest target to the last, and leaves the others their share', () => {
    const shift = new Shift(split({ side: 1, old: 3, next: 0 }), {});
    expect(shift).toMatchObject({ from: 'old', to: 'next', initialPercent: 0 });
    expect(shift.weightsAt(5)).toEqual(split({ side: 100, old: 285, next: 15 }));
    expect(shift.weightsAt(100)).toEqual(split({ side: 1, old: 0, next: 3 }));
  });

  test('gives valid weights with the share that was asked for', () => {
    const weight = fc.oneof(fc.nat(10), fc.nat(1_000_000));
    fc.assert(
      fc.property(weight, weight, weight, fc.nat(100), (side, old, next, percent) => {
        fc.pre(old + next > 0 && side < 1000);
        const weights = new Shift(split({ side, old, next }), { from: 'old' }).weightsAt(percent).map((w) => w.weight);
        expect(weights.every((w) => Number.isInteger(w) && w >= 0 && w <= 1_000_000)).toBe(true);
        expect((100 * weights[2]) / (weights[1] + weights[2])).toBeCloseTo(percent, 2);
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test.each([
    [{ to: 'nxet' }, 'Did you mean "next"?'],
    [{ from: 'old', to: 'old' }, 'cannot be both'],
    [{ from: 'idle' }, 'has any traffic to move'],
  ])('refuses %j', (given, message) => {
    expect(() => new Shift(split({ old: 1, idle: 0, next: 0 }), given)).toThrow(message);
  });
});
