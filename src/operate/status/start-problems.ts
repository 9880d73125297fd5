import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { podTemplateOf } from '../../contract/pod-template';
import type { Api } from '../../kube/client/api';
import { mapConcurrently } from '../../kube/concurrency';
import { LiveObject, at } from '../../kube/objects/object';
import { MissingReferences } from '../../kube/readiness/missing-references';

/** Says why the next pod of some objects cannot start. */
export type StartProblems = (objects: readonly LiveObject[]) => string[];

/** Looks at the workloads that may have no pod, and so no pod that could show it. */
export async function findStartProblems(api: Api, objects: readonly LiveObject[]): Promise<StartProblems> {
  const missing = new MissingReferences(api);
  const workloads = objects.filter(mayHaveNoPod);
  const lacks = new Map(
    await mapConcurrently(workloads, async (object) => [object, await missing.of(object)] as const),
  );
  return (some) =>
    [...new Set(some.flatMap((object) => lacks.get(object) ?? []))].map(
      (lack) => `It cannot start a pod, because ${lack}`,
    );
}

function mayHaveNoPod(object: LiveObject): boolean {
  const labels = podTemplateOf(object)?.metadata?.labels;
  if (object.metadata.ownerReferences?.length || !(labels?.[Label.FUNCTION] ?? labels?.[Label.JOB])) return false;
  return isKind(object, Kind.DEPLOYMENT) ? at(object, 'spec', 'replicas') === 0 : !isKind(object, Kind.JOB);
}
