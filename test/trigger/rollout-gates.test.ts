import { ApiObject, Chart, Duration, JsonPatch } from 'cdk8s';
import { Construct } from 'constructs';
import { Code, Scaling, Source, Trigger } from '../../src';
import { podTemplateOf } from '../../src/contract/pod-template';
import { gateKeysOf, openingPatch } from '../../src/contract/rollout-gate';
import { TestApp, snapshot } from '../../src/testing';
import { appOf } from '../local/support';
import { Define, IMAGE, envOf, fn, job, synth } from '../support/synth';

const code = (version: number) => Code.fromInline(`exports.handler = () => ${version};`);
const migration = (scope: Construct, id = 'schema', props = {}) =>
  new Trigger(scope, id, { source: Source.beforeRollout(), target: job(scope, `${id}-job`, props) });
const smokeTest = (scope: Construct, id = 'verify') =>
  new Trigger(scope, id, { source: Source.afterRollout(), target: job(scope, `${id}-job`) });
const keysOf = (object: any) => gateKeysOf(podTemplateOf(object)?.spec);
const openersOf = (objects: any[]) =>
  objects.filter(({ kind, metadata }) => kind === 'Job' && metadata.labels['cdk8s-fn/rollout'] === 'opener');
const configOf = (opener: any) => JSON.parse(envOf(opener.spec.template.spec.containers[0]).CDK8S_FN_OPENER);

/** The jobs that each workload waits for, as the openers that hold its keys tell. */
function waitsOf(define: Define): Record<string, string[]> {
  const { objects } = synth(define);
  const jobOf = (namespace: string, gate: string, key: string) => {
    const opener = openersOf(objects).find((it) => it.metadata.namespace === namespace && configOf(it).gate === gate);
    const { job: awaited, workloads, keys } = configOf(opener);
    expect(keys).toContain(key);
    return awaited
      ? `${awaited.namespace ?? namespace}/${awaited.name}`
      : workloads.map(({ name }: any) => name).join();
  };
  const entries = objects.map((object) => {
    const { name, namespace } = object.metadata;
    return [`${object.kind} ${namespace}/${name}`, keysOf(object).map((it) => jobOf(namespace, it.name, it.key))];
  });
  return Object.fromEntries(entries.filter(([, jobs]) => jobs.length > 0));
}

test("every pod with the app's code waits, but for what a job needs and the job's own function", () => {
  const waits = waitsOf((chart) => {
    const api = fn(chart, 'api');
    fn(chart, 'image', IMAGE);
    fn(chart, 'served', { scaling: Scaling.knative() });
    fn(chart, 'early', { annotations: { 'argocd.argoproj.io/sync-wave': '-9' } });
    const migrate = job(chart, 'migrate');
    migrate.node.addDependency(fn(chart, 'proxy'));
    new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: migrate });
    migration(chart, 'seed').node.addDependency(fn(chart, 'seeded'));
    new Trigger(chart, 'again', { source: Source.schedule('@daily'), target: migrate });
    new Trigger(chart, 'report', { source: Source.schedule('@daily'), target: job(chart, 'reporter') });
    new Trigger(chart, 'call', { source: Source.schedule('@daily'), target: api });
    new Trigger(chart, 'verify', { source: Source.afterRollout(), target: job(chart, 'smoke') });
  });
  const both = ['ns/schema', 'ns/seed'];
  expect(waits).toEqual({
    'Deployment ns/api': both,
    'Deployment ns/image': both,
    'Service ns/served': both,
    'CronJob ns/report': both,
    'Job ns/verify': [...both, 'api,image,served,early,proxy,seeded'],
    'Job ns/seed': ['ns/schema'],
    'Deployment ns/seeded': ['ns/schema'],
  });
});

test('a stage waits for its own job alone, and another namespace for one that it depends on', () => {
  const waits = waitsOf((_, app) => {
    const [staging, production, beside, dependent, unrelated] = ['a', 'b', 'a', 'c', 'd'].map(
      (namespace, index) => new Chart(app, `chart-${index}`, { namespace }),
    );
    migration(staging);
    migration(production);
    dependent.addDependency(production);
    const nested = new Chart(staging, 'nested', { namespace: 'e' });
    [staging, production, beside, dependent, unrelated, nested].forEach((chart, index) => fn(chart, `f${index}`));
  });
  expect(waits).toEqual({
    'Deployment a/f0': ['a/schema'],
    'Deployment b/f1': ['b/schema'],
    'Deployment a/f2': ['a/schema'],
    'Deployment c/f3': ['b/schema'],
    'Deployment e/f5': ['a/schema'],
  });
});

test('a pod has a new key when it changes, even by a patch, and not when only the job does', () => {
  const versionOf = (api: number, migrate: number, patch?: JsonPatch) => {
    const { one, objects } = synth((chart) => {
      const { workload } = fn(chart, 'api', { code: code(api) });
      if (patch) workload.addJsonPatch(patch);
      migration(chart, 'schema', { code: code(migrate) });
    });
    const [opener] = openersOf(objects);
    expect(configOf(opener).job.version).toBe(one('Job', 'schema').metadata.annotations['cdk8s-fn/job-version']);
    return { deployment: one('Deployment'), key: keysOf(one('Deployment'))[0].key, opener: opener.metadata.name };
  };
  const patch = JsonPatch.replace('/spec/template/spec/containers/0/image', 'other');
  const [first, newCode, newJob, patched] = [versionOf(1, 1), versionOf(2, 1), versionOf(1, 2), versionOf(1, 1, patch)];
  expect(newJob.deployment).toEqual(first.deployment);
  expect(new Set([first.key, newCode.key, patched.key]).size).toBe(3);
  expect(new Set([first, newCode, newJob, patched].map(({ opener }) => opener)).size).toBe(4);
});

test('only the opener gets a token, which reaches one Job and one ConfigMap', () => {
  const { all, pod, one } = synth((chart) => [fn(chart, 'fn', { allowTo: [] }), migration(chart)]);
  expect([pod().automountServiceAccountToken, pod().initContainers]).toEqual([false, undefined]);
  expect(one('Job', 'schema').spec.template.spec.automountServiceAccountToken).toBe(false);
  expect(all('Role').flatMap(({ rules }) => rules)).toEqual([
    { apiGroups: [''], resources: ['configmaps'], resourceNames: ['schema-gate'], verbs: ['get', 'patch'] },
    { apiGroups: ['batch'], resources: ['jobs'], resourceNames: ['schema'], verbs: ['get'] },
  ]);
  expect(one('ConfigMap', 'schema-gate').data).toBeUndefined();
});

test('under Argo CD the opener runs in the wave after its job, and Serving waits as long as the job may take', () => {
  const { objects, one } = synth((chart) => {
    fn(chart, 'served', { scaling: Scaling.knative() });
    migration(chart, 'schema', { timeout: Duration.minutes(30) });
  });
  const waveOf = ({ metadata }: any) => metadata.annotations['argocd.argoproj.io/sync-wave'];
  expect([one('ConfigMap', 'schema-gate'), one('Job', 'schema'), ...openersOf(objects)].map(waveOf)).toEqual([
    '-2',
    '-1',
    '0',
  ]);
  expect(one('Service').spec.template.metadata.annotations['serving.knative.dev/progress-deadline']).toBe('2400s');
});

describe('a job after the rollout', () => {
  test("waits for its chart's functions and those it depends on, or else for the one other chart's", () => {
    const waits = waitsOf((_, app) => {
      const [own, needed, stage, tests, tested] = ['a', 'a', 'a', 'b', 'b'].map(
        (namespace, index) => new Chart(app, `chart-${index}`, { namespace }),
      );
      [own, needed, stage, tested].forEach((chart, index) => fn(chart, `f${index}`));
      smokeTest(own).node.addDependency(needed);
      smokeTest(tests);
    });
    expect(waits).toEqual({ 'Job a/verify': ['f0,f1'], 'Job b/verify': ['f3'] });
  });

  const versionOf = (version: number) =>
    synth((chart) => [
      fn(chart, 'api', { code: code(version) }),
      fn(chart, 'served', { scaling: Scaling.knative() }),
      smokeTest(chart),
    ]);

  test('is a new Job with each version of a function, which its opener tells from the last', () => {
    const [first, second] = [1, 2].map(versionOf);
    expect(keysOf(first.one('Job', 'verify'))).not.toEqual(keysOf(second.one('Job', 'verify')));
    const awaited = (kind: string, name: string) => ({
      kind,
      name,
      version: second.one(kind, name).metadata.annotations['cdk8s-fn/pod-version'],
    });
    expect(configOf(openersOf(second.objects)[0]).workloads).toEqual([
      awaited('Deployment', 'api'),
      awaited('Service', 'served'),
    ]);
  });

  test('has an opener that may only read those, and that Argo CD runs before it', () => {
    const { one, objects } = versionOf(1);
    expect(one('Role', 'verify-gate-watch').rules).toEqual([
      { apiGroups: ['apps'], resources: ['deployments'], resourceNames: ['api'], verbs: ['get'] },
      { apiGroups: ['serving.knative.dev'], resources: ['services'], resourceNames: ['served'], verbs: ['get'] },
    ]);
    expect(openersOf(objects)[0].metadata.annotations).toMatchObject({
      'argocd.argoproj.io/hook': 'PostSync',
      'argocd.argoproj.io/sync-wave': '-1',
    });
  });
});

test.each<[string, Define]>([
  ['a job after the rollout, and no function,', (chart) => smokeTest(chart)],
  [
    'nothing that waits',
    (chart) => [migration(chart), new ApiObject(chart, 'db', { apiVersion: 'apps/v1', kind: 'Deployment' })],
  ],
])('an app with %s has no gate', (_, define) => {
  expect(JSON.stringify(synth(define).objects)).not.toMatch(/-gate|_GATE|opener/);
});

test('a second synth gives the same, and an edit of code leaves the snapshot as it is', () => {
  const [first, second] = [1, 2].map((version) =>
    appOf((chart) => [
      fn(chart, 'api', { code: code(version) }),
      migration(chart, 'schema', { code: code(version) }),
      smokeTest(chart),
    ]),
  );
  expect(first.synthYaml()).toBe(first.synthYaml());
  expect(snapshot(first)).toBe(snapshot(second));
});

test('a function starts under TestApp, where no job has run', async () => {
  const app = await TestApp.start(appOf((chart) => [fn(chart, 'api', { code: code(7) }), migration(chart)]));
  try {
    expect((await app.request('/function/api')).status).toBe(200);
  } finally {
    await app.stop();
  }
});

test('opening keeps the keys in use and the newest others', () => {
  const data = Object.fromEntries(
    Array.from({ length: 2002 }, (_, age) => [`k${age}`, new Date(1e9 - age).toISOString()]),
  );
  const now = new Date(2e9);
  expect(openingPatch(data, ['k2001'], now)).toBeUndefined();
  expect(openingPatch(data, ['k2001', 'new'], now)).toEqual({
    data: { k2000: null, k2001: now.toISOString(), new: now.toISOString() },
  });
});
