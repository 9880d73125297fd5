import { Duration, JsonPatch } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import {
  Backoff,
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  DeliveryOptions,
  Filter,
  KafkaSourceOptions,
  Sequence,
  Source,
  Trigger,
} from '../../src';
import { Define, DISCARD, errorsOf, fn, refuses, synth } from '../support/synth';

const bootstrapServers = ['kafka:9092'];
const TOPIC = { replicationFactor: 3 };
const KAFKA = BrokerClass.kafka({ ...TOPIC, bootstrapServers });
const kafkaIds = (define: Define) => synth(define).warningIds;
const key = (scope: Construct) => ({ secret: Secret.fromSecretName(scope, 'kafka', 'kafka'), key: 'k' });
const feed = (scope: Construct, options: Partial<KafkaSourceOptions>, delivery?: DeliveryOptions) =>
  new Trigger(scope, 'feed', {
    source: Source.kafka({ bootstrapServers, topics: ['a'], consumerGroup: 'g', ...options }),
    target: fn(scope),
    delivery: { ...DISCARD, ...delivery },
  });

describe('a source', () => {
  refuses({
    'TLS with no client identity': [(chart) => feed(chart, { tls: {} }), /would never connect. Add `sasl`, or/],
    'an authority alone': [(chart) => feed(chart, { tls: { caCert: key(chart) } }), /would never connect/],
  });

  test('takes TLS with a login, a certificate, or a patch that adds one', () => {
    const netOf = (define: Define) => synth(define).one('KafkaSource').spec.net;
    const both = (value: ReturnType<typeof key>) => ({ user: value, password: value, cert: value, key: value });
    const nets = [
      netOf((chart) => {
        const { user, password } = both(key(chart));
        feed(chart, { tls: {}, sasl: { user, password } });
      }),
      netOf((chart) => {
        const { cert } = both(key(chart));
        feed(chart, { tls: { cert, key: cert } });
      }),
      netOf((chart) =>
        feed(chart, { tls: {} }).apiObjects[0].addJsonPatch(JsonPatch.add('/spec/net/sasl', { enable: true })),
      ),
    ];
    expect(nets.map(({ tls }) => tls.enable)).toEqual([true, true, true]);
  });

  test.each([
    [{ namespace: 'shop' }, 'shop.feed'],
    [{}, 'feed'],
  ])('needs a group, and shows the one that keeps its offsets: %j', (options, group) => {
    expect(errorsOf((chart) => feed(chart, { consumerGroup: undefined }), options)).toEqual([
      expect.stringMatching(new RegExp(`\`consumerGroup\` is missing.* set \`consumerGroup: '${group}'\``)),
    ]);
  });

  test('is paused by no consumers', () => {
    expect(synth((chart) => feed(chart, { consumers: 0 })).one('KafkaSource').spec.consumers).toBe(0);
  });
});

describe('a topic', () => {
  const KEEP = /`replicationFactor` is missing.* set `replicationFactor: 1`/;
  const channelClass = ChannelClass.kafka({ partitions: 2 } as any);
  refuses({
    'a channel with no number of copies': [(chart) => new Channel(chart, 'c', { channelClass }), KEEP],
    'a class with no options': [
      (chart) => new Channel(chart, 'c', { channelClass: (ChannelClass as any).kafka() }),
      KEEP,
    ],
    'a sequence with none': [
      (chart) => new Sequence(chart, 's', { channelClass, steps: [fn(chart)], delivery: DISCARD }),
      KEEP,
    ],
    'a broker with none': [
      (chart) => new Broker(chart, 'b', { brokerClass: BrokerClass.kafka({ bootstrapServers } as any) }),
      KEEP,
    ],
  });
});

describe('retries', () => {
  const subscribed =
    (channelClass: ChannelClass, delivery?: DeliveryOptions): Define =>
    (chart) =>
      new Trigger(chart, 'on', {
        source: Source.channel(new Channel(chart, 'hub', { channelClass, delivery: DISCARD })),
        target: fn(chart),
        delivery,
      });

  test('warn of the time for which they block a channel of one partition', () => {
    expect(synth(subscribed(ChannelClass.kafka(TOPIC))).warnings).toEqual([
      expect.stringMatching(/holds up all later ones for about 7 min.*'blocked-channel'/s),
    ]);
    const channelClass = ChannelClass.kafka(TOPIC);
    expect(
      kafkaIds((chart) => new Sequence(chart, 'hub', { steps: [fn(chart)], channelClass, delivery: DISCARD })),
    ).toEqual(['blocked-channel']);
    expect(kafkaIds(subscribed(ChannelClass.kafka(TOPIC), { retries: 7 }))).toEqual([]);
    expect(kafkaIds(subscribed(ChannelClass.kafka({ ...TOPIC, partitions: 2 })))).toEqual([]);
    expect(kafkaIds(subscribed(ChannelClass.IN_MEMORY))).toEqual([]);
  });

  test.each<DeliveryOptions>([
    { retries: 1, backoffDelay: Duration.hours(12) },
    { retries: 2, backoffDelay: Duration.hours(8), backoff: Backoff.LINEAR },
  ])('add up to a day on Kafka and not elsewhere: %#', (delivery) => {
    expect(kafkaIds(subscribed(ChannelClass.IN_MEMORY, delivery))).toEqual([]);
    expect(kafkaIds(subscribed(ChannelClass.kafka(TOPIC), delivery))).toEqual(['long-backoff']);
    expect(kafkaIds((chart) => feed(chart, {}, delivery))).toEqual(['long-backoff']);
  });
});

describe("a broker's filter", () => {
  const filtered =
    (filter: Filter, brokerClass?: BrokerClass): Define =>
    (chart) =>
      new Trigger(chart, 'on', {
        source: Source.broker(Broker.fromName(chart, 'bus', 'bus', { brokerClass }), { filter }),
        target: fn(chart),
        delivery: DISCARD,
      });
  const specOf = (filter: Filter, brokerClass?: BrokerClass) =>
    synth(filtered(filter, brokerClass)).one('Trigger').spec.filters[0];

  describe.each(['exact', 'prefix', 'suffix'] as const)('%s', (dialect) => {
    test.each(['subject', 'datacontenttype'])('asks for %s first where its absence could still pass', (name) => {
      const [filter, plain] = [Filter[dialect]({ [name]: 'a' }), { [dialect]: { [name]: 'a' } }];
      const guarded = { all: [{ cesql: `EXISTS ${name}` }, plain] };
      expect(specOf(Filter.not(filter), KAFKA)).toEqual({ not: guarded });
      expect(specOf(Filter.any(Filter.all(filter), Filter.type('t')))).toEqual({
        any: [{ all: [guarded] }, { exact: { type: 't' } }],
      });
      expect(specOf(Filter.all(filter), KAFKA)).toEqual({ all: [plain] });
      expect(specOf(Filter.not(filter), BrokerClass.CHANNEL_BASED)).toEqual({ not: plain });
    });
  });

  refuses({
    'text that is not ASCII': [filtered(Filter.exact({ city: 'Zürich' }), KAFKA), /"ü", which a Kafka broker never/],
    'SQL that is not ASCII': [filtered(Filter.sql("city = '東京'"), KAFKA), /Filter on an attribute that is ASCII/],
  });

  test('may have any ASCII on Kafka, and any text elsewhere', () => {
    expect(specOf(Filter.exact({ city: 'New York' }), KAFKA)).toEqual({ exact: { city: 'New York' } });
    expect(specOf(Filter.exact({ city: 'Zürich' }), BrokerClass.CHANNEL_BASED)).toEqual({ exact: { city: 'Zürich' } });
  });
});

describe('a dead letter that replies', () => {
  const deliveryOf = (scope: Construct, replyType?: string) => ({ deadLetter: fn(scope, 'dead', { replyType }) });
  const behindBroker =
    (brokerClass: BrokerClass, replyType?: string): Define =>
    (chart) =>
      new Trigger(chart, 'on', {
        source: Source.broker(new Broker(chart, 'bus', { brokerClass })),
        target: fn(chart),
        delivery: deliveryOf(chart, replyType),
      });

  const channelClass = ChannelClass.kafka({ ...TOPIC, partitions: 2 });
  const parts = (scope: Construct, goesOn: boolean) => ({
    target: fn(scope, 'fn', { replyType: goesOn ? 'done' : undefined }),
    replyTo: goesOn ? fn(scope, 'next') : undefined,
    delivery: deliveryOf(scope, 'parked'),
  });
  const onChannel =
    (goesOn: boolean): Define =>
    (chart) =>
      new Trigger(chart, 'on', {
        source: Source.channel(new Channel(chart, 'hub', { channelClass })),
        ...parts(chart, goesOn),
      });
  const inSequence =
    (goesOn: boolean): Define =>
    (chart) => {
      const { target, ...rest } = parts(chart, goesOn);
      new Sequence(chart, 'hub', { steps: [target], channelClass, ...rest });
    };

  test.each([
    ['a Kafka broker', behindBroker(KAFKA, 'parked'), 'broker "bus"'],
    ['a Kafka channel whose replies go on', onChannel(true), 'function "next"'],
    ['a Kafka sequence whose replies go on', inSequence(true), 'function "next"'],
  ])('is refused behind %s', (_, define, next) => {
    expect(errorsOf(define)).toEqual([
      expect.stringContaining(`goes on to the ${next}, as if the delivery had succeeded`),
    ]);
  });

  test('is allowed where its reply is not passed on', () => {
    const defines = [
      behindBroker(KAFKA),
      behindBroker(BrokerClass.IN_MEMORY, 'parked'),
      onChannel(false),
      inSequence(false),
    ];
    expect(defines.map(kafkaIds)).toEqual([[], [], [], []]);
  });
});
