import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { DEAD, DELAYED, Site } from './site';
import { ADMIN_PORT } from '../../../src/contract/pod-layout';
import * as runner from '../../../src/runner';
import { until } from '../../nats/support/system';
import { claim, object, withMetadata } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';

jest.setTimeout(180_000);

let site: Site;
beforeEach(async () => {
  site = await Site.start();
});
afterEach(() => site.stop());

const holds = (held: object) => until(async () => expect(await site.held()).toEqual(held));
const purge = (trigger: string, jetStream?: string) =>
  runner.purgeQueue(site.box.cluster, { ...site.where, trigger, jetStream });

test('a change that would strand an event is refused, and events follow a rename', async () => {
  const removal = { triggers: { other: 'mail' } };
  expect(await site.diff(removal)).toMatchObject({ refusals: '' });
  for (const fields of [{}, DELAYED, DEAD]) {
    await purge('on-order');
    await site.put('on-order', fields);
    expect(await site.diff(removal)).toMatchObject({ options: ['deleteProtected'] });
  }
  const { code, message } = await failureOf(site.apply(removal));
  expect([code, message]).toEqual(['refused', expect.stringMatching(/holds 1 dead letter.*queues move on-order/)]);
  expect(await site.box.history()).toHaveLength(1);

  expect((await site.diff({ jetStream: { name: 'bus' } })).refusals).toContain('That leaves 1 dead letter behind');
  expect(await site.diff({ jetStream: { replicas: 3 } })).toMatchObject({ options: ['replace', 'deleteProtected'] });
  expect((await site.diff({ triggers: { renamed: 'bill', 'on-order': 'mail' } })).refusals).toContain(
    'not to "renamed"',
  );

  const rename = { triggers: { renamed: 'bill' } };
  expect(await site.diff(rename)).toMatchObject({
    refusals: '',
    notes: expect.stringContaining('Its events follow it'),
  });
  await site.apply(rename);
  expect(site.warnings).toBe('');
  await holds({ renamed: [0, 0, 1] });

  await site.apply(removal, { deleteProtected: true });
  expect(site.warnings).toContain('"cdk8s-fn queues move renamed TRIGGER"');
  site.box.events.length = 0;
  await runner.status(site.box.cluster, site.where);
  expect(site.warnings).toMatch(/keeps 1 dead letter for "renamed".*queues move renamed/);
  await runner.moveQueue(site.box.cluster, { ...site.where, from: 'renamed', to: 'other' });
  await holds({ other: [0, 0, 1] });
  expect((await failureOf(site.box.rollback())).message).toContain('The queue "other"');
});

test('the plan of a destroy says whether the events stay, or go with their claim', async () => {
  await site.put('on-order', DEAD);
  const [{ metadata, spec }] = await site.box.list(object('apps/v1', 'StatefulSet', ''));
  const name = `${spec.volumeClaimTemplates[0].metadata.name}-${metadata.name}-0`;
  await site.box.create(withMetadata(claim(name), { labels: spec.selector.matchLabels }));
  const notesOf = async (options: object) =>
    (await site.box.destroy({ ...options, confirm: () => false })).plan.changes.flatMap(({ notes }) => notes).join();
  expect(await notesOf({})).toContain('That leaves 1 dead letter behind');
  expect(await notesOf({ purge: true })).toContain('That destroys 1 dead letter, in the queue "on-order"');
});

test('steps may be added, but not so that a waiting event skips or repeats one', async () => {
  await site.put('fulfil/ship');
  expect((await site.diff({ steps: ['ship', 'charge'] })).refusals).toContain('repeat the step "fulfil/charge"');
  expect((await site.diff({ steps: ['charge'] })).refusals).toContain('its step is removed');
  await site.apply({ steps: ['check', 'charge', 'ship'] });
  await holds({ 'fulfil/ship': [1, 0, 0] });
  expect((await site.diff({ steps: ['charge', 'check', 'ship'] })).refusals).toBe('');

  site.duringRollout = () => site.publish('Sequence/fulfil');
  await site.apply({ steps: ['charge', 'check', 'ship'] });
  expect(site.warnings).toMatch(/"fulfil\/check" .* holds 1 due event.* would skip the step "fulfil\/charge"/);
});

test('an event that arrives after the plan stops the apply, and a later one is reported', async () => {
  const removal = { triggers: { other: 'mail' } };
  const confirm = () => site.publish('Channel/orders').then(() => true);
  expect((await failureOf(site.apply(removal, { confirm }))).message).toContain('holds 1 due event');
  expect(await site.box.history()).toHaveLength(1);

  await purge('on-order');
  site.duringRollout = () => site.publish('Channel/orders');
  await site.apply(removal);
  expect(site.warnings).toMatch(/"on-order" .* has left the app, and holds 1 due event/);
});

test('a renamed JetStream that gets an event during the rollout stays until that is carried over', async () => {
  const renamed = { jetStream: { name: 'bus' } };
  const old = object('apps/v1', 'StatefulSet', 'events-nats');
  site.duringRollout = () => site.publish('Channel/orders');
  await site.apply(renamed);
  expect(site.warnings).toContain('So it is not deleted yet');
  expect(await site.box.get(old)).toBeDefined();
  expect((await failureOf(site.apply(renamed))).code).toBe('refused');

  expect((await failureOf(purge('on-order'))).message).toContain('Choose one with -n and --jetstream');
  const input = runner.exportQueues(site.box.cluster, { ...site.where, jetStream: 'events' });
  await runner.importQueues(site.box.cluster, { ...site.where, jetStream: 'bus', input });
  await purge('on-order', 'events');
  await site.apply(renamed);
  expect(await site.box.get(old)).toBeUndefined();
  await holds({ 'on-order': [1, 0, 0] });
});

test('a dispatcher that cannot be asked stops only what could strand an event', async () => {
  await site.systems.get('events')!.dispatchers[0].stop();
  expect((await site.diff({ triggers: { other: 'mail' } })).refusals).toMatch(/"on-order".*cannot be asked/);
  expect((await site.diff({ steps: ['ship', 'charge'] })).refusals).toContain('cannot be asked');
  const dispatcher = object('apps/v1', 'Deployment', 'events-dispatcher');
  // The annotation makes a new generation, whose rollout would mend the dispatcher.
  site.isPaused = true;
  await site.box.edit(dispatcher, { metadata: { annotations: { 'deployment.kubernetes.io/revision': '1' } } });
  await site.box.setStatus(dispatcher, {
    conditions: [{ type: 'Progressing', status: 'True', reason: 'ReplicaSetUpdated' }],
  });
  expect(await site.diff({ triggers: { other: 'mail' } })).toMatchObject({
    refusals: '',
    notes: expect.stringContaining('has never been ready'),
  });
  await site.box.setStatus(dispatcher, { conditions: null });
  site.isPaused = false;
  expect(await site.apply({ triggers: { renamed: 'bill', added: 'mail' } })).toMatchObject({ status: 'changed' });
});

/** Has a server of the test's answer `/queues` in place of the dispatcher. */
async function answering(queues: object[], body: () => Promise<void>) {
  const server = createServer((_, response) => response.end(JSON.stringify({ queues })));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const [pod] = await site.pods();
  site.node.programs.set(`${pod.metadata.name}:${ADMIN_PORT}`, (server.address() as AddressInfo).port);
  await body().finally(() => server.close().closeAllConnections());
}

const EMPTY = { isDeclared: true, backlog: 0, delayed: 0, deadLetters: 0 };

test('a trigger whose source cannot be read is not ready', () =>
  answering([{ ...EMPTY, name: 'on-order', storedAs: 'on-order', problem: 'no such stream' }], async () => {
    expect(await runner.status(site.box.cluster, site.where)).toMatchObject({
      ready: false,
      triggers: [{ ready: false, problems: ['Its source cannot be read: no such stream'] }],
    });
  }));

test('format 1 is guarded in an upgrade and in a rollback', async () => {
  const format1 = site.manifests();
  const deployment = format1.find(
    ({ kind, metadata }) => kind === 'Deployment' && metadata.name === 'events-dispatcher',
  );
  const variable = deployment.spec.template.spec.containers[0].env.find(
    ({ name }: any) => name === 'CDK8S_FN_DISPATCHER',
  );
  const config = JSON.parse(variable.value);
  const queues = config.queues.map(({ name, label = name, target: { url } }: any) => ({
    name: label,
    target: { url },
  }));
  variable.value = JSON.stringify({ ...config, queues });

  await site.put('on-order', DELAYED);
  expect((await site.box.diff(format1)).refusals).toEqual([]);
  await site.put('fulfil/ship', DELAYED);
  expect((await site.box.diff(format1)).refusals).toMatchObject([
    { message: expect.stringContaining('earlier cdk8s-fn') },
  ]);

  await site.box.delete((await site.pods())[0]);
  await site.node.run('format-1', deployment.spec.template);
  const held = ['on-order', 'fulfil/1'].map((name) => ({ ...EMPTY, name, backlog: 2 }));
  await answering(held, async () => {
    const upgrade = { steps: ['charge', 'ship', 'check'] };
    expect((await site.diff(upgrade)).refusals).toBe('');
    expect((await site.diff({ steps: ['check', 'charge', 'ship'] })).refusals).toMatch(/another step.*first apply/);
    expect((await site.diff({ ...upgrade, triggers: { renamed: 'bill' } })).refusals).toContain('during the upgrade');
    expect((await failureOf(purge('on-order'))).message).toContain('Apply the app, and try again');
  });
});
