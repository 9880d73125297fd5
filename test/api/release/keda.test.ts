import { KedaOptions, Scaling } from '../../../src';
import { invoke } from '../../../src/runner';
import { hpa, object, withMetadata } from '../../runner/support/objects';
import { eventually, failureOf } from '../../runner/support/sandbox';
import { fn, synth } from '../../support/synth';
import { beforeLook, box, proxy } from '../support/world';

// The statuses here are those that KEDA 2.20.2 wrote. None has an observedGeneration.

const READY = { type: 'Ready', status: 'True', reason: 'ScaledObjectReady' };
const UNREACHABLE = {
  type: 'Ready',
  status: 'False',
  reason: 'ScaledObjectCheckFailed',
  message: 'failed to ensure HPA is correctly created for ScaledObject: connection to redis failed',
};
const waiting = { wait: true, timeoutMs: 4000, rollback: false };
const HPA = withMetadata(hpa('api'), { name: 'keda-hpa-api' });

function appOf({ address = 'redis:6379', VERSION = '1' } = {}, options: Partial<KedaOptions> = {}) {
  const scaling = Scaling.keda({ min: 0, scalers: [{ type: 'redis', metadata: { address } }], ...options });
  return synth((chart) => fn(chart, 'api', { scaling, env: { VERSION } }), { namespace: box.namespace });
}
const deployment = () => appOf().one('Deployment');
const scaledObject = () => appOf().one('ScaledObject');
const report = (condition: object) =>
  box.edit(scaledObject(), { status: { hpaName: 'keda-hpa-api', conditions: [condition] } }, { subresource: 'status' });
const untilGeneration = (like: any, generation: number) =>
  eventually(async () => (await box.get(like)).metadata.generation >= generation);
const copyLabelsToHpa = async () =>
  box.edit(HPA, { metadata: { labels: (await box.get(scaledObject())).metadata.labels } });

/** A function that KEDA has scaled to zero. */
beforeEach(async () => {
  await box.apply(appOf().objects);
  await Promise.all([box.scale(deployment(), 0), report(READY), box.create(HPA)]);
  await Promise.all([box.setStatus(deployment(), {}), copyLabelsToHpa()]);
});

describe('a changed scaler', () => {
  const change = (options = {}) => box.apply(appOf({ address: 'other:6379' }).objects, { ...waiting, ...options });

  test('fails when KEDA turns against it later, and is no good revision', async () => {
    // A status has stood long enough at the third look. Only the HPA shows that KEDA is still dialling.
    beforeLook(4, '/scaledobjects/api', () => report(UNREACHABLE));
    const apply = failureOf(change({ cluster: proxy.cluster }));
    expect((await apply).message).toMatch(/cannot become ready: ScaledObjectCheckFailed.*connection to redis failed/);
    expect((await box.history()).at(-1)!.status).toBe('failed');
  });

  test('is proven once KEDA has passed it on to its HPA', async () => {
    const apply = change({ timeoutMs: 8000 });
    await untilGeneration(scaledObject(), 2);
    await copyLabelsToHpa();
    expect(await apply).not.toHaveProperty('unproven');
  });

  test('is unproven if KEDA gives no sign', async () => {
    const { unproven } = await change({ timeoutMs: 1000 });
    expect(unproven).toMatchObject([{ object: { kind: 'ScaledObject' }, reason: expect.stringMatching(/confirmed/) }]);
  });

  test('is not failed early for what was wrong with the one before', async () => {
    await report(UNREACHABLE);
    expect((await failureOf(change({ timeoutMs: 1000 }))).message).toContain('was not ready after 1 s');
  });
});

describe('new code at zero pods', () => {
  const pods = () => box.list(object('v1', 'Pod', ''));
  async function change(options = {}, keda = {}) {
    const { generation } = (await box.get(deployment())).metadata;
    const apply = box.apply(appOf({ VERSION: '2' }, keda).objects, { ...waiting, timeoutMs: 20_000, ...options });
    await untilGeneration(deployment(), generation + 1);
    await box.setStatus(deployment(), {});
    return apply;
  }
  const runTrial = async (status: object) => {
    const pod = await eventually(async () => (await pods())[0]);
    await box.setStatus(pod, status);
    return pod;
  };

  test('is proven in one pod, which is removed again', async () => {
    const [outcome, pod] = await Promise.all([change(), runTrial({ conditions: [{ type: 'Ready', status: 'True' }] })]);
    expect(outcome).not.toHaveProperty('unproven');
    expect(pod.spec.containers[0].env).toContainEqual({ name: 'VERSION', value: '2' });
    expect(pod.metadata.labels).toMatchObject({ 'cdk8s-fn/function': 'api' });
    expect([await pods(), (await box.get(deployment())).spec.replicas]).toEqual([[], 0]);
  });

  test('fails the apply if that pod cannot start', async () => {
    const state = { waiting: { reason: 'InvalidImageName' } };
    const broken = { containerStatuses: [{ name: 'function', ready: false, restartCount: 0, state }] };
    const [{ message }] = await Promise.all([failureOf(change()), runTrial(broken)]);
    expect(message).toMatch(/^The new version of Deployment \S+ does not start.*InvalidImageName/);
    expect(await pods()).toEqual([]);
  });

  test('is unproven if that pod finds no node', async () => {
    const unscheduled = { conditions: [{ type: 'PodScheduled', status: 'False', message: 'no GPU' }] };
    const [{ unproven }] = await Promise.all([change({ timeoutMs: 3000 }), runTrial(unscheduled)]);
    expect(unproven![0].reason).toMatch(/its trial did not finish.*no GPU/);
  });

  test('is unproven if no pod may be created', async () => {
    proxy.on(
      ({ url }) => url.includes('/pods?fieldManager'),
      (exchange) => exchange.fail(403, { message: 'exceeded quota' }),
    );
    const { unproven } = await change({ cluster: proxy.cluster });
    expect(unproven![0].reason).toBe('it has no pods, and none could be started. exceeded quota');
  });

  test('is unproven, and not started, while KEDA is paused', async () => {
    const { unproven } = await change({}, { pausedAt: 0 });
    expect(unproven).toMatchObject([{ object: { kind: 'Deployment' }, reason: 'no pod has run the new version.' }]);
    expect(box.events).toContainEqual({ type: 'info', message: expect.stringMatching(/^Unproven: Deployment/) });
  });
});

test('a raised minimum is waited for, from zero too', async () => {
  const { message } = await failureOf(box.apply(appOf({}, { min: 2 }).objects, { ...waiting, timeoutMs: 500 }));
  expect(message).toContain('its autoscaler has yet to scale it to 2');
});

test('invoke gives advice that KEDA does not undo', async () => {
  const { message } = await failureOf(invoke(box.cluster, { namespace: box.namespace, name: 'api' }));
  expect(message).toMatch(/KEDA holds it at zero.*pausedAt: 1/);
});
