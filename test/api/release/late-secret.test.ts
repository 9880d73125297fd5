import { GRACE_MS } from '../../../src/release/execute/wait';
import { job, object, podTemplate } from '../../runner/support/objects';
import { eventually } from '../../runner/support/sandbox';
import { box } from '../support/world';

const pod = object('v1', 'Pod', 'web', {
  spec: podTemplate('web', { container: { readinessProbe: { tcpSocket: { port: 80 } } } }).spec,
});
const maker = job('make-secret');
const container = { name: 'main', image: 'web', imageID: '', restartCount: 0 };

test('a pod has time to find the Secret that a slow Job has only just made', async () => {
  await box.apply([object('v1', 'ServiceAccount', 'default'), pod, maker]);
  const waiting = { reason: 'CreateContainerConfigError', message: 'secret "made" not found' };
  await box.setStatus(pod, { containerStatuses: [{ ...container, ready: false, state: { waiting } }] });
  const apply = box.apply([object('v1', 'ServiceAccount', 'default'), pod, maker], { wait: true, timeoutMs: 90_000 });
  const hasWaitedWith = (left: number) =>
    eventually(() =>
      box.events.some((one) => one.type === 'progress' && one.phase === 'wait' && one.total - one.done === left),
    );
  await hasWaitedWith(2);

  // The limit under test is a time.
  await Promise.race([apply, new Promise((resolve) => setTimeout(resolve, GRACE_MS + 500))]);
  const now = new Date().toISOString();
  const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
  const status = { conditions, succeeded: 1, startTime: now, completionTime: now };
  await box.edit(maker, { status }, { fieldManager: 'controller', subresource: 'status' });
  await hasWaitedWith(1);
  await box.setStatus(pod, {
    phase: 'Running',
    conditions: [{ type: 'Ready', status: 'True' }],
    containerStatuses: [{ ...container, ready: true, state: { running: {} } }],
  });
  expect((await apply).status).toMatch(/changed$/);
}, 120_000);
