import type { Autoscaler, Desired } from './work';
import { tolerate } from '../cluster/api-error';
import { Builtin } from '../cluster/resources';
import { mapConcurrently } from '../concurrency';
import { Kind, isKind } from '../kube/kinds';
import { LiveObject, at, controllerOf, keyOf } from '../kube/object';
import type { Member } from '../record/format';
import type { Session } from '../session';
import type { KubeObject } from '../types';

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
  session: Session,
  desired: readonly Desired[],
  leaving: readonly Member[],
): Promise<Desired[]> {
  const namespaces = new Set(
    desired.flatMap(({ address, manifest }) =>
      replicasOf(manifest.object) === undefined ? [] : (address.namespace ?? []),
    ),
  );
  const listings = await mapConcurrently(namespaces, (namespace) =>
    session.api.list({ resource: Builtin.HPA, namespace }).catch(tolerate(403)),
  );

  const desiredKeys = new Set(desired.map(({ key }) => key));
  const leavingUids = new Set(leaving.map(({ uid }) => uid));
  const stays = (hpa: LiveObject): boolean =>
    !leavingUids.has(hpa.metadata.uid) && !leavingUids.has(controllerOf(hpa)?.uid ?? '');
  const others = listings
    .flatMap((listing) => listing?.items ?? [])
    .filter((hpa) => stays(hpa) && !desiredKeys.has(keyOf(hpa)));

  const byTarget = new Map<string, Autoscaler>();
  for (const object of [...others, ...desired.map(({ manifest }) => manifest.object)]) {
    const target = scaleTargetOf(object);
    if (target) byTarget.set(target, { key: keyOf(object), minimum: minimumOf(object) });
  }
  return desired.map((item) => (byTarget.has(item.key) ? { ...item, autoscaler: byTarget.get(item.key) } : item));
}

function minimumOf(autoscaler: KubeObject): number {
  if (isKind(autoscaler, Kind.HPA)) return Number(at(autoscaler, 'spec', 'minReplicas') ?? 1) || 0;
  const isPaused = Object.keys(autoscaler.metadata.annotations ?? {}).some((key) =>
    key.startsWith('autoscaling.keda.sh/paused'),
  );
  return isPaused
    ? 0
    : Number(at(autoscaler, 'spec', 'idleReplicaCount') ?? at(autoscaler, 'spec', 'minReplicaCount')) || 0;
}
