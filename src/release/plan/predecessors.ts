import { replicasOf, scaleTargetOf } from './autoscalers';
import type { Desired } from './change-set';
import { Kind, isKind } from '../../contract/kinds';
import { LiveObject, listAt } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import { wakerOf } from '../../topology';

/** Returns a function that gives the keys of the objects that a stale object is in the way of. Such a stale object is deleted first. */
export function successorFinder(desired: readonly Desired[]): (staleObject: LiveObject) => string[] {
  const claimants = new Map<string, string[]>();
  for (const {
    key,
    manifest: { object },
  } of desired) {
    // A fixed count, or a waker's, would be undone by an autoscaler that is still there.
    const setsCount = replicasOf(object) !== undefined || wakerOf(object) !== undefined;
    const claims = [...claimsOf(object), ...(setsCount ? [`replicas ${key}`] : [])];
    for (const claim of claims) claimants.set(claim, [...(claimants.get(claim) ?? []), key]);
  }
  return (staleObject) => claimsOf(staleObject).flatMap((claim) => claimants.get(claim) ?? []);
}

/** What an object holds that only one object can. */
function claimsOf(object: KubeObject): string[] {
  const target = scaleTargetOf(object);
  if (target) return [`replicas ${target}`];
  // A Knative Service makes a Service of its own name.
  if (!isKind(object, Kind.SERVICE, Kind.KNATIVE_SERVICE)) return [];
  const nodePorts = listAt<{ nodePort?: number }>(object, 'spec', 'ports').flatMap(({ nodePort }) => nodePort || []);
  return [
    `service ${object.metadata.namespace}/${object.metadata.name}`,
    ...nodePorts.map((port) => `node port ${port}`),
  ];
}
