import { Chart, Duration, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import fc from 'fast-check';
import * as lib from '../../../src';

/** Fills a chart with a valid app, in which every choice follows from the seed. */
export function defineRandomApp(chart: Chart, seed: number): void {
  const dice = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 2000 });
  const int = (min: number, max: number) => min + (dice.pop()! % (max - min + 1));
  const pick = <T>(...choices: T[]) => choices[int(0, choices.length - 1)];
  const maybe = <T>(value: T) => pick(value, undefined);
  const times = <T>(count: number, make: (index: number) => T) =>
    Array.from({ length: count }, (_, index) => make(index));
  let count = 0;
  const id = (word: string) => `${word}${seed}n${count++}${pick('', '', 'WithAVeryLongName'.repeat(4))}`;

  const flags = [
    'nodeselector',
    'tolerations',
    'topologyspreadconstraints',
    'securitycontext',
    'persistent-volume-claim',
    'persistent-volume-write',
  ];
  lib.Cluster.configure(chart, {
    ingressNamespace: 'edge',
    eventing: lib.Eventing.KNATIVE,
    servingFeatures: flags.map((flag) => `kubernetes.podspec-${flag}`),
  });
  const secret = kplus.Secret.fromSecretName(chart, 'secret', 'secret');
  const claim = kplus.PersistentVolumeClaim.fromClaimName(chart, 'claim', 'claim');
  const key = { secret, key: 'key' };
  const bootstrapServers = ['kafka:9092'];
  const rate = () =>
    maybe({ pods: int(1, 9), percent: maybe(50), stabilizationWindow: maybe(Duration.seconds(int(0, 3600))) });

  const common = () => ({
    env: maybe({ TEXT: '$(A) "b"\n', KEY: kplus.EnvValue.fromSecretValue(key) }),
    envFrom: maybe([lib.EnvSource.secret(secret, { prefix: maybe('P_') })]),
    mounts: maybe({
      '/a': pick(
        lib.Mount.secret(secret, { keys: ['key'] }),
        lib.Mount.emptyDir({ sizeLimit: Size.kibibytes(int(1, 9999)) }),
        lib.Mount.claim(claim, { shared: true }),
      ),
    }),
    resources: maybe({
      cpu: { limit: kplus.Cpu.millis(int(1, 4000)) },
      memory: { request: Size.mebibytes(int(1, 4000)) },
    }),
    gpu: maybe({ count: int(1, 4) }),
    nodeSelector: maybe({ pool: 'a' }),
    tolerations: maybe([{ key: maybe('a'), effect: maybe(kplus.TaintEffect.NO_SCHEDULE) }]),
    labels: maybe({ team: 'a' }),
    podAnnotations: maybe({ note: 'yes' }),
    mountServiceAccountToken: maybe(true),
    allowTo: maybe([
      lib.NetworkPeer.cidr('203.0.113.0/24', maybe([443])),
      lib.NetworkPeer.pods({ labels: { app: 'db' } }),
    ]),
  });
  const node = { code: lib.Code.fromInline('exports.handler = () => 1;'), runtime: lib.Runtime.NODE_22 };
  const python = { code: lib.Code.fromInline('def handler(e, c): pass'), runtime: lib.Runtime.PYTHON_3_13 };
  const image = { code: lib.Code.fromImage('example.com/app:1', { args: maybe(['a']) }) };
  const serving = (
    scaling: lib.Scaling,
    code = pick<lib.CommonFunctionProps>(node, python, image),
    more: Partial<lib.FunctionProps> = {},
  ) =>
    new lib.Function(chart, id('fn'), {
      ...code,
      ...common(),
      scaling,
      spread: maybe([{ topologyKey: 'zone' }]),
      timeout: maybe(Duration.millis(int(1, 600_000))),
      ...more,
    });

  const deployed = [
    lib.Scaling.fixed(int(0, 3)),
    lib.Scaling.autoscaled({
      min: int(1, 3),
      scaleUp: rate(),
      scaleDown: rate(),
      metrics: maybe([{ name: 'm', perPod: 0.5, external: maybe(true) }]),
    }),
    lib.Scaling.keda({
      min: int(1, 2),
      scaleDown: rate(),
      fallbackReplicas: maybe(1),
      scalers: [{ type: 'kafka', metadata: { topic: 't' }, clusterAuthentication: maybe('a') }],
    }),
  ].map((scaling) => serving(scaling, pick<lib.CommonFunctionProps>(node, python), { allowFrom: maybe([]) }));
  serving(lib.Scaling.onDemand({ min: int(0, 2), callsPerPod: maybe(3) }), undefined, { allowFrom: maybe([]) });
  const knative = serving(lib.Scaling.knative({ min: int(0, 2), scaleDownDelay: maybe(Duration.minutes(1)) }));
  const script = { code: lib.Code.fromInline('true'), runtime: lib.Runtime.shell({ image: 'busybox' }) };
  const job = new lib.JobFunction(chart, id('job'), {
    ...pick<lib.CommonFunctionProps>(node, python, image, script),
    ...common(),
  });
  const leaf = () =>
    pick<lib.ITarget>(
      ...deployed,
      knative,
      job,
      lib.Target.fromService('old', { port: maybe(8080) }),
      lib.Target.fromUrl('https://example.com/a'),
    );

  const discard = { discardFailed: true };
  const delivery = () =>
    pick<lib.DeliveryOptions>(discard, {
      ...discard,
      retries: maybe(int(0, 12)),
      backoff: maybe(lib.Backoff.LINEAR),
      backoffDelay: maybe(Duration.millis(100 * int(1, 900))),
      timeout: maybe(Duration.seconds(int(1, 4000))),
      deadLetter: maybe(leaf()),
    });
  const filter = (depth: number): lib.Filter =>
    pick(
      () => lib.Filter.type('a', 'b'),
      () => lib.Filter.prefix({ source: '/a' }),
      () => lib.Filter.suffix({ subject: 'a' }),
      () => lib.Filter.sql('a = 1'),
      ...(depth > 0
        ? [lib.Filter.all, lib.Filter.any, lib.Filter.not].map((combine) => () => combine(filter(depth - 1)))
        : []),
    )();
  const channelClass = () =>
    pick(
      undefined,
      lib.ChannelClass.IN_MEMORY,
      lib.ChannelClass.kafka({ replicationFactor: 3, retention: maybe(Duration.days(int(1, 400))) }),
    );
  const channel = new lib.Channel(chart, id('channel'), { channelClass: channelClass(), delivery: delivery() });
  const broker = new lib.Broker(chart, id('broker'), {
    brokerClass: pick(lib.BrokerClass.IN_MEMORY, lib.BrokerClass.kafka({ bootstrapServers, replicationFactor: 3 })),
  });
  const step = serving(lib.Scaling.fixed(1), image);
  const sequence = new lib.Sequence(chart, id('flow'), {
    steps: [step, step],
    replyTo: maybe(leaf()),
    delivery: delivery(),
    channelClass: channelClass(),
  });
  pick<lib.IEventHub>(channel, broker, sequence).grantPublish(pick<lib.IPublisher>(...deployed, knative, job));

  const trigger = (source: lib.ISource, target: lib.ITarget, more = {}) =>
    new lib.Trigger(chart, id('on'), { source, target, ...more });
  const anywhere = () => pick(leaf(), channel, broker, sequence);
  const route = (name: string) => ({
    host: `${name}${seed}.example.com`,
    path: pick('/', '/a/b', '/a/{id}', "/a'b%20c"),
    exact: maybe(true),
    methods: maybe(['GET', 'PUT']),
    cors: maybe({ origins: ['*'] }),
  });
  const gateway = { name: 'edge', namespace: maybe('edge'), listener: maybe('https') };
  trigger(
    lib.Source.http({ ...route(pick('a', '*.a')), tlsSecret: maybe(secret), ingressClass: maybe('nginx') }),
    pick(...deployed),
  );
  trigger(
    lib.Source.http({ ...route('b'), gateway }),
    pick(deployed[0], lib.Target.split(deployed.map((target) => ({ target, weight: int(1, 99) })))),
  );
  trigger(lib.Source.http({ host: `c${seed}.example.com`, tlsSecret: maybe(secret), acceptEvents: true }), knative);
  times(2, (index) =>
    trigger(
      lib.Source.schedule(pick('@daily', '*/5 1-3 ? jan mon'), { timeZone: maybe('Asia/Tokyo'), payload: maybe([1]) }),
      index ? job : anywhere(),
    ),
  );
  trigger(lib.Source.ping('*/10 * * * * *', { payload: maybe({ a: 1 }) }), job, { delivery: discard });
  trigger(lib.Source.channel(channel), step, { delivery: delivery(), replyTo: maybe(leaf()) });
  times(2, () => trigger(lib.Source.broker(broker, { filter: filter(3) }), leaf(), { delivery: delivery() }));
  trigger(
    lib.Source.kafka({
      bootstrapServers,
      topics: ['t'],
      consumerGroup: 'g',
      allowPlaintext: true,
      sasl: maybe({ user: key, password: key }),
      tls: maybe({ cert: key, key }),
    }),
    anywhere(),
    { delivery: delivery() },
  );
  trigger(
    lib.Source.kubernetes({
      resources: [
        { apiVersion: 'apps/v1', kind: 'Deployment', labels: maybe({ a: 'b' }) },
        { apiVersion: 'v1', kind: pick('Node', 'Pod') },
      ],
      namespaces: maybe([chart.namespace!]),
    }),
    anywhere(),
    { delivery: discard },
  );
}
