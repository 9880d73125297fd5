import { KUBELESS, resources, zipOf } from './fixtures';
import { Imported, importFiles, matching, mountsOf, secretOf } from './support';

describe('a kubectl export', () => {
  let imported: Imported;
  let app: ReturnType<Imported['synth']>;
  beforeAll(async () => {
    imported = await importFiles(KUBELESS, 'export.yaml');
    app = imported.synth();
  });

  test('inline code and dependencies become files', () => {
    expect(imported.text('functions/echo/echo.js')).toContain("`${context['function-name']} got ${event.data.word}`");
    expect(imported.text('functions/echo/package.json')).toBe('{ "dependencies": {} }');
    expect(app.config('echo')).toMatchObject({ style: 'kubeless', handler: 'reply', timeoutMs: 45_000 });
  });

  test('the partial Deployment', () => {
    const container = app.container('echo');
    expect(secretOf(container, 'SECRET')).toEqual({ name: 'echo-credentials', key: 'SECRET' });
    expect(secretOf(container, 'USER')).toEqual({ name: 'db', key: 'user', optional: true });
    expect(app.env('echo').GREETING).toBe('I am from-field');
    expect(container).toMatchObject({
      envFrom: [{ prefix: 'FLAG_', configMapRef: { name: 'flags' } }],
      resources: { requests: { cpu: '500m' }, limits: { cpu: '500m', 'nvidia.com/gpu': '1' } },
    });
    expect(mountsOf(app.pod('echo'))).toEqual({
      '/var/run/secrets/kubeless.io/db': { secret: { secretName: 'db' } },
      '/cache': { emptyDir: {} },
    });
    expect(app.one('Deployment', 'echo').spec.template.metadata).toEqual({
      labels: { topic: 'news', 'cdk8s-fn/function': 'echo' },
      annotations: { team: 'news' },
    });
  });

  test('the autoscaler of v2beta1', () => {
    expect(app.one('HorizontalPodAutoscaler').spec).toMatchObject({
      minReplicas: 2,
      maxReplicas: 4,
      metrics: [{ resource: { name: 'cpu', target: { averageUtilization: 55 } } }],
    });
  });

  test('triggers', () => {
    expect(app.one('Ingress')).toMatchObject({
      metadata: {
        annotations: {
          'nginx.ingress.kubernetes.io/auth-type': 'basic',
          'nginx.ingress.kubernetes.io/auth-secret': 'users',
        },
      },
      spec: { ingressClassName: 'nginx', tls: [{ secretName: 'cert' }] },
    });
    expect(app.config('echo').routes).toMatchObject([
      { host: 'echo.example.com', path: '/say', cors: { origins: ['*'] } },
    ]);
    const { schedule, jobTemplate } = app.one('CronJob').spec;
    const event = jobTemplate.spec.template.spec.containers[0].env.find(({ name }: any) => name === 'CDK8S_FN_EVENT');
    expect([schedule, JSON.parse(event.value).data]).toEqual(['*/10 * * * *', { word: 'tick', count: 2, text: '2' }]);
    expect(Object.values(app.connectors)).toMatchObject([{ settings: { topics: ['news'] } }]);
    expect(app.queues).toMatchObject([{ target: { url: expect.stringMatching(/^http:..echo\./) } }]);
  });

  test('all else is reported, but not what the server added', () => {
    expect(imported.notes).toEqual(
      matching(
        /^supply export.yaml:33 SECRET looks like a credential/,
        /^dropped export.yaml:51 Kubeless had nginx rewrite this path/,
        /^guess export.yaml:51 Only ingress-nginx/,
        /^supply export.yaml:58 Kafka's address is not in the input/,
        /^dropped export.yaml:62 The Secret "db" is no function or trigger/,
      ),
    );
  });
});

const NODE = { runtime: 'nodejs22', handler: 'app.run', function: 'exports.run = () => 1;' };
const importSpec = (spec: object, ...others: Array<[string, string, object]>) =>
  importFiles({ 'all.yaml': resources('kubeless.io/v1beta1', ['Function', 'fn', { ...NODE, ...spec }], ...others) });

test('an empty autoscaler means none, and the timeout is three minutes', async () => {
  const imported = await importSpec({
    horizontalPodAutoscaler: { spec: { maxReplicas: 0 }, status: { currentReplicas: 0 } },
  });
  const app = imported.synth();
  expect([app.one('Deployment').spec.replicas, app.config().timeoutMs, imported.notes]).toEqual([1, 180_000, []]);
});

test.each([
  ['base64', Buffer.from(NODE.function)],
  ['base64+zip', Buffer.from(zipOf({ 'app.js': NODE.function }))],
])('code in %s is unpacked', async (type, content) => {
  const imported = await importSpec({ 'function-content-type': type, function: content.toString('base64') });
  expect([imported.text('functions/fn/app.js'), imported.notes]).toEqual([NODE.function, []]);
});

test('code at an address is not downloaded, and the address is not repeated', async () => {
  const imported = await importSpec({
    'function-content-type': 'url+zip',
    function: 'https://example.com/a.zip?t=hunter2',
  });
  expect(imported.notes).toEqual(matching(/^supply all.yaml:1 The code is at an address/));
  expect(imported.everything).not.toContain('hunter2');
  expect(imported.synth().config().handler).toBe('run');
});

test('code in another language is kept for porting', async () => {
  const imported = await importSpec({ runtime: 'ruby2.4', function: 'def run; end', deps: "gem 'json'" });
  expect(imported.sources).toEqual(['functions/fn/Gemfile', 'functions/fn/app.rb']);
  expect(imported.notes).toEqual(matching(/"ruby2.4" has no runtime here.* from functions\/fn/));
});

test('Python 2 is called out', async () => {
  const imported = await importSpec({ runtime: 'python2.7', function: 'def run(e, c):\n  print e' });
  expect(imported.notes).toEqual(matching(/^guess .* Python 2.7, and now runs on 3.13. Port it/));
});

test('an early function names its own schedule', async () => {
  const imported = await importSpec({ type: 'Scheduled', schedule: '0 3 * * *' });
  expect(imported.synth().one('CronJob').spec.schedule).toBe('0 3 * * *');
});

test('a route with a password is never opened to all', async () => {
  const imported = await importSpec({}, [
    'HTTPTrigger',
    'r',
    { 'function-name': 'fn', gateway: 'kong', 'basic-auth-secret': 'users' },
  ]);
  expect(imported.synth().all('Ingress')).toEqual([]);
  expect(imported.notes).toEqual(matching(/^dropped all.yaml:3 The HTTPTrigger "r" asks for a password/));
});

test("a trigger of a function that is not in the input calls Kubeless's Service", async () => {
  const imported = await importSpec({}, [
    'HTTPTrigger',
    'r',
    { 'function-name': 'other', 'host-name': 'a.example.com' },
  ]);
  expect(imported.synth().one('Ingress').spec.rules[0].http.paths[0].backend.service).toEqual({
    name: 'other',
    port: { number: 8080 },
  });
  expect(imported.notes).toEqual(matching(/^supply all.yaml:3 The function "other" is not in the input/));
});

test('a selector feeds every function that it matches', async () => {
  const functionSelector = { matchExpressions: [{ key: 'function', operator: 'NotIn', values: ['deaf'] }] };
  const imported = await importSpec(
    {},
    ['Function', 'two', NODE],
    ['Function', 'deaf', NODE],
    ['KafkaTrigger', 'k', { topic: 't', functionSelector }],
  );
  expect(Object.keys(imported.synth().connectors)).toEqual(['k-fn', 'k-two']);
});
