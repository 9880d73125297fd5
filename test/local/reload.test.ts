import { Duration } from 'cdk8s';
import { appOf } from './support';
import { Channel, ChannelClass, JetStream, Source, Trigger } from '../../src';
import { createEvent, LocalApp, type Report, type StandIn } from '../../src/local';
import { FakeServer } from '../../src/testing/fake-server';
import { Journal } from '../../src/testing/journal';
import { VirtualClock } from '../../src/testing/virtual-clock';
import { until } from '../nats/support/system';
import { fn } from '../support/synth';

// What an edit under `dev` does to the events that a JetStream holds.

let app: LocalApp;
let clock: VirtualClock;
let reports: Report[];
let calls: string[];
let answer: () => unknown;

beforeEach(() => {
  [clock, reports, calls, answer] = [new VirtualClock(), [], [], () => undefined];
  const fake: StandIn = (config, readSecret) =>
    new FakeServer(
      ({ id }) => (calls.push(`${config.name} ${id}`), answer()),
      config,
      () => new Journal(),
      readSecret,
    );
  app = new LocalApp({
    clock,
    standIns: new Map(['a', 'b'].map((name) => [name, fake])),
    advice: { standIn: String, values: String },
    report: (report) => reports.push(report),
    onError: (error) => expect(error).toBeUndefined(),
  });
});
afterEach(() => app.stop());

/** @param triggers The target of each. */
async function load(triggers: Record<string, 'a' | 'b'>) {
  const { charts } = appOf((chart) => {
    const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events'));
    const source = Source.channel(new Channel(chart, 'orders', { channelClass }));
    const targets = { a: fn(chart, 'a'), b: fn(chart, 'b') };
    const delivery = { retries: 1, backoffDelay: Duration.minutes(1) };
    for (const [name, to] of Object.entries(triggers)) {
      new Trigger(chart, name, { source, target: targets[to], delivery });
    }
  });
  await app.load(charts[0].toJson(), {});
}

const send = (id: string, delayMs?: number) =>
  app.send(
    'test',
    app.directory.topology.hubs[0].endpoint,
    createEvent({ id, type: 'x', source: '/test' }, Buffer.alloc(0)),
    delayMs,
  );

async function settle() {
  do await app.idle();
  while (clock.fireNext(Infinity));
}

const failWith = (status: number) => () => new Response(null, { status });

test('a renamed trigger keeps its delayed events, its retries and its dead letters', async () => {
  await load({ old: 'a' });
  for (const [id, status] of [
    ['dead', 400],
    ['retried', 500],
  ] as const) {
    answer = failWith(status);
    await send(id);
    await app.idle();
  }
  await send('delayed', 3_600_000);
  answer = () => undefined;
  await load({ renamed: 'a' });
  await settle();
  expect(calls).toEqual(['a dead', 'a retried', 'a retried', 'a delayed']);
  expect(app.jetStreams.deadLetters({})).toMatchObject([{ trigger: 'renamed', status: 400 }]);
});

test('a call that is under way at a rename ends, and its retry follows the trigger', async () => {
  await load({ old: 'a' });
  let fail!: () => void;
  answer = () => new Promise((_, reject) => (fail = reject));
  await send('slow');
  await until(() => expect(calls).toHaveLength(1));
  await load({ renamed: 'a' });
  answer = () => undefined;
  fail();
  await settle();
  expect(calls).toEqual(['a slow', 'a slow']);
  expect(reports.at(-1)).toMatchObject({ attempt: 2, outcome: 'delivered', hop: { trigger: 'renamed' } });
});

test('a redrive goes to the target that the trigger has now', async () => {
  await load({ work: 'a' });
  answer = failWith(400);
  await send('1');
  await settle();
  await load({ work: 'b' });
  expect(await app.jetStreams.redrive({})).toEqual({ count: 1, skipped: 0 });
  await settle();
  expect(calls).toEqual(['a 1', 'b 1']);
});

test('a new trigger gets the event that no trigger took', async () => {
  await load({});
  await send('early');
  await load({ work: 'a' });
  await settle();
  expect(calls).toEqual(['a early']);
});

test('the events of a trigger that has left are named, and wait for its return', async () => {
  await load({ work: 'a' });
  await send('1', 1000);
  await load({});
  await settle();
  expect([calls, reports.at(-1)]).toMatchObject([
    [],
    { message: expect.stringMatching(/^"work" has left the app.*\(1\)/) },
  ]);
  await load({ work: 'a' });
  await settle();
  expect(calls).toEqual(['a 1']);
});

test('an edit that leaves the triggers as they are does not cut a pause short', async () => {
  await load({ work: 'a' });
  answer = failWith(429);
  await send('1');
  await app.idle();
  await load({ work: 'a' });
  await app.idle();
  expect(calls).toEqual(['a 1']);
});
