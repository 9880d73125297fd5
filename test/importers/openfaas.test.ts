import { OPENFAAS, resources, stack } from './fixtures';
import { Imported, importFiles, matching, mountsOf, secretOf, wokenIn } from './support';
import { envOf } from '../support/synth';

describe('a stack', () => {
  let imported: Imported;
  let app: ReturnType<Imported['synth']>;
  beforeAll(async () => {
    imported = await importFiles(OPENFAAS);
    app = imported.synth();
  });

  test('a handler is copied, and called in its style', () => {
    expect(imported.sources).toEqual(['functions/greet/handler.js', 'functions/greet/words.js']);
    expect(imported.text('functions/greet/handler.js')).toBe(OPENFAAS['greet/handler.js']);
    expect(app.container('greet').image).toBe('node:22-slim');
    expect(app.config('greet')).toMatchObject({ style: 'openfaas', timeoutMs: 90_000, maxConcurrency: 7 });
  });

  test('an image runs on its own port and health path', () => {
    expect(app.container('figlet')).toMatchObject({
      image: 'example.com/team/figlet:1.2',
      livenessProbe: { httpGet: { path: '/_/health', port: 9000 } },
      readinessProbe: { httpGet: { path: '/ready' }, periodSeconds: 4 },
      securityContext: { readOnlyRootFilesystem: true },
    });
    expect(JSON.parse(envOf(app.pod('figlet').containers[1]).CDK8S_FN_CONFIG).child).toMatchObject({ port: 9000 });
    expect(app.env('figlet')).toEqual({ fprocess: 'figlet -f small', port: '9000' });
  });

  test('variables keep their spelling, and each file overrides what came before', () => {
    expect(app.env('greet')).toMatchObject({ RATIO: '1.0', debug: 'on', region: 'first', level: 'second' });
    expect(secretOf(app.container('greet'), 'DB_PASSWORD')).toEqual({ name: 'greet-credentials', key: 'DB_PASSWORD' });
  });

  test('secrets are where OpenFaaS put them', () => {
    expect(mountsOf(app.pod('greet'))).toEqual({ '/var/openfaas/secrets': { secret: { secretName: 'api' } } });
    expect(mountsOf(app.pod('figlet'))).toMatchObject({
      '/var/openfaas/secrets/first-key': { secret: { secretName: 'first-key' }, subPath: 'first-key' },
      '/var/openfaas/secrets/second-key': { secret: { secretName: 'second-key' }, subPath: 'second-key' },
    });
  });

  test('resources, scaling, placement and metadata', () => {
    expect(app.container('greet').resources).toEqual({
      requests: { cpu: '200m', memory: '64Mi' },
      limits: { memory: '1000000000' },
    });
    expect(app.one('HorizontalPodAutoscaler').spec).toMatchObject({
      minReplicas: 2,
      maxReplicas: 6,
      metrics: [{ resource: { target: { averageUtilization: 50 } } }],
    });
    expect(wokenIn(app).figlet).toMatchObject({ min: 0, max: 3, idleMs: 900_000 });
    expect(app.one('Deployment', 'greet').spec.template).toMatchObject({
      metadata: { labels: { team: 'sales' }, annotations: { 'prometheus.io/scrape': 'false' } },
      spec: {
        nodeSelector: { disk: 'ssd', 'kubernetes.io/os': 'linux' },
        serviceAccountName: 'reader',
        automountServiceAccountToken: true,
      },
    });
    expect(new Set(app.objects.map(({ metadata }) => metadata.namespace))).toEqual(new Set(['shop']));
  });

  test('routes, schedules and topics', () => {
    expect(app.one('Ingress').spec.rules).toMatchObject([
      { host: 'faas.example.com', http: { paths: [{ path: '/function/figlet', pathType: 'Prefix' }] } },
    ]);
    expect(app.one('CronJob').spec.schedule).toBe('*/5 * * * *');
    expect(app.queues).toMatchObject([
      {
        hub: expect.stringMatching(/Channel.*\/orders-created$/),
        target: { url: expect.stringMatching(/^http:..greet\./) },
      },
    ]);
  });

  test('all else is reported', () => {
    expect(imported.notes).toEqual(
      matching(
        /^guess stack.yml:6 A connector calls this function, .* path: '\/function\/greet'/,
        /^supply stack.yml:17 DB_PASSWORD .* `cdk8s-fn secret set greet-credentials DB_PASSWORD -n shop`/,
        /^guess stack.yml:25 .*millicores/,
        /^supply stack.yml:27 No connector feeds the channel "orders-created"/,
        /^guess stack.yml:34 .*user 1000/,
        /^dropped stack.yml:34 .*whole path/,
        /^guess stack.yml:40 Each Secret is taken to have one key/,
        /^dropped stack.yml:42 `com.openfaas.scale.min` .* wakes with one pod/,
        /^dropped stack.yml:46 `com.openfaas.profile` has no equivalent/,
      ),
    );
  });

  test('`${VAR:-default}` still follows the shell at synth', () => {
    expect(imported.synth({ env: { TAG: '2', OWNER: '' } }).container('figlet').image).toBe(
      'example.com/team/figlet:2',
    );
  });
});

test.each([
  ['node', 'handler.js', 'openfaas-classic'],
  ['node10-express', 'handler.js', 'openfaas'],
  ['Node20@1.2', 'handler.js', 'openfaas'],
  ['python3-debian', 'handler.py', 'openfaas-classic'],
  ['python3-http', 'handler.py', 'openfaas'],
  ['python3-flask-debian', 'handler.py', 'openfaas-flask'],
])('the template %s has an adapter', async (lang, file, style) => {
  const source = file.endsWith('.js') ? 'module.exports = () => 1;' : 'def handle(req): pass';
  const imported = await importFiles({ 'stack.yml': stack(`lang: ${lang}`, 'handler: fn'), [`fn/${file}`]: source });
  expect(imported.synth().config().style).toBe(style);
});

test.each([
  ['go', /^supply stack.yml:4 "go" is not run from source, as /],
  ['java17', /^supply stack.yml:4 "java17" has no runtime here/],
  ['node22', /^supply stack.yml:5 The handler's folder ".\/gone" was not found/],
])('a %s function with no usable source runs its image', async (lang, note) => {
  const imported = await importFiles({ 'stack.yml': stack(`lang: ${lang}`, 'handler: ./gone', 'image: team/fn:1') });
  expect(imported.synth().container()).toMatchObject({
    image: 'team/fn:1',
    securityContext: { readOnlyRootFilesystem: false },
  });
  expect(imported.notes).toContainEqual(expect.stringMatching(note));
});

describe('variables', () => {
  const files = {
    'stack.yml': stack(
      'image: ${REGISTRY}/fn:${TAG:=${CHANNEL:-dev}}',
      'environment: { price: $$5, plain: $HOME, short: "${SHA:0:7}", db: "${DB}", said: "${SAID:-a: b}" }',
      'limits: { memory: "${MEMORY:-64Mi}" } # ${IN_A_COMMENT}',
    ),
  };

  test('one that is not set is reported, and does not leave a hole', async () => {
    const imported = await importFiles(files);
    const app = imported.synth();
    expect(app.container().image).toBe('replace-me/fn:dev');
    expect(app.env('fn')).toMatchObject({ price: '$5', plain: '$HOME', said: 'a: b' });
    expect(app.container().resources.limits.memory).toBe('64Mi');
    expect(imported.notes.slice(2)).toEqual(
      matching(
        /:4 REGISTRY is not set/,
        /:5 SHA is not set/,
        /:5 The value of SHA is used whole/,
        /:5 DB is not set/,
        /:6 `memory` was worked out from MEMORY/,
      ),
    );
  });

  test('one that is set gives the default, unless it is a credential', async () => {
    const imported = await importFiles(files, '.', {
      REGISTRY: 'example.com',
      MEMORY: '1Gi',
      DB: 'pg://me:hunter2@db',
    });
    const container = imported.synth().container();
    expect(container).toMatchObject({ image: 'example.com/fn:dev', resources: { limits: { memory: '1Gi' } } });
    expect(secretOf(container, 'db')).toEqual({ name: 'fn-credentials', key: 'db' });
    expect(imported.everything).not.toContain('hunter2');
  });
});

test('an environment file is found from a folder above, and a missing one is reported', async () => {
  const imported = await importFiles({
    'stack.yml': stack('image: fn', 'environment_file: [deploy/a.yml, gone.yml, secrets.yml]'),
    'a.yml': 'environment: { A: 1 }',
    'secrets.yml': 'environment: { SID: hunter2 }',
  });
  expect(imported.synth().env('fn')).toEqual({ A: '1', SID: 'from-field' });
  expect(imported.notes).toEqual(
    expect.arrayContaining(
      matching(
        /^guess stack.yml:5 "deploy\/a.yml" is not there/,
        /^supply stack.yml:5 The file "gone.yml" was not found/,
      ),
    ),
  );
});

test('a schedule with no cron topic never ran, and still does not', async () => {
  const imported = await importFiles({ 'stack.yml': stack('image: fn', 'annotations: { schedule: "* * * * *" }') });
  expect(imported.synth().all('CronJob')).toEqual([]);
  expect(imported.notes.at(-1)).toMatch(/^dropped stack.yml:5 `schedule` never ran/);
});

test('a name that is not valid changes, and its route does not', async () => {
  const imported = await importFiles({ 'stack.yml': stack('image: fn').replace('fn:', '2_Fast:') });
  expect(imported.synth().one('Ingress').spec.rules[0].http.paths).toMatchObject([
    { path: '/function/2_Fast', backend: { service: { name: 'function-2-fast' } } },
  ]);
  expect(imported.notes[0]).toMatch(/^guess stack.yml:3 "2_Fast" cannot be the name of a function/);
});

test('of two stacks that define a function, stack.yml wins', async () => {
  const imported = await importFiles({ 'stack.arm.yml': stack('image: arm'), 'stack.yml': stack('image: amd') });
  expect(imported.synth().container().image).toBe('amd');
  expect(imported.notes[0]).toMatch(/^dropped stack.arm.yml:3 stack.yml defines "fn" too/);
});

test('a Function resource is read like a function of a stack', async () => {
  const spec = { name: 'fn', image: 'team/fn:1', readOnlyRootFilesystem: true, environment: { A: 'b' } };
  const app = (await importFiles({ 'fn.yaml': resources('openfaas.com/v1', ['Function', 'fn', spec]) })).synth();
  expect(app.container()).toMatchObject({
    image: 'team/fn:1',
    env: [{ name: 'A', value: 'b' }],
    securityContext: { readOnlyRootFilesystem: true },
  });
});

test('a function that asked callers for a token gets no open route', async () => {
  const imported = await importFiles({ 'stack.yml': stack('lang: node22', 'environment: { jwt_auth: true }') });
  expect(imported.synth().all('Ingress')).toEqual([]);
  expect(imported.notes).toContainEqual(
    expect.stringMatching(/^supply stack.yml:3 OpenFaaS asked callers for a token/),
  );
});

test.each([
  '127.0.0.1:8080',
  'localhost:8080',
  'gateway.openfaas:8080',
  'gateway.openfaas.svc.cluster.local',
  'faas.corp.internal',
  'faas.192.168.1.5.nip.io',
])('behind the gateway %s, a function gets no route, and the report has one to add', async (gateway) => {
  const imported = await importFiles({ 'stack.yml': stack('image: fn').replace('faas.example.com', gateway) });
  expect(imported.synth().all('Ingress')).toEqual([]);
  expect(imported.notes).toContainEqual(
    expect.stringMatching(
      /^guess stack.yml:3 .* no public gateway.*Source.http\({ host: 'HOST', path: '\/function\/fn' }\)/,
    ),
  );
});

test.each(['topic: orders', 'topic: cron-function, schedule: "0 * * * *"'])(
  'a function with `%s` gets no route, even behind a public gateway',
  async (annotations) => {
    const imported = await importFiles({ 'stack.yml': stack('image: fn', `annotations: { ${annotations} }`) });
    expect(imported.synth().all('Ingress')).toEqual([]);
  },
);

test('each topic gets one queue, and they share a report', async () => {
  const imported = await importFiles({ 'stack.yml': stack('image: fn', 'annotations: { topic: "a.b, c, a_b" }') });
  expect(imported.synth().queues.map(({ hub }) => hub.split('/').at(-1))).toEqual(['a-b', 'c']);
  expect(imported.notes.slice(3)).toEqual(matching(/No connector feeds the channel "a-b" or "c"/));
});

test('a command in a comment stays on one line', async () => {
  const { main } = await importFiles({ 'stack.yml': stack('image: fn', 'environment: { DB_TOKEN: a }') });
  expect(main).toContain('`cdk8s-fn secret set fn-credentials DB_TOKEN`');
});

test.each([
  ['zero: true, com.openfaas.scale.zero-duration: 2m', { min: 0, max: 20, idleMs: 120_000 }],
  ['type: capacity, com.openfaas.scale.target: 5, com.openfaas.scale.min: 2', { min: 2, max: 20, callsPerPod: 5 }],
  ['type: capacity, com.openfaas.scale.target: 5000', { min: 1, callsPerPod: 100 }],
])('com.openfaas.scale.%s scales on demand', async (labels, expected) => {
  const imported = await importFiles({
    'stack.yml': stack('image: team/fn:1', `labels: { com.openfaas.scale.${labels} }`),
  });
  expect(wokenIn(imported.synth()).fn).toMatchObject(expected);
});
