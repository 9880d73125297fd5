import { refOf } from '../../../src/kube/objects/object';
import { inRelease } from '../../../src/release/context';
import { asMember } from '../../../src/release/store/membership';
import { ReleaseRecord } from '../../../src/release/store/release-record';
import { RecordWriter } from '../../../src/release/store/writer';
import { KubeObject, Manifest, formatPlan, synthesize } from '../../../src/runner';
import { claim, configMap, deployment, job, object, secret, withMetadata } from '../../runner/support/objects';
import { actionsOf, eventually, failureOf } from '../../runner/support/sandbox';
import { projectWith } from '../../support/project';
import { Controllers } from '../support/controllers';
import { box, proxy } from '../support/world';

function hook(base: KubeObject, events: string, { weight = '0', deletes = '' } = {}): KubeObject {
  const annotations = { 'helm.sh/hook': events, 'helm.sh/hook-weight': weight, 'helm.sh/hook-delete-policy': deletes };
  return withMetadata(base, { annotations });
}

const account = (name: string) => object('v1', 'ServiceAccount', name);
const server = (name: string, image = 'app:1') =>
  deployment(name, { container: { image, readinessProbe: { tcpSocket: { port: 80 } } } });

/** As `helm template` prints a chart. */
function chart(image = 'db:1'): KubeObject[] {
  const pod = { container: { image } };
  return [
    server('db', image),
    hook(job('check', pod), 'pre-install, pre-upgrade', { weight: '5', deletes: 'hook-succeeded,hook-failed' }),
    hook(job('keys', pod), 'pre-install', { weight: '-1' }),
    hook(account('setup'), 'pre-install,pre-upgrade', { weight: '-1', deletes: 'hook-succeeded' }),
    hook(secret('password', { password: 'first-of-all' }), 'pre-install', { weight: '-10' }),
    hook(job('users', pod), 'post-install,post-upgrade'),
    hook(job('backup', pod), 'pre-upgrade'),
    hook(job('wipe', pod), 'pre-delete'),
    hook(object('example.com/v1', 'Unknown', 'probe'), 'test'),
  ];
}

/** The objects as a construct holds them, beside a ConfigMap that is not the chart's. */
function inApp(objects: KubeObject[], setting = 'one'): Manifest[] {
  return [
    ...objects.map((item) => ({ object: item, path: `app/helm/${item.kind}-${item.metadata.name}` })),
    { object: configMap('settings', { setting }), path: 'app/settings' },
  ];
}

const apply = (manifests: Manifest[], options = {}) =>
  box.apply([], { manifests, wait: true, cluster: proxy.cluster, ...options });
const jobs = async () => (await box.names(job(''))).sort();
let controllers: Controllers;

beforeEach(() => {
  controllers = new Controllers(box);
});
afterEach(() => controllers.stop());

test('install and upgrade hooks run by weight when their chart changes, and the others never', async () => {
  const { plan } = await apply(inApp(chart()));
  expect(proxy.objectWrites).toEqual([
    'PATCH configmaps/settings',
    'PATCH secrets/password',
    'PATCH serviceaccounts/setup',
    'PATCH jobs/keys',
    'PATCH jobs/check',
    'DELETE jobs/check',
    'DELETE serviceaccounts/setup',
    'PATCH deployments/db',
    'PATCH jobs/users',
  ]);
  expect(controllers.log.slice(-2)).toEqual(['db is ready', 'users succeeded']);
  const text = formatPlan(plan);
  expect(text).toContain(
    '= skip Job wipe: it is a Helm hook for pre-delete, and only install and upgrade hooks are applied',
  );
  expect(text).toContain('= skip Unknown probe: it is a Helm hook for test');
  expect(text).toMatch(/= skip Job .*backup: it is a Helm hook for pre-upgrade, and this is an install of its chart/);
  expect(text).not.toContain(Buffer.from('first-of-all').toString('base64'));

  controllers.ran = [];
  expect((await apply(inApp(chart()))).status).toBe('unchanged');
  await apply(inApp(chart(), 'two'));
  expect(controllers.ran).toEqual([]);

  // A changed Job is immutable, and needs no --replace.
  const upgrade = await apply(inApp(chart('db:2'), 'two'));
  expect([controllers.ran, await jobs()]).toEqual([
    ['backup', 'check', 'users'],
    ['backup', 'keys', 'users'],
  ]);
  expect(upgrade.plan.hooks!.at(-1)!.fields).toEqual([
    { path: 'spec.template.spec.containers[name=main].image', before: 'db:1', after: 'db:2' },
  ]);

  await box.rollback({ wait: true });
  await box.destroy();
  expect([controllers.ran.length, await jobs(), await box.names(secret('', {}))]).toEqual([3, [], []]);
});

test('a chart that is added to a release is installed, and one that comes back in a rollback gets its Secret', async () => {
  await apply(inApp([]));
  await apply(inApp(chart()));
  await apply(inApp([]));
  expect(await box.get(secret('password', {}))).toBeUndefined();
  await box.rollback({ wait: true });
  expect([controllers.ran, await box.get(secret('password', {}))]).toEqual([
    ['keys', 'check', 'users'],
    expect.anything(),
  ]);
});

test('a failed hook stops the rollout, and is deleted if it asks for that', async () => {
  await apply(inApp(chart()));
  controllers.outcomes.set('check', 'failed');
  expect((await failureOf(apply(inApp(chart('db:2'))))).message).toMatch(/check failed before the rollout/);
  expect((await box.get(server('db'))).metadata.generation).toBe(1);
  expect([await jobs(), await box.names(account(''))]).toEqual([['backup', 'keys', 'users'], []]);
});

test('in plain manifests the labels tell an install from an upgrade, and post hooks run without a wait too', async () => {
  const labelled = chart().map((item) => withMetadata(item, { labels: { 'app.kubernetes.io/instance': 'db' } }));
  await box.apply([configMap('settings')]);
  await box.apply([configMap('settings'), ...labelled]);
  await box.apply([configMap('settings', { setting: 'two' }), ...labelled]);
  expect(controllers.ran).toEqual(['keys', 'check', 'users', 'backup', 'check', 'users']);
});

test('a Pod is waited for until it ends, and a claim is never created anew', async () => {
  const pod = (image: string) =>
    hook(
      object('v1', 'Pod', 'once', { spec: { restartPolicy: 'Never', containers: [{ name: 'a', image }] } }),
      'pre-install,pre-upgrade',
    );
  const data = hook(claim('data'), 'pre-install,pre-upgrade', { deletes: 'hook-succeeded' });
  const uids = new Set<string>();
  for (const image of ['a:1', 'a:2']) {
    const applied = box.apply([account('default'), data, pod(image)]);
    await eventually(async () => (await box.get(pod(image)))?.spec.containers[0].image === image);
    await box.edit(pod(image), { status: { phase: 'Succeeded' } }, { subresource: 'status' });
    await applied;
    uids.add((await box.get(data)).metadata.uid);
  }
  expect(uids.size).toBe(1);
});

test('a release that recorded its hooks as ordinary objects prunes those that never apply, and runs none for that', async () => {
  const release = { name: 'app', namespace: box.namespace };
  const old = chart()
    .filter(({ kind }) => kind !== 'Unknown' && kind !== 'Secret')
    .map((item) => withMetadata(item, { namespace: box.namespace }));
  const snapshot = inApp(old).map((manifest) => ({
    ...manifest,
    object: withMetadata(manifest.object, { namespace: box.namespace }),
  }));
  const members = await Promise.all(
    snapshot.map(async ({ object: item }) => {
      const path = `/${item.apiVersion === 'v1' ? 'api' : 'apis'}/${item.apiVersion}/namespaces/${box.namespace}/${item.kind.toLowerCase()}s/${item.metadata.name}`;
      const query = { fieldManager: 'cdk8s-fn' };
      const body = asMember(item, release);
      const live: any = await box.api.request({
        method: 'PATCH',
        path,
        query,
        body,
        contentType: 'application/apply-patch+yaml',
      });
      return { ...refOf(item), uid: live.metadata.uid };
    }),
  );
  await inRelease(box.cluster, { release: 'app', namespace: box.namespace }, (context) =>
    new RecordWriter(new ReleaseRecord([], [])).beginRevision(
      context,
      { snapshot, digest: 'old', status: 'succeeded' },
      members,
    ),
  );
  await eventually(() => controllers.log.length === 6);
  controllers.ran = [];

  expect(actionsOf((await apply(inApp(old))).plan)).toEqual(['delete Job wipe']);
  expect(controllers.ran).toEqual([]);
  await apply(inApp(chart('db:2')));
  expect(controllers.ran).toEqual(['backup', 'check', 'users']);
  await box.destroy();
  expect(await jobs()).toEqual([]);
});

test('a migration that depends on a chart runs after its hooks, and before the functions', async () => {
  const source = `
    const { App, Chart, Include } = require('cdk8s');
    const { Code, Function, JobFunction, Scaling, Source, Trigger } = require('cdk8s-fn');
    const app = new App();
    const chart = new Chart(app, 'app');
    const code = Code.fromImage('app:1');
    new Function(chart, 'api', { code, scaling: Scaling.fixed(1) });
    const migrate = new JobFunction(chart, 'migrate', { code });
    migrate.node.addDependency(new Include(chart, 'database', { url: 'database.yaml' }));
    new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: migrate });
    app.synth();`;
  const yaml = chart()
    .map((item) => JSON.stringify(item))
    .join('\n---\n');
  const directory = projectWith({ 'cdk8s.yaml': 'app: node main.js', 'main.js': source, 'database.yaml': yaml });
  await apply(await synthesize({ directory }));
  expect(controllers.log).toEqual([
    'keys succeeded',
    'check succeeded',
    'db is ready',
    'users succeeded',
    'schema succeeded',
    'api is ready',
  ]);
});

test('of an ordinary object and its copy as a hook, the ordinary one is there early and stays', async () => {
  const ordinary = withMetadata(account('shop'), { labels: { copy: 'ordinary' } });
  const objects = [hook(account('shop'), 'pre-install', { deletes: 'hook-succeeded' }), ordinary];
  const { plan } = await apply(inApp([...objects, hook(job('keys'), 'pre-install')]));
  expect(proxy.objectWrites.filter((write) => !write.includes('configmaps'))).toEqual([
    'PATCH serviceaccounts/shop',
    'PATCH jobs/keys',
  ]);
  expect(formatPlan(plan)).toMatch(/skip ServiceAccount .*shop: it is a Helm hook that copies an ordinary object/);
  expect(await box.get(ordinary)).toMatchObject({ metadata: { labels: { copy: 'ordinary' } } });
});

test('hooks for different events may share a name, and those for one event may not', async () => {
  const step = (events: string) => hook(configMap('step', { events }), events);
  const objects = (image: string) => [server('db', image), step('pre-install'), step('pre-upgrade')];
  await apply(inApp(objects('db:1')));
  expect(await box.get(step(''))).toMatchObject({ data: { events: 'pre-install' } });
  expect((await apply(inApp(objects('db:1'), 'two'))).plan.hooks).toBeUndefined();
  await apply(inApp(objects('db:2')));
  expect(await box.get(step(''))).toMatchObject({ data: { events: 'pre-upgrade' } });

  const { message } = await failureOf(apply(inApp([...objects('db:2'), step('pre-upgrade,post-upgrade')])));
  expect(message).toContain('appears twice');
});

test('pods that do not get ready are told of the post hook that they may be waiting for', async () => {
  await controllers.stop();
  const objects = [server('web'), hook(job('migrate'), 'post-install')];
  const { message } = await failureOf(apply(inApp(objects), { timeoutMs: 1000 }));
  expect(message).toMatch(/Helm hooks have not run.*Job .*migrate.*--no-wait/);
});
