import { Chart, Size } from 'cdk8s';
import { EnvValue, Secret } from 'cdk8s-plus-27';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  Cluster,
  JetStream,
  JetStreamProps,
  NetworkPeer,
  Scaling,
  Sequence,
  Source,
  Target,
  Trigger,
  TriggerProps,
} from '../../src';
import { RuntimePath } from '../../src/contract/pod-layout';
import { DISCARD, envOf, fn, job, refuses, synth } from '../support/synth';

const durable = (chart: Chart, props?: JetStreamProps) =>
  new Channel(chart, 'orders', { channelClass: ChannelClass.jetStream(new JetStream(chart, 'events', props)) });
const on = (chart: Chart, props: Partial<TriggerProps> = {}, server?: JetStreamProps) =>
  new Trigger(chart, 'work', {
    source: Source.channel(durable(chart, server)),
    ...props,
    target: props.target ?? fn(chart),
  });
const configOf = (container: any) => JSON.parse(envOf(container).CDK8S_FN_DISPATCHER);

test('needs no custom resource, warns of nothing, and fits a plain `kubectl apply`', () => {
  const { objects, warnings, all } = synth((chart) => on(chart));
  expect(
    objects.filter(
      ({ apiVersion }) => !/^(v1|(apps|policy|autoscaling|\w+(.authorization)?.k8s.io)\/)/.test(apiVersion),
    ),
  ).toEqual([]);
  expect(warnings).toEqual([]);
  expect(all('Role').flatMap(({ rules }) => rules)).toEqual([
    { apiGroups: [''], resources: ['secrets'], resourceNames: ['events-nats-passwords'], verbs: ['get', 'patch'] },
    { apiGroups: [''], resources: ['configmaps'], resourceNames: ['events-routing'], verbs: ['watch'] },
  ]);
  expect(Math.max(...objects.map((object) => JSON.stringify(object).length))).toBeLessThan(250 * 1024);
});

test('three servers start together, find each other before they are ready, and are fenced', () => {
  const { one, all } = synth((chart) =>
    on(
      chart,
      {},
      {
        replicas: 3,
        size: Size.gibibytes(10),
        storageClass: 'ssd',
        credentials: Secret.fromSecretName(chart, 'secret', 'nats'),
        allowFrom: [NetworkPeer.pods({ namespace: 'scanner' })],
      },
    ),
  );
  const { spec } = one('StatefulSet');
  expect(spec).toMatchObject({ replicas: 3, podManagementPolicy: 'Parallel' });
  expect(spec.volumeClaimTemplates).toMatchObject([
    { spec: { storageClassName: 'ssd', resources: { requests: { storage: '10240Mi' } } } },
  ]);
  expect(one('Service', spec.serviceName).spec).toMatchObject({ clusterIP: 'None', publishNotReadyAddresses: true });
  expect(all('PodDisruptionBudget').map((budget) => budget.spec.maxUnavailable)).toEqual([1, 1]);
  expect(one('NetworkPolicy', 'events-nats').spec.ingress).toMatchObject([
    {
      ports: [{ port: 4222 }],
      from: [{ podSelector: { matchLabels: { 'cdk8s-fn/dispatcher': 'events' } } }, { namespaceSelector: {} }],
    },
    { ports: [{ port: 6222 }], from: [{ podSelector: { matchLabels: { 'cdk8s-fn/jetstream': 'events' } } }] },
  ]);
});

test('writes are synced unless that is switched off, and the store stops short of the disk', () => {
  const conf = (props: JetStreamProps) =>
    synth((chart) => on(chart, {}, props))
      .all('ConfigMap')
      .find(({ data }) => data?.['nats.conf']).data['nats.conf'];
  expect(conf({})).toContain('sync_interval: always');
  expect(conf({ syncWrites: false })).not.toContain('sync_interval');
  expect(Number(/max_file_store: (\d+)/.exec(conf({}))![1])).toBeLessThan(1024 ** 3);
});

test('the server is of a version that has schedules, and a second container reports its disk', () => {
  const { one, container } = synth((chart) => on(chart, {}, { size: Size.mebibytes(64) }));
  const [server, disk] = one('StatefulSet').spec.template.spec.containers;
  expect([server.image, disk.name, disk.image]).toEqual(['nats:2.15-alpine', 'disk', server.image]);
  expect(disk.volumeMounts).toEqual(server.volumeMounts.map((mount: object) => ({ ...mount, readOnly: true })));
  expect(disk.securityContext).toEqual(server.securityContext);
  const { diskBytes, maxBytes } = configOf(container('events-dispatcher'));
  expect([diskBytes, maxBytes < diskBytes]).toEqual([64 * 1024 ** 2, true]);
});

test('a dispatcher that hangs is restarted, but only long after it has left its Service', () => {
  const { livenessProbe: live, readinessProbe: ready } = synth((chart) => on(chart)).container('events-dispatcher');
  const patience = ({ periodSeconds = 10, failureThreshold = 3 }) => periodSeconds * failureThreshold;
  expect(live.httpGet).toEqual({ path: RuntimePath.LIVE, port: ready.httpGet.port });
  expect(patience(live)).toBeGreaterThanOrEqual(5 * patience(ready));
});

test("an existing server's disk is not known, and its streams are taken over only on request", () => {
  const config = (takeOverFrom?: string) =>
    configOf(
      synth((chart) => JetStream.fromUrl(chart, 'events', { url: 'nats://nats', takeOverFrom })).container(
        'events-dispatcher',
      ),
    );
  expect(config()).not.toHaveProperty('diskBytes');
  expect([config().takeOverFrom, config('0a1b2c3d').takeOverFrom]).toEqual([undefined, '0a1b2c3d']);
});

describe('passwords', () => {
  const own = (chart: Chart) => Secret.fromSecretName(chart, 'secret', 'nats');
  const secretsOf = (container: any) => container.env.flatMap(({ valueFrom }: any) => valueFrom?.secretKeyRef ?? []);

  test("are in no manifest, and of a server's containers only the init container can write them", () => {
    const { one } = synth((chart) => on(chart));
    expect(Object.keys(one('Secret')).sort()).toEqual(['apiVersion', 'kind', 'metadata']);
    const { automountServiceAccountToken, containers, initContainers } = one('StatefulSet').spec.template.spec;
    const hasToken = ({ volumeMounts }: any) => volumeMounts.some(({ name }: any) => name === 'passwords-account');
    expect([automountServiceAccountToken, containers.some(hasToken), hasToken(initContainers[0])]).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("one server with the user's own needs no Secret of ours, and may read none", () => {
    const { all, pod, container } = synth((chart) => on(chart, {}, { credentials: own(chart) }));
    expect([all('Secret'), pod('events-dispatcher').initContainers]).toEqual([[], undefined]);
    expect(all('Role').map(({ metadata }) => metadata.name)).toEqual(['events-routing']);
    expect(secretsOf(container('events-dispatcher'))).toEqual([{ name: 'nats', key: 'password' }]);
  });

  test("three servers keep a password of their own beside the user's", () => {
    const { one } = synth((chart) => on(chart, {}, { credentials: own(chart), replicas: 3 }));
    expect(secretsOf(one('StatefulSet').spec.template.spec.initContainers[0])).toEqual([
      { name: 'nats', key: 'password' },
      { name: 'events-nats-passwords', key: 'routes', optional: true },
    ]);
    expect(one('RoleBinding', 'events-nats-passwords').subjects.map(({ name }: any) => name)).toEqual(['events-nats']);
  });

  test('a client of the app gets the one for clients', () => {
    const { container } = synth((chart) => {
      const client = fn(chart);
      const events = new JetStream(chart, 'events', { allowFrom: [client] });
      client.addEnv('PASSWORD', EnvValue.fromSecretValue({ secret: events.credentials, key: 'password' }));
    });
    expect(secretsOf(container())).toEqual([{ name: 'events-nats-passwords', key: 'password' }]);
  });

  refuses({
    'a client that has no way to sign in': [
      (chart) => new JetStream(chart, 'events', { allowFrom: [fn(chart)] }),
      /The clients in `allowFrom` need the password/,
    ],
    'an official image with no wget': [
      (chart) => new JetStream(chart, 'events', { image: 'nats:2.12' }),
      /no wget.*"-alpine"/,
    ],
  });
});

test('one server and three never share a claim', () => {
  const claim = (replicas: number) =>
    synth((chart) => on(chart, {}, { replicas })).one('StatefulSet').spec.volumeClaimTemplates[0].metadata.name;
  expect(claim(1)).not.toBe(claim(3));
});

test('an existing server gets only a dispatcher, and can be the default class of its own chart', () => {
  const { all, container } = synth((chart) => {
    const events = JetStream.fromUrl(chart, 'events', { url: 'tls://a.example.com, tls://b.example.com:4223' });
    Cluster.configure(chart, { channelClass: ChannelClass.jetStream(events), nodeImage: 'example.com/node:22' });
    new Sequence(chart, 'steps', { steps: [fn(chart)] });
  });
  expect([all('StatefulSet'), all('Sequence')]).toEqual([[], []]);
  expect(container('events-dispatcher').image).toBe('example.com/node:22');
  expect(configOf(container('events-dispatcher')).servers).toEqual(['tls://a.example.com', 'tls://b.example.com:4223']);
});

test('every ConfigMap that the dispatcher mounts exists, under tracing and with no hub', () => {
  const { pod, all } = synth((chart) => {
    new JetStream(chart, 'events');
    Cluster.configure(chart, { tracing: { endpoint: 'http://otel.infra:4318' } });
  });
  const mounted = pod('events-dispatcher').volumes[0].projected.sources.map(({ configMap }: any) => configMap.name);
  expect(mounted).toHaveLength(3);
  expect(all('ConfigMap').map(({ metadata }) => metadata.name)).toEqual(expect.arrayContaining(mounted));
});

test('a job gets a template and no JobSink, and only then may the dispatcher create Jobs', () => {
  const { one, all, container } = synth((chart) => on(chart, { target: job(chart) }));
  expect([all('JobSink'), one('CronJob').spec.suspend]).toEqual([[], true]);
  expect(one('Role', 'work-job').rules).toMatchObject([
    { resourceNames: ['work-job'], verbs: ['get'] },
    { resources: ['jobs'], verbs: ['create', 'get'] },
    { resources: ['secrets'], verbs: ['create'] },
  ]);
  expect(configOf(container('events-dispatcher')).queues).toMatchObject([
    { target: { kind: 'job', cronJob: 'work-job', namespace: 'ns' }, maxConcurrency: 10 },
  ]);
});

test("network policies let the dispatcher in and out, and not Knative's namespace", () => {
  const { one, config } = synth((chart) => {
    const [orders, both] = [durable(chart), fn(chart, 'fn', { allowFrom: [], allowTo: [] })];
    orders.grantPublish(both);
    new Trigger(chart, 'work', { source: Source.channel(orders), target: both, allowLoop: true });
  });
  const peers = [{ podSelector: { matchLabels: { 'cdk8s-fn/dispatcher': 'events' } } }];
  const { ingress, egress } = one('NetworkPolicy', 'fn').spec;
  expect([ingress[0].from, egress[1].to, egress.length, config().delays]).toEqual([peers, peers, 2, ['orders']]);
});

test('Knative is given the address of a hub on JetStream, which is no object', () => {
  const { one } = synth((chart) => {
    const orders = durable(chart);
    new Trigger(chart, 'tick', { source: Source.ping('@daily'), target: orders });
    new Trigger(chart, 'work', { source: Source.channel(orders), target: fn(chart) });
  });
  expect(one('PingSource').spec.sink).toEqual({
    uri: 'http://events-dispatcher.ns.svc.cluster.local/cdk8s-fn/Channel/ns/orders',
  });
});

test('Scaling.onBacklog() has a scaler for each trigger, wherever that is', () => {
  const { one } = synth((chart, app) => {
    const [orders, target] = [
      durable(chart),
      fn(chart, 'fn', { scaling: Scaling.onBacklog({ max: 20, eventsPerPod: 5 }) }),
    ];
    for (const scope of [chart, new Chart(app, 'other', { namespace: 'other' })]) {
      new Trigger(scope, 'work', { source: Source.channel(orders), target });
    }
  });
  const scaler = (queue: string) => ({
    type: 'metrics-api',
    metadata: {
      url: `http://events-dispatcher.ns.svc.cluster.local:8083/_fn/backlog/${queue}`,
      valueLocation: 'backlog',
      targetValue: '5',
    },
  });
  expect(one('ScaledObject').spec).toMatchObject({
    minReplicaCount: 0,
    maxReplicaCount: 20,
    triggers: [scaler('work'), scaler('work.other')],
  });
});

const existing = (url: string) => (chart: Chart) => JetStream.fromUrl(chart, 'events', { url });
const nats = (options: any) => (chart: Chart) =>
  new Trigger(chart, 't', { source: Source.nats(new JetStream(chart, 'events'), options), target: fn(chart) });

refuses({
  'two servers': [(chart) => on(chart, {}, { replicas: 2 }), /must be 1 or 3/],
  'a tiny disk': [(chart) => on(chart, {}, { size: Size.mebibytes(1) }), /16 MiB or more/],
  'an address of another scheme': [existing('http://nats:4222'), /must be an address such as/],
  'a password in the address, without showing it': [
    existing('nats://me:hunter2@nats'),
    /^(?!.*hunter2).*Put it in `credentials`/,
  ],
  'a name in place of a server': [
    (chart) => new Channel(chart, 'c', { channelClass: ChannelClass.jetStream('events' as any) }),
    /given a JetStream/,
  ],
  'no concurrency': [(chart) => on(chart, { delivery: { maxConcurrency: 0 } }), /maxConcurrency` is 0/],
  '`maxConcurrency` under Knative': [
    (chart) =>
      new Trigger(chart, 't', {
        source: Source.channel(new Channel(chart, 'c')),
        target: fn(chart),
        delivery: { ...DISCARD, maxConcurrency: 1 },
      }),
    /Knative cannot keep to/,
  ],
  'a split': [(chart) => on(chart, { target: Target.split([]) }), /no single address/],
  'a loop': [
    (chart) => {
      const orders = durable(chart);
      new Trigger(chart, 't', { source: Source.channel(orders), target: orders });
    },
    /go round in a loop/,
  ],
  "another app's broker": [
    (chart) => Broker.fromName(chart, 'b', 'b', { brokerClass: BrokerClass.jetStream(new JetStream(chart, 'events')) }),
    /only in its own app/,
  ],
  'a hub whose namespace is unknown': [
    (chart, app) =>
      new Channel(new Chart(app, 'other'), 'c', {
        channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')),
      }),
    /channel "c" is in a chart with no namespace/,
  ],
  'a backlog that there is not': [(chart) => fn(chart, 'fn', { scaling: Scaling.onBacklog() }), /no backlog to follow/],
  'a subject for a stream': [nats({ stream: 'scan.in' }), /name of a stream/],
  'a wildcard in the middle': [nats({ stream: 'S', subjects: ['a.>.b'] }), /list of subjects/],
});

refuses(
  {
    'KEDA with no namespace': [
      (chart) => on(chart, { target: fn(chart, 'fn', { scaling: Scaling.onBacklog() }) }),
      /KEDA needs the full address/,
    ],
  },
  {},
);
