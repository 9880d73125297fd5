import { ApiObject, Chart, Duration, JsonPatch, Size } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import fc from 'fast-check';
import { Code, EnvSource, Function, FunctionProps, Runtime, Scaling } from '../../src';
import { Define, envOf, fn, IMAGE, refuses, synth } from '../support/synth';

const given =
  (props: Partial<FunctionProps>): Define =>
  (chart) =>
    fn(chart, 'fn', props);

describe('by default', () => {
  const { objects, one, pod, container, config } = synth(given({}));

  test('is its code, the runtime, an account, a Deployment, a Service, a NetworkPolicy and an HPA', () => {
    expect(objects.map(({ kind }) => kind).sort()).toEqual([
      'ConfigMap',
      'ConfigMap',
      'Deployment',
      'HorizontalPodAutoscaler',
      'NetworkPolicy',
      'Service',
      'ServiceAccount',
    ]);
    expect(one('Service').spec.ports[0]).toEqual({ name: 'http', port: 80, targetPort: 'http', protocol: 'TCP' });
  });

  test('is hardened, has no token, and can write only to /tmp', () => {
    expect(container().securityContext).toMatchObject({
      runAsNonRoot: true,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
    });
    expect(pod().automountServiceAccountToken).toBe(false);
    expect(container().volumeMounts.filter(({ readOnly }: any) => !readOnly)).toEqual([
      { name: 'tmp', mountPath: '/tmp' },
    ]);
  });

  test('leaves the replica count to the HPA, which has requests to work from', () => {
    expect(one('Deployment').spec).not.toHaveProperty('replicas');
    expect(container().resources).toEqual({ requests: { cpu: '100m', memory: '128Mi' }, limits: { memory: '512Mi' } });
  });

  test('has limits on time, size and calls', () => {
    expect(config()).toMatchObject({
      timeoutMs: 30_000,
      maxBodyBytes: 6 * 1024 * 1024,
      maxConcurrency: 1000,
      drainDelayMs: 5000,
    });
  });
});

test('the timeout sets the grace period, and holds back the liveness check', () => {
  const { pod, container } = synth(given({ timeout: Duration.minutes(5) }));
  expect(pod().terminationGracePeriodSeconds).toBe(310);
  const { periodSeconds = 10, failureThreshold } = container().livenessProbe;
  expect(periodSeconds * (failureThreshold - 1)).toBeGreaterThan(300);
});

test('a change of code changes the pod template, and nothing but its name does', () => {
  const of = (text: string) => synth(given({ code: Code.fromInline(`exports.handler = () => '${text}';`) })).pod();
  expect(of('a')).toEqual(of('a'));
  expect(of('a').volumes[0]).not.toEqual(of('b').volumes[0]);
  expect({ ...of('a'), volumes: [] }).toEqual({ ...of('b'), volumes: [] });
});

test('a chart has the runtime once for each language', () => {
  const { all } = synth((chart) => {
    fn(chart, 'a');
    fn(chart, 'b', { runtime: Runtime.NODE_22 });
    fn(chart, 'c', { runtime: Runtime.PYTHON_3_13, code: Code.fromInline('def handler(e, c): pass') });
  });
  const runtimes = all('ConfigMap').filter(({ metadata }) => metadata.labels['cdk8s-fn/content-role'] === 'runtime');
  expect(runtimes.map(({ metadata, immutable }) => [metadata.labels['cdk8s-fn/content'], immutable])).toEqual([
    ['app-node-runtime', true],
    ['app-python-runtime', true],
  ]);
});

test('an image runs on its own port and health path, and lingers before it stops', () => {
  const code = Code.fromImage('example.com/app:1', {
    port: 3000,
    healthPath: '/_/health',
    command: ['serve'],
    args: ['$(HOME)'],
  });
  const { all, one, container } = synth(given({ ...IMAGE, code }));
  expect(all('ConfigMap')).toEqual([]);
  expect(one('Service').spec.ports).toEqual([{ name: 'http', port: 80, targetPort: 'http', protocol: 'TCP' }]);
  expect(container()).toMatchObject({
    command: ['serve'],
    args: ['$$(HOME)'],
    ports: [{ name: 'http', containerPort: 3000 }],
    readinessProbe: { httpGet: { path: '/_/health', port: 3000 } },
    lifecycle: { preStop: { exec: { command: ['sleep', '5'] } } },
  });
  expect(synth(given(IMAGE)).container().readinessProbe.tcpSocket).toEqual({ port: 8080 });
});

test('probes can be pointed and timed', () => {
  const probes = {
    readinessPath: '/ready',
    period: Duration.seconds(2),
    failureThreshold: 1,
    startupTimeout: Duration.minutes(10),
  };
  expect(synth(given({ probes })).container()).toMatchObject({
    readinessProbe: { httpGet: { path: '/ready' }, periodSeconds: 2, failureThreshold: 1 },
    livenessProbe: { httpGet: { path: '/_fn/live' } },
    startupProbe: { periodSeconds: 1, failureThreshold: 600 },
  });
});

test('takes variables as literals, keys and whole objects, which cannot move the port', () => {
  const { container } = synth((chart) => {
    const secret = kplus.Secret.fromSecretName(chart, 's', 'db');
    const settings = kplus.ConfigMap.fromConfigMapName(chart, 'c', 'settings');
    fn(chart, 'fn', {
      env: {
        A: 'a',
        B: kplus.EnvValue.fromSecretValue({ secret, key: 'password' }),
        C: kplus.EnvValue.fromConfigMap(settings, 'c'),
      },
      envFrom: [EnvSource.secret(secret, { prefix: 'DB_' }), EnvSource.configMap(settings, { optional: true })],
    }).addEnv('PEER', fn(chart, 'peer').url);
  });
  expect(container().env).toEqual(
    expect.arrayContaining([
      { name: 'A', value: 'a' },
      { name: 'B', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } },
      { name: 'C', valueFrom: { configMapKeyRef: { name: 'settings', key: 'c' } } },
      { name: 'PEER', value: 'http://peer.ns.svc.cluster.local' },
      { name: 'PORT', value: '8080' },
    ]),
  );
  expect(container().envFrom).toEqual([
    { prefix: 'DB_', secretRef: { name: 'db' } },
    { configMapRef: { name: 'settings', optional: true } },
  ]);
});

test('a literal reaches the container as it was written', () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom('$', '(', ')', 'HOME', 'x') }), (value) => {
      expect(envOf(synth(given({ env: { VALUE: value } })).container()).VALUE).toBe(value);
    }),
    { seed: 3, numRuns: 60 },
  );
});

test('with no namespace, the address is the short one', () => {
  synth((chart) => expect(fn(chart).url).toBe('http://fn'), {});
});

test('resources keep the defaults that they do not contradict', () => {
  const of = (props: Partial<FunctionProps>) => synth(given(props)).container().resources;
  expect(
    of({
      resources: { cpu: { limit: kplus.Cpu.millis(50) }, memory: { request: Size.gibibytes(1.5) } },
      gpu: { count: 2 },
    }),
  ).toEqual({
    requests: { cpu: '50m', memory: '1536Mi' },
    limits: { cpu: '50m', memory: '1536Mi', 'nvidia.com/gpu': '2' },
  });
  expect(of({ resources: { cpu: { request: kplus.Cpu.units(0.5) }, memory: { limit: Size.mebibytes(64) } } })).toEqual({
    requests: { cpu: '500m', memory: '64Mi' },
    limits: { memory: '64Mi' },
  });
});

test('takes placement, pull settings, labels and annotations, none of which reaches a selector', () => {
  const { objects, one, pod, container } = synth((chart) =>
    fn(chart, 'fn', {
      nodeSelector: { pool: 'fast' },
      tolerations: [
        { key: 'gpu' },
        { key: 'spot', value: 'yes', effect: kplus.TaintEffect.NO_EXECUTE, evictAfter: Duration.minutes(1) },
      ],
      spread: [{ topologyKey: 'topology.kubernetes.io/zone', required: true }],
      imagePullPolicy: kplus.ImagePullPolicy.ALWAYS,
      imagePullSecrets: [kplus.Secret.fromSecretName(chart, 's', 'registry')],
      labels: { team: 'shop' },
      annotations: { a: '1' },
      podAnnotations: { b: '2' },
      user: 12_000,
    }),
  );
  expect(pod()).toMatchObject({
    nodeSelector: { pool: 'fast' },
    imagePullSecrets: [{ name: 'registry' }],
    tolerations: [
      { key: 'gpu', operator: 'Exists' },
      { operator: 'Equal', value: 'yes', effect: 'NoExecute', tolerationSeconds: 60 },
    ],
    topologySpreadConstraints: [
      { whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: { 'cdk8s-fn/function': 'fn' } } },
    ],
  });
  expect(container()).toMatchObject({ imagePullPolicy: 'Always', securityContext: { runAsUser: 12_000 } });
  expect(objects.filter(({ metadata }) => metadata.labels.team === 'shop')).toHaveLength(6);
  expect(one('Deployment')).toMatchObject({
    metadata: { annotations: { a: '1' } },
    spec: { template: { metadata: { annotations: { b: '2' } } } },
  });
  expect(one('Service').spec.selector).toEqual({ 'cdk8s-fn/function': 'fn' });
});

describe('the token', () => {
  test('comes with a grant of cdk8s-plus, and only for that function', () => {
    const { one, pod } = synth((chart) => {
      fn(chart, 'other');
      new kplus.Secret(chart, 'secret').permissions.grantRead(fn(chart));
    });
    expect(one('RoleBinding').subjects).toEqual([
      { apiGroup: '', kind: 'ServiceAccount', name: 'fn', namespace: 'ns' },
    ]);
    expect([pod().automountServiceAccountToken, pod('other').automountServiceAccountToken]).toEqual([true, false]);
  });

  test('comes with a grant to its own account, from another chart', () => {
    const { pod, all } = synth((chart, app) => {
      const serviceAccount = new kplus.ServiceAccount(chart, 'account', { metadata: { name: 'shared' } });
      fn(chart, 'fn', { serviceAccount });
      new kplus.ClusterRole(new Chart(app, 'rbac'), 'role').bind(serviceAccount);
    });
    expect(pod()).toMatchObject({ serviceAccountName: 'shared', automountServiceAccountToken: true });
    expect(all('ServiceAccount')).toHaveLength(1);
  });

  test('can be asked for', () => {
    expect(synth(given({ mountServiceAccountToken: true })).pod().automountServiceAccountToken).toBe(true);
  });
});

test('each object and the pod spec can be patched, with fields newer than cdk8s-plus knows', () => {
  const { one, container, pod } = synth((chart) => {
    const patched = fn(chart, 'fn', { scaling: Scaling.autoscaled({ min: 2 }) });
    patched.addPodSpecPatch(
      JsonPatch.add('/hostUsers', false),
      JsonPatch.add('/containers/0/env/-', { name: 'X', value: 'x' }),
    );
    patched.service!.addJsonPatch(JsonPatch.add('/spec/trafficDistribution', 'PreferClose'));
    patched.disruptionBudget!.addJsonPatch(JsonPatch.replace('/spec/maxUnavailable', '50%'));
    patched.autoscaler!.metadata.addAnnotation('a', 'b');
    ApiObject.of(patched).addJsonPatch(JsonPatch.add('/spec/minReadySeconds', 3));
    chart.toJson();
  });
  expect(pod().hostUsers).toBe(false);
  expect(container().env.filter(({ name }: any) => name === 'X')).toHaveLength(1);
  expect(one('Service').spec.trafficDistribution).toBe('PreferClose');
  expect(one('PodDisruptionBudget').spec.maxUnavailable).toBe('50%');
  expect(one('HorizontalPodAutoscaler').metadata.annotations).toEqual({ a: 'b' });
  expect(one('Deployment').spec.minReadySeconds).toBe(3);
});

refuses(
  {
    'a cluster-wide grant with no namespace': [
      (chart) => new kplus.ClusterRole(chart, 'role').bind(fn(chart)),
      /must name the namespace/,
    ],
  },
  {},
);

refuses({
  "the name of the namespace's own account": [(chart) => fn(chart, 'Default'), /would take over the ServiceAccount/],
  'a key that no Secret can have': [
    (chart) =>
      fn(chart).addEnv(
        'A',
        kplus.EnvValue.fromSecretValue({ secret: kplus.Secret.fromSecretName(chart, 's', 's'), key: 'a/b' }),
      ),
    /"a\/b", but must be a key/,
  ],
  'no code': [(chart) => new Function(chart, 'fn', {} as any), /`code` is missing, but must be a Code/],
  'code as a string': [given({ code: 'hello.ts' as any }), /`code` is "hello.ts", but must be a Code/],
  'source with no runtime': [given({ runtime: undefined }), /`runtime` is missing.*Runtime.NODE_24/],
  'an image with a runtime': [given({ code: IMAGE.code }), /runs an image as it is/],
  'a bad image': [given({ ...IMAGE, code: Code.fromImage('example.com/My App') }), /must be an image reference/],
  'an old Node': [given({ runtime: Runtime.node({ image: 'node:18', version: '18' }) }), /from "20" on/],
  "a handler in Lambda's form": [given({ handler: 'index.handler' }), /`handler` is "index.handler".*entry/],
  'a timeout as a number': [given({ timeout: 30 as any }), /`timeout` is 30, but must be a Duration/],
  'limits that an image would ignore': [
    given({ ...IMAGE, maxBodySize: Size.mebibytes(1) }),
    /which an image does not have/,
  ],
  PORT: [given({ env: { PORT: '3000' } }), /`env` has PORT/],
  'a reserved variable': [given({ env: { CDK8S_FN_CONFIG: '{}' } }), /is reserved/],
  'a bad variable name': [given({ env: { 'A=B': 'c' } }), /has the name "A=B"/],
  'a number as a variable': [given({ env: { N: 1 as any } }), /`env.N` is 1, but must be a string/],
  'an unset variable': [given({ env: { N: undefined as any } }), /`env.N` is undefined/],
  'text that YAML would change': [given({ env: { N: 'a\u0085b' } }), /would not survive in YAML/],
  root: [given({ user: 0 }), /`user` is 0/],
  'a request above its limit': [
    given({ resources: { memory: { request: Size.gibibytes(2), limit: Size.gibibytes(1) } } }),
    /more than its limit/,
  ],
  "resources in Kubernetes' shape": [
    given({ resources: { requests: { cpu: '1' } } as any }),
    /takes the shape of cdk8s-plus/,
  ],
  'a bad label': [given({ labels: { team: 'a b' } }), /`labels.team` is "a b"/],
  'a reserved label': [given({ labels: { 'cdk8s-fn/function': 'other' } }), /"cdk8s-fn\/" is reserved/],
  'a toleration that cannot expire': [
    given({ tolerations: [{ key: 'a', evictAfter: Duration.seconds(1) }] }),
    /needs the effect/,
  ],
  'a patch with a wrong path': [
    (chart) => fn(chart).addPodSpecPatch(JsonPatch.add('/spec/hostUsers', false)),
    /Paths start at the pod spec/,
  ],
  'a Secret of another namespace': [
    (chart) => {
      fn(chart, 'fn', {
        envFrom: [EnvSource.secret(new kplus.Secret(chart, 's', { metadata: { name: 's', namespace: 'other' } }))],
      });
    },
    /in the namespace "other", but must be in "ns"/,
  ],
});

test('the runtime is told a memory limit that is not the default, and a version that the tag does not give', () => {
  const configOf = (props: Partial<FunctionProps>) => synth((chart) => fn(chart, 'fn', props)).config();
  expect(Object.keys(configOf({}))).toEqual(expect.not.arrayContaining(['memoryLimitBytes', 'languageVersion']));
  expect(configOf({ resources: { memory: { request: Size.gibibytes(1) } } }).memoryLimitBytes).toBe(2 ** 30);
  expect(configOf({ runtime: Runtime.node({ image: 'acme/node:3', version: '22' }) }).languageVersion).toBe('22');
});
