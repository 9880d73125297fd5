import { Secret } from 'cdk8s-plus-27';
import { Auth, Channel, ChannelClass, JetStream, Mount, Scaling, Source, Trigger } from '../../../src';
import { Cluster, deleteSecret, setSecret, status } from '../../../src/runner';
import { roleFor } from '../../runner/support/roles';
import { eventually, failureOf } from '../../runner/support/sandbox';
import { Define, fn, synth } from '../../support/synth';
import { adminUser, connectAs } from '../support/api-sandbox';
import { Controllers } from '../support/controllers';
import { box } from '../support/world';

const [ONE, TWO] = ['one', 'two'].map((word) => word.padEnd(16, '!'));
const keys = () => ({ namespace: box.namespace, name: 'partners' });
const set = (values: Record<string, string>) => setSecret(box.cluster, { ...keys(), values });
const objectsOf = (define: Define) => synth(define, { namespace: box.namespace }).objects;

function guardedApp({ version = '1', mountsKeys = false, hasChannel = false } = {}) {
  return objectsOf((chart) => {
    const secret = Secret.fromSecretName(chart, 'keys', 'partners');
    const [host, auth] = [`${box.namespace}.localhost`, Auth.apiKey(secret)];
    const mounts = mountsKeys ? { '/keys': Mount.secret(secret) } : undefined;
    const target = fn(chart, 'feed', { scaling: Scaling.fixed(1), env: { VERSION: version }, mounts });
    new Trigger(chart, 'guarded', { source: Source.http({ host, path: '/feed', auth }), target });
    new Trigger(chart, 'open', { source: Source.http({ host, path: '/open' }), target });
    if (!hasChannel) return;
    const channel = new Channel(chart, 'jobs', { channelClass: ChannelClass.jetStream(new JetStream(chart, 'nats')) });
    new Trigger(chart, 'queued', { source: Source.http({ host, path: '/jobs', auth }), target: channel });
    new Trigger(chart, 'work', { source: Source.channel(channel), target });
  });
}

async function guardProblems(cluster: Cluster = box.cluster) {
  const { triggers } = await status(cluster, { namespace: box.namespace });
  return triggers.flatMap(({ name, ready, problems }) =>
    problems.filter((problem) => problem.includes('503')).map((problem) => ({ name, ready, problem })),
  );
}

test('a function whose route has no keys is unproven', async () => {
  const controllers = new Controllers(box);
  const unprovenOf = async (version: string) => {
    const objects = guardedApp({ version }).filter(({ kind }) => kind !== 'Ingress');
    return (await box.apply(objects, { wait: true, timeoutMs: 20_000 })).unproven;
  };
  try {
    const reason =
      'a guarded route answers 503, because the Secret "partners" does not exist. ' +
      `Run "cdk8s-fn secret set partners CALLER -n ${box.namespace}".`;
    expect(await unprovenOf('1')).toMatchObject([{ object: { kind: 'Deployment', name: 'feed' }, reason }]);
    await set({ acme: ONE });
    expect(await unprovenOf('2')).toBeUndefined();
  } finally {
    await controllers.stop();
  }
});

test('a trigger is not ready until its Secret has a value, for a user who may read that', async () => {
  await box.apply(guardedApp({ hasChannel: true }));
  const lacking = (text: string) =>
    ['guarded', 'queued'].map((name) => ({ name, ready: false, problem: expect.stringContaining(text) }));
  expect(await guardProblems()).toEqual(lacking('"partners" does not exist'));

  for (const role of roleFor('viewer', ['list deployments', 'list ingresses'])) await box.create(role);
  const viewer = await connectAs({ ...adminUser, as: 'viewer' });
  try {
    expect(await eventually(() => guardProblems(viewer).catch(() => undefined))).toEqual([]);
  } finally {
    viewer.close();
  }

  await set({ acme: ' \n' });
  expect(await guardProblems()).toEqual(lacking('"partners" has no value'));
  await set({ acme: ONE });
  expect(await guardProblems()).toEqual([]);
});

test('a short key is named by the plan and by status, and cannot be set once its Secret guards a route', async () => {
  const advice = expect.stringMatching(/under 16 characters lets nobody in.* for DEBUG\. .*secret set partners DEBUG/);
  await set({ acme: ONE, DEBUG: 'true' });
  const { plan } = await box.apply(guardedApp({ hasChannel: true }));
  const noted = plan.changes.filter(({ notes }) => notes.some((note) => note.includes('DEBUG')));
  expect(noted.map(({ object }) => object.kind)).toEqual(['Deployment', 'Deployment']);
  expect(noted[0].notes).toContainEqual(advice);
  const { triggers } = await status(box.cluster, { namespace: box.namespace });
  expect(triggers.find(({ name }) => name === 'guarded')!.problems).toContainEqual(advice);

  expect((await failureOf(set({ fine: TWO, bob: `${'x'.repeat(15)}\n` }))).message).toMatch(
    /guards a route of feed.* Give bob a longer value/,
  );
  expect(await set({ fine: TWO })).toMatchObject({ keys: ['DEBUG', 'acme', 'fine'] });
});

test('a short key among the manifests is named by the plan', async () => {
  const { plan } = await box.apply(
    objectsOf((chart) => {
      const auth = Auth.apiKey(new Secret(chart, 'keys', { stringData: { acme: 'tiny-key' } }));
      new Trigger(chart, 'guarded', { source: Source.http({ host: 'a.localhost', auth }), target: fn(chart) });
    }),
  );
  expect(plan.changes.find(({ object }) => object.kind === 'Secret')!.notes).toEqual([
    expect.stringContaining('has such a value for acme'),
  ]);
  expect(JSON.stringify(plan)).not.toContain('tiny-key');
});

test("a route's key can be revoked without force, unless it is the last or the code reads it too", async () => {
  const revoke = (key?: string) => deleteSecret(box.cluster, { ...keys(), key });
  await set({ old: ONE, new: TWO, blank: ' ' });
  await box.apply(guardedApp({ mountsKeys: true }));
  expect((await failureOf(revoke('old'))).message).toContain('feed may fail');

  await box.apply(guardedApp());
  expect((await failureOf(revoke())).message).toContain('feed may fail');
  expect(await revoke('old')).toMatchObject({ status: 'changed', keys: ['blank', 'new'], usedBy: ['feed'] });
  expect((await failureOf(revoke('new'))).message).toContain('feed may fail');
});
