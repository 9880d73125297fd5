import { Chart, Duration } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import { Broker, BrokerClass, Channel, ChannelClass, Cluster, IEventHub, Sequence, Source, Trigger } from '../../src';
import { DISCARD, fn, IMAGE, job, refuses, synth } from '../support/synth';

const KAFKA = { bootstrapServers: ['kafka:9092'], replicationFactor: 3 };

describe('Channel', () => {
  test.each([
    [undefined, undefined, true],
    [ChannelClass.IN_MEMORY, { apiVersion: 'messaging.knative.dev/v1', kind: 'InMemoryChannel' }, false],
    [
      ChannelClass.kafka({ partitions: 6, replicationFactor: 1, retention: Duration.days(365) }),
      {
        apiVersion: 'messaging.knative.dev/v1',
        kind: 'KafkaChannel',
        spec: { numPartitions: 6, replicationFactor: 1, retentionDuration: 'P365D' },
      },
      false,
    ],
  ])('has the template of its class, and warns if that is not known (%#)', (channelClass, channelTemplate, warns) => {
    const { one, warningIds } = synth((chart) => new Channel(chart, 'orders', { channelClass }));
    expect(one('Channel').spec).toEqual({ channelTemplate });
    expect(warningIds.includes('in-memory')).toBe(warns);
  });

  test("takes the cluster's class, and is content with a subscriber in another chart", () => {
    expect(
      synth((chart, app) => {
        Cluster.configure(app, { channelClass: ChannelClass.kafka({ partitions: 6, replicationFactor: 3 }) });
        const other = new Chart(app, 'other', { namespace: 'other' });
        new Trigger(other, 't', {
          source: Source.channel(new Channel(chart, 'orders')),
          target: fn(other),
          delivery: DISCARD,
        });
      }).warnings,
    ).toEqual([]);
  });
});

describe('Broker', () => {
  test('of the default class has no class, no config and no delivery', () => {
    const { one, warningIds } = synth((chart) => new Broker(chart, 'bus', { delivery: { retries: 1 } }));
    expect(one('Broker')).toEqual({
      apiVersion: 'eventing.knative.dev/v1',
      kind: 'Broker',
      metadata: { name: 'bus', namespace: 'ns' },
      spec: {},
    });
    expect(warningIds).toEqual(['in-memory']);
  });

  test('on Kafka points at a ConfigMap of its settings', () => {
    const { one, warnings } = synth(
      (chart) =>
        new Broker(chart, 'bus', {
          brokerClass: BrokerClass.kafka({
            bootstrapServers: ['a:9092', 'b:9092'],
            replicationFactor: 3,
            authSecret: Secret.fromSecretName(chart, 's', 'auth'),
          }),
        }),
    );
    expect(one('Broker')).toMatchObject({
      metadata: { annotations: { 'eventing.knative.dev/broker.class': 'Kafka' } },
      spec: { config: { apiVersion: 'v1', kind: 'ConfigMap', name: 'bus-broker', namespace: 'ns' } },
    });
    expect(one('ConfigMap', 'bus-broker').data).toEqual({
      'bootstrap.servers': 'a:9092,b:9092',
      'default.topic.partitions': '1',
      'default.topic.replication.factor': '3',
      'auth.secret.ref.name': 'auth',
    });
    expect(warnings).toEqual([]);
  });
});

describe('grantPublish', () => {
  test.each<[string, (chart: Chart) => IEventHub]>([
    ['http://hub-kn-channel.ns.svc.cluster.local', (chart) => new Channel(chart, 'hub')],
    [
      'http://theirs-kn-channel.far.svc.cluster.local',
      (chart) => Channel.fromName(chart, 'hub', 'theirs', { namespace: 'far' }),
    ],
    [
      'http://broker-ingress.knative-eventing.svc.cluster.local/ns/hub',
      (chart) => new Broker(chart, 'hub', { brokerClass: BrokerClass.IN_MEMORY }),
    ],
    [
      'http://kafka-broker-ingress.knative-eventing.svc.cluster.local/ns/hub',
      (chart) => new Broker(chart, 'hub', { brokerClass: BrokerClass.kafka(KAFKA) }),
    ],
    [
      'http://mq.example.com/x',
      (chart) => Broker.fromName(chart, 'hub', 'default', { url: 'http://mq.example.com/x' }),
    ],
    [
      'http://hub-kn-sequence-0-kn-channel.ns.svc.cluster.local',
      (chart) => new Sequence(chart, 'hub', { steps: [fn(chart, 'step')], delivery: DISCARD }),
    ],
  ])("gives the address %s under the construct's id", (url, hub) => {
    expect(synth((chart) => hub(chart).grantPublish(fn(chart))).config().publish).toEqual({ hub: url });
  });

  test('records the edge and its types in the topology, merging repeated grants', () => {
    const { one } = synth((chart) => {
      const [orders, publisher] = [new Channel(chart, 'orders'), fn(chart, 'fn', { replyType: 'r' })];
      orders.grantPublish(publisher, { alias: 'out', types: ['b'] });
      orders.grantPublish(publisher, { alias: 'out', types: ['a'] });
    });
    expect(JSON.parse(one('Deployment').metadata.annotations['cdk8s-fn/topology'])).toEqual({
      version: 1,
      runtime: 'node',
      replyType: 'r',
      publishes: [{ alias: 'out', to: { kind: 'Channel', name: 'orders', namespace: 'ns' }, types: ['a', 'b'] }],
    });
  });

  test('gives an image a variable', () => {
    const { container } = synth((chart) => new Channel(chart, 'new-orders').grantPublish(fn(chart, 'fn', IMAGE)));
    expect(container().env).toEqual([
      { name: 'CDK8S_FN_PUBLISH_NEW_ORDERS', value: 'http://new-orders-kn-channel.ns.svc.cluster.local' },
    ]);
  });

  refuses({
    'a broker of unknown class': [
      (chart) => new Broker(chart, 'bus').grantPublish(fn(chart)),
      /^\[app\/fn\] .*depends on its class/,
    ],
    'one alias for two hubs': [
      (chart) => {
        const publisher = fn(chart);
        new Channel(chart, 'a').grantPublish(publisher);
        new Channel(chart, 'b').grantPublish(publisher, { alias: 'a' });
      },
      /alias "a" of Channel "b" clashes/,
    ],
    'a hub whose namespace is unknown': [
      (chart, app) => new Channel(new Chart(app, 'loose'), 'c').grantPublish(fn(chart)),
      /Give that chart a `namespace`/,
    ],
    'a type with a space': [
      (chart) => new Channel(chart, 'c').grantPublish(fn(chart), { types: ['a b'] }),
      /must be an event type/,
    ],
    'a server with no port': [
      (chart) => new Broker(chart, 'b', { brokerClass: BrokerClass.kafka({ ...KAFKA, bootstrapServers: ['kafka'] }) }),
      /kafka.example.com:9092/,
    ],
  });
});

describe('Sequence', () => {
  test('gives each step a whole delivery block, and its reply a destination', () => {
    const { one, warnings } = synth(
      (chart) =>
        new Sequence(chart, 'steps', {
          steps: [fn(chart, 'a', { replyType: 'a' }), fn(chart, 'b', IMAGE)],
          replyTo: job(chart),
          delivery: { ...DISCARD, retries: 2 },
          channelClass: ChannelClass.kafka({ replicationFactor: 3 }),
        }),
    );
    const delivery = { retry: 2, backoffPolicy: 'exponential', backoffDelay: 'PT0.2S' };
    expect(one('Sequence').spec).toMatchObject({
      steps: [
        { ref: { name: 'a' }, delivery },
        { ref: { name: 'b' }, delivery },
      ],
      reply: { ref: { kind: 'JobSink' } },
      channelTemplate: { kind: 'KafkaChannel' },
    });
    expect(warnings).toEqual([]);
  });

  test("has a name short enough for the Service of each step's channel", () => {
    const { one } = synth((chart) => new Sequence(chart, 'x'.repeat(60), { steps: [fn(chart)], delivery: DISCARD }));
    expect(`${one('Sequence').metadata.name}-kn-sequence-999-kn-channel`.length).toBeLessThanOrEqual(63);
  });

  refuses({
    'no steps': [(chart) => new Sequence(chart, 's', { steps: [] }), /at least one function/],
    'a step that never replies': [
      (chart) => new Sequence(chart, 's', { steps: [fn(chart, 'a'), fn(chart, 'b')], delivery: DISCARD }),
      /"a" never replies.*reach the function "b"/,
    ],
  });
});
