import { Broker, BrokerClass, Channel, Scaling, Sequence, Source, Trigger } from '../../src';
import { DISCARD, fn, job, synth } from '../support/synth';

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

  const lines = objects
    .filter(({ metadata }) => metadata.labels?.['cdk8s-fn/content'] === undefined)
    .map(({ kind, metadata, spec = {} }) => {
      const selector = spec.selector?.matchLabels ?? spec.selector ?? spec.podSelector?.matchLabels ?? {};
      return [kind, metadata.name, ...Object.entries(selector).map((pair) => pair.join('='))].join(' ');
    });
  expect(lines.sort()).toEqual([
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
