import { FISSION, resources, zipOf } from './fixtures';
import { Files, Imported, importFiles, matching, mountsOf, secretOf, wokenIn } from './support';
import { envOf } from '../support/synth';

const sidecarConfigOf = (pod: any) => JSON.parse(envOf(pod.containers[1]).CDK8S_FN_CONFIG);

describe('a specs folder', () => {
  let imported: Imported;
  let app: ReturnType<Imported['synth']>;
  beforeAll(async () => {
    imported = await importFiles(FISSION, 'specs');
    app = imported.synth();
  });

  test('functions of one package share its folder', () => {
    expect(imported.sources).toEqual(['functions/users/users.js']);
    expect(app.config('get-user')).toMatchObject({ style: 'fission', handler: 'get', timeoutMs: 20_000 });
    expect(app.config('get-user-next')).toMatchObject({ handler: 'next', timeoutMs: 60_000 });
  });

  test("an environment's settings are its functions' defaults", () => {
    expect(app.pod('get-user')).toMatchObject({
      imagePullSecrets: [{ name: 'registry' }],
      nodeSelector: { disk: 'ssd' },
      tolerations: [{ key: 'team', value: 'shop', effect: 'NoExecute', tolerationSeconds: 60 }],
      priorityClassName: 'high',
      containers: [{ resources: { requests: { cpu: '50m' }, limits: { memory: '256Mi' } } }],
    });
    expect(app.container('get-user-next').resources.limits).toEqual({ memory: '128Mi' });
    expect(app.env('get-user-next').REGION).toBe('eu');
    expect(secretOf(app.container('get-user-next'), 'API_TOKEN').name).toBe('get-user-next-credentials');
  });

  test('secrets and configs are where Fission put them', () => {
    expect(mountsOf(app.pod('get-user'))).toEqual({
      '/secrets/shop/db': { secret: { secretName: 'db' } },
      '/etc/flags': { configMap: { name: 'flags' } },
    });
  });

  test('scaling', () => {
    expect(app.one('HorizontalPodAutoscaler', 'get-user').spec).toMatchObject({
      minReplicas: 2,
      maxReplicas: 9,
      metrics: [
        { resource: { name: 'cpu', target: { averageUtilization: 60 } } },
        {
          external: {
            metric: { name: 'lag', selector: { matchLabels: { queue: 'a' } } },
            target: { averageValue: '500m' },
          },
        },
      ],
      behavior: {
        scaleDown: { stabilizationWindowSeconds: 600, policies: [{ type: 'Pods', value: 2, periodSeconds: 30 }] },
      },
    });
  });

  test('routes and weights', () => {
    expect(app.config('get-user').routes).toEqual([
      {
        trigger: 'user',
        host: 'api.example.com',
        path: '/users/{id}',
        exact: true,
        methods: ['GET', 'PUT'],
        cors: { origins: ['https://shop.example.com'], credentials: true, maxAgeSeconds: 600 },
      },
      { trigger: 'canary', path: '/people', methods: ['GET'] },
    ]);
    expect(app.one('HTTPRoute', 'canary').spec.rules[0].backendRefs).toMatchObject([
      { name: 'get-user', weight: 90 },
      { name: 'get-user-next', weight: 10 },
    ]);
  });

  test('timers, queues and watches', () => {
    expect(app.one('CronJob').spec.schedule).toBe('30 1 * * *');
    expect(app.queues).toMatchObject([
      { name: 'clicks', target: { url: 'http://get-user.shop.svc.cluster.local' }, delivery: { retries: 4 } },
      { name: 'jobs', target: { url: 'http://get-user.shop.svc.cluster.local' } },
      { name: 'rabbit', target: { url: 'http://get-user-next.shop.svc.cluster.local' } },
    ]);
    expect(app.connectors).toMatchObject({
      clicks: { settings: { bootstrapServers: ['a:9092', 'b:9092'], topics: ['clicks'], consumerGroup: 'counter' } },
      rabbit: { settings: { queue: 'jobs' } },
      jobs: {
        settings: {
          wholeObjects: true,
          collections: [{ kind: 'Job', labelSelector: 'tier=night', namespace: 'batch' }],
        },
      },
    });
  });

  test('all else is reported', () => {
    expect(imported.notes).toEqual(
      matching(
        /^supply env.yaml:12 API_TOKEN .* get-user-credentials/,
        /^supply env.yaml:12 API_TOKEN .* get-user-next-credentials/,
        /^guess functions.yaml:36 There is no pool/,
        /^dropped triggers.yaml:5 A parameter has no pattern/,
        /^supply triggers.yaml:13 An Ingress cannot split/,
        /^guess triggers.yaml:13 Each route with `anyHost` is open/,
        /^dropped triggers.yaml:16 `keepPrefix`/,
        /^dropped triggers.yaml:32 `errorTopic`/,
        /^supply triggers.yaml:42 Store RabbitMQ's URL/,
        /^guess triggers.yaml:42 This login is not encrypted/,
      ),
    );
  });
});

function importFunction(
  image: string,
  functionName: string,
  archive: object,
  files: Files = {},
  include: string[] = [],
) {
  const specs = resources(
    'fission.io/v1',
    ['Environment', 'env', { runtime: { image } }],
    ['Package', 'code', { deployment: archive }],
    ['Function', 'fn', { environment: { name: 'env' }, package: { functionName, packageref: { name: 'code' } } }],
  );
  const upload = JSON.stringify({ kind: 'ArchiveUploadSpec', name: 'up', include });
  return importFiles({ 'specs/all.yaml': `${specs}\n---\n${upload}`, ...files }, 'specs');
}

const UPLOAD = { url: 'archive://up' };
const PYTHON = 'def main(): pass\ndef run(): pass\n';

test.each<[string, string, object, Files, string[], object]>([
  ['a lone file', '', UPLOAD, { 'hello.py': PYTHON }, ['hello.py'], { entry: 'hello.py', handler: 'main' }],
  [
    'a zip',
    'app.jobs.run',
    UPLOAD,
    { 'a.zip': zipOf({ 'app/jobs.py': PYTHON, 'b.py': '' }) },
    ['./a.zip'],
    { entry: 'app/jobs.py', handler: 'run' },
  ],
  [
    'the folder of a missing zip',
    'run',
    UPLOAD,
    { 'api/main.py': PYTHON },
    ['api.zip'],
    { entry: 'main.py', handler: 'run' },
  ],
  ['a literal', '', { literal: Buffer.from(PYTHON).toString('base64') }, {}, [], { entry: 'main.py', handler: 'main' }],
])('code is taken from %s', async (_, functionName, archive, files, include, config) => {
  const imported = await importFunction('fission/python-env', functionName, archive, files, include);
  expect(imported.synth().config()).toMatchObject(config);
  expect(imported.notes.filter((note) => note.startsWith('supply'))).toEqual([]);
});

test('missing code gets a placeholder where it belongs', async () => {
  const imported = await importFunction('fission/node-env', 'app.get', UPLOAD, {}, ['gone.js']);
  expect(imported.text('functions/fn/app.js')).toMatch(/TODO\(supply\).*\nexports.get = .*\n  throw/);
  expect(imported.synth().config()).toMatchObject({ handler: 'get', style: 'fission' });
  expect(imported.notes).toContainEqual(
    expect.stringMatching(/^supply all.yaml:5 The handler was not found in gone.js/),
  );
});

test('a Go function with no source gets a placeholder', async () => {
  const imported = await importFunction('fission/go-env', 'Handler', UPLOAD);
  expect(
    imported.synth().one('ConfigMap', imported.synth().pod().volumes[0].configMap.name).data['index.cjs'],
  ).toContain('501');
  expect(imported.notes[0]).toMatch(
    /^supply all.yaml:1 The environment "fission\/go-env" is not run from source, as its source is not in the input.* from "Handler"/,
  );
});

test.each<[string, object, object, object]>([
  ['the pool', {}, {}, { min: 0, max: 10, callsPerPod: 10, idleMs: 120_000 }],
  [
    'a tuned pool',
    {},
    { concurrency: 4, requestsPerPod: 5, idletimeout: 30 },
    { max: 4, callsPerPod: 5, idleMs: 30_000 },
  ],
  ['a pool that retains pods', {}, { retainPods: 2 }, { min: 2 }],
  [
    'a Deployment with no minimum',
    { ExecutorType: 'newdeploy', MaxScale: 3 },
    { idletimeout: 600 },
    { min: 0, max: 3, idleMs: 600_000 },
  ],
])('%s scales on demand', async (_, ExecutionStrategy, spec, expected) => {
  const fn = { InvokeStrategy: { ExecutionStrategy }, ...spec };
  const imported = await importFiles({ 'all.yaml': resources('fission.io/v1', ['Function', 'a', fn]) });
  expect(wokenIn(imported.synth()).a).toMatchObject(expected);
  expect(imported.notes.filter((note) => note.startsWith('dropped'))).toEqual([]);
});

describe('routes', () => {
  const image = {
    InvokeStrategy: { ExecutionStrategy: { ExecutorType: 'container' } },
    podspec: { containers: [{ image: 'team/web:1', ports: [{ containerPort: 3000 }], args: ['--quiet'] }] },
  };
  const importRoutes = (...routes: Array<[target: string, spec: object]>) =>
    importFiles({
      'all.yaml': resources(
        'fission.io/v1',
        ['Function', 'a', {}],
        ['Function', 'b', {}],
        ['Function', 'web', image],
        ...routes.map(([name, spec], index): [string, string, object] => [
          'HTTPTrigger',
          `r${index}`,
          { functionref: { name }, createingress: true, ...spec },
        ]),
      ),
    });

  test('an Ingress keeps its host, certificate, class and annotations, but does not rewrite', async () => {
    const annotations = { 'kubernetes.io/ingress.class': 'edge', 'a.io/size': '8m', 'a.io/rewrite-target': '/' };
    const imported = await importRoutes([
      'a',
      { relativeurl: '/a', createingress: true, ingressconfig: { host: 'a.example.com', tls: 'cert', annotations } },
    ]);
    const { metadata, spec } = imported.synth().one('Ingress');
    expect(metadata.annotations).toEqual({ 'a.io/size': '8m' });
    expect(spec).toMatchObject({ ingressClassName: 'edge', tls: [{ hosts: ['a.example.com'], secretName: 'cert' }] });
    expect(imported.notes.at(-1)).toMatch(/^dropped all.yaml:7 `a.io\/rewrite-target`/);
  });

  test('a trigger that asks for no Ingress gets no route, and the report has one to add', async () => {
    const imported = await importRoutes(['a', { relativeurl: '/a/{id}', method: 'PUT', createingress: false }]);
    const app = imported.synth();
    expect([app.all('Ingress'), app.config('a').routes]).toEqual([[], undefined]);
    expect(imported.notes.at(-1)).toContain(
      "Source.http({ host: 'HOST', path: '/a/{id}', exact: true, methods: ['PUT'] })",
    );
  });

  test.each([
    { 'nginx.ingress.kubernetes.io/auth-url': 'http://login' },
    { 'kubernetes.io/ingress.class': 'internal' },
  ])('a route with %j is not opened to all on a Gateway', async (annotations) => {
    const routeConfig = { gateway: { parentRefs: [{ name: 'edge' }] } };
    const imported = await importRoutes(
      ['a', { relativeurl: '/a', routeConfig }],
      ['b', { relativeurl: '/b', ingressconfig: { annotations } }],
    );
    expect(imported.synth().one('HTTPRoute').metadata.name).toBe('r0');
    expect(imported.notes).toContainEqual(expect.stringMatching(/\/b was left out, as its Ingress kept strangers out/));
  });

  test("on GKE, a host's second Ingress is reported", async () => {
    const ingressconfig = { host: 'a.example.com', annotations: { 'kubernetes.io/ingress.class': 'gce' } };
    const imported = await importRoutes(['a', { prefix: '/a', ingressconfig }], ['b', { prefix: '/b', ingressconfig }]);
    expect(imported.synth().one('Ingress').metadata.name).toBe('r0');
    expect(imported.notes).toContainEqual(expect.stringMatching(/The route \/b was left out.*`sharedIngress`/));
  });

  test("a container with a route and a timer gets a sidecar, which tells a stranger's call from an event", async () => {
    const functionref = { name: 'web' };
    const imported = await importFiles({
      'all.yaml': resources(
        'fission.io/v1',
        ['Function', 'web', image],
        ['HTTPTrigger', 'site', { functionref, prefix: '/', createingress: true }],
        ['TimeTrigger', 'nightly', { functionref, cron: '@daily' }],
      ),
    });
    expect(imported.synth().all('Ingress')).toHaveLength(1);
    expect(sidecarConfigOf(imported.synth().pod('web')).routes).toEqual([
      { trigger: 'site', path: '/', methods: ['GET'] },
    ]);
  });

  test('the pool, and routes that take any host, are each reported once', async () => {
    const { notes } = await importRoutes(['a', { relativeurl: '/a' }], ['b', { relativeurl: '/b' }]);
    expect(notes.filter((note) => /no pool|anyHost/.test(note))).toEqual(
      matching(/^guess all.yaml:1 There is no pool/, /^guess all.yaml:7 Each route with `anyHost` is open/),
    );
  });

  test('functions that differ by method need a gateway, which may be named', async () => {
    const routeConfig = { gateway: { parentRefs: [{ name: 'edge', namespace: 'infra' }] } };
    const app = (
      await importRoutes(['a', { relativeurl: '/x' }], ['b', { relativeurl: '/x', method: 'POST', routeConfig }])
    ).synth();
    expect(app.all('HTTPRoute').map(({ spec }) => [spec.parentRefs[0].name, spec.rules[0].matches[0].method])).toEqual([
      ['edge', 'GET'],
      ['edge', 'POST'],
    ]);
  });

  test('one that no proxy can tell from another is reported', async () => {
    const imported = await importRoutes(
      ['a', { relativeurl: '/u/{id}/cart' }],
      ['b', { relativeurl: '/u/{id}/orders' }],
    );
    expect(imported.synth().one('Ingress').metadata.name).toBe('r0');
    expect(imported.notes.at(-1)).toMatch(/^supply all.yaml:9 The route \/u\/{id}\/orders was left out/);
  });

  test("a container's sidecar enforces its whole route", async () => {
    const imported = await importRoutes(['web', { relativeurl: '/u/{id}', host: 'a.example.com' }]);
    const app = imported.synth();
    expect(app.container('web')).toMatchObject({
      image: 'team/web:1',
      args: ['--quiet'],
    });
    expect(app.one('Ingress').spec.rules[0].http.paths).toMatchObject([{ path: '/u', pathType: 'Prefix' }]);
    expect(sidecarConfigOf(app.pod('web'))).toMatchObject({
      child: { port: 3000 },
      routes: [{ path: '/u/{id}', methods: ['GET'] }],
    });
  });

  test.each([
    ['/files/{path:.*}', '/files'],
    ['/files/{name}.json', '/files'],
    ['/files/', '/files'],
  ])('%s takes all of %s', async (relativeurl, path) => {
    const imported = await importRoutes(['a', { relativeurl }]);
    expect(imported.synth().config('a').routes).toEqual([{ trigger: 'r0', path, methods: ['GET'] }]);
    expect(imported.notes.at(-1)).toMatch(/^guess all.yaml:7 .* cannot be matched as it is/);
  });
});

test('each namespace gets a chart', async () => {
  const [a, b] = ['a', 'b'].map((name) =>
    resources('fission.io/v1', ['Function', 'fn', {}]).replace('"fn"', `"fn","namespace":"${name}"`),
  );
  const imported = await importFiles({ 'a.yaml': a, 'b.yaml': b });
  expect(
    imported
      .synth()
      .all('Deployment')
      .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`),
  ).toEqual(['a/fn', 'b/fn']);
  expect(imported.text('main.b.test.ts')).toContain('new BChart(');
});

test.each([
  [
    'nats://nats.default:4222',
    { input: { kind: 'nats', stream: 'input', subjects: ['input.created'] }, delivery: { retries: 3 } },
  ],
  ['nats://me:hunter2@nats.default', { hub: '/cdk8s-fn/Channel/shop/input-created' }],
])('a trigger on the JetStream at %s is read by Source.nats if it can be', async (natsServer, queue) => {
  const trigger = JSON.stringify({
    apiVersion: 'fission.io/v1',
    kind: 'MessageQueueTrigger',
    metadata: { name: 'on-input', namespace: 'shop' },
    spec: {
      functionref: { type: 'name', name: 'get-user' },
      messageQueueType: 'nats-jetstream',
      topic: 'input.created',
      maxRetries: 3,
      metadata: { natsServer, stream: 'input', consumer: 'old', account: '$G' },
    },
  });
  const { queues } = (await importFiles({ ...FISSION, 'specs/nats.yaml': trigger }, 'specs')).synth();
  expect(queues.filter(({ name }) => name === 'on-input')).toMatchObject([queue]);
});
