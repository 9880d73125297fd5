import { inNamespace, keyOf } from './endpoints';
import type { FunctionNode, JobLimits, Named, PodSpec, WorkflowNode } from './model';
import { jsonVariable, type KubeObject, type Metadata, type Objects, topologyOf } from './objects';
import { SIDECAR } from '../contract/child';
import { isKind, Kind, type ObjectType } from '../contract/kinds';
import { Label } from '../contract/labels';
import { allContainersOf, worksOnObject } from '../contract/object-job';
import { FUNCTION_CONTAINER } from '../contract/pod-layout';
import { NAMESPACE_PLACEHOLDER, type RuntimeConfig, RuntimeEnv } from '../contract/runtime-config';
import type { Endpoint, FunctionTopology, WakerTopology, WorkflowTopology } from '../contract/topology';

interface WorkloadSpec {
  readonly template: { readonly spec: PodSpec };
}

export interface JobTemplate {
  readonly metadata?: Partial<Metadata>;
  readonly spec: WorkloadSpec & { readonly backoffLimit?: number; readonly activeDeadlineSeconds?: number };
}

export function readFunctions(objects: Objects): FunctionNode[] {
  const servers = [...objects.of<WorkloadSpec>(Kind.DEPLOYMENT), ...objects.of<WorkloadSpec>(Kind.KNATIVE_SERVICE)].map(
    (object) => nodeOf(object, object.metadata, object.spec),
  );
  const jobs = [
    ...objects.of<{ job?: JobTemplate }>(Kind.JOB_SINK).map((sink) => jobOf(sink, sink.spec.job)),
    ...objects.of<{ jobTemplate?: JobTemplate }>(Kind.CRON_JOB).map((cron) => jobOf(cron, cron.spec.jobTemplate)),
  ];
  // A job function is in the object of each trigger that runs it.
  const nodes = [...servers, ...jobs].filter((node) => node !== undefined);
  return [...new Map(nodes.map((node) => [keyOf(node.endpoint), node])).values()];
}

/** The waker of a function's Deployment, for a reader that needs no more of it. */
export function wakerOf(
  workload: (ObjectType & { readonly metadata: Partial<Metadata> }) | undefined,
): WakerTopology | undefined {
  if (workload === undefined || !isKind(workload, Kind.DEPLOYMENT)) return undefined;
  try {
    return topologyOf<FunctionTopology>(workload as KubeObject, workload.metadata)?.waker;
  } catch {
    // `apply` also takes manifests that it cannot read as an app.
    return undefined;
  }
}

/** Kubernetes tries a Job seven times unless told otherwise. */
export function limitsOf({ spec: { backoffLimit = 6, activeDeadlineSeconds } }: JobTemplate): JobLimits {
  return { retries: backoffLimit, deadlineMs: activeDeadlineSeconds && activeDeadlineSeconds * 1000 };
}

function jobOf(owner: KubeObject, template: JobTemplate | undefined): FunctionNode | undefined {
  return template?.spec && nodeOf(owner, template.metadata, template.spec, limitsOf(template));
}

/** Readers take the first container for the function's. In a job that uploads files, that is an init container. */
function withoutTransfers(pod: PodSpec): PodSpec {
  if (!worksOnObject(pod)) return pod;
  const containers = allContainersOf(pod).filter(({ name }) => name === FUNCTION_CONTAINER);
  return { ...pod, initContainers: undefined, containers };
}

function nodeOf(
  owner: KubeObject,
  metadata: Partial<Metadata> | undefined,
  spec: WorkloadSpec,
  job?: JobLimits,
): FunctionNode | undefined {
  const name = metadata?.labels?.[job ? Label.JOB : Label.FUNCTION];
  const topology = topologyOf<FunctionTopology>(owner, metadata);
  if (name === undefined || topology === undefined) return undefined;
  const { namespace } = owner.metadata;
  const placed = <T extends { to: Endpoint }>(grant: T): T => ({ ...grant, to: inNamespace(grant.to, namespace) });
  const pod = withoutTransfers(spec.template.spec);
  const sidecar = pod.containers.find((container) => container.name === SIDECAR.container);
  return {
    kind: job ? 'job' : 'function',
    name,
    namespace,
    endpoint: { kind: job ? 'JobSink' : 'Service', name, namespace },
    runtime: topology.runtime,
    replyType: topology.replyType,
    publishes: (topology.publishes ?? []).map(placed),
    invokes: (topology.invokes ?? []).map(placed),
    config: jsonVariable<RuntimeConfig>(owner, sidecar ?? pod.containers[0], RuntimeEnv.CONFIG),
    waker: topology.waker,
    pod,
    job,
    workflow: topology.workflow && workflowOf({ name, namespace }, topology.workflow),
  };
}

function workflowOf(named: Named, { dispatcher, storedAs, url, routes = [] }: WorkflowTopology): WorkflowNode {
  return {
    kind: 'workflow',
    ...named,
    endpoint: { kind: 'Workflow', ...named },
    server: { kind: 'Service', ...named },
    dispatcher: { name: dispatcher.name, namespace: dispatcher.namespace ?? named.namespace },
    storedAs,
    url: url.replaceAll(NAMESPACE_PLACEHOLDER, named.namespace ?? 'default'),
    routes,
  };
}
