import { TooManyObjects, Watch, WatchOptions } from '../../../src/runtime/connectors/inputs/bucket/watch';
import type { ObjectVersion } from '../../../src/runtime/shared/object-event';
import { randomFrom } from '../../support/seeded-random';

const HOUR = 3600;
const ALL = { prefix: '', suffix: '' };

const object = (key: string, time = 0, etag = 'e'): ObjectVersion => ({
  bucket: 'b',
  key,
  size: 1,
  etag,
  time,
  version: String(time),
});
const many = (count: number, from = 0) => Array.from({ length: count }, (_, index) => object(`k${from + index}`));

/** A trigger's stored state, and the connector that runs on it. */
class Trigger {
  public readonly state = new Map<string, Buffer>();
  public seconds = 0;
  private watch!: Watch;

  constructor(options: Partial<WatchOptions> = {}) {
    this.restart(options);
  }

  public get storedBytes() {
    return [...this.state].reduce((sum, [key, { length }]) => sum + (key === 'scopes' ? 0 : length), 0);
  }

  public restart(options: Partial<WatchOptions> = {}) {
    this.watch = new Watch(this.state, { filter: ALL, now: () => this.seconds, ...options });
  }

  /** Gives the new objects. With `steps`, the connector is killed once it has stored that many. */
  public async list(objects: readonly ObjectVersion[], steps = Infinity, pageSize = 1000) {
    const pages = async function* () {
      for (let at = 0; at < objects.length; at += pageSize) yield objects.slice(at, at + pageSize);
    };
    const found: ObjectVersion[] = [];
    for await (const step of this.watch.compare(pages())) {
      if (steps-- <= 0) break;
      found.push(...step.objects);
      for (const [key, value] of step.changes) value ? this.state.set(key, value) : this.state.delete(key);
    }
    return found;
  }

  public async keys(objects: readonly ObjectVersion[], steps?: number) {
    return (await this.list(objects, steps)).map(({ key }) => key);
  }
}

test('through kills, overwrites, deletions, clock steps and any order, each upload is found once', async () => {
  const random = randomFrom(1);
  const trigger = new Trigger();
  const bucket = new Map<string, ObjectVersion>();
  const found = new Set<ObjectVersion>();
  let uploads = 0;
  for (let round = 0; round < 60; round++) {
    for (let change = random() * 1500; change > 0; change--) {
      const key = `k${Math.floor(random() * 20_000)}`;
      if (random() < 0.3) bucket.delete(key);
      else bucket.set(key, object(key, Math.floor(random() * 10), `e${uploads++}`));
    }
    const ranked = [...bucket.values()].map((one) => [random(), one] as const);
    const listing = ranked.sort(([a], [b]) => a - b).map(([, one]) => one);
    const isKilled = random() < 0.2;
    trigger.seconds += random() * HOUR;
    const news = await trigger.list(listing, isKilled ? random() * 5 : Infinity, 700);
    expect(news.filter((one) => found.size === found.add(one).size)).toEqual([]);
    if (isKilled) trigger.restart();
    else expect(listing.filter((one) => !found.has(one))).toEqual([]);
  }
  expect(trigger.state.size).toBeGreaterThan(3);
});

test('the same bytes uploaded again are a new object, and a folder is none', async () => {
  const trigger = new Trigger();
  expect(await trigger.keys([object('a', 1), object('folder/')])).toEqual(['a']);
  expect(await trigger.keys([object('a', 2)])).toEqual(['a']);
});

test('a new trigger passes over older objects, also across a kill, and then takes any date', async () => {
  const trigger = new Trigger({ since: 100 });
  const listing = [...many(2500), object('during', 100)];
  expect(await trigger.keys(listing, 2)).toEqual([]);
  trigger.restart({ since: 200 });
  expect(await trigger.keys([...listing, object('while down', 150)])).toEqual(['during', 'while down']);
  trigger.restart({ since: 300 });
  // Amazon dates a multipart upload by its start.
  expect(await trigger.keys([...listing, object('multipart', 5)])).toEqual(['multipart']);
});

test('a wider filter passes over what it adds, but not what both filters take', async () => {
  const trigger = new Trigger({ filter: { prefix: 'in/', suffix: '.png' }, since: 100 });
  const older = [object('in/old.png'), object('in/old.jpg'), object('other')];
  await trigger.list(older);
  trigger.restart({ since: 200 });
  const newer = [object('in/during-rollout.png', 150), object('in/new.jpg', 200)];
  expect(await trigger.keys([...older, ...newer])).toEqual(['in/during-rollout.png', 'in/new.jpg']);
});

test('a store that lists too little for a while repeats nothing, and what is gone for an hour is forgotten', async () => {
  const trigger = new Trigger();
  const all = many(9000);
  await trigger.list(all);
  trigger.seconds += HOUR / 4;
  await trigger.list([]);
  await trigger.list([]);
  expect(await trigger.list(all)).toEqual([]);
  trigger.seconds += 24 * HOUR;
  await trigger.list([]);
  expect(await trigger.list(all)).toEqual([]);
  expect(trigger.storedBytes).toBe(9000 * 12);

  trigger.seconds += 2 * HOUR;
  await trigger.list(all.slice(-10));
  await trigger.list(all.slice(-10));
  expect([[...trigger.state.keys()].sort(), trigger.storedBytes]).toEqual([['scopes', 'seen-2'], 10 * 12]);
});

test('past its capacity it says so and loses nothing, and deleted objects make room at once', async () => {
  const trigger = new Trigger({ capacity: 100 });
  await trigger.list(many(100));
  await expect(trigger.list(many(101))).rejects.toThrow(TooManyObjects);
  trigger.restart({ capacity: 100 });
  const listing = many(100, 1);
  expect([...(await trigger.keys(listing)), ...(await trigger.keys(listing))]).toEqual(['k100']);
});

test('the stored format stays as it is', async () => {
  const stored = { scopes: '[{"prefix":"","suffix":""}]', 'seen-0': 'ede0a6db29d01d7de3ecde39' };
  const trigger = new Trigger({ since: 5 });
  await trigger.list([object('in/é', 7)]);
  const shown = [...trigger.state].map(([key, value]) => [key, value.toString(key === 'scopes' ? 'utf8' : 'hex')]);
  expect(Object.fromEntries(shown)).toEqual(stored);
});
