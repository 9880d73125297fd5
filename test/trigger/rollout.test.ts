import { ApiObject, Chart, Lazy } from 'cdk8s';
import * as kplus from 'cdk8s-plus-27';
import { Channel, Code, Mount, Source, Target, Trigger } from '../../src';
import { TestApp, snapshot } from '../../src/testing';
import { readTopology, toMermaid } from '../../src/topology';
import { appOf } from '../local/support';
import { Define, DISCARD, envOf, fn, job, refuses, synth } from '../support/synth';

const WAVE = 'argocd.argoproj.io/sync-wave';
const before = (chart: Chart, id: string, target: any) =>
  new Trigger(chart, id, { source: Source.beforeRollout(), target });
const after = (chart: Chart, id: string, target: any) =>
  new Trigger(chart, id, { source: Source.afterRollout(), target });
const markOf = (object: any) => JSON.parse(object.metadata.annotations['cdk8s-fn/rollout']);

test('a rollout trigger makes a Job that stays and is not retried, and a CronJob that never runs', () => {
  const { one, warningIds } = synth((chart) => {
    const migrate = job(chart, 'migrate', { labels: { team: 'shop' } });
    before(chart, 'schema', migrate);
    after(chart, 'verify', job(chart, 'smoke', { retries: 2 }));
    migrate.addEnv('LATE', 'yes');
  });
  const { metadata, spec } = one('Job', 'schema');
  expect(metadata.labels).toEqual({
    team: 'shop',
    'cdk8s-fn/job': 'migrate',
    'cdk8s-fn/trigger': 'schema',
    'cdk8s-fn/rollout': 'before',
  });
  expect(metadata.annotations['kustomize.toolkit.fluxcd.io/force']).toBe('enabled');
  expect([spec.backoffLimit, spec.ttlSecondsAfterFinished, one('Job', 'verify').spec.backoffLimit]).toEqual([
    0,
    undefined,
    2,
  ]);
  expect(one('CronJob', 'schema').spec).toMatchObject({ suspend: true, jobTemplate: { spec } });

  const [container] = spec.template.spec.containers;
  expect(envOf(container).LATE).toBe('yes');
  expect(JSON.parse(envOf(container).CDK8S_FN_EVENT)).toEqual({
    specversion: '1.0',
    type: 'cdk8s-fn.rollout.before',
    source: '/cdk8s-fn/rollouts/ns/schema',
  });
  // Every run has the same name, and an event's id must not recur.
  expect(container.env).toContainEqual({
    name: 'CDK8S_FN_EVENT_ID',
    valueFrom: { fieldRef: { apiVersion: 'v1', fieldPath: "metadata.labels['controller-uid']" } },
  });
  expect(warningIds).toEqual([]);
});

test('jobs run in the order of their triggers, but after those that they depend on', () => {
  const { one } = synth((chart) => {
    const [a, b, c] = ['a', 'b', 'c'].map((id) => job(chart, id));
    const [first] = [before(chart, 'first', a), before(chart, 'second', b)];
    first.node.addDependency(before(chart, 'third', c));
    b.node.addDependency(a);
    after(chart, 'last', a);
  });
  expect(['third', 'first', 'second', 'last'].map((name) => markOf(one('Job', name)).order)).toEqual([0, 1, 2, 0]);
});

test('a Job names all that it depends on, through other objects and charts too, and no chart inside its own', () => {
  const app = appOf((chart, root) => {
    const metadata = { name: Lazy.any({ produce: () => 'operator' }) as any };
    const operator = new ApiObject(new Chart(root, 'infra', { namespace: 'infra' }), 'o', {
      apiVersion: 'apps/v1',
      kind: 'Deployment',
      metadata,
    });
    const database = new ApiObject(chart, 'db', {
      apiVersion: 'example.com/v1',
      kind: 'Postgres',
      metadata: { name: 'db' },
    });
    database.addDependency(operator);
    fn(new Chart(chart, 'inner'), 'api');
    fn(Chart.of(operator), 'unrelated');
    const cache = new Chart(root, 'cache', { namespace: 'ns' });
    new ApiObject(cache, 'redis', { apiVersion: 'example.com/v1', kind: 'Redis', metadata: { name: 'redis' } });
    chart.addDependency(cache);
    before(chart, 'schema', job(chart)).node.addDependency(database);
  });
  for (let synths = 0; synths < 2; synths++) {
    const text = app.synthYaml();
    const { needs } = JSON.parse(/cdk8s-fn\/rollout: '(.*)'/.exec(text)![1]);
    expect(needs.sort((a: any, b: any) => a.name.localeCompare(b.name))).toEqual([
      { apiVersion: 'example.com/v1', kind: 'Postgres', name: 'db' },
      { apiVersion: 'apps/v1', kind: 'Deployment', name: 'operator', namespace: 'infra' },
      { apiVersion: 'example.com/v1', kind: 'Redis', name: 'redis' },
    ]);
  }
});

test('under Argo CD, configuration and dependencies come first, then each job, and then the rest', () => {
  const { objects, one } = synth((chart, app) => {
    const [data, scratch] = ['data', 'scratch', 'uploads'].map(
      (name) => new kplus.PersistentVolumeClaim(chart, name, { metadata: { name } }),
    );
    const database = new kplus.Deployment(chart, 'db', { metadata: { name: 'db' }, containers: [{ image: 'db' }] });
    database.addVolume(kplus.Volume.fromPersistentVolumeClaim(chart, 'volume', data));
    new kplus.Secret(chart, 'own-wave', { metadata: { name: 'own-wave', annotations: { [WAVE]: '-9' } } });
    new kplus.Secret(chart, 'kept', {
      metadata: { name: 'kept', annotations: { 'argocd.argoproj.io/sync-options': 'Prune=false' } },
    });
    new kplus.Secret(new Chart(app, 'other', { namespace: 'other' }), 'far', { metadata: { name: 'far' } });
    const migrate = job(chart, 'migrate', { mounts: { '/scratch': Mount.claim(scratch) } });
    migrate.node.addDependency(database);
    fn(chart, 'api');
    before(chart, 'schema', migrate);
    before(chart, 'seed', job(chart, 'seeder'));
    after(chart, 'verify', job(chart, 'smoke'));
  });
  const inWave = (wave?: string) =>
    objects
      .filter(({ metadata }) => metadata.annotations?.[WAVE] === wave && !metadata.labels?.['cdk8s-fn/content'])
      .filter(({ metadata }) => !metadata.name.includes('-gate'))
      .filter(({ kind }) => kind !== 'ServiceAccount' && kind !== 'CronJob')
      .map(({ kind, metadata }) => `${kind} ${metadata.name}`)
      .sort();
  expect(['-9', '-4', '-3', '-1', '0'].map(inWave)).toEqual([
    ['Secret own-wave'],
    ['Deployment db', 'NetworkPolicy api', 'PersistentVolumeClaim data', 'Secret kept'],
    ['Job schema', 'PersistentVolumeClaim scratch'],
    ['Job seed'],
    ['Job verify'],
  ]);
  expect(inWave(undefined)).toEqual(
    expect.arrayContaining(['Deployment api', 'Service api', 'PersistentVolumeClaim uploads', 'Secret far']),
  );
  for (const { metadata } of objects.filter(({ kind }) => kind === 'ConfigMap' || kind === 'ServiceAccount')) {
    expect(metadata.annotations).toMatchObject({ [WAVE]: '-4', 'argocd.argoproj.io/sync-options': 'PruneLast=true' });
  }
  expect(one('Secret', 'kept').metadata.annotations['argocd.argoproj.io/sync-options']).toBe(
    'Prune=false,PruneLast=true',
  );
  expect(['schema', 'verify'].map((name) => one('Job', name).metadata.annotations)).toMatchObject([
    { 'argocd.argoproj.io/hook': 'Sync', 'argocd.argoproj.io/hook-delete-policy': 'BeforeHookCreation' },
    { 'argocd.argoproj.io/hook': 'PostSync' },
  ]);
});

test('a smoke test alone moves nothing into a wave', () => {
  const { objects } = synth((chart) => after(chart, 'verify', job(chart)));
  expect(objects.filter(({ metadata }) => metadata.annotations?.[WAVE]).map(({ kind }) => kind)).toEqual(['Job']);
});

test('a job function has a CronJob of its own only while it has no trigger', () => {
  const namesOf = (define: Define) =>
    synth(define)
      .all('CronJob')
      .map(({ metadata }) => metadata.name);
  expect(namesOf((chart) => job(chart))).toEqual(['job-manual']);
  expect(namesOf((chart) => before(chart, 'schema', job(chart)))).toEqual(['schema']);
  expect(
    namesOf(
      (chart) =>
        new Trigger(chart, 'on', {
          source: Source.channel(new Channel(chart, 'c', { delivery: DISCARD })),
          target: job(chart),
        }),
    ),
  ).toEqual([]);
});

test('editing a handler that a job depends on does not change the snapshot', () => {
  const [first, second] = [1, 2].map((version) =>
    snapshot(
      appOf((chart) => {
        const api = fn(chart, 'api', { code: Code.fromInline(`exports.handler = () => ${version};`) });
        before(chart, 'schema', job(chart)).node.addDependency(api);
      }),
    ),
  );
  expect(first).toBe(second);
});

test('the graph shows when a job runs', () => {
  const { objects } = synth((chart) => before(chart, 'schema', job(chart, 'migrate')));
  expect(toMermaid(readTopology(objects))).toBe(
    'flowchart LR\n  n1[["migrate"]]\n  n2(["schema<br>before a rollout"])\n  n2 --> n1',
  );
});

test('a test runs a rollout job when it says so, and can call a job function with no trigger', async () => {
  const [migrate, backfill] = [jest.fn(), jest.fn()];
  const app = await TestApp.start(
    appOf((chart) => [before(chart, 'schema', job(chart, 'migrate')), job(chart, 'backfill')]),
    { fakes: { migrate, backfill } },
  );
  try {
    await app.send('backfill', { type: 'by-hand' });
    expect([migrate.mock.calls.length, backfill.mock.calls.length]).toEqual([0, 1]);
    await app.fire('schema');
    expect(migrate.mock.calls.map(([event]) => event.type)).toEqual(['cdk8s-fn.rollout.before']);
  } finally {
    await app.stop();
  }
});

refuses({
  'a function': [
    (chart) => before(chart, 'schema', fn(chart)),
    /beforeRollout runs a job .* function "fn" is none\. Target a JobFunction/,
  ],
  'a channel': [(chart) => after(chart, 'verify', new Channel(chart, 'orders')), /afterRollout runs a job to its end/],
  'an address': [(chart) => after(chart, 'verify', Target.fromUrl('https://example.com')), /Target a JobFunction/],
  'a delivery': [
    (chart) =>
      new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: job(chart), delivery: { retries: 1 } }),
    /takes no `delivery`\. Set the job's `retries`/,
  ],
  'a migration that depends on a smoke test': [
    (chart) => before(chart, 'schema', job(chart, 'a')).node.addDependency(after(chart, 'verify', job(chart, 'b'))),
    /^\[app\/schema\] This runs before the rollout, but depends on app\/verify/,
  ],
});
