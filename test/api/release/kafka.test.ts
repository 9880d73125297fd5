// No Kafka controller runs here. These tests show what the runner sends and says, against upstream's CRDs.
import { App, Chart } from 'cdk8s';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  Cluster,
  Eventing,
  Sequence,
  Source,
  Target,
  Trigger,
  Warnings,
} from '../../../src';
import { WARNING_IDS } from '../../../src/constructs/core/checks/warning-id';
import { kafkaDataOf } from '../../../src/kube/objects/kafka';
import { type KubeObject, type Plan, status as statusOf } from '../../../src/runner';
import { configMap, object, secret, withMetadata } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';
import { box, proxy } from '../support/world';

const base = configMap('base');
const to = (host: string) => ({ uri: `http://${host}` });
const onKafka = { apiVersion: 'messaging.knative.dev/v1', kind: 'KafkaChannel' };
const inMemory = { ...onKafka, kind: 'InMemoryChannel' };
const briefly = { wait: true, timeoutMs: 500 };

const source = (spec: object = {}) =>
  object('sources.knative.dev/v1beta1', 'KafkaSource', 'feed', {
    spec: { bootstrapServers: ['kafka:9092'], topics: ['a', 'b'], consumerGroup: 'old', sink: to('fn'), ...spec },
  });
const channel = (channelTemplate = onKafka) =>
  object('messaging.knative.dev/v1', 'Channel', 'hub', { spec: { channelTemplate } });
const broker = (className = 'Kafka', annotations = {}) =>
  object(
    'eventing.knative.dev/v1',
    'Broker',
    'hub',
    { spec: { config: { apiVersion: 'v1', kind: 'ConfigMap', name: 'settings' } } },
    { annotations: { 'eventing.knative.dev/broker.class': className, ...annotations } },
  );
const settings = (data: object) => object('v1', 'ConfigMap', 'settings', { data });
const sequence = (steps: object[], channelTemplate = onKafka) =>
  object('flows.knative.dev/v1', 'Sequence', 'hub', { spec: { channelTemplate, steps } });
const trigger = (spec: object = {}) =>
  object('eventing.knative.dev/v1', 'Trigger', 'sub', { spec: { broker: 'hub', subscriber: to('fn'), ...spec } });
const subscription = (spec: object = {}) =>
  object('messaging.knative.dev/v1', 'Subscription', 'sub', {
    spec: { channel: { ...onKafka, kind: 'Channel', name: 'hub' }, subscriber: to('fn'), ...spec },
  });

const notesOf = ({ changes }: Plan) => changes.flatMap(({ notes }) => notes);
const keptOf = ({ kept }: Plan) => kept.map(({ object: { kind, name } }) => `${kind} ${name}`).sort();
const warnings = () => box.events.flatMap((event) => (event.type === 'warning' ? event.message : []));
const consumers = async () => (await box.get(source())).spec.consumers;

describe('deleting', () => {
  test.each<[string, KubeObject, RegExp, object?]>([
    ['a source', source(), /the offsets of its Kafka consumer group "old"/],
    [
      'a KafkaChannel',
      object('messaging.knative.dev/v1beta1', 'KafkaChannel', 'hub', { spec: {} }),
      /its Kafka topic and/,
    ],
    ['a Channel', channel(), /its Kafka topic and/],
    ['a Kafka broker', broker(), /its Kafka topic and/],
    [
      'a broker on a Kafka channel',
      broker('MTChannelBasedBroker'),
      /its Kafka topic and/,
      { annotations: { 'knative.dev/channelKind': 'KafkaChannel' } },
    ],
    ['a Sequence', sequence([to('a')]), /its Kafka topics and/],
    [
      'a Sequence whose template has changed since',
      sequence([to('a')], inMemory),
      /its Kafka topics and/,
      { channelStatuses: [{ channel: { kind: 'KafkaChannel' } }] },
    ],
  ])(
    '%s outlives a prune, until a plan that names the loss is allowed',
    async (_, holder, loss, status = undefined) => {
      await box.apply([base, holder]);
      if (status) await box.setStatus(holder, status);
      expect((await box.apply([base])).plan.kept).toMatchObject([{ reason: expect.stringMatching(loss) }]);
      expect(await box.get(holder)).toBeDefined();
      expect((await box.diff([base])).hasChanges).toBe(false);

      const { plan } = await box.apply([base], { deleteProtected: true });
      expect(notesOf(plan)).toEqual([expect.stringMatching(loss)]);
      expect(await box.get(holder)).toBeUndefined();
    },
  );

  test('what has nothing of its own in Kafka is pruned with no remark', async () => {
    const external = broker('Kafka', { 'kafka.eventing.knative.dev/external.topic': 'theirs' });
    await box.apply([base, channel(inMemory), subscription(), external, sequence([to('a')], inMemory)]);
    const { plan } = await box.apply([base]);
    expect([plan.summary.delete, plan.kept, notesOf(plan)]).toEqual([4, [], []]);
  });

  test.each([undefined, 3])(
    'a kept source with consumers: %s is paused, and reads again on its return',
    async (count) => {
      const wanted = withMetadata(source({ consumers: count }), { labels: { team: 'a' } });
      await box.apply([base, wanted]);
      const before = await box.edit(wanted, {
        metadata: { annotations: { theirs: 'x' } },
        spec: { ordering: 'ordered' },
      });
      const { plan } = await box.apply([base]);
      expect(plan.changes).toContainEqual(
        expect.objectContaining({ action: 'update', fields: [{ path: 'spec.consumers', before: count, after: 0 }] }),
      );
      const { labels, annotations, uid } = before.metadata;
      expect(await box.get(wanted)).toMatchObject({
        metadata: { labels, annotations, uid },
        spec: { ...before.spec, consumers: 0 },
      });

      await box.apply([base, wanted]);
      expect([await consumers(), (await box.get(wanted)).metadata.uid]).toEqual([count, uid]);
    },
  );

  test('a switch to JetStream pauses the source before any policy changes, and status shows the connector', async () => {
    const on = (eventing: Eventing): KubeObject[] => {
      const chart = new Chart(new App(), 'app', { namespace: box.namespace });
      Cluster.configure(chart, { eventing });
      const feed = Source.kafka({ bootstrapServers: ['kafka:9092'], topics: ['a'], consumerGroup: 'g' });
      new Trigger(chart, 'feed', {
        source: feed,
        target: Target.fromUrl('http://fn'),
        delivery: { discardFailed: true },
      });
      return chart.toJson();
    };
    await box.apply(on(Eventing.KNATIVE));
    let meanwhile: number | undefined;
    proxy.on(
      ({ method, url, isDryRun }) => method !== 'GET' && !isDryRun && url.includes('networkpolicies'),
      async (exchange) => {
        meanwhile = await consumers();
        exchange.fail(400, { message: 'No policies today.' });
      },
    );
    expect((await failureOf(box.apply(on(Eventing.jetStream()), { cluster: proxy.cluster }))).message).toContain(
      'No policies today.',
    );
    expect([meanwhile, await consumers()]).toEqual([0, undefined]);

    await box.apply(on(Eventing.jetStream()));
    expect(await consumers()).toBe(0);
    const { triggers } = await statusOf(box.cluster, { namespace: box.namespace });
    expect(triggers).toMatchObject([{ name: 'feed', kind: 'kafka' }]);
    expect(triggers[0].problems.join()).toContain('feed-connector');
    expect(triggers[0].problems.join()).not.toContain('KafkaSource');
  });

  test('a source that is marked to be kept, or adopted after the plan, goes on reading', async () => {
    const marked = withMetadata(source(), { name: 'marked', annotations: { 'cdk8s-fn/keep': 'true' } });
    await box.apply([base, source(), marked]);
    const confirm = async () => Boolean(await box.apply([source()], { release: 'other', adopt: true }));
    await box.apply([base], { confirm });
    expect((await box.list(source())).map(({ spec }) => spec.consumers)).toEqual([undefined, undefined]);
  });

  test('destroy keeps what the kept objects need to reach Kafka, and says what a subscriber loses', async () => {
    const signedIn = source({ net: { sasl: { enable: true, user: { secretKeyRef: { name: 'login', key: 'u' } } } } });
    const needed = [
      settings({ 'auth.secret.ref.name': 'auth' }),
      secret('auth', { a: 'b' }),
      secret('login', { u: 'b' }),
    ];
    const all = [base, signedIn, broker(), trigger(), channel(), subscription(), ...needed];
    await box.apply(all);
    const { plan } = await box.destroy();
    expect(keptOf(plan)).toEqual([
      'Broker hub',
      'Channel hub',
      'ConfigMap settings',
      'KafkaSource feed',
      'Secret auth',
      'Secret login',
    ]);
    expect(notesOf(plan).filter((note) => /consumer group.*not delivered yet/.test(note))).toHaveLength(2);
    expect([await consumers(), await box.names(base), await box.names(trigger())]).toEqual([0, ['settings'], []]);

    await box.apply(all);
    expect(await consumers()).toBeUndefined();
    expect((await box.destroy({ deleteProtected: true })).plan.summary.delete).toBe(all.length);
  });

  test("the plan knows a subscriber of another team's Kafka broker", async () => {
    await box.create(broker());
    await box.apply([base, trigger()]);
    expect(notesOf(await box.diff([base]))).toEqual([expect.stringMatching(/consumer group. The events in Broker/)]);
  });

  test.each([
    ['first', []],
    ['later', [base]],
  ])('the undo of a failed %s apply keeps and pauses what it created', async (_, earlier) => {
    if (earlier.length > 0) await box.apply(earlier);
    expect((await failureOf(box.apply([base, configMap('new'), source(), channel()], briefly))).message).toContain(
      'was not ready after',
    );
    expect(await box.get(configMap('new'))).toBeUndefined();
    expect([await consumers(), await box.names(channel())]).toEqual([0, ['hub']]);
    expect(warnings()).toContainEqual(expect.stringMatching(/^KafkaSource .*feed is kept: .*"old".*paused/));

    await box.apply([base, source(), channel()]);
    expect(await consumers()).toBeUndefined();
  });

  test('a replacement needs --delete-protected too', async () => {
    await box.apply([source()]);
    const next = [source({ consumerGroup: 'new' })];
    // Knative's webhook would answer so.
    const message =
      'admission webhook denied the request: validation failed: Immutable fields changed (-old +new): spec';
    proxy.on(
      ({ method, url, isDryRun }) => method === 'PATCH' && isDryRun && url.includes('kafkasources'),
      (exchange) => exchange.fail(400, { message }),
      Infinity,
    );
    const options = { replace: true, cluster: proxy.cluster };
    expect((await failureOf(box.apply(next, options))).message).toMatch(
      /deletes the offsets of its Kafka consumer group "old". Pass --delete-protected/,
    );
    expect((await box.get(source())).spec.consumerGroup).toBe('old');
    await box.apply(next, { ...options, deleteProtected: true });
    expect((await box.get(source())).spec.consumerGroup).toBe('new');
  });

  // Its CRD is not among those that the server has.
  test.each([
    ['kafkasink-controller', 'its Kafka topic and the events in it'],
    ['external', undefined],
  ])('a KafkaSink whose topic is owned by %s', (owner, data) => {
    const status = { annotations: { 'eventing.knative.dev/topic.owner': owner } };
    expect(kafkaDataOf(object('eventing.knative.dev/v1alpha1', 'KafkaSink', 'out', { status }))).toBe(data);
  });

  test('all that the constructs put on Kafka is kept, and is marked for Argo CD and Flux', async () => {
    const app = new App();
    WARNING_IDS.forEach((id) => Warnings.of(app).acknowledge(id));
    const chart = new Chart(app, 'app', { namespace: box.namespace });
    const [target, bootstrapServers] = [Target.fromUrl('http://fn'), ['kafka:9092']];
    const [topic, delivery] = [{ replicationFactor: 3 }, { discardFailed: true }];
    Cluster.configure(chart, { eventing: Eventing.KNATIVE });
    new Channel(chart, 'channel', { channelClass: ChannelClass.kafka(topic) });
    new Channel(chart, 'memory', { channelClass: ChannelClass.IN_MEMORY });
    new Broker(chart, 'bus', { brokerClass: BrokerClass.kafka({ ...topic, bootstrapServers }) });
    new Sequence(chart, 'steps', { steps: [target], delivery, channelClass: ChannelClass.kafka(topic) });
    new Trigger(chart, 'feed', {
      source: Source.kafka({ bootstrapServers, topics: ['a'], consumerGroup: 'g' }),
      target,
      delivery,
    });
    const objects: KubeObject[] = chart.toJson();
    await box.apply(objects);
    const kept = keptOf((await box.destroy()).plan);
    expect(kept).toEqual([
      'Broker bus',
      'Channel channel',
      'ConfigMap bus-broker',
      'KafkaSource feed',
      'Sequence steps',
    ]);
    const marked = objects.filter(
      ({ metadata: { annotations } }) =>
        annotations?.['argocd.argoproj.io/sync-options'] === 'Prune=false,Delete=false' &&
        annotations['kustomize.toolkit.fluxcd.io/prune'] === 'disabled',
    );
    expect(marked.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort()).toEqual(kept);
  });
});

describe('a change that Knative will not carry out', () => {
  const delivery = { retry: 2 };
  const parked = { delivery: { ...delivery, deadLetterSink: to('dead') } };
  const types = (...names: string[]) => ({ filters: [{ any: names.map((type) => ({ exact: { type } })) }] });
  const ca = { secretKeyRef: { name: 'kafka', key: 'ca' } };
  const ignored = (path: string) => `Knative will go on using ${path}, as`;

  test.each<[string, KubeObject[], KubeObject, KubeObject, string?]>([
    ['the last topic', [], source(), source({ topics: ['a'] }), ignored('spec.topics[1]')],
    ['the first topic', [], source(), source({ topics: ['b'] })],
    ['a topic, with other retries', [], source({ delivery }), source({ topics: ['a'], delivery: { retry: 0 } })],
    ['a server', [], source({ bootstrapServers: ['a:1', 'b:1'] }), source({ bootstrapServers: ['a:1'] })],
    ["a source's dead letter", [], source(parked), source({ delivery }), ignored('spec.delivery.deadLetterSink')],
    ["a source's whole delivery", [], source(parked), source()],
    [
      'an authority',
      [],
      source({ net: { tls: { enable: true, caCert: ca } } }),
      source({ net: { tls: { enable: true } } }),
      ignored('spec.net.tls.caCert'),
    ],
    ['TLS', [], source({ net: { tls: { enable: true, caCert: ca } } }), source()],
    ['the first offset', [], source(), source({ initialOffset: 'earliest' }), 'initialOffset does not move'],
    ['a filter', [broker()], trigger(types('a')), trigger(), ignored('spec.filters')],
    ['a type', [broker()], trigger(types('a', 'b', 'c')), trigger(types('a', 'b')), ignored('spec.filters[0].any[2]')],
    ['a new filter', [broker()], trigger(), trigger(types('a'))],
    ['a filter off Kafka', [broker('MTChannelBasedBroker')], trigger(types('a')), trigger()],
    [
      "a subscription's dead letter",
      [channel()],
      subscription(parked),
      subscription({ delivery }),
      ignored('spec.delivery.deadLetterSink'),
    ],
    ['a dead letter and a reply', [channel()], subscription({ ...parked, reply: to('r') }), subscription({ delivery })],
    ['a dead letter in memory', [channel(inMemory)], subscription(parked), subscription({ delivery })],
    [
      "a step's dead letter",
      [],
      sequence([{ ...to('a'), ...parked }]),
      sequence([{ ...to('a'), delivery }]),
      ignored('spec.steps[0].delivery.deadLetterSink'),
    ],
    [
      'a step',
      [],
      sequence([to('a'), to('b')]),
      sequence([to('b')]),
      'the Kafka topic of each of its steps after number 1',
    ],
    ["a sequence's class", [], sequence([to('a')], inMemory), sequence([to('a')]), 'will not apply channelTemplate'],
    [
      "a broker's partitions",
      [broker()],
      settings({ 'default.topic.partitions': '1' }),
      settings({ 'default.topic.partitions': '6' }),
      'will not apply default.topic.partitions to the topic that Broker',
    ],
  ])('is in the plan, and no other is: %s', async (_, hubs, before, after, note = undefined) => {
    await box.apply([...hubs, before]);
    const plan = await box.diff([...hubs, after]);
    expect(plan.summary.update).toBe(1);
    expect(notesOf(plan).filter((text) => /Kafka|Knative/.test(text))).toEqual(
      note ? [expect.stringContaining(note)] : [],
    );
  });

  test('is a warning when an undo makes it', async () => {
    await box.apply([source({ topics: ['a'] })]);
    expect((await failureOf(box.apply([source()], briefly))).message).toContain('was not ready after');
    expect(warnings()).toEqual([expect.stringContaining(ignored('spec.topics[1]'))]);
  });

  test('a channel of a version that the cluster lacks', async () => {
    expect(notesOf(await box.diff([channel()]))).toEqual([]);
    expect(notesOf(await box.diff([channel({ ...onKafka, apiVersion: 'messaging.knative.dev/v2' })]))).toEqual([
      expect.stringContaining('until the cluster serves KafkaChannel in messaging.knative.dev/v2'),
    ]);
  });
});
