import type { Query } from './query';
import type { AutoscalerStatus } from './types';
import { Kind, isKind } from '../contract/kinds';
import { Builtin } from '../kube/client/resources';
import { LiveObject, at, keyOf } from '../kube/objects/object';
import { scaleTargetOf } from '../release/plan/autoscalers';
import { wakerOf } from '../topology';

export interface Autoscaler extends AutoscalerStatus {
  /** The HPA, the ScaledObject the Knative Service, or the Deployment that names a waker. */
  readonly object: LiveObject;
}

/** Someone else may have made a function's autoscaler. */
export const HPAS: Query = { kind: Builtin.HPA, isOutsideRelease: true };
export const SCALED_OBJECTS: Query = { kind: Kind.SCALED_OBJECT, isOutsideRelease: true };

const KEDA_DEFAULT_MAX = 100;

/** What decides how many pods a function has, if anything does. */
export function autoscalerOf(workload: LiveObject, candidates: readonly LiveObject[]): Autoscaler | undefined {
  if (isKind(workload, Kind.KNATIVE_SERVICE)) {
    const bound = (name: string): number =>
      Number(at(workload, 'spec', 'template', 'metadata', 'annotations', `autoscaling.knative.dev/${name}-scale`)) || 0;
    return { kind: 'knative', min: bound('min'), max: bound('max') || undefined, object: workload };
  }
  const waker = wakerOf(workload);
  if (waker) return { kind: 'on-demand', min: waker.min, max: waker.max, object: workload };
  const own = candidates.filter((candidate) => scaleTargetOf(candidate) === keyOf(workload));
  // KEDA scales through an HPA of its own.
  const object = own.find((candidate) => isKind(candidate, Kind.SCALED_OBJECT)) ?? own.at(0);
  if (!object) return undefined;
  const field = (name: string): number | undefined => at<number>(object, 'spec', name);
  return isKind(object, Kind.HPA)
    ? { kind: 'hpa', min: field('minReplicas') ?? 1, max: field('maxReplicas'), object }
    : { kind: 'keda', min: field('minReplicaCount') ?? 0, max: field('maxReplicaCount') ?? KEDA_DEFAULT_MAX, object };
}
