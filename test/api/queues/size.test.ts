import { Size } from 'cdk8s';
import { DEAD, Site, lineOf } from './site';
import * as runner from '../../../src/runner';
import { object } from '../../runner/support/objects';
import { eventually, failureOf } from '../../runner/support/sandbox';

const sized = (mebibytes: number) => ({ jetStream: { size: Size.mebibytes(mebibytes) } });
const servers = object('apps/v1', 'StatefulSet', 'events-nats');

let site: Site;
beforeAll(async () => {
  site = await Site.start(sized(64));
}, 120_000);
afterAll(() => site.stop());

test('a larger size grows the claim first, and a smaller one must hold the events', async () => {
  const { box } = site;
  const storageClass = object('storage.k8s.io/v1', 'StorageClass', box.namespace, { provisioner: 'example.com/disks' });
  const resources = { requests: { storage: '64Mi' } };
  const spec = { accessModes: ['ReadWriteOnce'], storageClassName: box.namespace, resources };
  const claim = object('v1', 'PersistentVolumeClaim', 'data-events-nats-0', { spec });
  const bind = (storage: string) =>
    box.edit(claim, { status: { phase: 'Bound', capacity: { storage } } }, { subresource: 'status' });
  const requested = async () => (await box.get(claim)).spec.resources.requests.storage;
  const template = async () => (await box.get(servers)).spec.volumeClaimTemplates[0].spec.resources.requests.storage;
  await Promise.all([box.create(storageClass), box.create(claim)]);
  expect((await failureOf(site.apply(sized(128)))).message).toContain('It has no volume yet');
  await bind('64Mi');
  expect((await failureOf(site.apply(sized(128), { replace: true }))).message).toContain('set allowVolumeExpansion');
  expect(await box.history()).toHaveLength(1);

  await box.edit(storageClass, { allowVolumeExpansion: true });
  const plan = await eventually(() => site.diff(sized(128)).catch(() => undefined));
  expect(plan).toMatchObject({ refusals: '', notes: expect.stringContaining('first grows to 128Mi') });
  expect(await requested()).toBe('64Mi');
  expect((await failureOf(site.apply(sized(128), { timeoutMs: 2000 }))).message).toContain('had not grown to 128Mi');
  expect([await requested(), await template(), site.orphaned]).toEqual(['128Mi', '64Mi', []]);
  await bind('128Mi');
  await site.apply(sized(128));
  expect([await template(), site.orphaned]).toEqual(['128Mi', ['events-nats']]);

  const otherClass = { jetStream: { ...sized(100).jetStream, storageClass: 'other' } };
  expect(await site.diff(otherClass)).toMatchObject({ options: ['replace'] });

  const input = Array.from({ length: 14 }, () => lineOf('on-order', DEAD, `"${'x'.repeat(1e6)}"`));
  await runner.importQueues(box.cluster, { ...site.where, input });
  expect((await failureOf(site.apply(sized(16)))).message).toMatch(/holds 13\.\d MiB .* room for 12\.0 MiB/);
  await site.apply(sized(32));
  expect([await requested(), await template()]).toEqual(['128Mi', '32Mi']);
  await box.delete(storageClass);
}, 180_000);
