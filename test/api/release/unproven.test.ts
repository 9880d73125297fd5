import { cronJob, ingress, object, widget, widgetCrd } from '../../runner/support/objects';
import { failureOf } from '../../runner/support/sandbox';
import { beforeLook, box, proxy } from '../support/world';

const waiting = { wait: true, timeoutMs: 20_000, rollback: false };

test('new code for a CronJob is unproven, and a new schedule is not', async () => {
  const jobs = ['a', 'b', 'c', 'd'].map((name) => cronJob(name));
  expect((await box.apply(jobs, waiting)).unproven).toHaveLength(4);
  expect(box.events).toContainEqual({
    type: 'info',
    message: expect.stringMatching(/^Unproven: CronJob \S+, CronJob \S+, CronJob \S+ and 1 more: no Job has run/),
  });
  const later = jobs.map((job) => ({ ...job, spec: { ...(job.spec as object), schedule: '0 1 1 1 *' } }));
  expect(await box.apply(later, waiting)).not.toHaveProperty('unproven');
});

test('an Ingress is unproven unless a controller gives it an address', async () => {
  const [served, ignored] = ['served', 'ignored'].map((name) => ingress(name, `${name}.${box.namespace}.test`, '/'));
  const apply = box.apply([served, ignored], waiting);
  await box.setStatus(served, { loadBalancer: { ingress: [{ ip: '127.0.0.1' }] } });
  expect((await apply).unproven).toMatchObject([{ object: { name: 'ignored' } }]);
});

test('a Knative Service that starts with no pod is unproven', async () => {
  const metadata = { annotations: { 'autoscaling.knative.dev/initial-scale': '0' } };
  const template = { metadata, spec: { containers: [{ image: 'app:1' }] } };
  const lazy = object('serving.knative.dev/v1', 'Service', 'lazy', { spec: { template } });
  const apply = box.apply([lazy], waiting);
  await box.setStatus(lazy, { conditions: [{ type: 'Ready', status: 'True' }] });
  expect((await apply).unproven).toMatchObject([{ reason: 'no pod has run the new version.' }]);
});

test("any kind's Ready that names no generation must outlast a write", async () => {
  const group = `${box.namespace}.example.com`;
  const crd: any = widgetCrd(group);
  crd.spec.versions[0].subresources = { status: {} };
  crd.spec.versions[0].schema.openAPIV3Schema.properties.status = {
    type: 'object',
    'x-kubernetes-preserve-unknown-fields': true,
  };
  const say = (status: string) =>
    box.edit(widget(group, {}), { status: { conditions: [{ type: 'Ready', status }] } }, { subresource: 'status' });
  await box.apply([crd, widget(group, { size: 1 })]);
  await say('True');

  beforeLook(2, '/widgets/widget', () => say('False'));
  const options = { ...waiting, timeoutMs: 3000, cluster: proxy.cluster };
  const apply = failureOf(box.apply([crd, widget(group, { size: 2 })], options));
  expect((await apply).message).toContain('Ready is False');
});
