import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { KnownIds } from '../../src/runtime/dispatcher/store/log/known-ids';
import { Ranges } from '../../src/runtime/dispatcher/store/log/ranges';

test('ranges hold what a set would', () => {
  const range = fc.tuple(fc.integer({ min: 1, max: 40 }), fc.nat(6));
  const property = fc.property(fc.array(range), (added) => {
    const [ranges, copy, set] = [new Ranges(), new Ranges(), new Set<number>()];
    for (const [from, length] of added) {
      ranges.add(from, from + length);
      for (let position = from; position < from + length; position++) set.add(position);
    }
    copy.addAll(ranges.toJSON());
    const all = Array.from({ length: 50 }, (_, index) => index + 1);
    expect(all.filter((position) => copy.has(position))).toEqual(all.filter((position) => set.has(position)));
    expect([ranges.size, ranges.floor]).toEqual([set.size, all.find((position) => !set.has(position))]);
    expect(new Set(ranges.toJSON()).size).toBe(ranges.toJSON().length);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('an id is known until it expires, to its own log alone, whatever comes between', () => {
  let now = Date.now();
  const known = new KnownIds(() => now);
  const idsOf = (name: string) =>
    Array.from({ length: 20_000 }, (_, n) => createHash('sha256').update(`${name}${n}`).digest('hex'));
  const [early, late] = [idsOf('early'), idsOf('late')];
  const counts = () =>
    [early, late].flatMap((ids) => [1, 2 ** 32 - 1].map((salt) => ids.filter((id) => known.has(salt, id)).length));

  known.add(1, early, now + 120_000);
  now += 119_000;
  known.add(2 ** 32 - 1, late, now + 120_000);
  expect(counts()).toEqual([20_000, 0, 0, 20_000]);
  now += 3000;
  expect(counts()).toEqual([0, 0, 0, 20_000]);
  known.sweep();
  expect(counts()).toEqual([0, 0, 0, 20_000]);
  // Longer than a stamp can count.
  now += 65_536_000;
  known.add(1, early, now + 120_000);
  expect(counts()).toEqual([20_000, 0, 0, 0]);
});
