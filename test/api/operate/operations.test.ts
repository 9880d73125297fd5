import { ApiObject } from 'cdk8s';
import { app, box, node, remarks, where } from './support/shop';
import { version } from '../../../package.json';
import { CallType, Channel, ChannelClass, Code, Function, ISource, JetStream, Trigger } from '../../../src';
import { formatStatus } from '../../../src/cli/format-status';
import { SIDECAR } from '../../../src/contract/child';
import { restartCountsOf } from '../../../src/kube/pods/pod-log';
import * as runner from '../../../src/runner';
import { manifestsOf, object, secret, withMetadata } from '../../runner/support/objects';
import { roleFor } from '../../runner/support/roles';
import { actionsOf, eventually, failureOf, uniqueName } from '../../runner/support/sandbox';
import { Define, IMAGE, fn, synth } from '../../support/synth';
import { adminUser, connectAs } from '../support/api-sandbox';

const { deleteSecret, invoke, listReleases, listSecrets, logs, restart, scale, setSecret, status } = runner;
const named = (name: string) => ({ ...where(), name, wait: false });
const messageOf = async (operation: Promise<unknown>) => (await failureOf(operation)).message;

describe('status', () => {
  test('has every function, hub and trigger, and the versions', async () => {
    const ready = { conditions: [{ type: 'Ready', status: 'True' }], address: { url: 'http://cold.test' } };
    await box.setStatus(app.one('Service', 'cold'), ready);
    await box.setStatus(app.one('Broker'), { conditions: [{ type: 'Ready', status: 'False', reason: 'NoChannel' }] });
    const result = await status(box.cluster, where());
    const release = { name: 'app', namespace: box.namespace };
    expect(result).toMatchObject({
      ready: false,
      versions: { cdk8sFn: version, kubernetes: expect.stringMatching(/^v1\./), keda: expect.any(String) },
      functions: [
        { name: 'archive', kind: 'job', release, triggers: ['on-order'] },
        {
          name: 'cold',
          ready: true,
          replicas: { ready: 0, wanted: 0 },
          autoscaler: { kind: 'knative', min: 0, max: 4 },
          urls: ['http://cold.test'],
        },
        { name: 'orders', autoscaler: { kind: 'hpa', min: 1, max: 10 }, triggers: ['nightly'] },
        { name: 'plain', release, urls: [`http://${box.namespace}.test/a/{id}`, `http://plain.${box.namespace}.svc`] },
        {
          name: 'queue',
          autoscaler: { kind: 'keda' },
          problems: expect.arrayContaining([expect.stringMatching(/^ScaledObject/)]),
        },
        { name: 'warm', ready: false, runtime: 'node', image: expect.stringMatching(/^node:24/) },
      ],
      hubs: [
        { name: 'bus', problems: [`Broker ${box.namespace}/bus: NoChannel`] },
        { name: 'orders' },
        { name: 'steps' },
      ],
      triggers: [
        { name: 'api', ready: true },
        { name: 'nightly', source: '0 2 * * * UTC', targets: [{ name: 'orders' }] },
        { name: 'on-bus', source: 'bus', ready: false },
        { name: 'on-order', kind: 'channel' },
        { name: 'site', kind: 'http' },
      ],
    });
    const crd = await box.get(
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'brokers.eventing.knative.dev'),
    );
    expect(result.versions.knativeEventing).toBe(crd.metadata.labels['app.kubernetes.io/version']);
  });

  test('of a misspelt release or namespace is not ready', async () => {
    for (const typo of [{ release: 'ap' }, { namespace: 'nowhere' }]) {
      expect(await status(box.cluster, { ...where(), ...typo })).toMatchObject({ ready: false, functions: [] });
    }
  });

  test('of one function has its triggers alone, and tells once what its pods have in common', async () => {
    const state = { waiting: { reason: 'ImagePullBackOff', message: 'no such image' } };
    const broken = { status: { containerStatuses: [{ name: 'function', ready: false, restartCount: 0, state }] } };
    await Promise.all(
      ['orders-1', 'orders-2'].map((name) => node.run(name, app.one('Deployment', 'orders').spec.template, broken)),
    );
    expect(await status(box.cluster, named('orders'))).toMatchObject({
      functions: [
        { problems: [expect.stringMatching(/^Deployment/), expect.stringMatching(/ImagePullBackOff: no such image/)] },
      ],
      hubs: [],
      triggers: [{ name: 'nightly' }],
    });
  });

  test('has the restarts of a function, and why the last one was', async () => {
    const { template } = app.one('Deployment', 'queue').spec;
    const ofQueue = async () => (await status(box.cluster, named('queue'))).functions[0];
    const restarted = async (pod: string, minute: number, end: object) => {
      const times = { startedAt: '2030-01-01T10:00:00Z', finishedAt: `2030-01-01T10:0${minute}:00Z` };
      const container = { name: 'function', ready: true, restartCount: 2, state: { running: {} } };
      const containerStatuses = [{ ...container, lastState: { terminated: { ...times, ...end } } }];
      await node.run(pod, template, { status: { containerStatuses } });
      return ofQueue();
    };
    expect(await ofQueue()).toMatchObject({ restarts: 0, lastRestart: undefined });
    await restarted('queue-1', 2, { exitCode: 137, reason: 'OOMKilled' });
    expect(await restarted('queue-2', 1, { exitCode: 1, reason: 'Error' })).toMatchObject({
      restarts: 4,
      lastRestart: {
        pod: 'queue-1',
        time: '2030-01-01T10:02:00Z',
        reason: 'OOMKilled',
        exitCode: 137,
        advice: 'It ran out of memory. Raise `resources.memory.limit`, which is 512Mi.',
      },
    });
    expect((await restarted('queue-3', 3, { exitCode: 139 })).lastRestart!.advice).toContain('heap out of memory');

    expect((await restarted('queue-4', 4, { exitCode: 137 })).lastRestart).toMatchObject({ reason: 'Error' });
    const { name, namespace, uid } = (await box.get(object('v1', 'Pod', 'queue-4'))).metadata;
    const killing = {
      involvedObject: { kind: 'Pod', name, namespace, uid },
      reason: 'Killing',
      message: 'Container function failed liveness probe, will be restarted',
    };
    await box.create(object('v1', 'Event', 'of-an-earlier-run', { ...killing, lastTimestamp: '2030-01-01T09:59:00Z' }));
    expect((await ofQueue()).lastRestart).toMatchObject({ reason: 'Error' });
    await box.create(object('v1', 'Event', 'of-that-run', { ...killing, lastTimestamp: '2030-01-01T10:03:30Z' }));
    expect((await ofQueue()).lastRestart).toMatchObject({ reason: 'LivenessProbeFailed' });
  });

  test("counts the restarts of an image's sidecar, and does not blame the image", async () => {
    const code = Code.fromImage('example.com/guarded:1', { runtimeSidecar: true });
    const guarded = synth((chart) => new Function(chart, 'guarded', { code }), { namespace: box.namespace });
    await box.apply([guarded.one('Deployment')], { release: 'guarded' });
    const lastState = { terminated: { exitCode: 137, reason: 'OOMKilled' } };
    const containerStatuses = [
      { name: 'function', restartCount: 0, state: { running: {} } },
      { name: SIDECAR.container, restartCount: 3, state: { running: {} }, lastState },
    ];
    await node.run('guarded-1', guarded.one('Deployment').spec.template, { status: { containerStatuses } });
    const { functions } = await status(box.cluster, { ...where(), release: 'guarded' });
    await box.destroy({ release: 'guarded' });
    expect(functions).toMatchObject([
      { restarts: 3, lastRestart: { advice: expect.stringMatching(/its sidecar.*`addJsonPatch`.*512Mi/) } },
    ]);
    expect(restartCountsOf(await box.get(object('v1', 'Pod', 'guarded-1')))).toEqual([0, 3]);
    await box.delete(object('v1', 'Pod', 'guarded-1'));
  });

  test("warns of the restarts of a JetStream's dispatcher and server", async () => {
    const define: Define = (chart) =>
      new Channel(chart, 'work', { channelClass: ChannelClass.jetStream(new JetStream(chart, 'events')) });
    const durable = synth(define, { namespace: box.namespace });
    await box.apply(durable.objects, { release: 'durable' });
    const restarted = (pod: string, kind: string, restartCount: number, terminated: object) => {
      const { template } = durable.one(kind).spec;
      const container = { name: template.spec.containers[0].name, restartCount, lastState: { terminated } };
      const spec = { containers: [{ ...template.spec.containers[0], volumeMounts: [] }] };
      return node.run(pod, { ...template, spec }, { status: { containerStatuses: [container] } });
    };
    const warnings = async () => {
      await status(box.cluster, { ...where(), release: 'durable' });
      return remarks()
        .split('\n')
        .filter((line) => !line.startsWith('There are no functions'));
    };
    expect(await warnings()).toEqual([]);

    const finishedAt = '2030-01-01T10:00:00Z';
    await restarted('dispatcher-1', 'Deployment', 3, { exitCode: 137, reason: 'OOMKilled', finishedAt });
    await restarted('nats-0', 'StatefulSet', 1, { exitCode: 1, reason: 'Error' });
    expect(await warnings()).toEqual([
      'The dispatcher of the JetStream "events" has restarted 3 times:',
      `  Pod dispatcher-1 ended at ${finishedAt} with exit code 137 (OOMKilled).`,
      '  It ran out of memory. Use `addJsonPatch` to raise its limit, which is 512Mi.',
      'The server of the JetStream "events" has restarted once:',
      '  Pod nats-0 ended with exit code 1 (Error).',
      `  "kubectl logs nats-0 -n ${box.namespace} --previous" shows its last lines.`,
    ]);
    await box.destroy({ release: 'durable' });
  });

  test("shows a user's own source, and what is wrong with its objects", async () => {
    const source: ISource = {
      bindSource({ scope, name, labels, target }) {
        target.bindTarget({ scope, callType: CallType.EVENT });
        const pod = { metadata: { labels }, spec: { containers: [{ name: 'poller', image: 'poller:1' }] } };
        const spec = { selector: { matchLabels: labels }, template: pod };
        new ApiObject(scope, 'Poller', { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name, labels }, spec });
        return { description: 'A feed' };
      },
    };
    const define: Define = (chart) => new Trigger(chart, 'on-news', { source, target: fn(chart, 'reader', IMAGE) });
    await box.apply(synth(define, { namespace: box.namespace }).objects, { release: 'own' });
    const text = formatStatus(await status(box.cluster, { ...where(), release: 'own' }));
    expect(text).toMatch(/^on-news +no +custom +A feed +reader$/m);
    expect(text).toMatch(/The trigger on-news is not ready:\n {2}Deployment \S+\/on-news: /);
    await box.destroy({ release: 'own' });
  });

  test("of a release follows it into other namespaces, and leaves out others' functions", async () => {
    const far = `${box.namespace}-far`;
    const objects = [box.namespace, far].flatMap(
      (namespace) => synth((chart) => fn(chart, 'twin', IMAGE), { namespace }).objects,
    );
    await box.apply([object('v1', 'Namespace', far), ...objects], { release: 'wide', allStages: true });
    const { functions } = await status(box.cluster, { ...where(), release: 'wide' });
    expect(functions.map(({ namespace, name }) => `${namespace}/${name}`)).toEqual([
      `${box.namespace}/twin`,
      `${far}/twin`,
    ]);
    expect(await messageOf(restart(box.cluster, { name: 'twin', manifests: manifestsOf(objects) }))).toContain(
      'is in several namespaces',
    );
    await box.destroy({ release: 'wide', allStages: true });
  });
});

test('list has the releases of a namespace or of all, a damaged one too', async () => {
  await box.apply([secret('one', { a: 'b' })], { release: 'damaged' });
  await box.edit(secret('cdk8s-fn.damaged', {}), { data: { 'release.json': 'e30=' } });
  const releases = await listReleases(box.cluster, where());
  expect(releases).toEqual([
    { name: 'app', namespace: box.namespace, latest: (await box.history()).at(-1) },
    { name: 'damaged', namespace: box.namespace },
  ]);
  expect(remarks()).toContain('is damaged');
  expect(await listReleases(box.cluster, { allNamespaces: true })).toEqual(expect.arrayContaining(releases));
});

describe('scale', () => {
  test('holds until the next apply, whose plan names it', async () => {
    expect(await scale(box.cluster, { ...named('plain'), replicas: 3, confirm: () => false })).toMatchObject({
      status: 'declined',
    });
    expect(await scale(box.cluster, { ...named('plain'), replicas: 3 })).toMatchObject({
      status: 'changed',
      before: 1,
    });
    expect(await scale(box.cluster, { ...named('plain'), replicas: 3 })).toMatchObject({ status: 'unchanged' });
    const { plan } = await box.apply(app.objects);
    expect(plan.changes.flatMap(({ fields }) => fields)).toEqual([
      { path: 'spec.replicas', before: 3, after: 1, editedBy: 'cdk8s-fn-scale' },
    ]);
    expect((await box.get(app.one('Deployment', 'plain'))).spec.replicas).toBe(1);
  });

  test.each([
    ['orders', /^HorizontalPodAutoscaler .* between 1 and 10.*Scaling.autoscaled/],
    ['queue', /^ScaledObject .*Scaling.keda/],
    ['cold', /^Knative Serving .* between 0 and 4.*Scaling.knative/],
    ['archive', /That is a job function/],
  ])('says who owns the count of %s', async (name, message) => {
    expect(await messageOf(scale(box.cluster, { ...named(name), replicas: 2 }))).toMatch(message);
  });

  test('sets an HPA going again that was stopped at zero, as status advises', async () => {
    await box.scale(app.one('Deployment', 'orders'), 0);
    expect((await status(box.cluster, named('orders'))).functions[0].problems.join()).toContain(
      '"cdk8s-fn scale orders 1"',
    );
    expect(await scale(box.cluster, { ...named('orders'), replicas: 1 })).toMatchObject({ status: 'changed' });
  });
});

test('a restart is no change to the next plan, and a later apply does not restart again by removing it', async () => {
  const workloads = [app.one('Deployment', 'plain'), app.one('Service', 'warm')];
  const templates = () => Promise.all(workloads.map(async (workload) => (await box.get(workload)).spec.template));
  await Promise.all(workloads.map(({ metadata }) => restart(box.cluster, named(metadata.name))));
  const restarted = await templates();
  for (const { metadata } of restarted) {
    expect(metadata.annotations).toHaveProperty(['kubectl.kubernetes.io/restartedAt']);
  }
  expect(actionsOf(await box.diff(app.objects))).toEqual([]);

  const relabelled = (item: any) => withMetadata(item, { labels: { ...item.metadata.labels, team: 'a' } });
  const { plan } = await box.apply(app.objects.map((item) => (workloads.includes(item) ? relabelled(item) : item)));
  expect(plan.summary.update).toBe(2);
  expect(await templates()).toEqual(restarted);
});

describe('a Secret', () => {
  const dataOf = async (name: string) => (await box.get(secret(name, {})))?.data;

  test('is set key by key, is listed with its users, and is deleted only once none needs it', async () => {
    const set = (values: runner.SetSecretOptions['values'], confirm?: (change: string) => boolean) =>
      setSecret(box.cluster, { ...named('database'), values, confirm });
    await set({ password: 'one', spare: 'x' });
    expect(await set({ password: Uint8Array.of(0, 255) })).toMatchObject({
      status: 'changed',
      usedBy: ['archive', 'plain'],
    });
    // A variable takes one key, and a mount takes them all.
    expect(await set({ spare: 'x' })).toMatchObject({ status: 'unchanged', usedBy: ['archive'] });
    expect(await set({ password: Uint8Array.of(0, 255), spare: 'y' }, () => false)).toMatchObject({
      usedBy: ['archive'],
    });
    expect(await set({ password: 'two' }, (change) => !change.startsWith('Overwrite password'))).toMatchObject({
      status: 'declined',
    });
    expect(await dataOf('database')).toEqual({ password: 'AP8=', spare: 'eA==' });
    expect(await listSecrets(box.cluster, where())).toEqual([
      { name: 'database', namespace: box.namespace, keys: ['password', 'spare'], usedBy: ['archive', 'plain'] },
    ]);

    const remove = (options: object) => deleteSecret(box.cluster, { ...named('database'), ...options });
    expect(await messageOf(remove({}))).toContain('"database", archive, plain may fail');
    expect(await messageOf(remove({ key: 'password' }))).toContain('"database", archive, plain may fail');
    expect(await messageOf(remove({ key: 'spare' }))).toContain('"database", archive may fail');
    expect(await messageOf(remove({ key: 'sprae' }))).toContain('Did you mean "spare"?');
    expect(await messageOf(remove({ name: 'databse' }))).toContain('Did you mean "database"?');
    await remove({ key: 'spare', force: true });
    expect(await dataOf('database')).toEqual({ password: 'AP8=' });
    await remove({ force: true });
    expect(await dataOf('database')).toBeUndefined();
  });

  test.each([
    ['own', /belongs to the source of the release "app"/],
    ['cdk8s-fn.app', /for the records of releases/],
    ['pass=word', /^A Secret's name is(?!.*word)/],
  ])('named %s is neither set nor deleted', async (name, message) => {
    expect(await messageOf(setSecret(box.cluster, { ...named(name), values: { key: 'new' } }))).toMatch(message);
    expect(await messageOf(deleteSecret(box.cluster, named(name)))).toMatch(message);
  });

  test('can come before its namespace', async () => {
    const options = { namespace: uniqueName('early'), name: 'first', values: { a: 'b' } };
    expect(await messageOf(setSecret(box.cluster, options))).toContain('pass --create-namespace');
    await setSecret(box.cluster, { ...options, createNamespace: true });
    expect(await listSecrets(box.cluster, options)).toMatchObject([{ name: 'first', keys: ['a'] }]);
  });
});

describe('the permissions in the manual', () => {
  const next = { replicas: 1 };
  const readLog = async (cluster: runner.Cluster) => {
    node.logs.set('plain-1', (response) => response.end('2030-01-01T00:00:00Z hello\n'));
    expect((await logs(cluster, named('plain'))[Symbol.asyncIterator]().next()).value).toMatchObject({ text: 'hello' });
  };
  const withSecret =
    (action: (cluster: runner.Cluster, name: string) => Promise<unknown>) => async (cluster: runner.Cluster) =>
      action(cluster, (await box.create(secret(uniqueName('old'), { a: 'b' }))).metadata.name);
  const CASES: [string, string[], (cluster: runner.Cluster) => Promise<unknown>][] = [
    ['list', ['list secrets', 'get secrets'], (cluster) => listReleases(cluster, where())],
    ['status', ['list deployments'], (cluster) => status(cluster, where())],
    ['logs', ['get deployments', 'list pods', 'get pods/log'], readLog],
    [
      'invoke',
      ['get deployments', 'list pods', 'get pods/portforward', 'create pods/portforward'],
      (cluster) => invoke(cluster, named('plain')),
    ],
    ['run', ['list cronjobs', 'create jobs'], (cluster) => invoke(cluster, named('nightly'))],
    [
      'scale',
      ['get deployments', 'list horizontalpodautoscalers', 'patch deployments/scale'],
      (cluster) => scale(cluster, { ...named('plain'), replicas: ++next.replicas }),
    ],
    ['restart', ['get deployments', 'patch deployments'], (cluster) => restart(cluster, named('plain'))],
    [
      'create',
      ['get secrets', 'create secrets'],
      (cluster) => setSecret(cluster, { ...named(uniqueName('new')), values: { a: 'b' } }),
    ],
    [
      'set',
      ['get secrets', 'patch secrets'],
      withSecret((cluster, name) => setSecret(cluster, { ...named(name), values: { a: 'c' } })),
    ],
    ['secrets', ['list secrets'], (cluster) => listSecrets(cluster, where())],
    ['delete', ['get secrets', 'delete secrets'], withSecret((cluster, name) => deleteSecret(cluster, named(name)))],
  ];

  async function as<T>(user: string, action: (cluster: runner.Cluster) => Promise<T>): Promise<T> {
    const cluster = await connectAs({ ...adminUser, as: user });
    return action(cluster).finally(() => cluster.close());
  }

  beforeAll(async () => {
    const roles = CASES.flatMap(([command, needed]) => [
      ...roleFor(command, needed),
      ...needed.flatMap((_, index) => roleFor(`${command}-${index}`, needed.toSpliced(index, 1))),
    ]);
    await Promise.all(roles.map((role) => box.create(role)));
    // The authorizer learns of roles in the order of their creation.
    for (const role of roleFor('last', ['list secrets'])) await box.create(role);
    await eventually(() => as('last', (cluster) => listSecrets(cluster, where())).catch(() => undefined));
  });

  test.each(CASES)('suffice for %s, and the lack of each is told', async (command, needed, action) => {
    await as(command, action);
    for (const [index, permission] of needed.entries()) {
      // Only Kubernetes 1.35 and later ask for this one too.
      if (permission === 'create pods/portforward') continue;
      const [verb, resource] = permission.split(' ');
      expect(await messageOf(as(`${command}-${index}`, action))).toMatch(
        new RegExp(
          `"${command}-${index}" lacks the permission "${verb}" on "${resource}".* in the namespace "${box.namespace}"`,
        ),
      );
    }
  });

  test('that only add to a result are told as warnings', async () => {
    expect((await as('status', (cluster) => status(cluster, where()))).versions.keda).toBe('unknown');
    expect(remarks()).toMatch(/This status may be incomplete.*"list" on "pods"/s);
    expect(remarks()).toMatch(/"get" on "customresourcedefinitions".* across the cluster/);
  });
});
