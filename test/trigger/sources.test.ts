import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import { Secret } from 'cdk8s-plus-27';
import fc from 'fast-check';
import {
  Broker,
  BrokerClass,
  CallType,
  Channel,
  Filter,
  ISource,
  ITarget,
  Overlap,
  Scaling,
  Sequence,
  Source,
  Target,
  Trigger,
  TriggerProps,
} from '../../src';
import { Define, DISCARD, envOf, errorsOf, fn, job, refuses, synth } from '../support/synth';

const on =
  (source: ISource | ((chart: Chart) => ISource), props: Partial<TriggerProps> = {}): Define =>
  (chart) =>
    new Trigger(chart, 't', {
      source: typeof source === 'function' ? source(chart) : source,
      target: fn(chart),
      ...props,
    });
/** For a source on Knative. */
const discarding: typeof on = (source, props) => on(source, { delivery: DISCARD, ...props });
const orders = (chart: Chart) => Source.channel(Channel.fromName(chart, 'c', 'orders'));
const KAFKA = { bootstrapServers: ['kafka:9092'], topics: ['clicks'], consumerGroup: 'clicks' };
const PODS = { apiVersion: 'v1', kind: 'Pod' };

describe('every pair of source and target either synthesizes or is refused by name', () => {
  const sources: Record<string, (chart: Chart) => ISource> = {
    http: () => Source.http({ host: 'a.test', gateway: { name: 'edge' } }),
    schedule: () => Source.schedule('@daily'),
    ping: () => Source.ping('@daily'),
    channel: orders,
    broker: (chart) => Source.broker(Broker.fromName(chart, 'b', 'bus')),
    kafka: () => Source.kafka(KAFKA),
    kubernetes: () => Source.kubernetes({ resources: [PODS] }),
  };
  const targets: Record<string, (chart: Chart) => ITarget> = {
    function: (chart) => fn(chart),
    'job function': (chart) => job(chart),
    channel: (chart) => new Channel(chart, 'to'),
    broker: (chart) => new Broker(chart, 'to', { brokerClass: BrokerClass.IN_MEMORY }),
    sequence: (chart) => new Sequence(chart, 'to', { steps: [fn(chart)], delivery: DISCARD }),
    Service: () => Target.fromService('old', { port: 8000 }),
    address: () => Target.fromUrl('https://example.com/in'),
    split: (chart) => Target.split([{ target: fn(chart), weight: 1 }]),
  };
  const pairs = Object.keys(sources).flatMap((source) => Object.keys(targets).map((target) => [source, target]));
  const makesSense = ([source, target]: string[]) =>
    source === 'http' ? ['function', 'Service', 'split'].includes(target) : target !== 'split';
  const across =
    (source: string, target: string): Define =>
    (chart, app) =>
      new Trigger(chart, 't', {
        source: sources[source](chart),
        delivery: source === 'http' || source === 'schedule' ? undefined : DISCARD,
        target: targets[target](new Chart(app, 'far', { namespace: 'far' })),
      });

  test.each(pairs.filter(makesSense))('%s reaches a %s in another namespace', (source, target) => {
    const { objects } = synth(across(source, target));
    const emitted = JSON.stringify(objects.filter(({ metadata }) => metadata.labels?.['cdk8s-fn/trigger'] === 't'));
    expect(emitted).toMatch({ Service: /old/, address: /example\.com\/in/ }[target] ?? /far/);
  });

  test.each(pairs.filter((pair) => !makesSense(pair)))('%s does not reach a %s', (source, target) => {
    expect(errorsOf(across(source, target))).toEqual([expect.stringContaining(`the ${target}`)]);
  });
});

describe('a schedule', () => {
  const callerOf = (define: Define, options?: object) => synth(define, options).one('CronJob').spec.jobTemplate.spec;

  test('names its zone, skips overlaps, retries, and waits a little longer than its target', () => {
    const { spec } = synth(on(Source.schedule('0 2 * * *'))).one('CronJob');
    expect(spec).toMatchObject({
      timeZone: 'UTC',
      concurrencyPolicy: 'Forbid',
      jobTemplate: { spec: { backoffLimit: 3 } },
    });
    expect(envOf(spec.jobTemplate.spec.template.spec.containers[0])).toMatchObject({
      CDK8S_FN_TARGET_URL: 'http://fn.ns.svc.cluster.local',
      CDK8S_FN_TARGET_TIMEOUT_MS: '35000',
      CDK8S_FN_EVENT: '{"specversion":"1.0","type":"cdk8s-fn.schedule","source":"/cdk8s-fn/schedules/ns/t"}',
    });
  });

  test('takes options', () => {
    const options = {
      timeZone: 'Asia/Tokyo',
      overlap: Overlap.REPLACE,
      startingDeadline: Duration.minutes(5),
      suspended: true,
    };
    expect(
      synth(on(Source.schedule('@daily', options), { delivery: { retries: 0 } })).one('CronJob').spec,
    ).toMatchObject({
      timeZone: 'Asia/Tokyo',
      concurrencyPolicy: 'Replace',
      startingDeadlineSeconds: 300,
      suspend: true,
      jobTemplate: { spec: { backoffLimit: 0 } },
    });
  });

  test('carries any JSON payload unchanged', () => {
    fc.assert(
      fc.property(
        fc.oneof(fc.jsonValue({ stringUnit: 'binary' }), fc.constantFrom('$(HOME)', '$$', '\u2028')),
        (payload) => {
          const [container] = callerOf(on(Source.schedule('@daily', { payload }))).template.spec.containers;
          expect(JSON.stringify(JSON.parse(envOf(container).CDK8S_FN_EVENT).data)).toBe(JSON.stringify(payload));
        },
      ),
      { seed: 4, numRuns: 40 },
    );
  });

  test('learns its namespace in the pod when the chart has none', () => {
    const [container] = callerOf(on(Source.schedule('@daily')), {}).template.spec.containers;
    expect(envOf(container)).toMatchObject({
      CDK8S_FN_NAMESPACE: 'from-field',
      CDK8S_FN_TARGET_URL: 'http://fn.{namespace}.svc.cluster.local',
    });
  });
});

test.each([
  [undefined, {}],
  [{ a: 1 }, { contentType: 'application/json', data: '{"a":1}' }],
  [[1], { contentType: 'application/json; charset=utf-8', data: '[1]' }],
])('a ping carries %j as Knative accepts it', (payload, fields) => {
  expect(synth(discarding(Source.ping('@hourly', { payload }))).one('PingSource').spec).toEqual({
    schedule: '@hourly',
    timezone: 'UTC',
    sink: { ref: { apiVersion: 'v1', kind: 'Service', name: 'fn', namespace: 'ns' } },
    ...fields,
  });
});

describe('a Subscription or Knative Trigger', () => {
  test('lives with its channel or broker, and never names that namespace', () => {
    const { one } = synth((chart) => {
      const target = fn(chart, 'fn', { scaling: Scaling.knative() });
      new Trigger(chart, 'a', {
        source: Source.channel(Channel.fromName(chart, 'c', 'orders', { namespace: 'far' })),
        target,
        delivery: DISCARD,
      });
      new Trigger(chart, 'b', {
        source: Source.broker(Broker.fromName(chart, 'k', 'bus', { namespace: 'far' })),
        target,
        delivery: DISCARD,
      });
    });
    const subscriber = { ref: { apiVersion: 'serving.knative.dev/v1', kind: 'Service', name: 'fn', namespace: 'ns' } };
    expect(one('Subscription')).toMatchObject({ metadata: { namespace: 'far' }, spec: { subscriber } });
    expect(one('Subscription').spec.channel).toEqual({
      apiVersion: 'messaging.knative.dev/v1',
      kind: 'Channel',
      name: 'orders',
    });
    expect(one('Trigger')).toMatchObject({ metadata: { namespace: 'far' }, spec: { broker: 'bus', subscriber } });
  });

  test('of staging and of production can share a broker', () => {
    const { all } = synth((_, app) =>
      ['staging', 'production'].forEach((namespace) =>
        discarding((chart) => Source.broker(Broker.fromName(chart, 'b', 'default', { namespace: 'events' })))(
          new Chart(app, namespace, { namespace }),
          app,
        ),
      ),
    );
    expect(all('Trigger').map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)).toEqual([
      'events/t-default-staging',
      'events/t-default-production',
    ]);
  });

  test('has another name for another channel or broker, within the limit', () => {
    const long = 'x'.repeat(62);
    const names = [
      ...[['a'], ['b'], ['a', 'KafkaChannel'], [`${long}1`], [`${long}2`]].map(([name, kind]) =>
        synth(discarding((chart) => Source.channel(Channel.fromName(chart, 'c', name, { kind })))).one('Subscription'),
      ),
      ...['c', 'd'].map((name) =>
        synth(discarding((chart) => Source.broker(Broker.fromName(chart, 'b', name)))).one('Trigger'),
      ),
    ].map(({ metadata }) => metadata.name);
    expect(new Set(names).size).toBe(7);
    expect(names.filter((name) => name.length > 52)).toEqual([]);
  });

  test('calls a Service on another port than 80 by its address', () => {
    const subscriberOf = (port?: number) =>
      synth(discarding(orders, { target: Target.fromService('old', { port }) })).one('Subscription').spec.subscriber;
    expect(subscriberOf()).toEqual({ ref: { apiVersion: 'v1', kind: 'Service', name: 'old', namespace: 'ns' } });
    expect(subscriberOf(8080)).toEqual({ uri: 'http://old.ns.svc.cluster.local:8080' });
  });

  test('sends replies on, or warns that they are dropped', () => {
    const replying = (withReply: boolean) =>
      synth(
        (chart) =>
          new Trigger(chart, 't', {
            source: orders(chart),
            delivery: DISCARD,
            target: fn(chart, 'fn', { replyType: 'done' }),
            replyTo: withReply ? fn(chart, 'next') : undefined,
          }),
      );
    expect(replying(true).one('Subscription').spec.reply.ref.name).toBe('next');
    expect([replying(true).warningIds, replying(false).warningIds]).toEqual([[], ['reply-dropped']]);
  });
});

test('a KafkaSource always has a delivery block, and takes its credentials from Secrets', () => {
  const { spec } = synth(
    discarding((chart) => {
      const secret = Secret.fromSecretName(chart, 's', 'kafka');
      const key = (name: string) => ({ secret, key: name });
      return Source.kafka({
        ...KAFKA,
        fromBeginning: true,
        sasl: { user: key('u'), password: key('p'), mechanism: key('m') },
        tls: { caCert: key('ca') },
      });
    }),
  ).one('KafkaSource');
  const ref = (key: string) => ({ secretKeyRef: { name: 'kafka', key } });
  expect(spec).toMatchObject({
    ...KAFKA,
    initialOffset: 'earliest',
    ordering: 'ordered',
    delivery: { retry: 10 },
  });
  expect(spec.net).toEqual({
    sasl: { enable: true, user: ref('u'), password: ref('p'), type: ref('m') },
    tls: { enable: true, caCert: ref('ca') },
  });
});

describe('a Kubernetes source', () => {
  const rule = (group: string, resource: string) =>
    expect.objectContaining({ apiGroups: [group], resources: [resource], verbs: ['get', 'list', 'watch'] });

  test('may read its kinds in its own namespace, by the plurals that Knative guesses', () => {
    const resources = [
      { ...PODS, labels: { app: 'a' } },
      { apiVersion: 'v1', kind: 'Endpoints' },
      ...['Ingress', 'NetworkPolicy'].map((kind) => ({ apiVersion: 'networking.k8s.io/v1', kind })),
    ];
    const { one, all } = synth(discarding(Source.kubernetes({ resources })));
    expect(one('Role').rules).toEqual([
      rule('', 'pods'),
      rule('', 'endpoints'),
      rule('networking.k8s.io', 'ingresses'),
      rule('networking.k8s.io', 'networkpolicies'),
    ]);
    expect(one('RoleBinding').subjects).toEqual([expect.objectContaining({ name: 't-watcher', namespace: 'ns' })]);
    expect(one('ApiServerSource').spec).toMatchObject({ mode: 'Reference', serviceAccountName: 't-watcher' });
    expect(one('ApiServerSource').spec.resources[0].selector).toEqual({ matchLabels: { app: 'a' } });
    expect(all('ClusterRole')).toEqual([]);
  });

  test('has a Role in each watched namespace, and a ClusterRole for cluster-wide kinds alone', () => {
    const { one, all } = synth(
      discarding(Source.kubernetes({ resources: [PODS, { apiVersion: 'v1', kind: 'Node' }], namespaces: ['b', 'a'] })),
    );
    expect(all('Role').map(({ metadata, rules }) => [metadata.namespace, metadata.name, rules])).toEqual([
      ['a', 'ns.t-watcher', [rule('', 'pods')]],
      ['b', 'ns.t-watcher', [rule('', 'pods')]],
    ]);
    expect(one('ClusterRole').rules).toEqual([rule('', 'nodes')]);
    expect(one('ClusterRoleBinding').metadata).not.toHaveProperty('namespace');
    expect(one('ApiServerSource').spec.namespaceSelector.matchExpressions[0].values).toEqual(['a', 'b']);
  });
});

test('the order of constructs changes no object', () => {
  const steps: Array<(chart: Chart, target: any, bus: Broker) => unknown> = [
    (chart, target) =>
      new Trigger(chart, 'list', { source: Source.http({ host: 'a.test', path: '/u', methods: ['GET'] }), target }),
    (chart, target) =>
      new Trigger(chart, 'add', { source: Source.http({ host: 'a.test', path: '/u', methods: ['POST'] }), target }),
    (chart, target) => new Trigger(chart, 'show', { source: Source.http({ host: 'a.test', path: '/u/{id}' }), target }),
    (chart, target) => new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target }),
    (chart, target, bus) =>
      new Trigger(chart, 'on-a', { source: Source.broker(bus, { filter: Filter.type('a') }), target }),
    (_, target, bus) => bus.grantPublish(target, { types: ['b'] }),
    (chart, target) => new Channel(chart, 'audit').grantPublish(target),
    (chart, target) => target.allowFrom(fn(chart, 'peer')),
  ];
  const objectsOf = (order: typeof steps) =>
    synth((chart) => {
      const [target, bus] = [fn(chart), new Broker(chart, 'bus', { brokerClass: BrokerClass.IN_MEMORY })];
      order.forEach((step) => step(chart, target, bus));
    })
      .objects.map((object) => JSON.stringify(object))
      .sort();
  fc.assert(
    fc.property(fc.shuffledSubarray(steps, { minLength: steps.length }), (order) => {
      expect(objectsOf(order)).toEqual(objectsOf(steps));
    }),
    { seed: 5, numRuns: 25 },
  );
});

test("a user's own source and target work with the built-in ones, and a trigger's objects can be patched", () => {
  const sink = { apiVersion: 'example.com/v1', kind: 'Sink', name: 'sink', namespace: 'ns' };
  const source: ISource = {
    bindSource: ({ scope, name, target }) => {
      const { ref } = target.bindTarget({ scope, callType: CallType.EVENT });
      new ApiObject(scope, 'Resource', {
        apiVersion: 'example.com/v1',
        kind: 'Feed',
        metadata: { name },
        spec: { ref },
      });
      return { description: 'a feed' };
    },
  };
  const { one } = synth((chart) => {
    new Trigger(chart, 'feed', { source, target: fn(chart) });
    const ping = new Trigger(chart, 'ping', {
      source: Source.ping('@daily'),
      target: { bindTarget: () => ({ description: 'sink', ref: sink }) },
      delivery: DISCARD,
    });
    ping.apiObjects[0].addJsonPatch(JsonPatch.add('/spec/ceOverrides', { extensions: { a: 'b' } }));
  });
  expect(one('Feed').spec.ref.name).toBe('fn');
  expect(one('PingSource').spec).toMatchObject({ sink: { ref: sink }, ceOverrides: { extensions: { a: 'b' } } });
});

const watching = (apiVersion: string, kind: string) =>
  discarding(Source.kubernetes({ resources: [{ apiVersion, kind }] }));

refuses({
  'no target': [discarding(Source.ping('@daily'), { target: undefined }), /`target` is missing/],
  'a channel as the source': [on((chart) => Channel.fromName(chart, 'c', 'c') as any), /Source.channel\(channel\)/],
  'a broker for a channel': [
    discarding((chart) => Source.channel(Broker.fromName(chart, 'b', 'b'))),
    /was given a Broker/,
  ],
  'a channel whose namespace is unknown': [
    discarding((chart) => Source.channel(Channel.fromName(new Chart(chart.node.root, 'loose'), 'c', 'c'))),
    /Give that chart a `namespace`/,
  ],
  'delivery on a ping': [discarding(Source.ping('@daily'), { delivery: { retries: 1 } }), /Source.ping cannot retry/],
  'a dead letter on a schedule': [
    on(Source.schedule('@daily'), { delivery: { deadLetter: Target.fromService('s') } }),
    /no `delivery.deadLetter`/,
  ],
  'replyTo under a broker': [
    discarding((chart) => Source.broker(Broker.fromName(chart, 'b', 'b')), { replyTo: Target.fromService('s') }),
    /only Source.channel and the outside sources on JetStream do/,
  ],
  'replyTo for a function that never replies': [
    discarding(orders, { replyTo: Target.fromService('s') }),
    /never replies/,
  ],
  'a schedule to a broker of unknown class': [
    (chart) => new Trigger(chart, 't', { source: Source.schedule('@daily'), target: new Broker(chart, 'b') }),
    /depends on its class/,
  ],
  'a payload that is not JSON': [on(Source.schedule('@daily', { payload: { n: 1n } })), /cannot be written as JSON/],
  'a payload too large for a variable': [
    on(Source.schedule('@daily', { payload: 'x'.repeat(110_000) })),
    /Ship the data with the function's code/,
  ],
  'a relative address': [discarding(orders, { target: Target.fromUrl('/events') }), /must be an absolute address/],
  'a password in an address, without showing it': [
    discarding(orders, { target: Target.fromUrl('https://u:hunter2@example.com') }),
    /^(?!.*hunter2).*has a user or password/,
  ],
  'no topics': [discarding(Source.kafka({ ...KAFKA, topics: [] })), /at least one topic/],
  'a literal password, without showing it': [
    discarding((chart) =>
      Source.kafka({
        ...KAFKA,
        tls: {},
        sasl: { user: { secret: Secret.fromSecretName(chart, 's', 's'), key: 'u' }, password: 'hunter2' as any },
      }),
    ),
    /^(?!.*hunter2).*`sasl.password` must name a key of a Secret/,
  ],
  'a certificate with no key': [
    discarding((chart) =>
      Source.kafka({ ...KAFKA, tls: { cert: { secret: Secret.fromSecretName(chart, 's', 's'), key: 'c' } } }),
    ),
    /Give both/,
  ],
  'a plural kind': [watching('v1', 'Events'), /is a plural. Write the singular/],
  'a kind in the wrong group': [watching('v1', 'Deployment'), /Its group is "apps"/],
  'a kind in lower case': [watching('v1', 'pod'), /such as "Pod"/],
  'a kind whose plural Knative gets wrong': [watching('gateway.networking.k8s.io/v1', 'Gateway'), /"gatewaies"/],
});

refuses(
  {
    'a Service on another port, with no namespace': [
      discarding(orders, { target: Target.fromService('old', { port: 8080 }) }),
      /needs the full address/,
    ],
    'watching nodes with no namespace': [watching('v1', 'Node'), /Give the chart a `namespace`/],
  },
  {},
);
