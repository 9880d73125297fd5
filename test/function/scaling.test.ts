import { Chart, Duration, JsonPatch } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import {
  Channel,
  ChannelClass,
  Cluster,
  Code,
  FunctionProps,
  ISource,
  KedaOptions,
  Mount,
  Scaling,
  Source,
  Trigger,
} from '../../src';
import { Define, DISCARD, envOf, errorsOf, fn, IMAGE, refuses, synth } from '../support/synth';

const scaled =
  (scaling: Scaling, props?: Partial<FunctionProps>): Define =>
  (chart) =>
    fn(chart, 'fn', { scaling, ...props });

describe('an HPA', () => {
  test('watches CPU unless given something else', () => {
    const metricsOf = (scaling: Scaling) => synth(scaled(scaling)).one('HorizontalPodAutoscaler').spec.metrics;
    expect(metricsOf(Scaling.autoscaled())).toEqual([
      { type: 'Resource', resource: { name: 'cpu', target: { type: 'Utilization', averageUtilization: 70 } } },
    ]);
    expect(
      metricsOf(
        Scaling.autoscaled({
          memoryPercent: 80,
          metrics: [
            { name: 'in_flight', perPod: 2.5 },
            { name: 'queue', perPod: 30, external: true, labels: { queue: 'a' } },
          ],
        }),
      ),
    ).toEqual([
      { type: 'Resource', resource: { name: 'memory', target: { type: 'Utilization', averageUtilization: 80 } } },
      {
        type: 'Pods',
        pods: { metric: { name: 'in_flight' }, target: { type: 'AverageValue', averageValue: '2500m' } },
      },
      {
        type: 'External',
        external: {
          metric: { name: 'queue', selector: { matchLabels: { queue: 'a' } } },
          target: { type: 'AverageValue', averageValue: '30' },
        },
      },
    ]);
  });

  test('takes behaviour', () => {
    const scaling = Scaling.autoscaled({
      scaleUp: { percent: 200, period: Duration.seconds(15) },
      scaleDown: { stabilizationWindow: Duration.minutes(10) },
    });
    expect(synth(scaled(scaling)).one('HorizontalPodAutoscaler').spec.behavior).toEqual({
      scaleUp: { policies: [{ type: 'Percent', value: 200, periodSeconds: 15 }] },
      scaleDown: { stabilizationWindowSeconds: 600 },
    });
  });

  refuses({
    'zero pods': [scaled(Scaling.autoscaled({ min: 0 })), /Scaling.onDemand\(\)/],
    'a minimum above the maximum': [
      scaled(Scaling.autoscaled({ min: 5, max: 2 })),
      /is 5, which is above `scaling.max`, 2/,
    ],
    'a fraction for a percentage': [scaled(Scaling.autoscaled({ cpuPercent: 0.7 })), /`scaling.cpuPercent` is 0.7/],
    'a window over an hour': [
      scaled(Scaling.autoscaled({ scaleDown: { stabilizationWindow: Duration.hours(2) } })),
      /is 2 h, but must be from/,
    ],
  });
});

test('a fixed count has no autoscaler', () => {
  const { one, all } = synth(scaled(Scaling.fixed(3)));
  expect(one('Deployment').spec.replicas).toBe(3);
  expect(all('HorizontalPodAutoscaler')).toEqual([]);
});

test.each([
  [Scaling.fixed(1), 0],
  [Scaling.fixed(2), 1],
  [Scaling.autoscaled({ max: 50 }), 0],
  [Scaling.autoscaled({ min: 2 }), 1],
  [Scaling.knative({ min: 2 }), 1],
])('there is a disruption budget from two pods up (%#)', (scaling, count) => {
  expect(synth(scaled(scaling)).all('PodDisruptionBudget')).toHaveLength(count);
});

describe('KEDA', () => {
  const queue = { type: 'rabbitmq', metadata: { queueName: 'jobs' } };
  const cpu = { type: 'cpu', metadata: { value: '70' } };
  const cron = (metadata: object) => ({
    type: 'cron',
    metadata: { timezone: 'UTC', start: '0 8 * * *', end: '0 18 * * *', desiredReplicas: '2', ...metadata },
  });
  const keda = (options: Partial<KedaOptions>) => scaled(Scaling.keda({ scalers: [queue], ...options }));

  test("is the only autoscaler, under the function's name", () => {
    const { one, all } = synth(
      keda({
        min: 0,
        cooldown: Duration.minutes(1),
        fallbackReplicas: 2,
        scalers: [{ ...queue, authentication: 'mq' }, cpu],
      }),
    );
    expect(one('ScaledObject', 'fn').spec).toEqual({
      scaleTargetRef: { name: 'fn' },
      minReplicaCount: 0,
      maxReplicaCount: 10,
      cooldownPeriod: 60,
      fallback: { failureThreshold: 3, replicas: 2 },
      triggers: [
        { ...queue, authenticationRef: { name: 'mq' } },
        { ...cpu, metricType: 'Utilization' },
      ],
    });
    expect(one('Deployment').spec).not.toHaveProperty('replicas');
    expect(all('HorizontalPodAutoscaler')).toEqual([]);
  });

  test('can be paused, and can take an HPA over', () => {
    expect(synth(keda({ pausedAt: 0, adoptHpa: 'old' })).one('ScaledObject')).toMatchObject({
      metadata: {
        annotations: {
          'autoscaling.keda.sh/paused-replicas': '0',
          'scaledobject.keda.sh/transfer-hpa-ownership': 'true',
        },
      },
      spec: { advanced: { horizontalPodAutoscalerConfig: { name: 'old' } } },
    });
  });

  describe('at zero pods, where a call does not wake it', () => {
    const called =
      (source: (chart: Chart) => ISource, scaling: Scaling, delivery?: object): Define =>
      (chart) =>
        new Trigger(chart, 't', { source: source(chart), target: fn(chart, 'fn', { scaling }), delivery });
    const scalingFrom = (min: number) => Scaling.keda({ min, scalers: [cron({})] });

    test.each<[string, ISource, object?]>([
      ['a route', Source.http({ host: 'a.localhost' }), undefined],
      ['a schedule', Source.schedule('@daily'), undefined],
      ['a ping', Source.ping('@daily'), DISCARD],
      ['a watch', Source.kubernetes({ resources: [{ apiVersion: 'v1', kind: 'Pod' }] }), DISCARD],
    ])('is refused behind %s, until `min` is 1', (_, source, delivery) => {
      const from = (min: number) => called(() => source, scalingFrom(min), delivery);
      expect(errorsOf(from(0))).toEqual([expect.stringMatching(/KEDA may scale .* to zero.*`scaling.min` to 1/)]);
      expect(synth(from(1)).one('ScaledObject').spec.minReplicaCount).toBe(1);
    });

    test('is refused as a callee', () => {
      expect(
        errorsOf((chart) => fn(chart, 'fn', { scaling: scalingFrom(0) }).grantInvoke(fn(chart, 'caller'))),
      ).toEqual([expect.stringContaining('a call does not wake it')]);
    });

    test('is allowed behind a queue', () => {
      const channel = (chart: Chart) =>
        Source.channel(new Channel(chart, 'c', { channelClass: ChannelClass.jetStream() }));
      expect(synth(called(channel, scalingFrom(0))).one('ScaledObject').spec.minReplicaCount).toBe(0);
    });
  });

  refuses({
    'no scaler': [keda({ scalers: [] }), /at least one scaler/],
    'zero pods on CPU alone': [keda({ min: 0, scalers: [cpu] }), /cannot measure CPU or memory with no pods/],
    'a fallback on CPU alone': [keda({ fallbackReplicas: 1, scalers: [cpu] }), /`fallbackReplicas` left out/],
    'a maximum of zero': [keda({ min: 0, max: 0 }), /`scaling.max` is 0/],
    'a cooldown that never applies': [keda({ cooldown: Duration.minutes(1) }), /only act on the way to and from zero/],
    'a number among the settings': [
      keda({ scalers: [{ type: 'kafka', metadata: { lagThreshold: 5 as any } }] }),
      /lagThreshold` is 5, but must be a string/,
    ],
    'utilization of a queue': [keda({ scalers: [{ ...queue, metricType: 'Utilization' }] }), /AverageValue or Value/],
    'a cron for zero pods': [keda({ scalers: [cron({ desiredReplicas: '0' })] }), /pausedAt/],
    'a cron macro': [keda({ scalers: [cron({ start: '@daily' })] }), /Use five fields/],
    'a cron that starts as it ends': [keda({ scalers: [cron({ end: '0 8 * * *' })] }), /Make the two differ/],
    'a cron with no zone': [keda({ scalers: [cron({ timezone: '' })] }), /IANA/],
  });
});

describe('Knative Serving', () => {
  const knative = (props?: Partial<FunctionProps>) => scaled(Scaling.knative(), props);

  test('is one private Service with an unnamed revision, of only what a default Serving accepts', () => {
    const { objects, one } = synth(
      scaled(Scaling.knative({ max: 5, requestsPerSecond: 50, window: Duration.minutes(2) })),
    );
    expect(objects.map(({ kind }) => kind).sort()).toEqual(['ConfigMap', 'ConfigMap', 'Service', 'ServiceAccount']);
    const {
      metadata,
      spec: { template },
    } = one('Service');
    expect(metadata.labels['networking.knative.dev/visibility']).toBe('cluster-local');
    expect(template.metadata).toEqual({
      labels: { 'cdk8s-fn/function': 'fn', 'cdk8s-fn/metrics': 'true' },
      annotations: {
        'autoscaling.knative.dev/min-scale': '0',
        'autoscaling.knative.dev/max-scale': '5',
        'autoscaling.knative.dev/metric': 'rps',
        'autoscaling.knative.dev/target': '50',
        'autoscaling.knative.dev/window': '120s',
      },
    });
    expect(Object.keys(template.spec).sort()).toEqual([
      'automountServiceAccountToken',
      'containerConcurrency',
      'containers',
      'enableServiceLinks',
      'responseStartTimeoutSeconds',
      'serviceAccountName',
      'timeoutSeconds',
      'volumes',
    ]);
    const [container] = template.spec.containers;
    expect(container.ports).toEqual([{ containerPort: 8080, protocol: 'TCP' }]);
    expect(container.readinessProbe).toEqual({ httpGet: { path: '/_fn/ready', port: 8080 } });
    expect(JSON.parse(envOf(container).CDK8S_FN_CONFIG).publicHostHeader).toBe('k-original-host');
  });

  test.each<[string, Partial<FunctionProps>, number]>([
    ['code', {}, 30 + 120],
    ['code that starts quickly', { probes: { startupTimeout: Duration.seconds(7) } }, 30 + 7],
    ['code with a long timeout', { timeout: Duration.minutes(9) }, 600],
    ['an image, which only Serving can stop', IMAGE, 30],
  ])("Serving's timeout leaves time for a start: %s", (_, props, seconds) => {
    const { one, warnings } = synth(knative(props));
    expect(one('Service').spec.template.spec).toMatchObject({
      timeoutSeconds: seconds,
      responseStartTimeoutSeconds: seconds,
    });
    expect(warnings).toEqual([]);
  });

  test('warns of a timeout that leaves none', () => {
    expect(synth(knative({ timeout: Duration.minutes(10) })).warnings.join()).toMatch(/Lower it to 590 s/);
  });

  test("a claim has no fsGroupChangePolicy, which Serving's webhook refuses under every flag", () => {
    const { one } = synth((chart) => {
      const flags = ['securitycontext', 'persistent-volume-claim', 'persistent-volume-write'];
      Cluster.configure(chart, { servingFeatures: flags.map((flag) => `kubernetes.podspec-${flag}`) });
      const claim = kplus.PersistentVolumeClaim.fromClaimName(chart, 'claim', 'data');
      fn(chart, 'fn', { scaling: Scaling.knative(), mounts: { '/data': Mount.claim(claim, { shared: true }) } });
    });
    expect(one('Service').spec.template.spec.securityContext).toEqual({ fsGroup: expect.any(Number) });
  });

  test('gives a timed readiness probe the period that Serving demands with it', () => {
    const [container] = synth(knative({ probes: { failureThreshold: 1 } })).one('Service').spec.template.spec
      .containers;
    expect(container.readinessProbe).toMatchObject({ periodSeconds: 10, failureThreshold: 1 });
  });

  test('never sets automountServiceAccountToken to true, and never has a lifecycle', () => {
    const { one } = synth(knative({ ...IMAGE, mountServiceAccountToken: true }));
    expect(one('Service').spec.template.spec).not.toHaveProperty('automountServiceAccountToken');
    expect(one('Service').spec.template.spec.containers[0]).not.toHaveProperty('lifecycle');
    expect(one('ServiceAccount').automountServiceAccountToken).toBe(true);
  });

  test.each<[string[], (chart: any) => Partial<FunctionProps>]>([
    [['nodeselector'], () => ({ nodeSelector: { a: 'b' } })],
    [['tolerations'], () => ({ tolerations: [{ key: 'a' }] })],
    [['topologyspreadconstraints'], () => ({ spread: [{ topologyKey: 'zone' }] })],
    [['fieldref'], () => ({ env: { POD: kplus.EnvValue.fromFieldRef(kplus.EnvFieldPaths.POD_NAME) } })],
    [
      ['securitycontext', 'persistent-volume-claim', 'persistent-volume-write'],
      (chart) => ({
        mounts: { '/data': Mount.claim(kplus.PersistentVolumeClaim.fromClaimName(chart, 'c', 'c'), { shared: true }) },
      }),
    ],
  ])('names the flags %j until they are declared', (suffixes, props) => {
    const flags = suffixes.map((suffix) => `kubernetes.podspec-${suffix}`);
    const define =
      (servingFeatures: string[]): Define =>
      (chart, app) => {
        Cluster.configure(app, { servingFeatures });
        knative(props(chart))(chart, app);
      };
    expect(errorsOf(define([]))).toEqual(
      flags.map((flag) => expect.stringContaining(`unless the flag "${flag}" is enabled`)),
    );
    expect(synth(define(flags)).all('Service')).toHaveLength(1);
  });

  refuses({
    'a reserved port': [
      knative({ ...IMAGE, code: Code.fromImage('app', { port: 9090 }) }),
      /port 9090, which its proxy uses/,
    ],
    PORT: [knative({ ...IMAGE, env: { PORT: '80' } }), /Code.fromImage\(image, \{ port \}\)/],
    K_SERVICE: [knative({ env: { K_SERVICE: 'x' } }), /which it sets itself/],
    'a timeout over ten minutes': [knative({ timeout: Duration.minutes(11) }), /allows 600 s/],
    'over 1000 calls at once': [knative({ maxConcurrency: 1001 }), /from 1 to 1000/],
    'an aim above the limit': [scaled(Scaling.knative({ concurrency: 20 }), { maxConcurrency: 10 }), /from 1 to 10/],
    'two metrics': [scaled(Scaling.knative({ concurrency: 2, requestsPerSecond: 2 })), /scales on one/],
    'a short window': [scaled(Scaling.knative({ window: Duration.seconds(5) })), /from 6 s/],
    'autoscaling annotations on the Service': [
      knative({ annotations: { 'autoscaling.knative.dev/min-scale': '1' } }),
      /among `annotations`/,
    ],
    'an annotation that an option overrides': [
      knative({ podAnnotations: { 'autoscaling.knative.dev/maxScale': '1' } }),
      /Use its options/,
    ],
    'a patched field that is never allowed': [
      (chart) => {
        fn(chart, 'fn', { scaling: Scaling.knative() }).addPodSpecPatch(
          JsonPatch.add('/terminationGracePeriodSeconds', 1),
        );
      },
      /the field "terminationGracePeriodSeconds"/,
    ],
    'a token that the account does not offer': [
      (chart, app) => {
        knative({ serviceAccount: new kplus.ServiceAccount(chart, 'sa'), mountServiceAccountToken: true })(chart, app);
      },
      /automountToken: true/,
    ],
  });

  refuses(
    {
      'its address with no namespace': [
        (chart) => fn(chart, 'fn', { scaling: Scaling.knative() }).url,
        /Give the chart a `namespace`/,
      ],
      'publishing with no namespace': [
        (chart) => {
          Channel.fromName(chart, 'c', 'c').grantPublish(fn(chart, 'fn', { scaling: Scaling.knative() }));
        },
        /Give the chart a `namespace`/,
      ],
    },
    {},
  );
});
