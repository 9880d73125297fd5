import { Seen } from '../../src/runtime/connectors/inputs/kubernetes/seen';

const objectAt = (index: number) => ({
  namespace: 'ns',
  name: `pod-${index}`,
  uid: 'u'.repeat(36),
  resourceVersion: '7',
});

/** Stores one batch of changes, as the dispatcher does. */
function store(seen: Seen, state: Map<string, Buffer>): void {
  for (const [key, value] of seen.takeChanges()) {
    if (value === null) state.delete(key);
    else state.set(key, value);
  }
}

test('a first listing that takes several writes counts only once all are stored', () => {
  const [seen, state] = [new Seen(new Map(), ['a']), new Map<string, Buffer>()];
  for (let index = 0; index < 40_000; index++) seen.set('a', objectAt(index));
  seen.setVersion('a', '9');
  store(seen, state);
  const early = new Seen(state, ['a']);
  expect([state.size > 0, early.versionOf('a'), early.objectsOf('a').size]).toEqual([true, undefined, 0]);

  while (seen.hasChanges) store(seen, state);
  const whole = new Seen(state, ['a']);
  expect([whole.versionOf('a'), whole.objectsOf('a').size, whole.hasChanges]).toEqual(['9', 40_000, false]);
});

test('the stored format opens, and loses only the collections that are not watched', () => {
  const stored = {
    versions: { a: '9', b: '8' },
    'objects-3': { 'a//node-1': ['u1', '7'], 'b/ns/pod': ['u2', '8'] },
    'objects-4': { 'b/ns/other': ['u3', '8'] },
  };
  const state = new Map(
    Object.entries(stored).map(([key, value]): [string, Buffer] => [key, Buffer.from(JSON.stringify(value))]),
  );
  const seen = new Seen(state, ['a']);
  expect([...seen.objectsOf('a').values()]).toEqual([{ name: 'node-1', uid: 'u1', resourceVersion: '7' }]);
  store(seen, state);
  expect(Object.fromEntries([...state].map(([key, value]) => [key, JSON.parse(String(value))]))).toEqual({
    versions: { a: '9' },
    'objects-3': { 'a//node-1': ['u1', '7'] },
  });
});
