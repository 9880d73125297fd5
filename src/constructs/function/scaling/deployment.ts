import { Lazy } from 'cdk8s';
import { checkClaims, createDisruptionBudget, createObject, ReplicaRange, Workload, WorkloadContext } from './workload';
import { Kind } from '../../../contract/kinds';
import { Annotation } from '../../../contract/labels';

/** @param replicas Left out under an autoscaler, which every apply would otherwise undo. */
export function createDeployment(context: WorkloadContext, range: ReplicaRange, replicas?: number): Workload {
  const { pod, server } = context;
  checkClaims(context, range);
  // A new pod on another node would wait for the old one's volume, and the old one for the new pod.
  const holdsVolume = range.max <= 1 && pod.volumes.claims.some(({ shared }) => !shared);

  const workload = createObject(
    context,
    Kind.DEPLOYMENT,
    {
      replicas,
      selector: { matchLabels: pod.selector },
      // Older ReplicaSets would point at code that has been pruned.
      revisionHistoryLimit: 1,
      strategy: holdsVolume
        ? { type: 'Recreate' }
        : { type: 'RollingUpdate', rollingUpdate: { maxSurge: '25%', maxUnavailable: 0 } },
      template: Lazy.any({ produce: () => server.renderPod() }),
    },
    { ...context.annotations, [Annotation.TOPOLOGY]: Lazy.any({ produce: () => server.topology() }) },
  );

  return {
    workload,
    service: createObject(context, Kind.SERVICE, Lazy.any({ produce: () => server.serviceSpec })),
    disruptionBudget: createDisruptionBudget(context, range),
  };
}
