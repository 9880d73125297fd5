import { Code, Runtime, Source, Target, Trigger } from '../../../src';
import { CanaryOptions, canary, records, replay } from '../../../src/runner';
import { object } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';
import { fn, synth } from '../../support/synth';
import { adminUser, connectAs } from '../support/api-sandbox';
import { box, proxy } from '../support/world';

const RBAC = 'rbac.authorization.k8s.io';

/** No kubelet runs here, so this is what is refused before any traffic moves. The e2e tier has the rest. */
async function deploy() {
  const { objects, one } = synth(
    (chart) => {
      const [old, next] = [fn(chart, 'old'), fn(chart, 'next', { recording: {} })];
      const image = fn(chart, 'image', { code: Code.fromImage(Runtime.NODE_24.image), runtime: undefined });
      const source = (name: string) =>
        Source.http({ host: `${name}.${box.namespace}.test`, gateway: { name: 'edge' } });
      const split = (...weights: number[]) =>
        Target.split(weights.map((weight, index) => ({ target: [old, next, image][index], weight })));
      new Trigger(chart, 'shop', { source: source('shop'), target: split(95, 5) });
      new Trigger(chart, 'mostly-next', { source: source('mostly'), target: split(0, 100) });
      new Trigger(chart, 'three', { source: source('three'), target: split(100, 0, 0) });
      new Trigger(chart, 'plain', { source: source('plain'), target: old });
    },
    { namespace: box.namespace },
  );
  await box.apply(objects);
  return one('Deployment', 'next').spec.template;
}

const run = (options: Partial<CanaryOptions>, cluster = proxy.cluster) =>
  canary(cluster, { release: 'app', namespace: box.namespace, trigger: 'shop', ...options });

test('a canary that cannot start says why, and changes nothing', async () => {
  await deploy();
  const cases: [Partial<CanaryOptions>, string][] = [
    [{ trigger: 'shpo' }, 'Did you mean "shop"?'],
    [{ trigger: 'plain' }, 'does not split its traffic'],
    [{ trigger: 'mostly-next' }, 'Say which is: --to old or --to next.'],
    [{ trigger: 'three' }, '"image" is an image'],
    [{ release: 'other' }, 'That namespace has: app.'],
    [{ steps: [50, 10] }, 'must be rising'],
    [{ minRequests: 0 }, 'no traffic proves nothing'],
    [{ maxErrorPercent: NaN }, 'at least 0 and below 100'],
    [{}, 'has no ready pod'],
  ];
  for (const [options, message] of cases) expect((await failureOf(run(options))).message).toContain(message);
  expect(await run({ steps: [1, 5, 50], confirm: () => false })).toMatchObject({
    status: 'declined',
    plan: { from: 'old', to: 'next', steps: [5, 50, 100] },
  });
  expect(await run({ trigger: 'mostly-next', to: 'next' })).toMatchObject({ status: 'unchanged', revision: 1 });
  const onEvent = jest.fn();
  expect((await failureOf(run({ onEvent }))).message).toContain('no ready pod');
  expect(onEvent).toHaveBeenCalledWith({ type: 'warning', message: expect.stringContaining('"old" has no ready pod') });
  expect(proxy.objectWrites).toEqual([]);
  expect(await box.history()).toHaveLength(1);
});

test('a user who lacks a permission is told which', async () => {
  const { metadata, spec } = await deploy();
  const pod = object('v1', 'Pod', 'next-1', { spec }, { labels: metadata.labels });
  await box.create(pod);
  const container = { name: spec.containers[0].name, ready: true, restartCount: 0, state: { running: {} } };
  await box.setStatus(pod, { conditions: [{ type: 'Ready', status: 'True' }], containerStatuses: [container] });
  const resources = ['secrets', 'leases', 'deployments', 'services', 'pods'];
  await box.create(object(`${RBAC}/v1`, 'Role', 'some', { rules: [{ apiGroups: ['*'], resources, verbs: ['*'] }] }));
  await box.create(
    object(`${RBAC}/v1`, 'RoleBinding', 'some', {
      roleRef: { apiGroup: RBAC, kind: 'Role', name: 'some' },
      subjects: [{ kind: 'User', name: 'tenant' }],
    }),
  );

  const cluster = await connectAs({ ...adminUser, as: 'tenant' });
  const { namespace } = box;
  const lacking = async (operation: Promise<unknown>) =>
    /^The user "tenant" lacks the permission "\w+" on "(.*?)"/.exec((await failureOf(operation)).message)?.[1];
  expect(await lacking(run({}, cluster))).toBe('pods/portforward');
  expect(await lacking(records(cluster, { namespace, name: 'next' }))).toBe('pods/log');
  expect(await lacking(replay(cluster, { namespace, id: 'abcd' }))).toBe('pods/log');
  expect((await failureOf(records(cluster, { namespace, name: 'nxet' }))).message).toMatch(/Did you mean "next"/);
  expect(await box.history()).toHaveLength(1);
  cluster.close();
});
