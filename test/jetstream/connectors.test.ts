import { Chart, Testing } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import {
  Channel,
  Cluster,
  Eventing,
  JetStream,
  KafkaSourceOptions,
  Scaling,
  Source,
  Trigger,
  TriggerProps,
} from '../../src';
import { CONNECTOR_PORT, INTERNAL_PORT, METRICS_PORT } from '../../src/contract/pod-layout';
import { TestApp } from '../../src/testing';
import { readTopology, toMermaid } from '../../src/topology';
import { dispatcherConfigOf } from '../support/dispatcher-config';
import { networkOf } from '../support/network';
import { Define, DISCARD, errorsOf, fn, refuses, synth } from '../support/synth';

const KAFKA = { bootstrapServers: ['kafka:9092'], topics: ['clicks'], consumerGroup: 'g' };
const UNCHOSEN = { namespace: 'ns', noEventing: true };

const reading =
  (options: (chart: Chart) => Partial<KafkaSourceOptions> = () => ({}), props: Partial<TriggerProps> = {}) =>
  (chart: Chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    const source = Source.kafka({ ...KAFKA, ...options(chart) });
    return new Trigger(chart, 'clicks', { source, target: fn(chart), ...props });
  };

const signingIn = (chart: Chart) => {
  const secret = Secret.fromSecretName(chart, 'kafka', 'kafka');
  return { user: { secret, key: 'name' }, password: { secret, key: 'word' } };
};

test("a change to one trigger restarts no other's connector, and one to a connector no dispatcher", () => {
  const withOther = (options: Partial<KafkaSourceOptions>, retries: number) =>
    synth((chart) => {
      reading(undefined, { delivery: { retries } })(chart);
      const source = Source.kafka({ ...KAFKA, consumerGroup: 'other', ...options });
      new Trigger(chart, 'other', { source, target: fn(chart, 'second') });
    });
  const before = withOther({}, 1);
  const deployment = (app: typeof before, name: string) => app.one('Deployment', name);
  const edited = withOther({ topics: ['views'], consumers: 3 }, 5);
  expect(deployment(edited, 'clicks-connector')).toEqual(deployment(before, 'clicks-connector'));
  expect(deployment(edited, 'other-connector')).not.toEqual(deployment(before, 'other-connector'));
  const moved = withOther({ bootstrapServers: ['elsewhere:9092'], consumers: 2 }, 1);
  expect(deployment(moved, 'app-events-dispatcher')).toEqual(deployment(before, 'app-events-dispatcher'));
});

test('a connector has only its own client, secrets and account, and no token', () => {
  const { pod, all } = synth(reading((chart) => ({ sasl: signingIn(chart), tls: {} })));
  const { volumes, serviceAccountName, automountServiceAccountToken } = pod('clicks-connector');
  expect([serviceAccountName, automountServiceAccountToken]).toEqual(['clicks-connector', false]);
  expect(volumes.map(({ projected }: any) => projected.sources)).toEqual([
    [/^app-connector-runtime-/, /^app-kafka-input-runtime-/].map((name) => ({
      configMap: { name: expect.stringMatching(name) },
    })),
    [
      { secret: { name: 'kafka', items: [{ key: 'name', path: 'user' }] } },
      { secret: { name: 'kafka', items: [{ key: 'word', path: 'password' }] } },
    ],
  ]);
  expect(all('ConfigMap').filter(({ metadata }) => metadata.name.includes('-input-'))).toHaveLength(1);
  // The dispatcher knows only what kind of source it is.
  expect(JSON.stringify(pod('app-events-dispatcher')).match(/.{0,12}kafka/g)).toEqual([
    expect.stringContaining('reads'),
  ]);
});

test("only connectors reach the dispatcher's port for them, and they reach no other", () => {
  const { objects } = synth((chart, app) => {
    const events = new JetStream(chart, 'events');
    Cluster.configure(app, { eventing: Eventing.jetStream(events) });
    const orders = new Channel(chart, 'orders');
    orders.grantPublish(fn(chart, 'publisher'));
    new Trigger(chart, 'on-order', { source: Source.channel(orders), target: fn(chart) });
    const team = new Chart(app, 'team', { namespace: 'team' });
    new Trigger(team, 'clicks', { source: Source.kafka(KAFKA), target: fn(team, 'count') });
  }, UNCHOSEN);
  const { callersOf } = networkOf(objects);
  expect(callersOf('events-dispatcher', CONNECTOR_PORT)).toEqual(['clicks-connector']);
  expect(callersOf('events-dispatcher', INTERNAL_PORT)).toEqual(['publisher']);
  expect(callersOf('clicks-connector', INTERNAL_PORT)).toEqual([]);
  expect(callersOf('clicks-connector', METRICS_PORT)).toContain('stranger in elsewhere');
});

test.each([
  [{}, {}, 'topicpartition'],
  [{}, { orderBy: 'key' }, 'key'],
  [{ ordered: false }, {}, undefined],
])('with %j and the delivery %j, records are in order by %s', (options, delivery, orderBy) => {
  const { objects } = synth(reading(() => options, { delivery }));
  expect(dispatcherConfigOf(objects).queues[0].delivery.orderBy).toBe(orderBy);
});

test('a paused source has no pods, and keeps its purpose', () => {
  const [running, paused] = [1, 0].map((consumers) => synth(reading(() => ({ consumers }))));
  expect(paused.one('Deployment', 'clicks-connector').spec.replicas).toBe(0);
  const [before, after] = [running, paused].map(({ objects }) => dispatcherConfigOf(objects).queues[0]);
  expect(after).toMatchObject({ purpose: before.purpose, input: { isPaused: true } });
});

test('a source counts for scaling on backlog, and is drawn by its kind', () => {
  const { objects, one } = synth((chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    const target = fn(chart, 'fn', { scaling: Scaling.onBacklog({ max: 3 }) });
    new Trigger(chart, 'clicks', { source: Source.kafka(KAFKA), target });
  });
  expect(one('ScaledObject').spec.triggers[0].metadata.url).toMatch(/backlog\/clicks$/);
  expect(toMermaid(readTopology(objects))).toMatch(/Kafka.*clicks/);
});

test("TestApp gives a source's event its attributes, unless the test gives others", async () => {
  const chart = new Chart(Testing.app(), 'shop', { namespace: 'shop' });
  reading()(chart);
  const handler = jest.fn();
  const app = await TestApp.start(chart, { fakes: { fn: handler } });
  try {
    await app.send('clicks', { data: { page: '/' }, extensions: { key: 'ann' } });
    await app.send('clicks', { type: 'own', extensions: { topicpartition: 'clicks-3' } });
    await expect(app.send('fn', { data: 1 })).rejects.toThrow('"type" must be a string');
  } finally {
    await app.stop();
  }
  expect(handler.mock.calls.map(([event]) => event)).toMatchObject([
    {
      type: 'dev.knative.kafka.event',
      source: '/apis/v1/namespaces/shop/kafkasources/clicks#clicks',
      data: { page: '/' },
      extensions: { key: 'ann', topicpartition: 'clicks-0' },
    },
    { type: 'own', extensions: { topicpartition: 'clicks-3' } },
  ]);
});

const onKnative: Define = (chart) =>
  new Trigger(chart, 't', {
    source: Source.kafka({ ...KAFKA, contentType: 'text/plain' }),
    target: fn(chart),
    delivery: DISCARD,
  });

refuses({
  'a login with no TLS': [reading((chart) => ({ sasl: signingIn(chart) })), /`sasl` is set without `tls`/],
  'a login with no password': [
    reading((chart) => ({ sasl: { user: signingIn(chart).user } as any, tls: {} })),
    /`sasl.password` must name a key of a Secret/,
  ],
  'a content type that is none': [reading(() => ({ contentType: 'json\n' })), /must be a media type/],
  'a content type on Knative': [onKnative, /has no `contentType`/],
});

test('a password in place of its Secret is refused, and not shown', () => {
  const errors = errorsOf(reading((chart) => ({ sasl: { ...signingIn(chart), password: 'hunter2' as any }, tls: {} })));
  expect(errors).toEqual([expect.stringContaining('`sasl.password` must name a key of a Secret')]);
  expect(errors[0]).not.toContain('hunter2');
});
