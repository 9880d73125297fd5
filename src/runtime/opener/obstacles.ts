import {
  type AwaitedJob,
  type AwaitedWorkload,
  JOB_VERSION_ANNOTATION,
  POD_VERSION_ANNOTATION,
} from '../../contract/rollout-gate';
import { callKube, ownNamespace } from '../shared/kube-api';

// Each function here resolves with what keeps a gate shut, or with nothing.

interface ApiObject {
  readonly metadata: { readonly generation?: number; readonly annotations?: Record<string, string> };
  readonly spec: { readonly replicas?: number };
  readonly status?: {
    readonly conditions?: readonly { readonly type: string; readonly status: string }[];
    readonly observedGeneration?: number;
    readonly replicas?: number;
    readonly updatedReplicas?: number;
    readonly availableReplicas?: number;
  };
}

export async function jobObstacle({ name, namespace, version }: AwaitedJob): Promise<string | undefined> {
  const run = await callKube<ApiObject>(`/apis/batch/v1/namespaces/${namespace ?? ownNamespace()}/jobs/${name}`);
  if (run.metadata.annotations?.[JOB_VERSION_ANNOTATION] !== version) {
    return 'the Job is of another version. Delete it, and apply the manifests again';
  }
  if (is(run, 'Failed')) return 'the Job has failed. Mend it, or delete it and apply the manifests again';
  return is(run, 'Complete') ? undefined : 'the Job has not ended';
}

/** @param waiting Loses those that have rolled out, so that each round asks only for the others. */
export async function rolloutObstacle(waiting: Set<AwaitedWorkload>): Promise<string | undefined> {
  for (const workload of waiting) {
    const { kind, name, version } = workload;
    const [group, resource] = kind === 'Deployment' ? ['apps', 'deployments'] : ['serving.knative.dev', 'services'];
    const live = await callKube<ApiObject>(`/apis/${group}/v1/namespaces/${ownNamespace()}/${resource}/${name}`);
    if (live.metadata.annotations?.[POD_VERSION_ANNOTATION] !== version) return `${name} is of another version`;
    const isSeen = live.status?.observedGeneration === live.metadata.generation;
    if (!isSeen || !(kind === 'Deployment' ? hasOnlyNewPods(live) : is(live, 'Ready'))) {
      return `${name} has not rolled out`;
    }
    waiting.delete(workload);
  }
  return undefined;
}

function hasOnlyNewPods({ spec: { replicas: wanted = 1 }, status }: ApiObject): boolean {
  const { replicas = 0, updatedReplicas = 0, availableReplicas = 0 } = status ?? {};
  return replicas === updatedReplicas && availableReplicas >= wanted;
}

function is({ status }: ApiObject, condition: string): boolean {
  return status?.conditions?.some((it) => it.type === condition && it.status === 'True') ?? false;
}
