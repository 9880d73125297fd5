import { ApiObject, Chart, Duration, JsonPatch, Size } from 'cdk8s';
import { PersistentVolumeClaim, Secret } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import {
  Cluster,
  ClusterOptions,
  Code,
  HttpSourceOptions,
  IngressController,
  ITarget,
  Mount,
  Scaling,
  Source,
  Target,
  Trigger,
} from '../../src';
import { readTopology } from '../../src/topology';
import { synthRecipe } from '../support/recipes';
import { Define, errorsOf, fn, IMAGE, job, refuses, synth } from '../support/synth';

const { AWS, ENVOY_GATEWAY, GKE, INGRESS_NGINX, OPENSHIFT } = IngressController;
const ALB = 'alb.ingress.kubernetes.io';
const NGINX = 'nginx.ingress.kubernetes.io';
const host = 'shop.test';
const gateway = { name: 'edge' };

const route = (scope: Construct, id: string, target: ITarget, options: HttpSourceOptions = {}) =>
  new Trigger(scope, id, { source: Source.http({ host, ...options }), target });
const on =
  (cluster: ClusterOptions, define: Define = (chart) => route(chart, 'web', fn(chart))): Define =>
  (chart, app) => {
    Cluster.configure(app, cluster);
    define(chart, app);
  };
const twoPaths: Define = (chart) =>
  ['a', 'b'].forEach((id) => route(chart, id, fn(chart, `f${id}`), { path: `/${id}` }));
const callerOf = ({ one }: ReturnType<typeof synth>) => one('CronJob').spec.jobTemplate.spec.template;

describe('the recipe for', () => {
  test.each([
    ['Traefik', 5, undefined],
    ['ingress-nginx', 5, undefined],
    ['Envoy Gateway', 5, 3620],
    ['GKE', 60, 620],
    ['AWS', 30, 4020],
    ['Istio', 5, 3660],
    ['OpenShift', 5, undefined],
  ])('%s has no warning, and drains for %d s', (title, drain, idle) => {
    const { config, pod, warnings } = synthRecipe(title);
    const { drainDelayMs, idleTimeoutMs } = config('upload');
    expect([drainDelayMs, idleTimeoutMs, warnings]).toEqual([drain * 1000, idle && idle * 1000, []]);
    expect(pod('upload').terminationGracePeriodSeconds).toBe(drain + 120 + 5);
  });

  test('Traefik is a plain Ingress', () => {
    const { metadata, spec } = synthRecipe('Traefik').one('Ingress');
    expect([metadata.annotations, spec.ingressClassName]).toEqual([undefined, 'traefik']);
  });

  test("ingress-nginx carries the function's limits", () => {
    expect(synthRecipe('ingress-nginx').one('Ingress').metadata.annotations).toEqual({
      [`${NGINX}/proxy-body-size`]: String(20 * 1024 * 1024),
      [`${NGINX}/proxy-read-timeout`]: '125',
    });
  });

  test("Envoy Gateway carries the function's timeout", () => {
    expect(synthRecipe('Envoy Gateway').one('HTTPRoute').spec.rules[0].timeouts).toEqual({ request: '125s' });
  });

  test('GKE names its class in an annotation, and sets up the Service', () => {
    const { one } = synthRecipe('GKE');
    expect(one('Ingress', 'shop-ingress').spec.ingressClassName).toBeUndefined();
    expect(one('Ingress').metadata.annotations).toMatchObject({
      'kubernetes.io/ingress.class': 'gce',
      'kubernetes.io/ingress.global-static-ip-name': 'shop',
    });
    expect(one('Service').metadata.annotations).toEqual({
      'cloud.google.com/neg': '{"ingress":true}',
      'cloud.google.com/backend-config': '{"default":"upload"}',
    });
    expect(one('BackendConfig', 'upload').spec).toEqual({
      timeoutSec: 125,
      connectionDraining: { drainingTimeoutSec: 125 },
    });
  });

  test('AWS targets pods, and waits long enough', () => {
    expect(synthRecipe('AWS').one('Ingress', 'shop-ingress').metadata.annotations).toMatchObject({
      [`${ALB}/scheme`]: 'internet-facing',
      [`${ALB}/target-type`]: 'ip',
      [`${ALB}/load-balancer-attributes`]: 'idle_timeout.timeout_seconds=125',
    });
  });

  test("Istio lets a schedule's pod end", () => {
    expect(callerOf(synthRecipe('Istio')).metadata.annotations).toEqual({ 'sidecar.istio.io/nativeSidecar': 'true' });
  });

  test('OpenShift names no user, and carries the timeout', () => {
    const result = synthRecipe('OpenShift');
    expect(JSON.stringify(result.objects)).not.toMatch(/runAsUser|runAsGroup/);
    expect(callerOf(result).spec.containers[0].securityContext.runAsNonRoot).toBe(true);
    expect(result.one('Ingress').metadata.annotations).toEqual({ 'haproxy.router.openshift.io/timeout': '125s' });
  });
});

describe('limits', () => {
  const slow = { timeout: Duration.minutes(5) };

  test.each([undefined, GKE, AWS, INGRESS_NGINX])(
    'stay off an HTTPRoute and its Service under %s',
    (ingressController) => {
      const { one, all } = synth(on({ gateway, ingressController }));
      expect([one('HTTPRoute').spec.rules[0].timeouts, one('HTTPRoute').metadata.annotations]).toEqual([
        undefined,
        undefined,
      ]);
      expect([one('Service').metadata.annotations, all('BackendConfig')]).toEqual([undefined, []]);
    },
  );

  test('of a split are those of its slowest function, and each function is told of the proxy', () => {
    const { one, config } = synth(
      on({ gateway, ingressController: ENVOY_GATEWAY }, (chart) => {
        const targets = [fn(chart, 'a'), fn(chart, 'b', slow), Target.fromService('other')];
        route(chart, 'web', Target.split(targets.map((target) => ({ target, weight: 1 }))));
      }),
    );
    expect(one('HTTPRoute').spec.rules[0].timeouts).toEqual({ request: '305s' });
    expect([config('a').idleTimeoutMs, config('b').idleTimeoutMs]).toEqual([3_620_000, 3_620_000]);
  });

  test("of an image are only those that it was given, and a trigger's annotations win over all", () => {
    const { one } = synth(
      on({ ingressController: INGRESS_NGINX, ingressAnnotations: { a: 'cluster' } }, (chart) => {
        route(chart, 'plain', fn(chart, 'a', IMAGE), { path: '/a' });
        route(chart, 'slow', fn(chart, 'b', { ...IMAGE, ...slow }), { path: '/b' });
        route(chart, 'own', fn(chart, 'c'), { annotations: { a: 'own', [`${NGINX}/proxy-body-size`]: '0' } });
      }),
    );
    expect(['plain', 'slow', 'own'].map((name) => one('Ingress', name).metadata.annotations)).toEqual([
      { a: 'cluster' },
      { a: 'cluster', [`${NGINX}/proxy-read-timeout`]: '305' },
      { a: 'own', [`${NGINX}/proxy-body-size`]: '0', [`${NGINX}/proxy-read-timeout`]: '35' },
    ]);
  });

  test.each([
    [30, undefined, undefined],
    [300, 'a=b', 'a=b,idle_timeout.timeout_seconds=305'],
    [300, 'idle_timeout.timeout_seconds=900', 'idle_timeout.timeout_seconds=900'],
    [7200, undefined, 'idle_timeout.timeout_seconds=4000'],
  ])('on AWS, %d s and the attributes %s give %s', (seconds, given, expected) => {
    const key = `${ALB}/load-balancer-attributes`;
    const { one } = synth(
      on({ ingressController: AWS, ingressAnnotations: given === undefined ? {} : { [key]: given } }, (chart) =>
        route(chart, 'web', fn(chart, 'fn', { timeout: Duration.seconds(seconds) })),
      ),
    );
    expect(one('Ingress').metadata.annotations[key]).toBe(expected);
  });

  test('on AWS, an image is checked at its own path, and sleeps through the drain', () => {
    const code = Code.fromImage('example.com/app:1', { healthPath: '/healthz' });
    const { one, container } = synth(
      on({ ingressController: AWS }, (chart) => route(chart, 'web', fn(chart, 'fn', { ...IMAGE, code }))),
    );
    expect(one('Service').metadata.annotations).toEqual({ [`${ALB}/healthcheck-path`]: '/healthz' });
    expect(container().lifecycle.preStop.exec.command).toEqual(['sleep', '30']);
  });

  test("a proxy's drain is for routed functions, and the cluster's for all that are not under Serving", () => {
    const drains = (cluster: ClusterOptions) => {
      const { config, one } = synth(
        on({ ingressController: GKE, ingressAnnotations: { a: 'b' }, ...cluster }, (chart) => {
          route(chart, 'web', fn(chart, 'routed'));
          fn(chart, 'inner');
          route(chart, 'mapped', fn(chart, 'served', { scaling: Scaling.knative() }), { host: 'served.test' });
        }),
      );
      expect(one('DomainMapping').metadata.annotations).toBeUndefined();
      expect(JSON.stringify(one('Service', 'served'))).toContain('drainDelayMs\\":0');
      return [config('routed').drainDelayMs, config('inner').drainDelayMs];
    };
    expect(drains({})).toEqual([60_000, 5000]);
    expect(drains({ drainDelay: Duration.seconds(20) })).toEqual([20_000, 20_000]);
  });
});

describe('GKE', () => {
  test('is implied by its classes, and leaves another class alone', () => {
    const internal = synth(on({ ingressClass: 'gce-internal' }));
    expect(internal.one('Ingress').metadata.annotations).toEqual({ 'kubernetes.io/ingress.class': 'gce-internal' });
    expect([internal.one('Ingress').spec.ingressClassName, internal.config().drainDelayMs]).toEqual([
      undefined,
      60_000,
    ]);
    const other = synth(
      on({ ingressController: GKE }, (chart) => route(chart, 'web', fn(chart), { ingressClass: 'nginx' })),
    );
    expect([other.one('Ingress').spec.ingressClassName, other.all('BackendConfig')]).toEqual(['nginx', []]);
  });

  test('gets one BackendConfig for a function, unless that has its own', () => {
    const { all, one } = synth(
      on({ ingressController: GKE, sharedIngress: true }, (chart) => {
        const [plain, own] = [fn(chart, 'plain'), fn(chart, 'own')];
        own.service!.metadata.addAnnotation('cloud.google.com/backend-config', 'mine');
        [plain, plain, own].forEach((target, index) => route(chart, `r${index}`, target, { path: `/${index}` }));
      }),
    );
    expect(all('BackendConfig').map(({ metadata }) => metadata.name)).toEqual(['plain']);
    expect(one('Service', 'own').metadata.annotations['cloud.google.com/backend-config']).toBe('mine');
  });
});

test.each([GKE, AWS])('under %s, two paths of a host need a shared Ingress', (ingressController) => {
  expect(errorsOf(on({ ingressController }, twoPaths))).toEqual([
    expect.stringMatching(/each get a load balancer.*`sharedIngress: true`/),
  ]);
});

test.each<ClusterOptions>([
  { ingressController: AWS, ingressAnnotations: { [`${ALB}/group.name`]: 'shop' } },
  { ingressController: GKE, sharedIngress: true },
  { ingressController: GKE, gateway },
  { ingressController: INGRESS_NGINX },
])('two paths of a host have one address under %j', (cluster) => {
  expect(synth(on(cluster, twoPaths)).warnings).toEqual([]);
});

describe('a shared Ingress', () => {
  const shared = (define: Define, cluster: ClusterOptions = {}) => on({ sharedIngress: true, ...cluster }, define);
  const site =
    (order: 'slice' | 'reverse'): Define =>
    (chart) => {
      const [a, b] = [fn(chart, 'a'), fn(chart, 'b', { maxBodySize: Size.mebibytes(10) })];
      const tlsSecret = Secret.fromSecretName(chart, 'tls', 'cert');
      const routes: [string, ITarget, HttpSourceOptions][] = [
        ['any', a, { host: undefined, anyHost: true }],
        ['tenants', a, { host: '*.test' }],
        ['home', a, { tlsSecret }],
        ['list', fn(chart, 'image', IMAGE), { path: '/users', exact: true }],
        ['user', b, { path: '/users/{id}', exact: true }],
        ['orders', b, { path: '/users/{id}/orders' }],
      ];
      routes[order]().forEach(([id, target, options]) => route(chart, id, target, options));
    };

  test('has one rule for each host, the most specific first, whatever the order of the triggers', () => {
    const ingress = synth(shared(site('slice'), { ingressController: INGRESS_NGINX })).one('Ingress', 'app-ingress');
    expect(
      ingress.spec.rules.map((rule: any) => [
        rule.host,
        ...rule.http.paths.map(({ pathType, path, backend }: any) => `${pathType} ${path} ${backend.service.name}`),
      ]),
    ).toEqual([
      [host, 'Prefix /users b', 'Exact /users image', 'Prefix / a'],
      ['*.test', 'Prefix / a'],
      [undefined, 'Prefix / a'],
    ]);
    expect(ingress.spec.tls).toEqual([{ hosts: [host], secretName: 'cert' }]);
    expect(ingress.metadata.annotations[`${NGINX}/proxy-body-size`]).toBe(String(10 * 1024 * 1024));
    expect(synth(shared(site('reverse'), { ingressController: INGRESS_NGINX })).one('Ingress')).toEqual(ingress);
  });

  test('reads back as its triggers', () => {
    const { triggers } = readTopology(synth(shared(site('slice'))).objects);
    const lines = triggers.map((each: any) =>
      [each.name, each.host, each.path, each.hasTls, each.backends[0].target.name].join(' '),
    );
    expect(lines.sort()).toEqual([
      'any  / false a',
      'home shop.test / true a',
      'list shop.test /users true image',
      'orders shop.test /users/{id}/orders true b',
      'tenants *.test / false a',
      'user shop.test /users/{id} true b',
    ]);
  });

  test('is one for each class and namespace, and a scope can stay out', () => {
    const { all } = synth(
      shared((chart, app) => {
        const target = fn(chart);
        route(chart, 'a', target, { path: '/a' });
        route(chart, 'b', target, { path: '/b', ingressClass: 'private' });
        route(chart, 'c', fn(new Chart(app, 'far', { namespace: 'far' })), { path: '/c' });
        const apart = new Construct(chart, 'apart');
        Cluster.configure(apart, { sharedIngress: false });
        route(apart, 'd', target, { path: '/d', annotations: { auth: 'on' } });
      }),
    );
    expect(
      all('Ingress')
        .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`)
        .sort(),
    ).toEqual(['far/app-ingress-ns', 'ns/apart-d', 'ns/app-ingress', 'ns/app-private-ingress']);
  });

  test('is patched through any of its triggers, and goes with the last of them', () => {
    const removing = (...ids: string[]) =>
      synth(
        shared((chart, app) => {
          twoPaths(chart, app);
          const [ingress]: ApiObject[] = (chart.node.findChild('b') as Trigger).apiObjects;
          ingress.addJsonPatch(JsonPatch.add('/spec/ingressClassName', 'patched'));
          ids.forEach((id) => chart.node.tryRemoveChild(id));
        }),
      ).all('Ingress');
    expect(removing('a')).toMatchObject([
      { spec: { ingressClassName: 'patched', rules: [{ http: { paths: [{ path: '/b' }] } }] } },
    ]);
    expect(removing('a', 'b')).toEqual([]);
  });

  refuses({
    'an annotation of one trigger': [
      shared((chart) => {
        route(chart, 'open', fn(chart, 'a'));
        route(chart, 'admin', fn(chart, 'b'), { path: '/admin', annotations: { auth: 'on' } });
      }),
      /app\/admin.*shares its Ingress with the trigger app\/open.*`ingressAnnotations`/,
    ],
    'two certificates for a host': [
      shared((chart) =>
        ['a', 'b'].forEach((id) =>
          route(chart, id, fn(chart, `f${id}`), {
            path: `/${id}`,
            tlsSecret: Secret.fromSecretName(chart, `s${id}`, id),
          }),
        ),
      ),
      /another `tlsSecret` for the same host/,
    ],
  });
});

test('under OpenShift, an exact path is a prefix that the runtime narrows', () => {
  const { one, config } = synth(
    on({ ingressController: OPENSHIFT }, (chart) => route(chart, 'web', fn(chart), { path: '/a', exact: true })),
  );
  expect([one('Ingress').spec.rules[0].http.paths[0].pathType, config().routes[0].exact]).toEqual(['Prefix', true]);
});

describe('pods', () => {
  test("of the library's own take the cluster's settings, and a function's do not", () => {
    const result = synth((chart) => {
      const libraryPods = {
        labels: { team: 'shop' },
        nodeSelector: { pool: 'system' },
        tolerations: [{ key: 'pool' }],
        imagePullSecrets: [Secret.fromSecretName(chart, 'registry', 'registry')],
      };
      Cluster.configure(chart, { libraryPods });
      new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target: fn(chart) });
    });
    expect(callerOf(result)).toMatchObject({
      metadata: { labels: { team: 'shop', 'cdk8s-fn/trigger': 'tick' } },
      spec: {
        nodeSelector: { pool: 'system' },
        tolerations: [{ key: 'pool', operator: 'Exists' }],
        imagePullSecrets: [{ name: 'registry' }],
      },
    });
    expect(result.pod().nodeSelector).toBeUndefined();
  });

  test('get no user or group from us where the cluster assigns them, unless they name one', () => {
    const { objects, pod } = synth(
      on({ assignsUsers: true }, (chart) => {
        const claim = PersistentVolumeClaim.fromClaimName(chart, 'claim', 'data');
        const mounts = { '/data': Mount.claim(claim, { shared: true }) };
        fn(chart, 'fn', { mounts });
        fn(chart, 'own', { mounts, user: 1234 });
        new Trigger(chart, 'tick', { source: Source.schedule('@daily'), target: job(chart, 'job', { mounts }) });
      }),
    );
    const others = objects.filter(({ metadata }) => metadata.name !== 'own');
    expect(JSON.stringify(others)).not.toMatch(/runAsUser|runAsGroup|"fsGroup"/);
    expect(pod('own')).toMatchObject({
      securityContext: { fsGroup: 1234 },
      containers: [{ securityContext: { runAsUser: 1234 } }],
    });
  });

  test('follow options that come after the function and before its trigger', () => {
    const { config, container } = synth((chart) => {
      const target = fn(chart);
      Cluster.configure(chart, { assignsUsers: true, drainDelay: Duration.seconds(9) });
      route(chart, 'web', target);
    });
    expect([config().drainDelayMs, container().securityContext.runAsUser]).toEqual([9000, undefined]);
  });
});

refuses({
  'tracing that comes too late for a function': [
    (chart) => {
      fn(chart);
      Cluster.configure(chart, { tracing: { endpoint: 'http://otel.infra:4318' } });
    },
    /was called after constructs were added/,
  ],
  'an unknown controller': [
    on({ ingressController: 'nginx' as IngressController }),
    /must be one of IngressController.AWS/,
  ],
  'a drain that is no Duration': [on({ drainDelay: 30 as any }), /`drainDelay` is 30, but must be a Duration/],
  'an idle timeout of zero': [on({ idleTimeout: Duration.seconds(0) }), /`idleTimeout` is 0 ms, but must be from 1 s/],
  'a reserved pod label': [
    on({ libraryPods: { labels: { 'cdk8s-fn/trigger': 'a' } } }),
    /`libraryPods.labels`.*reserved/,
  ],
  'Envoy Gateway with no gateway': [on({ ingressController: ENVOY_GATEWAY }), /serves no Ingress/],
  'any host under OpenShift': [
    on({ ingressController: OPENSHIFT }, (chart) => route(chart, 'web', fn(chart), { host: undefined, anyHost: true })),
    /ignores a route with `anyHost`/,
  ],
  "an image's exact path under OpenShift": [
    on({ ingressController: OPENSHIFT }, (chart) =>
      route(chart, 'web', fn(chart, 'fn', IMAGE), { path: '/a', exact: true }),
    ),
    /`ingressController` cannot enforce the path "\/a"/,
  ],
});
