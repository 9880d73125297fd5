import { Chart, Testing } from 'cdk8s';
import { appOf, start } from './support';
import { Channel, ChannelClass, JetStream, Sequence, Source, Trigger } from '../../src';
import { LocalApp, systemClock } from '../../src/local';
import { type Fake, TestApp } from '../../src/testing';
import { readTopology, toMermaid } from '../../src/topology';
import { SECRETS } from '../support/durable-app';
import { durableConformance, type Start } from '../support/durable-conformance';
import { orderConformance } from '../support/order-conformance';
import { fn, job, synth } from '../support/synth';

const startLocally: Start = async (objects, serve) => {
  const app = new LocalApp({
    standIns: new Map(readTopology(objects).functions.map(({ name }) => [name, serve])),
    advice: { standIn: String, values: String },
    report: () => {},
    onError: (error) => expect(error).toBeUndefined(),
    clock: systemClock,
  });
  await app.load(objects, SECRETS);
  const origin = `http://127.0.0.1:${await app.listen(0)}`;
  const json = async (path: string, method: string): Promise<any> => (await fetch(origin + path, { method })).json();
  return {
    publicOrigin: origin,
    hubUrl: (kind, name) => `${origin}/${kind.toLowerCase()}/${name}`,
    deadLetters: async () => (await json('/dead-letters', 'GET')).deadLetters,
    deadLettersText: async () => (await fetch(`${origin}/dead-letters`)).text(),
    change: (verb, { ids = [], trigger }) =>
      json(
        `/dead-letters/${verb}?${[...ids.map((id) => `id=${id}`), trigger ? `trigger=${trigger}` : ''].join('&')}`,
        'POST',
      ),
    stop: () => app.stop(),
  };
};

describe('a local run', () => durableConformance(startLocally));
describe('order, batches and rates in a local run', () => orderConformance(startLocally));

function shop(chart: Chart) {
  const events = new JetStream(chart, 'events');
  const orders = new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(events) });
  const plain = new Channel(chart, 'plain', { channelClass: ChannelClass.IN_MEMORY });
  const [work, report] = [fn(chart, 'work'), job(chart, 'report', { retries: 1 })];
  new Trigger(chart, 'on-order', { source: Source.channel(orders), target: work, delivery: { retries: 1 } });
  new Trigger(chart, 'forward', { source: Source.channel(plain), target: orders });
  new Trigger(chart, 'nightly', { source: Source.schedule('@daily'), target: orders });
  new Trigger(chart, 'hook', { source: Source.http({ host: 'shop.example.com' }), target: orders });
  new Trigger(chart, 'on-scan', {
    source: Source.nats(events, { stream: 'SCANS', subjects: ['scan.>'] }),
    target: report,
  });
}

async function withApp(fakes: Record<string, Fake>, use: (app: TestApp) => Promise<void>) {
  const chart = new Chart(Testing.app(), 'shop', { namespace: 'shop' });
  shop(chart);
  const app = await TestApp.start(chart, { fakes });
  await use(app).finally(() => app.stop());
}

test('TestApp does not wait out a delay, and refuses one that Knative would ignore', () =>
  withApp({ work: () => {} }, async (app) => {
    const { deliveries } = await app.send('orders', { type: 'reminder', delaySeconds: 86_400 });
    expect(deliveries).toMatchObject([
      { to: 'orders', delayMs: 86_400_000 },
      { to: 'work', succeeded: true },
    ]);
    await expect(app.send('plain', { type: 'reminder', delaySeconds: 1 })).rejects.toThrow(
      '"plain" cannot delay an event',
    );
  }));

test('a schedule, a Knative channel and a request all reach a channel on JetStream', () =>
  withApp({ work: () => {} }, async (app) => {
    const outcomes = [
      await app.fire('nightly'),
      await app.send('plain', { type: 'x' }),
      await app.request('/', { body: 'x' }),
    ];
    expect(outcomes.map(({ deliveries }) => deliveries.at(-1))).toMatchObject(
      Array(3).fill({ from: 'orders', to: 'work', succeeded: true }),
    );
  }));

test('a Job that fails is a dead letter after its own retries, which a test can redrive', () => {
  const report = jest.fn().mockRejectedValue(new Error('no'));
  return withApp({ report }, async (app) => {
    await app.send('on-scan', { type: 'scan' });
    expect([report.mock.calls.length, app.deadLetters()]).toMatchObject([2, [{ trigger: 'on-scan', attempts: 1 }]]);
    report.mockResolvedValue(undefined);
    expect((await app.redrive()).deliveries.at(-1)).toMatchObject({ role: 'job', succeeded: true });
    expect(app.deadLetters()).toEqual([]);
  });
});

test('a target that is always busy fails the test, and does not hang it', () =>
  withApp({ work: () => new Response(null, { status: 429 }) }, async (app) => {
    await expect(app.send('orders', { type: 'x' })).rejects.toThrow(/work has answered 429/);
  }));

test("a sequence's outcome has one hop from each step to the next", async () => {
  const app = await start(
    (chart) => {
      const [one, two] = ['one', 'two'].map((name) => fn(chart, name, { replyType: `${name}.done` }));
      const channelClass = ChannelClass.jetStream(new JetStream(chart, 'events'));
      new Sequence(chart, 'steps', { channelClass, steps: [one, two], replyTo: fn(chart, 'last') });
    },
    { fakes: { one: () => 1, two: jest.fn().mockRejectedValueOnce(new Error('no')).mockReturnValue(2), last() {} } },
  );
  const { deliveries } = await app.send('steps', { type: 'x' });
  expect(deliveries.map(({ from, to, role, attempts }) => [from, to, role, attempts])).toEqual([
    ['test', 'steps', 'event', 1],
    ['steps', 'one', 'event', 1],
    ['one', 'two', 'reply', 2],
    ['two', 'last', 'reply', 1],
  ]);
});

test.each(['ns', undefined])(
  'a chart runs without the chart of its JetStream, in the namespace %s',
  async (namespace) => {
    const { charts } = appOf(
      (chart, root) => {
        const channelClass = ChannelClass.jetStream(new JetStream(new Chart(root, 'shared', { namespace }), 'events'));
        const source = Source.channel(new Channel(chart, 'orders', { channelClass }));
        new Trigger(chart, 'here', { source, target: fn(chart, 'work') });
        const other = new Chart(root, 'other', { namespace });
        new Trigger(other, 'there', { source, target: fn(other, 'unloaded') });
      },
      { namespace },
    );
    const chart = charts.find(({ node }) => node.id === 'app')!;
    const app = await start(chart as never, { fakes: { work() {} } });
    expect((await app.send('orders', { type: 'x' })).deliveries.map(({ to }) => to)).toEqual(['orders', 'work']);
    await expect(start(chart.toJson())).rejects.toThrow(/uses the JetStream "events.*but does not define it/);
  },
);

test('an event passes between two JetStreams, and each keeps its own dead letters', async () => {
  const work = jest.fn<unknown, []>(() => new Response(null, { status: 400 }));
  const app = await start(
    (chart) => {
      const target = fn(chart, 'work');
      const [near, far] = ['near', 'far'].map((name) => {
        const channelClass = ChannelClass.jetStream(new JetStream(chart, `${name}-events`));
        const channel = new Channel(chart, name, { channelClass });
        new Trigger(chart, `on-${name}`, { source: Source.channel(channel), target });
        return channel;
      });
      new Trigger(chart, 'across', { source: Source.channel(near), target: far });
    },
    { fakes: { work } },
  );
  await app.send('near', { type: 'x' });
  expect(
    app
      .deadLetters()
      .map(({ id }) => id)
      .sort(),
  ).toEqual(['far-events-1', 'near-events-1']);
  work.mockReturnValue(undefined);
  await expect(app.redrive({ ids: ['far-events-2'] })).rejects.toThrow('There is no dead letter "far-events-2"');
  expect((await app.redrive({ ids: ['far-events-1'] })).deliveries).toMatchObject([
    { trigger: 'on-far', succeeded: true },
  ]);
  expect(app.deadLetters()).toMatchObject([{ trigger: 'on-near' }]);
});

test('the graph shows hubs and sources, and nothing of the dispatcher', () => {
  const graph = toMermaid(readTopology(synth(shop).objects));
  expect(graph).toMatch(/"orders<br>channel"[^]*"NATS<br>SCANS/);
  expect(graph).not.toContain('dispatcher');
});
