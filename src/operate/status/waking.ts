import { LiveObject, at, conditionOf } from '../../kube/objects/object';
import { isServing } from '../pods';

/** A pod that is not ready by then has a problem. */
const WAKING_MS = 30_000;

/** Whether all that an on-demand function lacks is a new pod's first probe. Its waker holds calls meanwhile, or already passes them on. */
export function isWaking(workload: LiveObject, pods: readonly LiveObject[]): boolean {
  const starting = pods.filter((pod) => !isServing(pod));
  const isRolledOut = conditionOf(workload, 'Progressing')?.reason === 'NewReplicaSetAvailable';
  return isRolledOut && starting.length > 0 && starting.every(isFresh);
}

function isFresh(pod: LiveObject): boolean {
  const containers = at<{ restartCount: number }[]>(pod, 'status', 'containerStatuses') ?? [];
  const ageMs = Date.now() - Date.parse(at<string>(pod, 'metadata', 'creationTimestamp')!);
  return ageMs < WAKING_MS && containers.every(({ restartCount }) => restartCount === 0);
}
