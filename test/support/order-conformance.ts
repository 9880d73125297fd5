import { Chart, Duration } from 'cdk8s';
import type { Backend, Start } from './durable-conformance';
import { fn } from './synth';
import { Channel, ChannelClass, DeliveryOptions, JetStream, Source, Trigger } from '../../src';
import type { RuntimeConfig } from '../../src/contract/runtime-config';
import { FakeServer } from '../../src/testing/fake-server';
import { Journal } from '../../src/testing/journal';
import { manifestsOf, post, postBatch, until } from '../nats/support/system';

// What `orderBy`, `batch` and `rateLimit` mean. The real dispatcher and local runs must both pass it.

const orderBy = 'subject';
const TRIGGERS: Record<string, DeliveryOptions> = {
  ordered: { orderBy, maxConcurrency: 1 },
  stuck: { orderBy, maxConcurrency: 1, backoffDelay: Duration.hours(1) },
  batches: { batch: { maxSize: 4, maxWait: Duration.millis(200) } },
  ledger: { orderBy, batch: { maxSize: 10 } },
  limited: { rateLimit: { events: 10 } },
};

function define(chart: Chart) {
  const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events', { syncWrites: false }));
  const target = fn(chart);
  for (const [name, delivery] of Object.entries(TRIGGERS)) {
    const channel = new Channel(chart, name, {
      channelClass,
      delivery: { retries: 2, backoffDelay: Duration.millis(100) },
    });
    new Trigger(chart, `on-${name}`, { source: Source.channel(channel), target, delivery });
  }
}

/** An event's data is its name, whose letters are its key. */
const eventOf = (name: string) => ({ subject: /^[a-z]+/.exec(name)?.[0], data: name });
const fail = (status: number) => new Response('no', { status });

export function orderConformance(start: Start) {
  let backend: Backend;
  let handle: (event: any) => unknown;
  /** Of each call: the names of its events, with a `+` for each try before this one. */
  let calls: string[];

  const send = async (hub: string, names: string) =>
    expect((await postBatch(backend.hubUrl('Channel', hub), names.split(' ').map(eventOf))).status).toBe(202);
  const called = (...expected: string[]) => until(() => expect(calls).toEqual(expected));
  const dead = (...names: string[]) =>
    until(async () => expect((await backend.deadLetters()).map(({ event }) => event.data)).toEqual(names));

  beforeAll(async () => {
    const nameOf = ({ data, attempt }: any) => `${data}${'+'.repeat(attempt - 1)}`;
    const handler = (event: any) => (calls.push((event.batch ?? [event]).map(nameOf).join(' ')), handle(event));
    const serve = (config: RuntimeConfig) =>
      new FakeServer(
        handler,
        config,
        () => new Journal(),
        () => [],
      );
    backend = await start(manifestsOf(define), serve);
  });
  afterAll(() => backend.stop());
  beforeEach(async () => {
    [calls, handle] = [[], () => {}];
    await backend.change('purge', {});
  });

  test('a failure keeps the later events of its key waiting', async () => {
    handle = ({ data, attempt }) => (data === 'a2' && attempt < 3 ? fail(500) : undefined);
    await send('ordered', 'a1 a2 a3 a4');
    await called('a1', 'a2', 'a2+', 'a2++', 'a3', 'a4');
  });

  test('a failing key holds up no other key, no event without one, and no slot', async () => {
    handle = ({ data }) => (data === 'a1' ? fail(500) : undefined);
    await send('stuck', 'a1 a2 b1 1 b2');
    await until(() => expect([...calls].sort()).toEqual(['1', 'a1', 'b1', 'b2']));
  });

  test('a dead letter lets its key go on, and joins the end of the line when it is redriven', async () => {
    let open = () => {};
    handle = ({ data }) => (data === 'a1' ? fail(400) : new Promise<void>((resolve) => (open = resolve)));
    await send('ordered', 'a1 a2 a3');
    await Promise.all([dead('a1'), called('a1', 'a2')]);
    await backend.change('redrive', {});
    handle = () => {};
    open();
    await called('a1', 'a2', 'a3', 'a1');
  });

  test('a delayed event takes its place when it is due', async () => {
    const headers = { 'ce-subject': 'a', 'cdk8s-fn-delay-seconds': '2' };
    await post(backend.hubUrl('Channel', 'ordered'), { data: 'a1', headers });
    await send('ordered', 'a2');
    await called('a2', 'a1');
  });

  test('a batch goes when it is full, and the rest after the wait', async () => {
    await send('batches', '1 2 3 4 5 6');
    await called('1 2 3 4', '5 6');
  });

  test('only the failed events of a batch are retried, and kept', async () => {
    handle = ({ batch }) => batch.forEach((entry: any) => entry.data === '2' && entry.fail('Not this one'));
    await send('batches', '1 2 3 4');
    await dead('2');
    expect(calls).toEqual(['1 2 3 4', '2+', '2++']);
    expect(await backend.deadLetters()).toMatchObject([
      { attempts: 3, reason: expect.stringContaining('Not this one') },
    ]);
  });

  test('an event that fails its whole call takes no other with it', async () => {
    handle = ({ batch }) => (batch.some(({ data }: any) => data === '3') ? fail(500) : undefined);
    await send('batches', '1 2 3 4');
    await dead('3');
    await until(() => expect([...calls].sort()).toEqual(['1 2', '1 2 3 4', '3', '3 4', '3+', '3++', '4']));
  });

  test('in a batch, the later events of a failed key come again after it, with no try used', async () => {
    handle = ({ batch }) =>
      batch.forEach((entry: any) => entry.data === 'a2' && entry.attempt === 1 && entry.fail('Soon'));
    await send('ledger', 'a1 b1 a2 b2 a3');
    await called('a1 a2 a3 b1 b2', 'a2+', 'a3');
  });

  test('a rate limit counts retries, and drops nothing', async () => {
    const times: number[] = [];
    handle = ({ attempt }) => (times.push(performance.now()), attempt === 1 ? fail(500) : undefined);
    const sentAt = performance.now();
    await send('limited', '1 2 3 4');
    await until(() => expect([...calls].sort()).toEqual(['1', '1+', '2', '2+', '3', '3+', '4', '4+']));
    times.forEach((time, index) => expect(time - sentAt).toBeGreaterThanOrEqual(100 * index - 5));
  });

  test('of a batch that is published, each event that is refused is named, and the rest are stored', async () => {
    const events = [eventOf('a1'), { data: 'x'.repeat(1024 * 1024 + 1) }, { type: undefined }, eventOf('a2')];
    const { status, text } = await postBatch(backend.hubUrl('Channel', 'ordered'), events);
    expect([status, JSON.parse(text).failed]).toMatchObject([
      207,
      [
        { index: 1, status: 413 },
        { index: 2, status: 400 },
      ],
    ]);
    await called('a1', 'a2');
  });
}
