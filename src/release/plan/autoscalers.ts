import type { Autoscaler, Desired, Step } from './change-set';
import { Kind, isKind } from '../../contract/kinds';
import { tolerate } from '../../kube/client/api-error';
import { Builtin } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { LiveObject, at, controllerOf, keyOf } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import { wakerOf } from '../../topology';
import type { ReleaseContext } from '../context';
import type { Member } from '../store/format';

/** The key of the workload that an HPA or a ScaledObject scales. */
export function scaleTargetOf(object: KubeObject): string | undefined {
  if (!isKind(object, Kind.HPA, Kind.SCALED_OBJECT)) return undefined;
  const part = (name: string): string | undefined => at<string>(object, 'spec', 'scaleTargetRef', name);
  const { namespace } = object.metadata;
  return keyOf({
    apiVersion: String(part('apiVersion') || 'apps/v1'),
    kind: part('kind') || 'Deployment',
    namespace,
    name: part('name') ?? '',
  });
}

export function replicasOf(object: KubeObject | undefined): number | undefined {
  return at<number>(object, 'spec', 'replicas');
}

/**
 * Marks the workloads that an autoscaler scales, whether it is among the manifests or was made by someone else.
 * @param leaving The members that are no longer in the manifests.
 */
export async function withAutoscalers(
  context: ReleaseContext,
  desired: readonly Desired[],
  leaving: readonly Member[],
): Promise<Desired[]> {
  const namespaces = new Set(
    desired.flatMap(({ address, manifest }) =>
      replicasOf(manifest.object) === undefined ? [] : (address.namespace ?? []),
    ),
  );
  const listings = await mapConcurrently(namespaces, (namespace) =>
    context.api.list({ resource: Builtin.HPA, namespace }).catch(tolerate(403)),
  );

  const desiredKeys = new Set(desired.map(({ key }) => key));
  const leavingUids = new Set(leaving.map(({ uid }) => uid));
  const stays = (hpa: LiveObject): boolean =>
    !leavingUids.has(hpa.metadata.uid) && !leavingUids.has(controllerOf(hpa)?.uid ?? '');
  const others = listings
    .flatMap((listing) => listing?.items ?? [])
    .filter((hpa) => stays(hpa) && !desiredKeys.has(keyOf(hpa)));

  const byTarget = new Map<string, Autoscaler>();
  for (const hpa of others) byTarget.set(scaleTargetOf(hpa)!, { ...autoscalerOf(hpa), atZero: 'stays' });
  for (const {
    key,
    manifest: { object },
  } of desired) {
    const waker = wakerOf(object);
    // It names no other object, as a change to the waker is no change to each of its functions.
    if (waker) byTarget.set(key, { key, minimum: waker.min, atZero: 'wakes' });
    const target = scaleTargetOf(object);
    if (target) byTarget.set(target, autoscalerOf(object));
  }
  return desired.map((item) => {
    const autoscaler = byTarget.get(item.key);
    if (!autoscaler) return item;
    const isStopped = autoscaler.atZero === 'stalls' && replicasOf(item.manifest.object) === 0;
    return { ...item, autoscaler: isStopped ? { ...autoscaler, atZero: 'stays' } : autoscaler };
  });
}

/** Plans to start a workload that its HPA would leave with no pods for ever. */
export function withWaking(step: Step): Step {
  const wakesTo = step.action !== 'replace' && wakingCountOf(step.desired, step.live);
  return wakesTo ? { ...step, action: 'update', wakesTo } : step;
}

export function wakingCountOf({ autoscaler }: Desired, live: LiveObject | undefined): number | undefined {
  return autoscaler?.atZero === 'stalls' && autoscaler.minimum > 0 && replicasOf(live) === 0
    ? autoscaler.minimum
    : undefined;
}

function autoscalerOf(object: KubeObject): Autoscaler {
  const key = keyOf(object);
  const count = (field: string): number | undefined => at<number>(object, 'spec', field);
  if (isKind(object, Kind.HPA)) return { key, minimum: Number(count('minReplicas') ?? 1) || 0, atZero: 'stalls' };
  const pause = (name: string): string | undefined => object.metadata.annotations?.[`autoscaling.keda.sh/${name}`];
  const pausedAt = pause('paused-replicas');
  if (pausedAt !== undefined || [pause('paused'), pause('paused-scale-out')].includes('true')) {
    const minimum = Number(pausedAt) || 0;
    return { key, minimum, atZero: minimum > 0 ? 'wakes' : 'stays' };
  }
  return { key, minimum: Number(count('idleReplicaCount') ?? count('minReplicaCount')) || 0, atZero: 'wakes' };
}
