import { Duration } from 'cdk8s';
import { Construct } from 'constructs';
import { appOf, inline, start } from './support';
import {
  Backoff,
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  DeliveryOptions,
  Filter,
  Sequence,
  Source,
  Target,
  Trigger,
} from '../../src';
import { Fake } from '../../src/testing';
import { DISCARD, fn, IMAGE } from '../support/synth';

const bootstrapServers = ['kafka:9092'];
const TOPIC = { replicationFactor: 3 };
const KAFKA = BrokerClass.kafka({ ...TOPIC, bootstrapServers });
const to = (host: string) => Target.fromUrl(`http://${host}`);
const accept: Fake = () => new Response(null, { status: 202 });
const fail: Fake = () => new Response('no', { status: 500 });
const reply: Fake = () =>
  new Response('{}', { headers: { 'ce-specversion': '1.0', 'ce-id': 'r', 'ce-source': '/r', 'ce-type': 'parked' } });

const channel = (scope: Construct, channelClass = ChannelClass.kafka(TOPIC)) =>
  new Channel(scope, 'hub', { channelClass, delivery: DISCARD });
const broker = (scope: Construct, brokerClass = KAFKA) => new Broker(scope, 'hub', { brokerClass, delivery: DISCARD });

describe.each<[string, (scope: Construct, delivery: DeliveryOptions) => unknown]>([
  ['channel', (s, delivery) => new Trigger(s, 'on', { source: Source.channel(channel(s)), target: to('a'), delivery })],
  ['broker', (s, delivery) => new Trigger(s, 'on', { source: Source.broker(broker(s)), target: to('a'), delivery })],
  [
    'sequence',
    (s, delivery) => new Sequence(s, 'hub', { steps: [to('a')], channelClass: ChannelClass.kafka(TOPIC), delivery }),
  ],
  [
    'source',
    (s, delivery) =>
      new Trigger(s, 'hub', {
        source: Source.kafka({ bootstrapServers, topics: ['t'], consumerGroup: 'g' }),
        target: to('a'),
        delivery,
      }),
  ],
])('a Kafka %s', (_, define) => {
  test.each([
    [Backoff.EXPONENTIAL, [2000, 4000, 8000]],
    [Backoff.LINEAR, [1000, 2000, 3000]],
  ])('pauses, when %s, for %j', async (backoff, backoffMs) => {
    const delivery = { retries: 3, backoff, backoffDelay: Duration.seconds(1), deadLetter: to('dead') };
    const app = await start((chart) => define(chart, delivery), { fakes: { a: fail, dead: accept } });
    const [failed, dead] = (await app.send('hub', { type: 'order' })).deliveries.slice(-2);
    expect(failed).toMatchObject({ to: 'a', backoffMs });
    expect({ ...dead.event.extensions }).toEqual({
      knativeerrordest: expect.stringMatching(/^http:\/\/a\/?$/),
      knativeerrorcode: '500',
      knativeerrordata: btoa('no'),
    });
  });
});

test.each<[string, ChannelClass, string[], string[]]>([
  ['one partition', ChannelClass.kafka(TOPIC), ['x', 'y'], ['slow', 'quick']],
  ['one key', ChannelClass.kafka({ ...TOPIC, partitions: 6 }), ['x', 'x'], ['slow', 'quick']],
  ['two keys', ChannelClass.kafka({ ...TOPIC, partitions: 6 }), ['x', 'y'], ['quick', 'slow']],
  ['memory', ChannelClass.IN_MEMORY, ['x', 'x'], ['quick', 'slow']],
])('the order of a channel with %s', async (_, channelClass, keys, expected) => {
  const handled: string[] = [];
  let onMarker: () => void;
  const markerHasCome = new Promise<void>((resolve) => (onMarker = resolve));
  const sender: Fake = async (__, { publish }) => {
    await publish('hub', { type: 'slow', extensions: { partitionkey: keys[0] } });
    await publish('hub', { type: 'quick', extensions: { partitionkey: keys[1] } });
    await publish('aside', { type: 'marker' });
  };
  const a: Fake = async ({ type }) => {
    if (type === 'marker') return onMarker();
    // The marker is sent last, by another channel. An event that can overtake has done so when that comes.
    if (type === 'slow') await markerHasCome;
    handled.push(type!);
  };
  const app = await start(
    (chart) => {
      const hub = channel(chart, channelClass);
      const aside = new Channel(chart, 'aside', { channelClass: ChannelClass.IN_MEMORY });
      const publisher = fn(chart, 'sender', IMAGE);
      for (const each of [hub, aside]) each.grantPublish(publisher);
      new Trigger(chart, 'on', { source: Source.channel(hub), target: to('a') });
      new Trigger(chart, 'marks', { source: Source.channel(aside), target: to('a') });
    },
    { fakes: { sender, a } },
  );
  await app.request('/function/sender');
  expect(handled).toEqual(expected);
});

test.each([
  [ChannelClass.kafka(TOPIC), ['hub', 'a', 'dead', 'b']],
  [ChannelClass.IN_MEMORY, ['hub', 'a', 'dead']],
])("only on Kafka does a dead letter's reply go on: %#", async (channelClass, path) => {
  const delivery = { retries: 0, deadLetter: to('dead') };
  const fakes = { a: fail, dead: reply, b: accept };
  const defines = [
    (s: Construct) => new Sequence(s, 'hub', { steps: [to('a'), to('b')], channelClass, delivery }),
    (s: Construct) =>
      new Trigger(s, 'on', {
        source: Source.channel(channel(s, channelClass)),
        target: to('a'),
        replyTo: to('b'),
        delivery,
      }),
  ];
  for (const define of defines) {
    const { deliveries } = await (await start(define, { fakes })).send('hub', { type: 'order' });
    expect(deliveries.map((hop) => hop.to)).toEqual(path);
  }
});

test('behind a Kafka broker, a body that is no event goes to the dead letter with no retry', async () => {
  const app = await start(
    (s) =>
      new Trigger(s, 'on', { source: Source.broker(broker(s)), target: to('a'), delivery: { deadLetter: to('dead') } }),
    { fakes: { a: () => new Response('ok'), dead: accept } },
  );
  const [, first, dead] = (await app.send('hub', { type: 'order' })).deliveries;
  expect(first).toMatchObject({ attempts: 1, succeeded: false });
  expect(Object.keys(dead.event.extensions)).toEqual(['knativeerrordest']);
});

describe('filters', () => {
  const filtered = (brokerClass: BrokerClass, filter: Filter) => (chart: Construct) => {
    const hub = broker(chart, brokerClass);
    const code = inline(
      '({ data }, { publish }) => publish("hub", { type: "t", data: "text", extensions: { city: data } })',
    );
    hub.grantPublish(fn(chart, 'sender', { code }));
    new Trigger(chart, 'on', { source: Source.broker(hub, { filter }), target: to('a') });
  };

  test.each<[string, BrokerClass, string[]]>([
    ['a channel-based broker', BrokerClass.IN_MEMORY, ['New York', 'a%2Fb', 'Zürich']],
    ['a Kafka broker', KAFKA, ['New York', 'a%2Fb']],
  ])('of %s match what a function publishes', async (_, brokerClass, matched) => {
    const cities = ['New York', 'a%2Fb', 'Zürich'];
    const a = jest.fn(accept);
    const filter = Filter.any(...cities.map((city) => Filter.exact({ city: city.replace('ü', 'ue') })));
    // Synth refuses the letter on Kafka, but a patch can put it there.
    const manifests = JSON.stringify(appOf(filtered(brokerClass, filter)).charts[0].toJson());
    const app = await start(JSON.parse(manifests.replace('Zuerich', 'Zürich')), { fakes: { a } });
    for (const body of [...cities, 'New%20York', 'a/b']) await app.request('/function/sender', { body });
    expect(a.mock.calls.map(([event]) => event.extensions.city)).toEqual(matched);
  });

  test('keep their meaning when they ask for the subject first', async () => {
    const a = jest.fn(accept);
    const app = await start(filtered(KAFKA, Filter.not(Filter.prefix({ subject: 'tmp/' }))), { fakes: { a } });
    for (const subject of [undefined, 'tmp/a', 'b']) await app.send('hub', { type: 't', subject });
    expect(a.mock.calls.map(([event]) => event.subject)).toEqual([undefined, 'b']);
  });
});
