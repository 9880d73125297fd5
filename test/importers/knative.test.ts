import { FUNC, JSFUNCTION } from './fixtures';
import { importFiles, matching, mountsOf, secretOf, wokenIn } from './support';
import { envOf } from '../support/synth';

test('a JSFunction with events gets a Knative Service, a Channel and a Subscription', async () => {
  const imported = await importFiles(JSFUNCTION);
  const app = imported.synth();
  expect(imported.sources).toEqual(['functions/listener/index.js', 'functions/listener/package.json']);
  const { apiVersion, spec } = app.one('Service', 'listener');
  expect(apiVersion).toBe('serving.knative.dev/v1');
  expect(JSON.parse(envOf(spec.template.spec.containers[0]).CDK8S_FN_CONFIG).style).toBe('js-function');
  expect(app.one('Subscription').spec).toMatchObject({
    channel: { name: 'listener' },
    subscriber: { ref: { apiVersion, name: 'listener' } },
  });
  expect(app.one('Channel', 'listener').spec.channelTemplate.kind).toBe('InMemoryChannel');
  expect(imported.notes).toEqual(
    matching(
      /^supply function.yaml:4 Knative published this function/,
      /^guess function.yaml:10 The code ran on Node 12/,
    ),
  );
});

test('a JSFunction without events gets no Channel', async () => {
  const imported = await importFiles({ 'f.yaml': JSFUNCTION['function.yaml'].replace('events: true', 'events: no') });
  expect(imported.synth().objects.filter(({ apiVersion }) => apiVersion.startsWith('messaging'))).toEqual([]);
});

test('a func.yaml', async () => {
  const imported = await importFiles(FUNC, 'func.yaml');
  const app = imported.synth({ env: { STAGE: 'test' } });
  const { metadata, spec } = app.one('Service', 'notify').spec.template;
  const [container] = spec.containers;

  expect(imported.sources).toEqual(['functions/notify/index.js']);
  expect(envOf(container)).toMatchObject({ LEVEL: '3', STAGE: 'test' });
  expect(secretOf(container, 'USER')).toEqual({ name: 'mail', key: 'user' });
  expect(container.env).toContainEqual({
    name: 'MODE',
    valueFrom: { configMapKeyRef: { name: 'flags', key: 'mode' } },
  });
  expect(container.envFrom).toEqual([{ secretRef: { name: 'extra' } }]);
  expect(container.resources).toMatchObject({ requests: { cpu: '100m' }, limits: { cpu: '1000m' } });
  expect(mountsOf(spec)).toEqual({
    '/etc/mail': { secret: { secretName: 'mail' } },
    '/scratch': { emptyDir: { medium: 'Memory', sizeLimit: '64Mi' } },
    '/outbox': { persistentVolumeClaim: { claimName: 'outbox' } },
  });
  expect(spec).toMatchObject({ containerConcurrency: 50, timeoutSeconds: 300 + 120, serviceAccountName: 'mailer' });
  expect(metadata).toMatchObject({
    labels: { team: 'mail' },
    annotations: {
      owner: 'mail',
      'autoscaling.knative.dev/min-scale': '1',
      'autoscaling.knative.dev/max-scale': '1',
      'autoscaling.knative.dev/target': '20',
      'autoscaling.knative.dev/target-utilization-percentage': '80',
    },
  });
  expect(app.one('DomainMapping').metadata.name).toBe('notify.shop.apps.example.com');
  expect(app.one('Trigger').spec).toMatchObject({
    broker: 'bus',
    filters: [{ exact: { type: 'order.created', region: 'eu' } }],
  });
  expect(imported.notes).toEqual(
    matching(
      /^guess func.yaml:\d+ The claim "outbox" may be ReadWriteOnce, so at most one pod runs/,
      /^guess func.yaml:5 The host follows/,
      /^supply func.yaml:12 STAGE is not set/,
      /^supply func.yaml:16 SMTP_URL looks like a credential/,
      /^supply func.yaml:20 A claim needs these flags/,
      /^guess func.yaml:30 An event that its target fails is dropped/,
    ),
  );
});

test('an old, flat func.yaml runs its image by digest, on its own health paths', async () => {
  const digest = `sha256:${'a'.repeat(64)}`;
  const imported = await importFiles({
    'func.yaml': `name: old\nruntime: go\nimage: team/old:latest\nimageDigest: ${digest}\nbuilder: default\nenvVars: { A: b }
options: { scale: { metric: rps, target: 7.5 } }\nhealthEndpoints: { liveness: /alive }`,
  });
  const { metadata, spec } = imported.synth().one('Service').spec.template;
  expect(spec.containers[0]).toMatchObject({
    image: `team/old:latest@${digest}`,
    env: [{ name: 'A', value: 'b' }],
    livenessProbe: { httpGet: { path: '/alive', port: 8080 } },
    readinessProbe: { httpGet: { path: '/health/readiness' } },
  });
  expect(metadata.annotations).toMatchObject({
    'autoscaling.knative.dev/metric': 'rps',
    'autoscaling.knative.dev/target': '8',
  });
});

test('the raw deployer gives a plain Deployment, and Python keeps its package', async () => {
  const imported = await importFiles({
    'func.yaml':
      'specVersion: 0.36.0\nname: fn\nruntime: python\ndeploy: { deployer: raw, options: { scale: { min: 2 } } }',
    'function/__init__.py': 'from .func import new',
    'function/func.py': 'def new(): pass',
    'pyproject.toml': '[project]\ndependencies = [\n  "httpx[http2]>=1",\n  "pytest",\n]\n',
  });
  const app = imported.synth();
  expect(app.one('Deployment').spec.replicas).toBe(2);
  expect(app.config()).toMatchObject({ style: 'knative-func', entry: 'function/func.py', handler: 'new' });
  expect(imported.notes).toEqual(matching(/^supply func.yaml:3 The code needs httpx, not shipped yet/));
});

test('the keda deployer scales on calls, to zero if it did', async () => {
  const imported = await importFiles({
    'func.yaml':
      'specVersion: 0.36.0\nname: fn\nruntime: node\ndeploy: { deployer: keda, options: { scale: { min: 0, max: 4 } } }',
    'index.js': 'module.exports = () => 1;',
  });
  expect(wokenIn(imported.synth()).fn).toMatchObject({ min: 0, max: 4 });
});

describe("a func's start script", () => {
  const started = (start: string, more = {}) =>
    importFiles({
      'func.yaml': 'specVersion: 0.36.0\nname: billing\nruntime: node\n',
      'package.json': JSON.stringify({ main: 'charge.js', scripts: { start } }),
      'index.js': 'module.exports = () => "from index";',
      'charge.js': 'module.exports = () => "from charge";',
      ...more,
    });
  const TYPESCRIPT = { 'tsconfig.json': '{}', 'src/pay.ts': 'export const handle = () => "from pay";' };

  test.each<[string, string, RegExp[], object?]>([
    ['faas-js-runtime ./charge.js', 'charge', []],
    ['FUNC_LOG_LEVEL=info npx faas-js-runtime --port 8080 "charge"', 'charge', []],
    ['faas-js-runtime .', 'charge', []],
    ['FUNC_LOG_LEVEL=info faas-js-runtime ./build/pay.js', 'pay', [], TYPESCRIPT],
    ['MODE=live faas-js-runtime charge.js', 'charge', [/does more than serve charge.js/]],
    ['node server.js', 'index', [/serves no source file/]],
    ['faas-js-runtime gone.js', 'index', [/serves no source file/]],
  ])('%s runs %s', async (start, entry, notes, more = {}) => {
    const imported = await started(start, more);
    const bundles = imported.synth().objects.flatMap(({ data }) => data?.['bundle.cjs'] ?? []);
    expect(bundles).toEqual([expect.stringContaining(`from ${entry}`)]);
    expect(imported.notes.filter((note) => note.includes('start script'))).toEqual(matching(...notes));
  });
});
