import { Scaling } from '../../../src';
import type { Connection } from '../../../src/kube/client/connect';
import { deployment, hpa, scaledObject, service } from '../../runner/support/objects';
import { eventually } from '../../runner/support/sandbox';
import { fn, IMAGE, synth } from '../../support/synth';
import { adminUser, connectAs } from '../support/api-sandbox';
import { Controllers } from '../support/controllers';
import { box } from '../support/world';

const SCALINGS = {
  onDemand: () => Scaling.onDemand(),
  fixed: () => Scaling.fixed(1),
  stopped: () => Scaling.fixed(0),
  hpa: () => Scaling.autoscaled(),
  keda: () => Scaling.keda({ min: 0, scalers: [{ type: 'redis', metadata: { address: 'redis:6379' } }] }),
  knative: () => Scaling.knative(),
};
type Name = keyof typeof SCALINGS;
const objectsOf = (name: Name, props = {}) =>
  synth((chart) => fn(chart, 'api', { ...props, scaling: SCALINGS[name]() }), { namespace: box.namespace }).objects;
const replicas = async () => (await box.get(deployment('api')))?.spec.replicas;

async function withControllers(work: () => Promise<unknown>) {
  const controllers = new Controllers(box);
  await work().finally(() => controllers.stop());
}

test('no count that a waker writes is drift, and an apply keeps it', async () => {
  await box.apply(objectsOf('onDemand'));
  for (const count of [0, 4]) {
    await box.scale(deployment('api'), count);
    expect((await box.diff(objectsOf('onDemand'))).hasChanges).toBe(false);
    await box.apply(objectsOf('onDemand', { env: { COUNT: `${count}` } }));
    expect(await replicas()).toBe(count);
    await box.apply(objectsOf('onDemand'));
  }
});

test.each<[Name, Name, number | undefined]>([
  ['fixed', 'onDemand', 1],
  ['hpa', 'onDemand', 1],
  ['keda', 'onDemand', 0],
  ['knative', 'onDemand', 1],
  ['onDemand', 'hpa', 1],
  ['onDemand', 'fixed', 1],
  ['onDemand', 'stopped', 0],
  ['onDemand', 'knative', undefined],
])('%s becomes %s, with nothing left over', async (from, to, count) => {
  await box.apply(objectsOf(from));
  if (from === 'onDemand' || from === 'keda') await box.scale(deployment('api'), 0);
  await withControllers(() => box.apply(objectsOf(to)));
  expect(await replicas()).toBe(count);
  expect([await box.get(hpa('api')), await box.get(scaledObject('api'))].map(Boolean)).toEqual([to === 'hpa', false]);
  expect((await box.diff(objectsOf(to))).hasChanges).toBe(false);
});

test('a move whose pods never get ready keeps a Service that reaches the old and the new, until the next apply', async () => {
  const [fixed, onDemand] = [objectsOf('fixed', IMAGE), objectsOf('onDemand', IMAGE)];
  await box.apply(fixed);
  await expect(box.apply(onDemand, { timeoutMs: 500, rollback: false })).rejects.toThrow(/was not ready/);
  const bridge = { selector: { 'cdk8s-fn/function': 'api' }, ports: [{ port: 80, targetPort: 8080 }] };
  expect((await box.get(service('api'))).spec).toMatchObject(bridge);

  await withControllers(() => box.apply(onDemand));
  const { metadata, spec } = await box.get(service('api'));
  expect([metadata.labels['cdk8s-fn/handover'], spec.selector]).toEqual([undefined, { 'serves.cdk8s-fn/api': 'true' }]);
});

test('a change of waker is refused, and the way round works', async () => {
  const renamed = JSON.parse(JSON.stringify(objectsOf('onDemand')).replaceAll('app-waker', 'shop-waker'));
  await box.apply(objectsOf('onDemand'));
  await expect(box.apply(renamed)).rejects.toThrow(/from the waker "app-waker" to "shop-waker".*Scaling.fixed\(1\)/);
  await withControllers(async () => {
    await box.apply(objectsOf('fixed'));
    await box.apply(renamed);
  });
  expect((await box.get(service('api'))).metadata.labels['cdk8s-fn/woken-by']).toBe('shop-waker');
});

test("the waker's account may scale its functions and label its pods, and no others", async () => {
  const { objects, one } = synth((chart) => [fn(chart, 'api', { scaling: Scaling.onDemand() }), fn(chart, 'other')], {
    namespace: box.namespace,
  });
  await box.apply(objects);
  const account = (await connectAs({
    ...adminUser,
    as: `system:serviceaccount:${box.namespace}:app-waker`,
  })) as Connection;
  const may = async (verb: string, group: string, resource: string, name?: string, subresource?: string) => {
    const body = {
      spec: { resourceAttributes: { namespace: box.namespace, verb, group, resource, name, subresource } },
    };
    const path = '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews';
    return ((await account.transport().json({ method: 'POST', path, body })) as any).status.allowed;
  };
  try {
    await eventually(() => may('patch', 'apps', 'deployments', 'api', 'scale'));
    const own = `app-waker-${one('StatefulSet').spec.ordinals.start}`;
    expect(
      await Promise.all([may('patch', '', 'pods', own), may('watch', 'discovery.k8s.io', 'endpointslices')]),
    ).toEqual([true, true]);
    const refused = [
      may('patch', 'apps', 'deployments', 'other', 'scale'),
      may('patch', 'apps', 'deployments', 'api'),
      may('patch', '', 'pods', 'api-abc'),
      may('list', '', 'pods'),
      may('patch', 'discovery.k8s.io', 'endpointslices'),
    ];
    expect(await Promise.all(refused)).not.toContain(true);
  } finally {
    account.close();
  }
});
