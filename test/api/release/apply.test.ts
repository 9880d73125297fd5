import {
  claim,
  configMap,
  deployment,
  hpa,
  ingress,
  job,
  knativeService,
  manifestsOf,
  namespace,
  object,
  service,
  widget,
  widgetCrd,
  withMetadata,
} from '../../runner/support/objects';
import { actionsOf, eventually, failureOf, uniqueName } from '../../runner/support/sandbox';
import { adminUser, connectAs } from '../support/api-sandbox';
import { box, proxy } from '../support/world';

const RBAC = 'rbac.authorization.k8s.io';

describe('validation', () => {
  test('reports every invalid object with its place, and writes nothing', async () => {
    const manifests = [
      { object: configMap('fine'), source: 'a.yaml:1' },
      { object: deployment('typo', { spec: { replicaz: 2 } }), source: 'a.yaml:5' },
      { object: deployment('twice', { container: { env: [{ name: 'A' }, { name: 'A' }] } }), source: 'a.yaml:9' },
      { object: service('port', { ports: [{ port: 70000 }] }), source: 'b.yaml:1' },
    ];
    const { message } = await failureOf(box.apply([], { manifests, cluster: proxy.cluster }));
    expect(message).toMatch(/^3 problems:\n- a.yaml:5: .*replicaz.*\n- a.yaml:9: .*duplicate.*\n- b.yaml:1: .*70000/);
    expect(proxy.exchanges.filter(({ isWrite }) => isWrite)).toEqual([]);
  });

  test('says what to do about each kind that the cluster lacks', async () => {
    const objects = [
      object('cert-manager.io/v1', 'Certificate', 'a'),
      object('sinks.knative.dev/v1alpha1', 'IntegrationSink', 'b'),
      object('batch/v1beta1', 'CronJob', 'c'),
      object('apps/v1', 'deployment', 'd'),
    ];
    const { message } = await failureOf(box.diff(objects));
    expect(message).toMatch(
      /Install cert-manager.*\n.*Install Knative Eventing.*\n.*It has CronJob \(batch\/v1\).*\n.*It has Deployment/,
    );
  });

  test('refuses an object that appears twice, once its namespace is settled', async () => {
    const { message } = await failureOf(
      box.diff([configMap('one'), withMetadata(configMap('one'), { namespace: box.namespace })]),
    );
    expect(message).toContain('one appears twice');
  });

  test("passes the server's warnings on, once each", async () => {
    await box.edit(namespace(box.namespace), {
      metadata: { labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
    });
    await box.apply([deployment('web')]);
    expect(box.events.filter(({ type }) => type === 'warning')).toEqual([
      { type: 'warning', message: expect.stringContaining('PodSecurity "restricted') },
    ]);
  });

  test("sends every field, including those that client-node's models drop", async () => {
    const spec = { podSelector: {}, ingress: [{ from: [{ podSelector: { matchLabels: { a: 'b' } } }] }] };
    const policy = object('networking.k8s.io/v1', 'NetworkPolicy', 'one', { spec });
    await box.apply([policy]);
    expect((await box.get(policy)).spec).toMatchObject(spec);
  });
});

describe('order', () => {
  test("writes in stages whatever the input's order, and prunes last", async () => {
    await box.apply([configMap('old')]);
    const hook = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', box.namespace);
    await box.apply([hook, hpa('web'), deployment('web'), service('web'), object('v1', 'ServiceAccount', 'web')], {
      cluster: proxy.cluster,
    });
    expect(proxy.objectWrites.map((write) => write.split('/')[0])).toEqual([
      'PATCH serviceaccounts',
      'PATCH services',
      'PATCH deployments',
      'PATCH horizontalpodautoscalers',
      'PATCH validatingwebhookconfigurations',
      'DELETE configmaps',
    ]);
  });

  test('applies its own namespace, a CRD and a resource of it in one go, and then a new field of both', async () => {
    const [name, group] = [uniqueName('own'), `${box.namespace}.example.com`];
    const objects = (crd: object | undefined, spec: object) => [
      withMetadata(widget(group, spec), { namespace: name }),
      widgetCrd(group, crd),
      namespace(name),
    ];
    const { plan } = await box.apply(objects(undefined, { size: 1 }), { namespace: undefined });
    expect(plan.release.namespace).toBe(name);
    expect(plan.changes[2].notes).toEqual(['The server cannot validate it until its namespace exists.']);

    const next = objects({ size: { type: 'integer' }, color: { type: 'string' } }, { size: 1, color: 'red' });
    await box.apply(next, { namespace: name });
    expect((await box.get(next[0])).spec).toEqual({ size: 1, color: 'red' });
    expect((await box.diff(next, { namespace: name })).hasChanges).toBe(false);
  });

  test('validates all that is in a new namespace before it writes any of it', async () => {
    const name = uniqueName('new');
    const objects = [configMap('fine'), deployment('bad', { spec: { replicas: -1 } })];
    const error = await failureOf(
      box.apply(objects, { namespace: name, createNamespace: true, cluster: proxy.cluster }),
    );
    expect(error.message).toContain('spec.replicas');
    expect(proxy.objectWrites).toEqual(['POST v1/namespaces']);
  });

  test('needs --create-namespace for a missing namespace, which does not join the release', async () => {
    const name = uniqueName('new');
    expect((await failureOf(box.apply([configMap('a'), configMap('b')], { namespace: name }))).message).toMatch(
      /^The namespace .* --create-namespace/,
    );
    await box.apply([configMap('a')], { namespace: name, createNamespace: true });
    await box.destroy({ namespace: name, deleteProtected: true });
    expect((await box.get(namespace(name))).status.phase).toBe('Active');
  });

  test('deletes a Service before the Knative Service of its name, and the other way round', async () => {
    await box.apply([service('web')]);
    await box.apply([knativeService('web')], { cluster: proxy.cluster });
    expect(proxy.objectWrites).toEqual(['DELETE services/web', 'PATCH services/web']);

    const {
      apiVersion,
      kind,
      metadata: { uid },
    } = await box.get(knativeService('web'));
    await box.create(
      withMetadata(service('web'), { ownerReferences: [{ apiVersion, kind, name: 'web', uid, controller: true }] }),
    );
    const collectGarbage = eventually(async () => !(await box.get(knativeService('web')))).then(() =>
      box.delete(service('web')),
    );
    await Promise.all([box.apply([service('web')]), collectGarbage]);
    expect((await box.get(service('web'))).metadata.ownerReferences).toBeUndefined();
  });

  test('frees a node port for a renamed Service', async () => {
    await box.apply([service('old', { type: 'NodePort' })]);
    const { ports } = (await box.get(service('old'))).spec;
    await box.apply([service('new', { type: 'NodePort', ports })]);
    expect((await box.list(service('new'))).map(({ metadata, spec }) => [metadata.name, spec.ports])).toEqual([
      ['new', ports],
    ]);
  });

  test('explains an Ingress that is refused because of the one it replaces', async () => {
    await box.apply([ingress('old', box.namespace, '/a')]);
    proxy.on(
      ({ isDryRun }) => isDryRun,
      (exchange) => exchange.fail(400, { message: 'host and path are already defined' }),
    );
    const { message } = await failureOf(box.diff([ingress('new', box.namespace, '/a')], { cluster: proxy.cluster }));
    expect(message).toContain(`Ingress ${box.namespace}/old routes ${box.namespace}/a too`);
  });

  test('switches a Deployment to Recreate despite its defaulted rolling update', async () => {
    await box.apply([deployment('web')]);
    const recreate = deployment('web', { spec: { strategy: { type: 'Recreate' } } });
    const { plan } = await box.apply([recreate]);
    expect(plan.changes[0].fields.map(({ path }) => path)).toEqual([
      'spec.strategy.type',
      'spec.strategy.rollingUpdate',
    ]);
    expect((await box.get(recreate)).spec.strategy).toEqual({ type: 'Recreate' });
  });
});

describe('immutable fields', () => {
  const binding = (role: string) =>
    object(`${RBAC}/v1`, 'RoleBinding', 'one', { roleRef: { apiGroup: RBAC, kind: 'Role', name: role } });

  test.each([
    ['a selector', deployment('one'), deployment('one', { app: 'other' })],
    ["a Job's template", job('one'), job('one', { container: { image: 'app:2' } })],
    [
      'an immutable ConfigMap',
      { ...configMap('one'), immutable: true },
      { ...configMap('one', { key: 'new' }), immutable: true },
    ],
    ["a binding's role", binding('a'), binding('b')],
    ['a cluster IP', service('one'), service('one', { clusterIP: 'None' })],
  ])('%s is replaced only on request', async (_, before, after) => {
    await box.apply([before]);
    const { uid } = (await box.get(before)).metadata;
    expect(await failureOf(box.apply([after]))).toMatchObject({
      code: 'refused',
      message: expect.stringContaining('--replace'),
    });
    expect((await box.get(before)).metadata.uid).toBe(uid);
    await box.apply([after], { replace: true });
    expect((await box.get(after)).metadata.uid).not.toBe(uid);
  });

  test('nothing is deleted for a manifest that is invalid too, or whose bad value merely says "immutable"', async () => {
    await box.apply([deployment('web')]);
    for (const options of [{ app: 'other', spec: { replicas: -1 } }, { container: { name: 'field is immutable' } }]) {
      expect(
        (await failureOf(box.apply([deployment('web', options)], { replace: true, cluster: proxy.cluster }))).code,
      ).toBe('input');
    }
    expect(proxy.objectWrites).toEqual([]);
  });

  test('a claim is not replaced by --replace alone', async () => {
    await box.apply([claim('data')]);
    const { message } = await failureOf(
      box.apply([claim('data', { accessModes: ['ReadWriteMany'] })], { replace: true }),
    );
    expect(message).toContain('--delete-protected');
  });
});

describe('a cluster that changes after the plan', () => {
  const meanwhile = (change: () => Promise<unknown>) => ({ confirm: () => change().then(() => true), rollback: false });

  test('is no obstacle if the change to make is the same', async () => {
    await box.apply([deployment('web')]);
    await box.apply(
      [deployment('web', { spec: { replicas: 2 } })],
      meanwhile(async () => {
        await box.setStatus(deployment('web'), { replicas: 1 });
        await box.edit(deployment('web'), { metadata: { labels: { team: 'a' } } });
      }),
    );
    expect((await box.get(deployment('web'))).spec.replicas).toBe(2);
  });

  test('stops the apply if it would undo an edit that nobody has seen', async () => {
    await box.apply([configMap('one', { a: '1', b: '1' })]);
    const apply = box.apply(
      [configMap('one', { a: '2', b: '1' })],
      meanwhile(() => box.edit(configMap('one'), { data: { b: 'urgent' } })),
    );
    expect((await failureOf(apply)).message).toContain('was changed by something else after the plan was made');
    expect((await box.get(configMap('one'))).data).toEqual({ a: '1', b: 'urgent' });
  });

  test('neither overwrites nor removes an object that someone has just created', async () => {
    expect(
      (
        await failureOf(
          box.apply([configMap('one')], {
            ...meanwhile(() => box.create(configMap('one', { key: 'theirs' }))),
            rollback: true,
          }),
        )
      ).message,
    ).toContain('by something else');
    expect((await box.get(configMap('one'))).data).toEqual({ key: 'theirs' });
  });

  test('asks again if another apply came between', async () => {
    const plans: string[][] = [];
    await box.apply([configMap('mine')], {
      confirm: async (plan) => plans.push(actionsOf(plan)) > 1 || Boolean(await box.apply([configMap('theirs')])),
    });
    expect(plans).toEqual([['create ConfigMap mine'], ['create ConfigMap mine', 'delete ConfigMap theirs']]);
  });
});

test('a declined plan writes nothing', async () => {
  expect((await box.apply([configMap('one')], { confirm: () => false, cluster: proxy.cluster })).status).toBe(
    'declined',
  );
  expect(proxy.exchanges.filter(({ isWrite }) => isWrite)).toEqual([]);
});

test('picking a chart leaves the others alone, in the cluster and in the revision', async () => {
  const app = (front: string[], back: string[]) => [
    ...manifestsOf(
      front.map((name) => configMap(name)),
      'front',
    ),
    ...manifestsOf(
      back.map((name) => configMap(name)),
      'back',
    ),
  ];
  await box.apply([], { manifests: app(['a', 'moved', 'removed'], ['b']) });
  await box.apply([], { manifests: app(['a'], ['moved', 'unapplied']), charts: ['Front'] });
  expect(await box.names(configMap(''))).toEqual(['a', 'b', 'moved']);

  await box.apply([], { manifests: app(['a'], ['c']) });
  await box.rollback();
  expect(await box.names(configMap(''))).toEqual(['a', 'b', 'moved']);
  expect((await failureOf(box.diff([], { manifests: app(['a'], ['b']), charts: ['fron'] }))).message).toContain(
    'The charts are: back, front.',
  );
});

describe('a user with rights in one namespace', () => {
  const bind = (name: string, user: string) =>
    object(`${RBAC}/v1`, 'RoleBinding', name, {
      roleRef: { apiGroup: RBAC, kind: 'Role', name },
      subjects: [{ kind: 'User', name: user }],
    });
  const role = (name: string, verbs: string[]) =>
    object(`${RBAC}/v1`, 'Role', name, { rules: [{ apiGroups: ['*'], resources: ['*'], verbs }] });
  const tenantWith = async (verbs: string[]) => {
    await box.create(role('tenant', verbs));
    await box.create(bind('tenant', 'tenant'));
    return connectAs({ ...adminUser, as: 'tenant' });
  };
  const VERBS = ['get', 'list', 'watch', 'create', 'patch', 'delete'];

  test('can do everything there', async () => {
    const cluster = await tenantWith(VERBS);
    const objects = [
      deployment('web', { spec: { replicas: 1 } }),
      ingress('web', box.namespace, '/'),
      role('reader', ['get']),
      bind('reader', 'other'),
    ];
    await box.apply(objects, { cluster, createNamespace: true });
    await box.apply([configMap('one')], { cluster });
    await box.rollback({ cluster });
    expect((await box.history({ cluster })).map(({ user }) => user)).toEqual(['tenant', 'tenant', 'tenant']);
    await box.destroy({ cluster });
    expect(await box.names(deployment(''))).toEqual([]);
  });

  test('is told of a missing permission before anything is written', async () => {
    await box.apply([configMap('old')]);
    const cluster = await tenantWith(VERBS.filter((verb) => verb !== 'delete'));
    expect((await failureOf(box.apply([configMap('new')], { cluster }))).message).toContain(
      'User "tenant" cannot delete resource "configmaps"',
    );
    expect(await box.names(configMap(''))).toEqual(['old']);
  });
});
