import { Label } from './labels';

// A gate holds new pods back until a job that runs before the rollout has succeeded, whatever applies the manifests.
// It is a ConfigMap that is empty in the manifests. Each pod that waits has a variable from a key that stands for its own
// template, and the kubelet starts no container whose key is missing. A key is added once the job has succeeded, and stays.
// `apply` adds the keys itself. Under any other tool a small Job does, which is called the opener.
// A job that runs after the rollout has a gate too, which holds its own pod back until the functions have rolled out.

/** Values of `Label.ROLLOUT`. */
export const GateRole = { GATE: 'gate', OPENER: 'opener' } as const;

/** With a number after it, the name of the variable that waits. */
export const GATE_VARIABLE = 'CDK8S_FN_GATE_';

/** On a rollout trigger's Job: a digest of its pod, so that the success of an earlier version opens nothing. */
export const JOB_VERSION_ANNOTATION = 'cdk8s-fn/job-version';

/** On a function's workload that a job waits for: a digest of its pod, so that an earlier rollout opens nothing. */
export const POD_VERSION_ANNOTATION = 'cdk8s-fn/pod-version';

/** Writes the keys. The manager that applies the empty gate would take them away again. */
export const GATE_MANAGER = 'cdk8s-fn-gate';

/** The variable that holds an `OpenerConfig`. */
export const OPENER_VARIABLE = 'CDK8S_FN_OPENER';

/** What names no namespace is in the opener's own. */
export type OpenerConfig = { readonly gate: string; readonly keys: readonly string[] } & (
  { readonly job: AwaitedJob } | { readonly workloads: readonly AwaitedWorkload[] }
);

export interface AwaitedJob {
  readonly name: string;
  readonly namespace?: string;
  readonly version: string;
}

export interface AwaitedWorkload {
  /** A `Service` is one of Knative Serving. */
  readonly kind: 'Deployment' | 'Service';
  readonly name: string;
  readonly version: string;
}

export interface GateKey {
  /** The gate's name. */
  readonly name: string;
  readonly key: string;
}

interface Container {
  readonly env?: readonly { readonly name: string; readonly valueFrom?: { readonly configMapKeyRef?: GateKey } }[];
}

/** Besides the keys in use. Pods of earlier versions need theirs to start again. */
const KEPT_KEYS = 2000;

export function isGateVariable({ name }: { readonly name: string }): boolean {
  return name.startsWith(GATE_VARIABLE);
}

export function isOfOpener(object: { readonly metadata?: { readonly labels?: Record<string, string> } }): boolean {
  return object.metadata?.labels?.[Label.ROLLOUT] === GateRole.OPENER;
}

/** What a pod waits for. */
export function gateKeysOf(podSpec: unknown): GateKey[] {
  const [container] = (podSpec as { containers?: readonly Container[] } | undefined)?.containers ?? [];
  return (container?.env ?? []).filter(isGateVariable).flatMap(({ valueFrom }) => valueFrom?.configMapKeyRef ?? []);
}

/** The merge patch that lets these versions start, or nothing if they already may. Each value is the time of opening. */
export function openingPatch(
  data: Readonly<Record<string, string>> | undefined,
  keys: readonly string[],
  now: Date,
  keptKeys: number = KEPT_KEYS,
): { data: Record<string, string | null> } | undefined {
  if (keys.every((key) => data?.[key] !== undefined)) return undefined;
  const inUse = new Set(keys);
  const expired = Object.entries(data ?? {})
    .filter(([key]) => !inUse.has(key))
    .sort(([, a], [, b]) => Date.parse(b) - Date.parse(a))
    .slice(keptKeys);
  return {
    data: Object.fromEntries([...expired.map(([key]) => [key, null]), ...keys.map((key) => [key, now.toISOString()])]),
  };
}
