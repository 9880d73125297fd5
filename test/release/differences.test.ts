import fc from 'fast-check';
import { digestOf } from '../../src/kube/objects/digest';
import { differencesBetween } from '../../src/release/plan/display/differences';
import { applySetId } from '../../src/release/store/membership';

const named = (...names: string[]) => ({ env: names.map((name) => ({ name })) });
const pathsBetween = (before: unknown, after: unknown) => differencesBetween(before, after).map(({ path }) => path);

test('an item put at the front of a named list is one difference', () => {
  expect(pathsBetween(named('B', 'C'), named('A', 'B', 'C'))).toEqual(['env[name=A]']);
});

test('a reordered list differs, as order matters to env', () => {
  expect(pathsBetween(named('A', 'B'), named('B', 'A'))).toEqual(['env[0].name', 'env[1].name']);
});

test('a key with dots is quoted, and one that Object also has is an ordinary key', () => {
  expect(pathsBetween({ data: {} }, { data: { 'a.b': '1', constructor: '2' } })).toEqual([
    'data["a.b"]',
    'data.constructor',
  ]);
});

test('two values have no differences exactly when they have one digest', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('', '0', 0, false),
      fc.array(tie('value'), { maxLength: 2 }),
      tie('mapping'),
    ),
    mapping: fc.dictionary(fc.constantFrom('a', 'b', '__proto__'), tie('value'), { maxKeys: 2 }),
  }));
  fc.assert(
    fc.property(value, value, (left, right) => {
      expect(differencesBetween(left, right).length === 0).toBe(digestOf(left) === digestOf(right));
      expect(differencesBetween(left, structuredClone(left))).toEqual([]);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a digest does not depend on the order of keys', () => {
  expect(digestOf({ a: [{ b: 1, c: 2 }], d: 3 })).toBe(digestOf({ d: 3, a: [{ c: 2, b: 1 }] }));
});

test("the id of an ApplySet is kubectl's", () => {
  expect(applySetId('my-set', 'test')).toBe('applyset-0eFHV8ySqp7XoShsGvyWFQD3s96yqwHmzc4e0HR1dsY-v1');
});
