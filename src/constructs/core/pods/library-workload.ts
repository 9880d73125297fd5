import { ApiObject, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { Kind, ObjectType } from '../../../contract/kinds';
import { Checker } from '../checks/checker';
import { StringMap } from '../objects/metadata';

// What the workloads that run this library's own programs have in common.

export interface Workload {
  readonly scope: Construct;
  readonly name: string;
  readonly labels: StringMap;
}

export function createObject({ scope, name, labels }: Workload, type: ObjectType, fields: object = {}): ApiObject {
  return new ApiObject(scope, `${name}-${type.kind}`, { ...type, metadata: { name, labels }, ...fields });
}

/**
 * Renders at synth, when all triggers are known. It also lets `Cluster.configure` follow the `JetStream`, as it must
 * to name it in a default class.
 */
export function late(scope: Construct, render: () => unknown): object {
  // What is reported while cdk8s resolves a Lazy comes too late.
  new Checker(scope).atSynth(render);
  return Lazy.any({ produce: render });
}

export function createDisruptionBudget(workload: Workload): void {
  const spec = {
    selector: { matchLabels: workload.labels },
    maxUnavailable: 1,
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
  };
  createObject(workload, Kind.DISRUPTION_BUDGET, { spec });
}

/** Only a preference, so that three pods also start on a cluster of one node. */
export function antiAffinityOf({ labels }: Workload): object {
  const terms = ['kubernetes.io/hostname', 'topology.kubernetes.io/zone'].map((topologyKey) => ({
    weight: 100,
    podAffinityTerm: { topologyKey, labelSelector: { matchLabels: labels } },
  }));
  return { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: terms } };
}
