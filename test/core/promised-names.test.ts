import { Chart } from 'cdk8s';
import {
  Broker,
  BrokerClass,
  Channel,
  ChannelClass,
  Cluster,
  Eventing,
  Filter,
  JetStream,
  Scaling,
  Sequence,
  Source,
  Target,
  Trigger,
} from '../../src';
import { dispatcherConfigOf } from '../support/dispatcher-config';
import { DISCARD, fn, job, synth, workflow } from '../support/synth';

function namesOf(objects: any[]): string[] {
  return objects
    .filter(({ metadata }) => metadata.labels?.['cdk8s-fn/content'] === undefined)
    .map(({ kind, metadata, spec = {} }) => {
      const selector = spec.selector?.matchLabels ?? spec.selector ?? spec.podSelector?.matchLabels ?? {};
      const claims = spec.volumeClaimTemplates?.map((claim: any) => `claim:${claim.metadata.name}`) ?? [];
      return [kind, metadata.name, ...Object.entries(selector).map((pair) => pair.join('=')), ...claims].join(' ');
    })
    .sort();
}

// An upgrade never renames an object or changes a selector. Lines may be added here, and none may change.
test('objects have the names and selectors that were released', () => {
  const { objects } = synth((chart) => {
    const target = fn(chart, 'Api', { scaling: Scaling.autoscaled({ min: 2 }), allowFrom: [] });
    const knative = fn(chart, 'x'.repeat(60), { scaling: Scaling.knative() });
    fn(chart, 'worker', { scaling: Scaling.keda({ scalers: [{ type: 'kafka', metadata: {} }] }) });
    new Sequence(chart, 'y'.repeat(40), { steps: [job(chart)], delivery: DISCARD });
    const resources = ['Pod', 'Node'].map((kind) => ({ apiVersion: 'v1', kind }));
    const sources = {
      ingress: Source.http({ host: 'a.test' }),
      route: Source.http({ host: 'b.test', gateway: { name: 'edge' } }),
      cron: Source.schedule('@daily'),
    };
    const knativeSources = {
      ping: Source.ping('@daily'),
      sub: Source.channel(new Channel(chart, 'orders')),
      other: Source.channel(Channel.fromName(chart, 'theirs', 'a.b', { kind: 'KafkaChannel' })),
      visitor: Source.broker(Broker.fromName(chart, 'shared', 'default', { namespace: 'events' })),
      filtered: Source.broker(new Broker(chart, 'bus', { brokerClass: BrokerClass.IN_MEMORY })),
      kafka: Source.kafka({ bootstrapServers: ['kafka:9092'], topics: ['t'], consumerGroup: 'g' }),
      watch: Source.kubernetes({ resources, namespaces: ['ns', 'far'] }),
    };
    Object.entries(sources).forEach(([id, source]) => new Trigger(chart, id, { source, target }));
    Object.entries(knativeSources).forEach(
      ([id, source]) => new Trigger(chart, id, { source, target, delivery: DISCARD }),
    );
    new Trigger(chart, 'mapped', { source: Source.http({ host: 'c.test' }), target: knative });
  });

  expect(namesOf(objects)).toEqual([
    'ApiServerSource watch',
    'Broker bus',
    'Channel orders',
    'ClusterRole ns.watch-watcher',
    'ClusterRoleBinding ns.watch-watcher',
    'ConfigMap bus-broker',
    'CronJob cron',
    'Deployment api cdk8s-fn/function=api',
    'Deployment worker cdk8s-fn/function=worker',
    'DomainMapping c.test',
    'HTTPRoute route',
    'HorizontalPodAutoscaler api',
    'Ingress ingress',
    'JobSink job',
    'KafkaSource kafka',
    'NetworkPolicy api cdk8s-fn/function=api',
    'NetworkPolicy worker cdk8s-fn/function=worker',
    'PingSource ping',
    'PodDisruptionBudget api cdk8s-fn/function=api',
    'Role ns.watch-watcher',
    'Role watch-watcher',
    'RoleBinding ns.watch-watcher',
    'RoleBinding watch-watcher',
    'ScaledObject worker',
    'Sequence yyyyyyyyyyyyyyyyyyyyyyyyyyy-8c97df41',
    'Service api cdk8s-fn/function=api',
    'Service worker cdk8s-fn/function=worker',
    'Service xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-42f2d973',
    'ServiceAccount api',
    'ServiceAccount job',
    'ServiceAccount watch-watcher',
    'ServiceAccount worker',
    'ServiceAccount xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-42f2d973',
    'Subscription other-a-b-03f1',
    'Subscription sub-orders',
    'Trigger filtered-bus',
    'Trigger visitor-default-ns',
  ]);
});

test('so have those of a waker', () => {
  const { objects, one } = synth((chart) => fn(chart, 'api', { scaling: Scaling.onDemand() }));
  expect(namesOf(objects)).toEqual([
    'ConfigMap app-waker',
    'Deployment api cdk8s-fn/function=api',
    'NetworkPolicy api cdk8s-fn/function=api',
    'NetworkPolicy api.waker cdk8s-fn/waker=app-waker port.cdk8s-fn/10808=fn-14c2529eb4',
    'NetworkPolicy app-waker cdk8s-fn/waker=app-waker',
    'PodDisruptionBudget app-waker cdk8s-fn/waker=app-waker',
    'Role app-waker',
    'RoleBinding app-waker',
    'Service api serves.cdk8s-fn/api=true',
    'Service app-waker cdk8s-fn/waker=app-waker',
    'ServiceAccount api',
    'ServiceAccount app-waker',
    'StatefulSet app-waker cdk8s-fn/waker=app-waker',
  ]);
  // Old and new pods must agree on these.
  const { ports } = one('StatefulSet').spec.template.spec.containers[0];
  expect(ports.map(({ name, containerPort }: any) => `${name} ${containerPort}`)).toEqual([
    'fn-14c2529eb4 10808',
    'fn-14c2529eb4-p 10809',
    'http-waker 8090',
  ]);
});

// The claims are named after the StatefulSet and its template, so a change here would strand stored events.
test('so have those of a JetStream', () => {
  const { objects } = synth((chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    const events = new JetStream(chart, 'events', { replicas: 3 });
    const uploads = new Channel(chart, 'uploads', { channelClass: ChannelClass.jetStream(events) });
    const broker = new Broker(chart, 'broker');
    new Trigger(chart, 'on-upload', {
      source: Source.channel(uploads),
      target: new Sequence(chart, 'steps', { steps: [broker] }),
    });
    new Trigger(chart, 'on-any', { source: Source.broker(broker), target: job(chart, 'batch') });
  });
  expect(namesOf(objects)).toEqual([
    'ConfigMap app-events-routing',
    'ConfigMap broker-broker-topology',
    'ConfigMap events-routing',
    'ConfigMap on-any-topology',
    'ConfigMap on-upload-topology',
    'ConfigMap steps-sequence-topology',
    'ConfigMap uploads-channel-topology',
    'CronJob on-any-job',
    'Deployment app-events-dispatcher cdk8s-fn/dispatcher=app-events',
    'Deployment events-dispatcher cdk8s-fn/dispatcher=events',
    'NetworkPolicy app-events-dispatcher cdk8s-fn/dispatcher=app-events',
    'NetworkPolicy app-events-nats cdk8s-fn/jetstream=app-events',
    'NetworkPolicy events-dispatcher cdk8s-fn/dispatcher=events',
    'NetworkPolicy events-nats cdk8s-fn/jetstream=events',
    'PodDisruptionBudget app-events-nats cdk8s-fn/jetstream=app-events',
    'PodDisruptionBudget events-dispatcher cdk8s-fn/dispatcher=events',
    'PodDisruptionBudget events-nats cdk8s-fn/jetstream=events',
    'Role app-events-nats-passwords',
    'Role app-events-routing',
    'Role events-nats-passwords',
    'Role events-routing',
    'Role on-any-job',
    'RoleBinding app-events-nats-passwords',
    'RoleBinding app-events-routing',
    'RoleBinding events-nats-passwords',
    'RoleBinding events-routing',
    'RoleBinding on-any-job',
    'Secret app-events-nats-passwords',
    'Secret events-nats-passwords',
    'Service app-events-dispatcher cdk8s-fn/dispatcher=app-events',
    'Service app-events-nats cdk8s-fn/jetstream=app-events',
    'Service app-events-nats-peers cdk8s-fn/jetstream=app-events',
    'Service events-dispatcher cdk8s-fn/dispatcher=events',
    'Service events-nats cdk8s-fn/jetstream=events',
    'Service events-nats-peers cdk8s-fn/jetstream=events',
    'ServiceAccount app-events-dispatcher',
    'ServiceAccount app-events-nats',
    'ServiceAccount batch',
    'ServiceAccount events-dispatcher',
    'ServiceAccount events-nats',
    'StatefulSet app-events-nats cdk8s-fn/jetstream=app-events claim:data',
    'StatefulSet events-nats cdk8s-fn/jetstream=events claim:replica',
  ]);
});

// Events are stored under these names, and a renamed trigger finds its own by the purpose.
test('so have its queues, and their purposes', () => {
  const { objects } = synth((chart, app) => {
    const events = new JetStream(chart, 'events');
    Cluster.configure(app, { eventing: Eventing.jetStream(events) });
    const [orders, bus] = [new Channel(chart, 'orders'), new Broker(chart, 'bus')];
    const [target, stamp] = [fn(chart, 'ship'), fn(chart, 'stamp', { replyType: 'stamped' })];
    const sources = {
      'on-order': Source.channel(orders),
      'on-paid': Source.broker(bus, { filter: Filter.type('order.paid') }),
      'on-scan': Source.nats(events, { stream: 'SCANS', subjects: ['scan.>'] }),
    };
    Object.entries(sources).forEach(([id, source]) => new Trigger(chart, id, { source, target }));
    new Trigger(chart, 'batch', { source: Source.channel(orders), target: job(chart) });
    new Trigger(new Chart(app, 'far', { namespace: 'far' }), 'audit', { source: Source.channel(orders), target });
    new Sequence(chart, 'steps', { steps: [stamp, Target.fromUrl('https://example.com/hook')], replyTo: orders });
    new Sequence(chart, 'twice', { steps: [stamp, stamp, target] });
  });
  const { queues } = dispatcherConfigOf(objects);
  expect(queues.map(({ name, label = '-', purpose }) => [name, label, purpose].join(' '))).toEqual([
    'audit.far - 190d1f5404',
    'batch - 459decbe30',
    'on-order - 190d1f5404',
    'on-paid - 840a5792b3',
    'on-scan - ed094ff43a',
    'steps/stamp steps/1 51447c6de9',
    'steps/url-03e4425bf9 steps/2 b5e9e58766',
    'twice/ship twice/3 e4fb52fc18',
    'twice/stamp-1-9d4e481d91 twice/1 6fcb979cd9',
    'twice/stamp-2-9d4e481d91 twice/2 35e957e2d3',
  ]);
});

test('so have those of rollout jobs, of a job with no trigger and of a shared Ingress', () => {
  const { objects } = synth((chart) => {
    Cluster.configure(chart, { sharedIngress: true });
    new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: job(chart, 'migrate') });
    new Trigger(chart, 'verify', { source: Source.afterRollout(), target: job(chart, 'smoke') });
    job(chart, 'untriggered');
    new Trigger(chart, 'web', { source: Source.http({ host: 'a.test' }), target: Target.fromService('front') });
  });
  expect(namesOf(objects)).toEqual([
    'ConfigMap schema-gate',
    'CronJob schema',
    'CronJob untriggered-manual',
    'CronJob verify',
    'Ingress app-ingress',
    'Job schema',
    expect.stringMatching(/^Job schema-gate-[0-9a-f]{10}$/),
    'Job verify',
    'Role schema-gate-open',
    'Role schema-gate-watch',
    'RoleBinding schema-gate-open',
    'RoleBinding schema-gate-watch',
    'ServiceAccount migrate',
    'ServiceAccount schema-gate',
    'ServiceAccount smoke',
    'ServiceAccount untriggered',
  ]);
});

test('so have those of a connector', () => {
  const { objects } = synth((chart) => {
    Cluster.configure(chart, { eventing: Eventing.jetStream() });
    const source = Source.kafka({ bootstrapServers: ['kafka:9092'], topics: ['t'], consumerGroup: 'g', consumers: 2 });
    new Trigger(chart, 'clicks', { source, target: fn(chart) });
  });
  const selector = 'cdk8s-fn/connector=clicks cdk8s-fn/trigger=clicks';
  expect(namesOf(objects).filter((name) => name.includes(' clicks-'))).toEqual([
    'ConfigMap clicks-topology',
    `Deployment clicks-connector ${selector}`,
    `NetworkPolicy clicks-connector ${selector}`,
    `PodDisruptionBudget clicks-connector ${selector}`,
    'ServiceAccount clicks-connector',
  ]);
});

test('so have those of a workflow, and so have its queues and its port', () => {
  const { objects } = synth((chart) => {
    const order = workflow(chart, 'order');
    fn(chart, 'charge').grantInvoke(order);
    job(chart, 'pack').grantInvoke(order);
  });
  expect(namesOf(objects).filter((name) => name.split(' ')[1].startsWith('order'))).toEqual([
    'CronJob order-job-pack',
    'Deployment order cdk8s-fn/function=order',
    'HorizontalPodAutoscaler order',
    'NetworkPolicy order cdk8s-fn/function=order',
    'NetworkPolicy order-runs cdk8s-fn/dispatcher=app-events',
    'Role order-job-pack',
    'RoleBinding order-job-pack',
    'Service order cdk8s-fn/function=order',
    'Service order-runs cdk8s-fn/dispatcher=app-events',
    'ServiceAccount order',
  ]);
  const { workflows, queues } = dispatcherConfigOf(objects);
  expect(workflows).toMatchObject([{ name: 'order', port: 26758 }]);
  expect(queues.map(({ name }) => name)).toEqual(['order/call-charge', 'order/job-pack', 'order/turns']);
});
