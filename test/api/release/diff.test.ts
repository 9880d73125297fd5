import { gzipSync } from 'node:zlib';
import { toMarkdown } from '../../../src/cli/markdown-plan';
import { formatPlan, Plan } from '../../../src/runner';
import {
  codeMap,
  configMap,
  deployment,
  hpa,
  object,
  secret,
  service,
  withMetadata,
} from '../../runner/support/objects';
import { actionsOf, failureOf } from '../../runner/support/sandbox';
import { kubectl } from '../support/api-sandbox';
import { box, proxy } from '../support/world';

const IMAGE = 'spec.template.spec.containers[name=main].image';
const setImage = (value: string) => [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value }];

describe('the plan', () => {
  test('has every action, writes nothing, and is the one that apply carries out', async () => {
    await box.apply([configMap('same'), configMap('edited'), configMap('gone'), deployment('web')]);
    const next = [
      configMap('same'),
      configMap('edited', { key: 'new' }),
      configMap('new'),
      deployment('web', { app: 'other' }),
    ];

    const plan = await box.diff(next, { cluster: proxy.cluster, replace: true });
    expect(actionsOf(plan)).toEqual([
      'update ConfigMap edited',
      'create ConfigMap new',
      'replace Deployment web',
      'delete ConfigMap gone',
    ]);
    expect(plan.summary).toEqual({ create: 1, update: 1, replace: 1, delete: 1, unchanged: 1 });
    expect(plan.changes[1].fields).toEqual([{ path: 'data.key', before: 'value', after: 'new' }]);
    expect(proxy.exchanges.filter(({ isWrite }) => isWrite)).toEqual([]);

    expect((await box.apply(next, { replace: true })).plan.changes).toEqual(plan.changes);
    expect((await box.diff(next)).hasChanges).toBe(false);
  });

  test('ignores defaults and the spelling of quantities', async () => {
    const withCpu = (cpu: string, more = {}) =>
      deployment('web', { container: { resources: { limits: { cpu } }, ...more } });
    await box.apply([withCpu('1000m'), service('web')]);
    expect(
      actionsOf(
        await box.diff([withCpu('1', { imagePullPolicy: 'IfNotPresent' }), service('web', { type: 'ClusterIP' })]),
      ),
    ).toEqual([]);
  });

  test('costs an unchanged release one list for each kind, and no write', async () => {
    const objects = Array.from({ length: 20 }, (_, index) => [
      configMap(`c${index}`),
      deployment(`d${index}`),
      hpa(`d${index}`),
    ]).flat();
    await box.apply(objects);
    await box.scale(deployment('d1'), 4);
    await box.edit(deployment('d2'), { metadata: { annotations: { 'deployment.kubernetes.io/revision': '1' } } });

    expect(await box.apply(objects, { cluster: proxy.cluster })).toMatchObject({ status: 'unchanged', revision: 1 });
    // Three groups, three lists, and the record's head and inventory.
    expect(proxy.exchanges.map(({ method }) => method)).toEqual(Array(8).fill('GET'));
  });

  test('takes the namespace off a cluster-scoped object', async () => {
    const role = object(
      'rbac.authorization.k8s.io/v1',
      'ClusterRole',
      `Upper:${box.namespace}`,
      {},
      { namespace: box.namespace },
    );
    const { plan } = await box.apply([role]);
    expect(plan.changes[0].object).toEqual({
      apiVersion: role.apiVersion,
      kind: 'ClusterRole',
      name: role.metadata.name,
    });
    expect((await box.diff([withMetadata(role, { namespace: undefined })])).hasChanges).toBe(false);
  });

  test('takes another version of a kind for the same object', async () => {
    await box.apply([hpa('web')]);
    expect(actionsOf(await box.diff([{ ...hpa('web', 2), apiVersion: 'autoscaling/v1' }]))).toEqual([
      'update HorizontalPodAutoscaler web',
    ]);
  });

  test('takes what kubectl exported for the object itself', async () => {
    await box.apply([configMap('one')]);
    expect((await box.diff([JSON.parse(await kubectl(box, ['get', 'configmap/one', '-o', 'json']))])).hasChanges).toBe(
      false,
    );
  });

  test('is not misled by an object that changes between the list and the dry run', async () => {
    await box.apply([configMap('one')]);
    proxy.on(
      ({ isDryRun }) => isDryRun,
      async (exchange) => {
        await box.edit(configMap('one'), { metadata: { labels: { by: 'controller' } } });
        await exchange.pass();
      },
    );
    const plan = await box.diff([configMap('one', { key: 'new' })], { cluster: proxy.cluster });
    expect(plan.changes[0].fields.map(({ path }) => path)).toEqual(['data.key']);
  });
});

describe('drift', () => {
  test('names who edited a field, and apply undoes it but leaves their additions', async () => {
    await box.apply([deployment('web')]);
    await box.edit(deployment('web'), [
      ...setImage('app:hotfix'),
      { op: 'add', path: '/metadata/labels/team', value: 'a' },
    ]);

    const { plan } = await box.apply([deployment('web')]);
    expect(plan.changes[0].fields).toEqual([
      { path: IMAGE, before: 'app:hotfix', after: 'app:1', editedBy: 'kubectl-edit' },
    ]);
    expect(await box.get(deployment('web'))).toMatchObject({
      metadata: { labels: { team: 'a' } },
      spec: deployment('web').spec,
    });
  });

  test.each([
    ['a removed field', { data: { key: null } }, 'data'],
    ['a removed label of ours', { metadata: { labels: null } }, 'metadata.labels'],
  ])('finds %s', async (_, patch, path) => {
    await box.apply([configMap('one')]);
    await box.edit(configMap('one'), patch);
    expect((await box.apply([configMap('one')])).plan.changes[0]).toMatchObject({
      action: 'update',
      fields: [{ path, editedBy: 'unknown' }],
    });
  });

  test("finds an edit made under our own manager's name", async () => {
    await box.apply([configMap('one')]);
    const live = await box.get(configMap('one'));
    const { labels, annotations } = live.metadata;
    await kubectl(
      box,
      ['apply', '--server-side', '--field-manager=cdk8s-fn'],
      [withMetadata(configMap('one', { key: 'x' }), { labels, annotations })],
    );
    expect(actionsOf(await box.diff([configMap('one')]))).toEqual(['update ConfigMap one']);
  });

  test('finds a second edit of a field that was edited and put back', async () => {
    await box.apply([deployment('web')]);
    await box.edit(deployment('web'), setImage('app:2'));
    await box.edit(deployment('web'), setImage('app:1'));
    expect(await box.apply([deployment('web')])).toMatchObject({ status: 'unchanged', revision: 1 });
    await box.edit(deployment('web'), setImage('app:3'));
    expect(actionsOf(await box.diff([deployment('web')]))).toEqual(['update Deployment web']);
  });

  test('finds a deleted object', async () => {
    await box.apply([configMap('one')]);
    await box.delete(configMap('one'));
    expect(actionsOf((await box.apply([configMap('one')])).plan)).toEqual(['create ConfigMap one']);
  });
});

describe('a credential outside a Secret', () => {
  const workload = (password: string, order = 1) =>
    deployment('web', {
      container: {
        args: ['--user', 'ann', '--password', password],
        env: [
          { name: 'API_TOKEN', value: password },
          { name: 'DATABASE_URL', value: `postgres://ann:${password}@db/shop` },
          { name: 'TOKEN_URL', value: `https://login.example/v${order}/token` },
        ].sort(() => order),
      },
    });
  const settings = (password: string) =>
    configMap('settings', { 'app.yaml': `host: db\npassword: ${password}\n`, SMTP_PASS: password });
  const shown = (plan: Plan) => [JSON.stringify(plan), formatPlan(plan), toMarkdown(plan, formatPlan)].join('\n');

  test('is hidden in a new object, on both sides of a change, and in a rollback', async () => {
    const created = (await box.apply([workload('swordfish'), settings('swordfish')])).plan;
    const reordered = await box.diff([workload('hunter2', -1), settings('swordfish')]);
    const changed = (await box.apply([workload('hunter2'), settings('hunter2')])).plan;
    const undone = (await box.rollback()).plan;
    for (const plan of [created, reordered, changed, undone]) expect(shown(plan)).not.toMatch(/swordfish|hunter2/);
    expect(formatPlan(created)).toContain('value: postgres://(hidden)@db/shop');
    expect(formatPlan(created)).toContain('value: https://login.example/v1/token');
    expect(reordered.changes.flatMap(({ fields }) => fields.map(({ path }) => path))).toContainEqual(
      expect.stringContaining('env[0].value'),
    );
    for (const plan of [changed, undone]) {
      expect(formatPlan(plan)).toContain('args[3]: (hidden) -> (hidden)');
      expect(formatPlan(plan)).toContain('env[name=DATABASE_URL].value: only what is (hidden) changes');
    }
  });

  test('is hidden in code, where its line still shows as changed', async () => {
    const code = (hash: string, password: string) =>
      codeMap(hash, { 'index.js': `const token = read();\nconnect({ password: '${password}' });\n` });
    await box.apply([code('0123456789', 'swordfish')]);
    const plan = await box.diff([code('abcdef0123', 'hunter2')]);
    expect(shown(plan)).not.toMatch(/swordfish|hunter2/);
    expect(plan.changes[0].files[0].patch!.split('\n').slice(1)).toEqual([
      ' const token = read();',
      "-connect({ password: '(hidden)' });",
      "+connect({ password: '(hidden)' });",
    ]);
  });
});

describe('Secrets', () => {
  const VALUES = /swordfish|c3dvcmRmaXNo|hunter|aHVudGVy/;

  test('show which keys change, and no value, even one that kubectl copied into an annotation', async () => {
    await kubectl(box, ['apply'], [secret('old', { password: 'swordfish', dropped: 'swordfish' })]);
    const copy = withMetadata(secret('new', { token: 'hunter2' }), { annotations: { copy: '{"token":"hunter2"}' } });
    const plan = await box.diff([secret('old', { password: 'hunter2' }), copy], { adopt: true });
    expect(plan.changes[0].fields).toContainEqual({ path: 'data.password', before: '(hidden)', after: '(hidden)' });
    expect(plan.changes[1].fields).toContainEqual({ path: 'data', after: { token: '(hidden)' } });
    expect(JSON.stringify(plan) + formatPlan(plan)).not.toMatch(VALUES);
  });

  test('are taken out of what a webhook says', async () => {
    proxy.on(
      ({ isDryRun }) => isDryRun,
      (exchange) =>
        exchange.fail(400, { message: 'denied: swordfish (c3dvcmRmaXNo)' }, { Warning: '299 - "weak: swordfish"' }),
    );
    const error = await failureOf(box.diff([secret('one', { password: 'swordfish' })], { cluster: proxy.cluster }));
    expect(error.message).toContain('denied: (hidden) ((hidden))');
    expect(box.events).toContainEqual({ type: 'warning', message: 'weak: (hidden)' });
  });

  test('lose a key that is removed from stringData, which wins over data', async () => {
    await box.apply([secret('one', { kept: 'a', removed: 'b' })]);
    await box.apply([{ ...secret('one', { kept: 'a' }), data: { kept: 'eg==' } }]);
    expect((await box.get(secret('one', {}))).data).toEqual({ kept: 'YQ==' });
  });
});

describe('function code', () => {
  test('shows as a line diff although its ConfigMap is renamed', async () => {
    await box.apply([codeMap('a', { 'index.js': 'one\ntwo\n', 'index.js.map': '1', 'same.js': '' })]);
    const plan = await box.diff([codeMap('b', { 'index.js': 'one\n2\n', 'index.js.map': '2', 'same.js': '' })]);
    expect(plan.changes[0].files).toEqual([
      { path: 'index.js', action: 'update', patch: '@@ -1,2 +1,2 @@\n one\n-two\n+2' },
      { path: 'index.js.map', action: 'update' },
    ]);
  });

  test('is unpacked from an archive', async () => {
    await box.apply([codeMap('a', { 'index.js': 'one\n' })]);
    const archive = gzipSync(
      JSON.stringify({ 'index.js': { text: 'two\n' }, 'lib/logo.png': { base64: 'AA==' } }),
    ).toString('base64');
    const plan = await box.diff([{ ...codeMap('b', {}), binaryData: { 'cdk8s-fn-code.json.gz': archive } }]);
    expect(plan.changes[0].files).toEqual([
      { path: 'index.js', action: 'update', patch: '@@ -1,1 +1,1 @@\n-one\n+two' },
      { path: 'lib/logo.png', action: 'create' },
    ]);
    expect(JSON.stringify(plan)).not.toContain(archive);
  });

  test('of the runtime gets no line diff', async () => {
    await box.apply([codeMap('a', { 'runtime.cjs': 'one' }, 'runtime')]);
    expect((await box.diff([codeMap('b', { 'runtime.cjs': 'two' }, 'runtime')])).changes[0].files).toEqual([
      { path: 'runtime.cjs', action: 'update' },
    ]);
  });
});

test('hides the values under a misspelt field of a Secret that the server cannot validate yet', async () => {
  const misspelt = object('v1', 'Secret', 'db', { type: 'Opaque', stringdata: { password: 'hunter22' } });
  const plan = await box.diff([misspelt], { namespace: `${box.namespace}-new`, createNamespace: true });
  expect(plan.changes[1].fields).toEqual([
    { path: 'type', after: 'Opaque' },
    { path: 'stringdata', after: { password: '(hidden)' } },
  ]);
});
