import { Chart } from 'cdk8s';
import { Construct } from 'constructs';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  Cluster,
  Eventing,
  JetStream,
  Sequence,
  Source,
  Target,
  Trigger,
} from '../../src';
import { Define, DISCARD, envOf, errorsOf, fn, refuses, synth } from '../support/synth';

const KAFKA = { bootstrapServers: ['kafka:9092'], topics: ['t'], consumerGroup: 'g' };
const PODS = { apiVersion: 'v1', kind: 'Pod' };
const UNCHOSEN = { namespace: 'ns', noEventing: true };
const WEB = Target.fromService('web');

const choosing =
  (eventing: Eventing, define: Define): Define =>
  (chart, app) => {
    Cluster.configure(app, { eventing });
    define(chart, app);
  };
const onJetStream = (define: Define) => choosing(Eventing.jetStream(), define);

/** A channel with a trigger, so that it gives no warning. */
function subscribed(scope: Construct, id = 'orders', channelClass?: ChannelClass) {
  const channel = new Channel(scope, id, { channelClass });
  new Trigger(scope, `on-${id}`, { source: Source.channel(channel), target: WEB });
  return channel;
}

/** The queues of each dispatcher, by its namespace and its JetStream's name. */
function queuesOf({ all }: ReturnType<typeof synth>): Record<string, string[]> {
  const configs = all('Deployment')
    .flatMap(({ spec }) => envOf(spec.template.spec.containers[0]).CDK8S_FN_DISPATCHER ?? [])
    .map((text) => JSON.parse(text));
  return Object.fromEntries(
    configs.map(({ namespace, name, queues }) => [`${namespace}/${name}`, queues.map((queue: any) => queue.name)]),
  );
}

describe('with no choice', () => {
  test.each<[string, Define]>([
    ['a channel', (chart) => subscribed(chart, 'hub').grantPublish(fn(chart))],
    ['a broker', (chart) => new Broker(chart, 'hub').grantPublish(fn(chart))],
    ['a sequence', (chart) => new Sequence(chart, 'hub', { steps: [WEB] })],
  ])('%s gives one error, with both lines to choose from', (_, define) => {
    expect(errorsOf(define, UNCHOSEN)).toEqual([
      expect.stringMatching(
        /^\[app\/hub\] Nothing says where.*\n +Cluster.configure\(app, { eventing: Eventing.jetStream\(\) }\);.*\n +Cluster.configure\(app, { eventing: Eventing.KNATIVE }\);/,
      ),
    ]);
  });

  test('a hub needs none if it has a class, of its own or from the cluster, or exists already', () => {
    const app = synth((chart) => {
      Cluster.configure(chart, { brokerClass: BrokerClass.IN_MEMORY });
      new Broker(chart, 'bus');
      subscribed(chart, 'orders', ChannelClass.jetStream());
      Channel.fromName(chart, 'theirs', 'theirs').grantPublish(fn(chart));
    }, UNCHOSEN);
    expect([app.all('Broker').length, queuesOf(app), app.warnings]).toEqual([
      1,
      { 'ns/app-events': ['on-orders'] },
      [],
    ]);
  });

  test('a choice that comes after the hub is reported as too late', () => {
    const errors = errorsOf((chart, app) => {
      subscribed(chart);
      Cluster.configure(app, { eventing: Eventing.jetStream() });
    }, UNCHOSEN);
    expect(errors).toContainEqual(expect.stringContaining('Cluster.configure() was called after constructs'));
  });
});

describe('Eventing.jetStream()', () => {
  test('adds nothing to a chart with no hub', () => {
    expect(synth(onJetStream((chart) => fn(chart))).objects).toEqual(synth((chart) => fn(chart)).objects);
  });

  test("puts all of a chart's hubs on one server, and needs no Knative", () => {
    const app = synth(
      onJetStream((chart) => {
        subscribed(new Construct(chart, 'inner'));
        new Trigger(chart, 'on-bus', { source: Source.broker(new Broker(chart, 'bus')), target: WEB });
        new Sequence(chart, 'steps', { steps: [WEB] });
      }),
    );
    expect(queuesOf(app)).toEqual({ 'ns/app-events': ['inner-on-orders', 'on-bus', 'steps/web'] });
    expect(app.one('StatefulSet').metadata.name).toBe('app-events-nats');
    expect([app.objects.filter(({ apiVersion }) => apiVersion.includes('knative')), app.warnings]).toEqual([[], []]);
  });

  test('gives the same objects as a JetStream of that name, which can therefore take its place', () => {
    const sorted = (define: Define) =>
      synth(define)
        .objects.map((object) => JSON.stringify(object))
        .sort();
    expect(
      sorted((chart, app) => {
        Cluster.configure(app, { eventing: Eventing.jetStream(new JetStream(chart, 'app-events')) });
        subscribed(chart);
      }),
    ).toEqual(sorted(onJetStream((chart) => subscribed(chart))));
  });

  test("puts a trigger of another chart on its hub's server, and gives that chart none", () => {
    const app = synth(
      onJetStream((chart, root) => {
        const far = new Chart(root, 'far', { namespace: 'far' });
        new Trigger(far, 'audit', { source: Source.channel(new Channel(chart, 'orders')), target: fn(far) });
      }),
    );
    expect(queuesOf(app)).toEqual({ 'ns/app-events': ['audit.far'] });
  });

  test.each([
    ['ns', ['a', 'b']],
    ['ns', ['b', 'a']],
    [undefined, ['a', 'b']],
  ])('gives two charts in the namespace %s a server each, in the order %j', (namespace, ids) => {
    const app = synth(
      onJetStream((_, root) => ids.forEach((id) => subscribed(new Chart(root, id, { namespace }), id))),
    );
    const home = namespace ?? '{namespace}';
    expect(queuesOf(app)).toEqual({ [`${home}/a-events`]: ['on-a'], [`${home}/b-events`]: ['on-b'] });
  });

  // These names are promised: a server with another name starts with no events.
  test.each([
    [['MyShop'], 'my-shop-events'],
    [['eu', 'shop'], 'eu-shop-events'],
    [['2027'], 'chart-2027-events'],
    [['商店'], 'chart-events'],
    [['x'.repeat(50)], `${'x'.repeat(31)}-75dd4bbb`],
  ])('names the server of the chart at %j %s', (ids, name) => {
    const define = onJetStream((_, app) =>
      subscribed(ids.reduce<Construct>((scope, id) => new Chart(scope, id, { namespace: 'ns' }), app)),
    );
    expect(Object.keys(queuesOf(synth(define)))).toEqual([`ns/${name}`]);
  });

  test.each(['events', 'app-events'])('leaves the id %s to the user', (id) => {
    const app = synth(
      onJetStream((chart) => {
        subscribed(chart);
        subscribed(chart, id);
      }),
    );
    expect(queuesOf(app)).toEqual({ 'ns/app-events': [`on-${id}`, 'on-orders'] });
  });

  test('with a server, serves every chart from that one, also for a class that names none', () => {
    const app = synth((chart, root) => {
      Cluster.configure(root, { eventing: Eventing.jetStream(new JetStream(chart, 'shared')) });
      subscribed(chart, 'a', ChannelClass.jetStream());
      subscribed(new Chart(root, 'far', { namespace: 'far' }), 'b');
    });
    expect(queuesOf(app)).toEqual({ 'ns/shared': ['on-a', 'on-b.far'] });
  });

  test("gives way to a hub's class, and to an inner scope", () => {
    const app = synth(
      onJetStream((chart, root) => {
        subscribed(chart, 'memory', ChannelClass.IN_MEMORY);
        const inner = new Chart(root, 'inner', { namespace: 'ns' });
        Cluster.configure(inner, { eventing: Eventing.KNATIVE });
        new Broker(inner, 'bus');
      }),
    );
    expect([app.all('Channel').length, app.all('Broker').length, queuesOf(app)]).toEqual([1, 1, {}]);
  });
});

test('Eventing.KNATIVE gives the objects that version 0.2.0 gave with no choice', () => {
  const { objects } = synth(
    choosing(Eventing.KNATIVE, (chart) => {
      const [target, deadLetter] = ['web', 'parked'].map((name) => Target.fromService(name));
      const delivery = { deadLetter };
      const [orders, bus] = [new Channel(chart, 'orders', { delivery }), new Broker(chart, 'bus', { delivery })];
      new Sequence(chart, 'steps', { steps: [target], delivery });
      new Trigger(chart, 'a', { source: Source.channel(orders), target });
      new Trigger(chart, 'b', { source: Source.broker(bus), target });
      new Trigger(chart, 'c', { source: Source.kafka({ ...KAFKA, consumerGroup: 'ns.c' }), target, delivery });
      new Trigger(chart, 'd', { source: Source.kubernetes({ resources: [PODS] }), target: orders });
    }),
    UNCHOSEN,
  );
  const service = (name: string) => ({ ref: { apiVersion: 'v1', kind: 'Service', name, namespace: 'ns' } });
  const named = (name: string) => ({ name, namespace: 'ns' });
  const ofTrigger = (trigger: string, name = trigger) => ({ ...named(name), labels: { 'cdk8s-fn/trigger': trigger } });
  const delivery = {
    backoffDelay: 'PT0.2S',
    backoffPolicy: 'exponential',
    deadLetterSink: service('parked'),
    retry: 10,
  };
  const channel = { apiVersion: 'messaging.knative.dev/v1', kind: 'Channel', name: 'orders' };
  const annotations = {
    'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
    'kustomize.toolkit.fluxcd.io/prune': 'disabled',
  };
  const sink = service('web');
  expect(
    objects
      .filter(({ apiVersion }) => apiVersion.includes('knative'))
      .map(({ kind, metadata, spec }) => [kind, metadata, spec]),
  ).toEqual([
    ['Channel', named('orders'), {}],
    ['Broker', named('bus'), {}],
    ['Sequence', named('steps'), { steps: [{ ...sink, delivery }] }],
    ['Subscription', ofTrigger('a', 'a-orders'), { channel, delivery, subscriber: sink }],
    ['Trigger', ofTrigger('b', 'b-bus'), { broker: 'bus', delivery, subscriber: sink }],
    [
      'KafkaSource',
      { ...ofTrigger('c'), annotations },
      { ...KAFKA, consumerGroup: 'ns.c', delivery, initialOffset: 'latest', ordering: 'ordered', sink },
    ],
    [
      'ApiServerSource',
      ofTrigger('d'),
      {
        mode: 'Reference',
        resources: [PODS],
        serviceAccountName: 'd-watcher',
        sink: { ref: { ...channel, namespace: 'ns' } },
      },
    ],
  ]);
});

describe('Source.kubernetes', () => {
  const source = Source.kubernetes({ resources: [PODS] });

  test('with no choice, asks for one', () => {
    const define: Define = (chart) => new Trigger(chart, 'feed', { source, target: WEB });
    expect(errorsOf(define, UNCHOSEN)).toEqual([expect.stringContaining('Nothing says what runs Source.kubernetes')]);
  });

  test('on Knative, can feed a hub on JetStream', () => {
    const mixed = synth((chart, app) => {
      Cluster.configure(app, {
        eventing: Eventing.KNATIVE,
        channelClass: ChannelClass.jetStream(),
        brokerClass: BrokerClass.jetStream(),
      });
      new Trigger(chart, 'feed', { source, target: subscribed(chart), delivery: DISCARD });
    }, UNCHOSEN);
    expect(queuesOf(mixed)).toEqual(queuesOf(synth(onJetStream((chart) => subscribed(chart)))));
    expect(mixed.one('ApiServerSource').spec.sink).toEqual({
      uri: 'http://app-events-dispatcher.ns.svc.cluster.local/cdk8s-fn/Channel/ns/orders',
    });
  });
});

refuses({
  'a choice as text': [
    choosing('jetstream' as any, () => {}),
    /`eventing` is "jetstream", but must be Eventing.jetStream\(\) or Eventing.KNATIVE/,
  ],
  'props in place of a server': [
    choosing(Eventing.jetStream({ replicas: 3 } as any), (chart) => subscribed(chart)),
    /`Eventing.jetStream\(\)` is of another type, but must be given a JetStream/,
  ],
});
