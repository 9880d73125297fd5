import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { Kind, ObjectType } from '../../../contract/kinds';
import { Checker } from '../../core/checks/checker';
import { StringMap } from '../../core/objects/metadata';
import { NetworkRules } from '../network-policy';
import { Pod } from '../pod/pod';
import { Server } from '../server';

/** The function that a way of scaling is bound to. */
export interface WorkloadContext {
  readonly scope: Construct;
  readonly pod: Pod;
  readonly server: Server;
  readonly network: NetworkRules;
  readonly annotations?: StringMap;
}

export interface Workload {
  readonly workload: ApiObject;
  readonly service?: ApiObject;
  readonly autoscaler?: ApiObject;
  readonly disruptionBudget?: ApiObject;
  /** Whether it can be at zero pods with nothing to wake it for a call. */
  readonly sleeps?: boolean;
  /** Whether the events that wait for it on JetStream wake it. */
  readonly followsBacklog?: boolean;
}

export interface ReplicaRange {
  readonly min: number;
  readonly max: number;
}

const DEFAULT_MAX = 10;

export function checkRange(check: Checker, options: Partial<ReplicaRange>, defaultMin: number): ReplicaRange {
  const min = check.integer('scaling.min', options.min ?? defaultMin);
  const max = check.integer('scaling.max', options.max, { min: 1 }) ?? Math.max(DEFAULT_MAX, min);
  if (max >= 1 && min > max) {
    check.fail(`\`scaling.min\` is ${min}, which is above \`scaling.max\`, ${max}. Lower the one or raise the other.`);
  }
  return { min, max };
}

/** Creates an object that has the function's name and labels. */
export function createObject(
  { scope, pod }: WorkloadContext,
  type: ObjectType,
  spec: object,
  annotations?: StringMap,
): ApiObject {
  return new ApiObject(scope, type.kind, {
    ...type,
    metadata: { name: pod.name, labels: pod.labels, annotations },
    spec,
  });
}

export function createDisruptionBudget(context: WorkloadContext, { min }: ReplicaRange): ApiObject | undefined {
  if (!(min >= 2)) return undefined;
  return createObject(context, Kind.DISRUPTION_BUDGET, {
    selector: { matchLabels: context.pod.selector },
    maxUnavailable: 1,
    // A function that is broken must not block the draining of a node.
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
  });
}

export function checkClaims({ scope, pod }: WorkloadContext, { max }: ReplicaRange): void {
  for (const { name } of pod.volumes.claims.filter(({ shared }) => !shared && max > 1)) {
    new Checker(scope).fail(
      `Up to ${max} pods mount the claim "${name}", which may be ReadWriteOnce, so those on other ` +
        'nodes would never start. Run one pod, as with Scaling.fixed(1), or use a ReadWriteMany claim. ' +
        'If an imported claim is one, say so with Mount.claim(claim, { shared: true }).',
    );
  }
}
