import { ApiObject } from 'cdk8s';
import { Code, Scaling, Source, Trigger } from '../../../src';
import { gateKeysOf } from '../../../src/contract/rollout-gate';
import { WatchRound, formatPlan, invoke, status as statusOf, watch } from '../../../src/runner';
import { configMap, deployment, job as jobNamed, manifestsOf, object, service } from '../../runner/support/objects';
import { actionsOf, eventually, failureOf } from '../../runner/support/sandbox';
import { envOf, fn, job, synth } from '../../support/synth';
import { Controllers } from '../support/controllers';
import { box, proxy } from '../support/world';

// Its pauses would add up, and routing.test.ts covers them.
jest.mock('../../../src/release/execute/routing');

const codeOf = (version: number) => Code.fromInline(`exports.handler = () => ${version};`);

/** As plain manifests, which must be enough. */
function shop(version: number, { jobs = true, database = 'postgres:1' } = {}) {
  return synth(
    (chart) => {
      const code = codeOf(version);
      const db = new ApiObject(chart, 'db', deployment('db', { container: { image: database, ...PROBED } }));
      new ApiObject(chart, 'db-service', service('db', { selector: { app: 'db' } }));
      new ApiObject(chart, 'front', service('front', { selector: { version: `v${version}` } }));
      new ApiObject(chart, 'settings', configMap('settings', { version: String(version) }));
      fn(chart, 'api', { code, scaling: Scaling.fixed(1) });
      if (!jobs) return;
      const [seed, migrate, smoke] = ['seed', 'migrate', 'smoke'].map((id) => job(chart, id, { code }));
      migrate.node.addDependency(db);
      seed.node.addDependency(migrate);
      new Trigger(chart, 'verify', { source: Source.afterRollout(), target: smoke });
      new Trigger(chart, 'data', { source: Source.beforeRollout(), target: seed });
      new Trigger(chart, 'schema', { source: Source.beforeRollout(), target: migrate });
    },
    { namespace: box.namespace },
  ).objects;
}

const PROBED = { readinessProbe: { tcpSocket: { port: 5432 } } };
const lease = object('coordination.k8s.io/v1', 'Lease', 'cdk8s-fn.app');
const apply = (objects: any[], options = {}) => box.apply(objects, { wait: true, cluster: proxy.cluster, ...options });
const statuses = async () => (await box.history()).map(({ status }) => status);
const remarks = () => box.events.flatMap((event) => ('message' in event ? event.message : [])).join('\n');
const written = (pattern: RegExp) => proxy.objectWrites.filter((write) => pattern.test(write));
let controllers: Controllers;

beforeEach(() => {
  controllers = new Controllers(box);
});
afterEach(() => controllers.stop());

/** Applies the first version, and forgets what that took. */
async function install() {
  await apply(shop(1));
  [controllers.ran, proxy.exchanges] = [[], []];
}

test('a first apply writes the configuration and the database, migrates, rolls out and then tests', async () => {
  expect(formatPlan(await box.diff(shop(1), { wait: true }), { brief: true })).toContain(
    [
      `> run Job ${box.namespace}/schema before the rollout`,
      `    # It waits for Deployment ${box.namespace}/db.`,
      `> run Job ${box.namespace}/data before the rollout`,
      `    # It waits for Deployment ${box.namespace}/db.`,
      `> run Job ${box.namespace}/verify after the rollout`,
    ].join('\n'),
  );
  const { plan, unproven } = await apply(shop(1));
  expect(controllers.log).toEqual([
    'db is ready',
    'schema succeeded',
    'data succeeded',
    'api is ready',
    'verify succeeded',
  ]);
  expect(written(/ (deployments|jobs)\//)).toEqual([
    'PATCH deployments/db',
    'PATCH jobs/schema',
    'PATCH jobs/data',
    'PATCH deployments/api',
    'PATCH jobs/verify',
  ]);
  const late = proxy.objectWrites.slice(proxy.objectWrites.indexOf('PATCH jobs/schema'));
  expect(late.filter((write) => /configmaps(?!.*-gate)|service/.test(write))).toEqual([]);
  expect([plan.hooks!.map(({ object: { name }, phase }) => `${phase} ${name}`), unproven]).toEqual([
    ['before schema', 'before data', 'after verify'],
    undefined,
  ]);
});

test('an unchanged apply and a rollback run nothing, and a change runs all', async () => {
  await install();
  await box.delete(jobNamed('verify'));
  expect(await apply(shop(1))).toMatchObject({ status: 'unchanged', revision: 1 });
  expect(proxy.exchanges.filter(({ isWrite }) => isWrite)).toEqual([]);

  await apply(shop(2));
  expect(controllers.ran).toEqual(['schema', 'data', 'verify']);
  // The old pods must get their requests for as long as the migration takes.
  expect(written(/PATCH (jobs\/data|services\/front)/)).toEqual(['PATCH jobs/data', 'PATCH services/front']);

  const { plan } = await box.rollback({ wait: true });
  expect([plan.hooks, controllers.ran.length]).toEqual([undefined, 3]);
});

test('a failed migration touches no workload, and the next apply tries it again', async () => {
  await install();
  const before = await box.get(deployment('api'));
  controllers.outcomes.set('schema', 'failed');
  const error = await failureOf(apply(shop(2)));
  expect(error).toMatchObject({
    code: 'not-ready',
    message: expect.stringMatching(
      /^Job .*\/schema failed before the rollout: .*\nThe rollout did not begin\.\n\nRolled back to revision 1\.$/,
    ),
  });
  expect([await box.get(deployment('api')), controllers.ran]).toEqual([before, ['schema']]);
  expect((await box.get(configMap('settings'))).data).toEqual({ version: '1' });
  expect((await box.history())[1]).toMatchObject({ status: 'failed', error: expect.stringContaining('schema failed') });
  expect((await box.diff(shop(1))).hasChanges).toBe(false);

  controllers.outcomes.clear();
  await apply(shop(2));
  expect(controllers.ran).toEqual(['schema', 'schema', 'data', 'verify']);
});

test('an apply lets a version start once its jobs have succeeded, and a rollback lets no other start', async () => {
  const keyOf = (version: number) =>
    gateKeysOf(
      shop(version).find(({ metadata, kind }) => kind === 'Deployment' && metadata.name === 'api').spec.template.spec,
    )[0].key;
  const opened = async () => Object.keys(((await box.get(configMap('schema-gate'))) as any).data);
  await install();
  expect(controllers.log.join()).not.toContain('gate');
  controllers.outcomes.set('schema', 'failed');
  expect((await failureOf(apply(shop(2)))).message).toContain('schema failed before');
  expect([(await opened()).includes(keyOf(1)), (await opened()).includes(keyOf(2))]).toEqual([true, false]);
  expect((await failureOf(box.rollback({ revision: 2 }))).message).toMatch(
    /jobs before the rollout of revision 2 never succeeded/,
  );

  controllers.outcomes.clear();
  await apply(shop(2));
  await apply(shop(2, { jobs: false }));
  expect(await box.get(configMap('schema-gate'))).toBeUndefined();
  await box.rollback({ revision: 1, wait: true });
  expect(await opened()).toContain(keyOf(1));
});

test('a failed smoke test is rolled back, with no old migration', async () => {
  await install();
  const { spec } = await box.get(deployment('api'));
  controllers.outcomes.set('verify', 'failed');
  expect((await failureOf(apply(shop(2)))).message).toMatch(
    /verify failed after the rollout: .*Rolled back to revision 1/s,
  );
  expect((await box.get(deployment('api'))).spec).toEqual(spec);
  expect([controllers.ran, await statuses()]).toEqual([
    ['schema', 'data', 'verify'],
    ['succeeded', 'failed', 'succeeded'],
  ]);
});

test('a first apply that fails leaves nothing, its Job included', async () => {
  controllers.outcomes.set('schema', 'failed');
  expect((await failureOf(apply(shop(1)))).message).toContain('schema failed before');
  expect([await box.names(jobNamed('')), await box.names(deployment(''))]).toEqual([[], []]);
});

describe('after an apply that was cut short', () => {
  /** Stops an apply while a Job runs, which goes on. */
  async function stopDuring(name: string) {
    controllers.outcomes.set(name, 'running');
    const controller = new AbortController();
    const failure = failureOf(apply(shop(2), { signal: controller.signal }));
    await eventually(() => controllers.ran.includes(name));
    controller.abort();
    expect([(await failure).code, await box.get(lease)]).toEqual(['interrupted', undefined]);
    [controllers.ran, proxy.exchanges] = [[], []];
  }

  async function applyOnceWaiting(version: number, name: string, outcome: 'succeeded' | 'failed') {
    const result = apply(shop(version));
    result.catch(() => {});
    await eventually(() => remarks().includes(`${name} is still running from an earlier apply`));
    expect(written(/ jobs\//)).toEqual([]);
    controllers.outcomes.clear();
    await controllers.end(name, outcome);
    return result;
  }

  test('the migration that still runs is waited for, and counts', async () => {
    await stopDuring('data');
    await applyOnceWaiting(2, 'data', 'succeeded');
    expect([controllers.ran, await statuses()]).toEqual([['verify'], ['interrupted', 'succeeded']]);
    expect(remarks()).toContain('schema succeeded in revision 1, which was cut short');
  });

  test('its failure counts too', async () => {
    await stopDuring('schema');
    expect((await failureOf(applyOnceWaiting(2, 'schema', 'failed'))).message).toContain('schema failed before');
    expect(controllers.ran).toEqual([]);
  });

  test('another version waits for it before it runs any job', async () => {
    await stopDuring('data');
    await applyOnceWaiting(3, 'data', 'failed');
    expect(controllers.ran).toEqual(['schema', 'data', 'verify']);
  });

  test('another version does not wait for one whose pod cannot start', async () => {
    await stopDuring('schema');
    const { metadata, spec } = await box.get(jobNamed('schema'));
    const owner = { apiVersion: 'batch/v1', kind: 'Job', name: 'schema', uid: metadata.uid, controller: true };
    const podMetadata = { labels: { 'job-name': 'schema' }, ownerReferences: [owner] };
    const pod = object('v1', 'Pod', 'schema-1', { spec: spec.template.spec }, podMetadata);
    await box.create(pod);
    await box.setStatus(pod, { conditions: [{ type: 'PodScheduled', status: 'False', message: 'Insufficient cpu' }] });
    controllers.outcomes.clear();
    await apply(shop(3));
    expect([controllers.ran, remarks()]).toEqual([
      ['schema', 'data', 'verify'],
      expect.stringContaining('Insufficient cpu'),
    ]);
  });

  test('the smoke test runs although every object is up to date', async () => {
    await stopDuring('verify');
    const { status } = await applyOnceWaiting(2, 'verify', 'succeeded');
    expect([status, controllers.ran]).toEqual(['changed', ['verify']]);
  });

  test('a rollback to a revision without the trigger lets the migration end', async () => {
    await apply(shop(1, { jobs: false }));
    controllers.outcomes.set('schema', 'running');
    const controller = new AbortController();
    const failure = failureOf(apply(shop(2), { signal: controller.signal }));
    await eventually(() => controllers.ran.includes('schema'));
    controller.abort();
    await failure;
    const { plan } = await box.rollback({ wait: true });
    expect(plan.kept).toContainEqual({
      object: expect.objectContaining({ name: 'schema' }),
      reason: 'it is still running',
    });
    await controllers.end('schema', 'succeeded');
    await apply(shop(1, { jobs: false }));
    expect(await box.names(jobNamed(''))).toEqual([]);
  });
});

test('a migration waits for another run of its job function', async () => {
  const byHand = { ...jobNamed('by-hand'), metadata: { name: 'by-hand', labels: { 'cdk8s-fn/job': 'migrate' } } };
  controllers.outcomes.set('by-hand', 'running');
  await box.create(byHand);
  const result = apply(shop(2));
  await eventually(() => remarks().includes('by-hand runs the same job'));
  expect(written(/ jobs\//)).toEqual([]);
  await controllers.end('by-hand', 'succeeded');
  expect((await result).status).toBe('changed');
});

test('a job that does not start in time is deleted, so that it cannot start later', async () => {
  await install();
  controllers.outcomes.set('schema', 'running');
  const { message } = await failureOf(apply(shop(2), { timeoutMs: 500, wait: false }));
  expect(message).toContain('no pod of it had started after 0.5 s');
  expect((await box.names(jobNamed(''))).sort()).toEqual(['data', 'verify']);
});

test('without waiting, migrations still come first, and the plan says that the smoke test is skipped', async () => {
  const { plan } = await apply(shop(1), { wait: false });
  expect(controllers.log.slice(0, 3)).toEqual(['db is ready', 'schema succeeded', 'data succeeded']);
  expect([controllers.ran, formatPlan(plan)]).toEqual([
    ['schema', 'data'],
    expect.stringMatching(/= skip Job .*verify: it runs once the rollout is ready/),
  ]);
});

test('the Jobs go with their triggers', async () => {
  await install();
  await apply(shop(1, { jobs: false }));
  expect(await box.names(jobNamed(''))).toEqual([]);
});

test("a Job of the same name that is not the release's is not replaced unasked, and goes with it once it is", async () => {
  await box.create(jobNamed('schema'));
  expect((await failureOf(apply(shop(1)))).message).toMatch(/schema exists and belongs to someone\. Pass --adopt/);
  await apply(shop(1), { adopt: true });
  expect((await box.get(jobNamed('schema'))).metadata.labels).toHaveProperty(['cdk8s-fn/rollout'], 'before');
  await box.destroy();
  expect(await box.names(jobNamed(''))).toEqual([]);
});

test('a watch runs the jobs once, and neither repairs a deleted Job nor runs one for drift', async () => {
  const [controller, rounds] = [new AbortController(), new Array<WatchRound>()];
  const where = { release: 'app', namespace: box.namespace, manifests: manifestsOf(shop(1)) };
  const watching = watch(box.cluster, { ...where, signal: controller.signal, onRound: (round) => rounds.push(round) });
  try {
    await eventually(() => rounds[0]);
    await box.delete(jobNamed('schema'));
    await box.delete(configMap('settings'));
    expect(actionsOf((await eventually(() => rounds[1])).plan!)).toEqual(['create ConfigMap settings']);
  } finally {
    controller.abort();
    await watching;
  }
  expect([controllers.ran, await box.get(jobNamed('schema'))]).toEqual([['schema', 'data', 'verify'], undefined]);
});

test('status shows rollout triggers and a job function with none, and invoke runs both', async () => {
  const { objects } = synth((chart) => job(chart, 'backfill'), { namespace: box.namespace });
  await apply([...shop(1), ...objects.filter(({ metadata }) => !metadata.name.includes('runtime'))]);
  const where = { namespace: box.namespace };
  const { functions, triggers } = await statusOf(box.cluster, where);
  expect(triggers.map(({ kind, name, source, lastRun }) => [kind, name, source, lastRun?.status])).toEqual([
    ['rollout', 'data', 'before a rollout', 'succeeded'],
    ['rollout', 'schema', 'before a rollout', 'succeeded'],
    ['rollout', 'verify', 'after a rollout', 'succeeded'],
  ]);
  expect(functions.find(({ name }) => name === 'backfill')).toMatchObject({ kind: 'job', release: { name: 'app' } });

  const eventOf = async (name: string) => {
    const result = await invoke(box.cluster, { ...where, name });
    expect(result).toMatchObject({ kind: 'job', ok: true });
    const { spec } = await box.get(jobNamed((result as any).job));
    return JSON.parse(envOf(spec.template.spec.containers[0]).CDK8S_FN_EVENT).type;
  };
  expect([await eventOf('backfill'), await eventOf('migrate'), await eventOf('verify')]).toEqual([
    'cdk8s-fn.invoke',
    'cdk8s-fn.rollout.before',
    'cdk8s-fn.rollout.after',
  ]);
});

test('an app with no such jobs makes no request for them', async () => {
  const requestsOf = async (version: number) => {
    proxy.exchanges = [];
    await box.apply(shop(version, { jobs: false }), { cluster: proxy.cluster });
    const counts: Record<string, number> = {};
    for (const { method, url } of proxy.exchanges.filter((exchange) => !exchange.url.includes('/leases'))) {
      const request = `${method} ${/namespaces\/[^/]+\/(\w+)/.exec(url)?.[1] ?? 'other'}`;
      counts[request] = (counts[request] ?? 0) + 1;
    }
    return counts;
  };
  const reads = {
    'GET other': 3,
    'GET networkpolicies': 1,
    'GET configmaps': 1,
    'GET deployments': 1,
    'GET horizontalpodautoscalers': 1,
    'GET serviceaccounts': 1,
    'GET services': 1,
  };
  const record = { 'POST other': 1, 'POST secrets': 3, 'PATCH secrets': 2 };
  // Each write has its dry run.
  expect(await requestsOf(1)).toEqual({
    ...reads,
    ...record,
    'GET secrets': 3,
    'DELETE secrets': 1,
    'PATCH networkpolicies': 2,
    'PATCH serviceaccounts': 2,
    'PATCH services': 6,
    'PATCH configmaps': 6,
    'PATCH deployments': 4,
  });
  expect(await requestsOf(1)).toEqual({ ...reads, 'GET secrets': 2 });
  // Pods, Jobs and ReplicaSets are listed to see whether old code is in use.
  expect(await requestsOf(2)).toEqual({
    ...reads,
    ...record,
    'GET secrets': 4,
    'DELETE secrets': 2,
    'PATCH services': 2,
    'PATCH configmaps': 4,
    'PATCH deployments': 2,
    'GET pods': 2,
    'GET jobs': 2,
    'GET replicasets': 2,
    'DELETE configmaps': 2,
  });
});
