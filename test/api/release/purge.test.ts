import { join } from 'node:path';
import * as runner from '../../../src/runner';
import {
  claim,
  configMap,
  deployment,
  namespace,
  object,
  podTemplate,
  secret,
  widgetCrd,
  withMetadata,
} from '../../runner/support/objects';
import { roleFor } from '../../runner/support/roles';
import { actionsOf, eventually, uniqueName } from '../../runner/support/sandbox';
import { projectWith } from '../../support/project';
import { attempt, ROOT } from '../../support/run';
import { adminUser, connectAs } from '../support/api-sandbox';
import { KUBECONFIG } from '../support/api-server';
import { box } from '../support/world';

const KEEP = { annotations: { 'cdk8s-fn/keep': 'true' } };
const database = object('apps/v1', 'StatefulSet', 'db', {
  spec: {
    serviceName: 'db',
    selector: { matchLabels: { app: 'db' } },
    template: podTemplate('db'),
    volumeClaimTemplates: [claim('data')],
  },
});

let preview: string;
beforeEach(() => void (preview = uniqueName('pr')));

const inPreview = (like: runner.KubeObject) => withMetadata(like, { namespace: preview });
const open = (objects = [configMap('a')]) => box.apply(objects, { namespace: preview, createNamespace: true });
const purge = (options = {}) => box.destroy({ namespace: preview, purge: true, ...options });
const phase = async () => (await box.get(namespace(preview))).status.phase;
const keptOf = ({ plan }: runner.Outcome) => plan.kept.map(({ object: { name }, reason }) => `${name}: ${reason}`);
/** No controller runs here, so a claim that is deleted waits for its finalizer. */
const claimsLeft = async (name = box.namespace) =>
  (await box.list(withMetadata(claim(''), { namespace: name })))
    .filter(({ metadata }) => !metadata.deletionTimestamp)
    .map(({ metadata }) => metadata.name);

test('the command removes a preview whole: its events, and the namespace that `secret set` made for it', async () => {
  const cwd = projectWith({
    'package.json': '{"name":"shop"}',
    'cdk8s.yaml': 'app: node main.cjs',
    'main.cjs': `
      const { App, Chart } = require('cdk8s');
      const { Channel, Cluster, Code, Eventing, Function, Runtime, Source, Trigger } = require('cdk8s-fn');
      const app = new App();
      Cluster.configure(app, { eventing: Eventing.jetStream() });
      const chart = new Chart(app, 'shop');
      const code = Code.fromInline('exports.handler = () => 1;');
      const target = new Function(chart, 'ship', { code, runtime: Runtime.NODE_24 });
      new Trigger(chart, 'placed', { source: Source.channel(new Channel(chart, 'orders')), target });
      app.synth();`,
    'value.txt': 'value',
  });
  const cli = (line: string) =>
    attempt(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...line.split(' '), '-n', preview], {
      cwd,
      env: { KUBECONFIG },
    });
  expect(await cli('secret set api --from-file value.txt --create-namespace --yes')).toMatchObject({ status: 0 });
  expect(await cli('apply --yes --no-wait')).toMatchObject({ status: 0 });
  const [{ metadata, spec }] = await box.list(inPreview(database));
  const events = `${spec.volumeClaimTemplates[0].metadata.name}-${metadata.name}-0`;
  await box.create(inPreview(withMetadata(claim(events), { labels: spec.selector.matchLabels })));

  expect(await cli('destroy --purge')).toMatchObject({ status: 1, stderr: expect.stringContaining('Pass --yes') });
  expect(await claimsLeft(preview)).toEqual([events]);

  const { status, stdout } = await cli('destroy --purge --yes --no-wait');
  expect([status, stdout]).toEqual([0, expect.stringContaining('Its claims are deleted too, with every event')]);
  expect(stdout).not.toMatch(/kept|keep/);
  expect([await claimsLeft(preview), await phase()]).toEqual([[], 'Terminating']);
});

test('in a namespace that it did not create, it deletes only its own claims', async () => {
  await box.apply([database, claim('uploads')]);
  const labels = { app: 'db' };
  await box.create(withMetadata(claim('data-db-0'), { labels }));
  await box.create(withMetadata(claim('data-db-7'), { labels }));
  await box.create(withMetadata(claim('data-db-1'), { labels, ...KEEP }));
  await box.create(withMetadata(claim('data-db-copy-0'), { labels }));
  await box.create(claim('data-db-2'));

  expect(keptOf(await box.destroy({ purge: true }))).toEqual([
    'data-db-1: it has the annotation cdk8s-fn/keep: true',
    `${box.namespace}: --create-namespace did not create it for this release`,
  ]);
  expect(await claimsLeft()).toEqual(['data-db-1', 'data-db-2', 'data-db-copy-0']);
  expect((await box.get(namespace(box.namespace))).status.phase).toBe('Active');
});

test('it keeps a namespace that was created for another release, even once that has gone', async () => {
  await open();
  await box.destroy({ namespace: preview });
  await box.apply([configMap('b')], { namespace: preview, release: 'second' });
  expect(keptOf(await purge({ release: 'second' }))).toEqual([expect.stringContaining('did not create it')]);
  expect(await phase()).toBe('Active');
});

test.each<[string, () => Promise<unknown>]>([
  ['release "second"', () => box.apply([configMap('b')], { namespace: preview, release: 'second' })],
  ['of release "far"', () => box.apply([configMap('c'), inPreview(configMap('b'))], { release: 'far' })],
  [
    'the Helm release "redis"',
    () => box.create(inPreview(withMetadata(secret('helm', {}), { labels: { owner: 'helm', name: 'redis' } }))),
  ],
  ['by-hand', () => box.create(inPreview(deployment('by-hand')))],
  ['backup', () => box.create(inPreview(claim('backup')))],
  ['precious', () => box.create(inPreview(withMetadata(secret('precious', {}), KEEP)))],
  ['it has the annotation', () => box.edit(namespace(preview), { metadata: KEEP })],
])('it keeps its namespace, and names the cause: %s', async (cause, moveIn) => {
  await open();
  await moveIn();
  const outcome = await purge();
  expect([actionsOf(outcome.plan), keptOf(outcome)]).toEqual([
    ['delete ConfigMap a'],
    [expect.stringContaining(cause)],
  ]);
  expect(await phase()).toBe('Active');
});

test('it asks first, and again if a release has moved in meanwhile', async () => {
  await open();
  expect((await purge({ confirm: () => false })).status).toBe('declined');
  const asked: string[][] = [];
  const confirm = async (plan: runner.Plan) => {
    if (asked.push(actionsOf(plan)) === 1) await box.apply([configMap('b')], { namespace: preview, release: 'second' });
    return true;
  };
  await purge({ confirm });
  expect(asked).toEqual([['delete ConfigMap a', `delete Namespace ${preview}`], ['delete ConfigMap a']]);
  expect(await phase()).toBe('Active');
});

test('it finishes what a plain destroy has left, and then has nothing to do', async () => {
  await open([configMap('a'), claim('uploads')]);
  await box.create(inPreview(withMetadata(claim('data-events-0'), { labels: { 'cdk8s-fn/jetstream': 'events' } })));
  await box.destroy({ namespace: preview });
  expect(await phase()).toBe('Active');
  expect(actionsOf((await purge()).plan)).toEqual([`delete Namespace ${preview}`]);
  expect([await phase(), (await purge()).status]).toEqual(['Terminating', 'unchanged']);
});

test('what the whole cluster shares still needs --delete-protected', async () => {
  const shared = [namespace(preview), widgetCrd(`${preview}.example.com`)];
  await box.apply([configMap('a'), ...shared]);
  const { plan } = await box.destroy({ purge: true });
  expect(actionsOf(plan)).toEqual(['delete ConfigMap a']);
  expect(await phase()).toBe('Active');
});

test('it keeps a namespace that it may not look through', async () => {
  await open();
  const writes = ['get', 'list', 'create', 'patch', 'delete'].flatMap((verb) =>
    ['secrets', 'configmaps', 'leases', 'namespaces'].map((resource) => `${verb} ${resource}`),
  );
  for (const part of roleFor('narrow', writes)) await box.create(inPreview(part));
  const cluster = await connectAs({ ...adminUser, as: 'narrow' });
  await eventually(() => box.history({ namespace: preview, cluster }).catch(() => undefined));
  expect(keptOf(await purge({ cluster }))).toEqual([expect.stringContaining('you may not list its services')]);
  expect(await phase()).toBe('Active');
});
