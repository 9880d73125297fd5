import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { podTemplateOf } from '../../contract/pod-template';
import type { Api } from '../../kube/client/api';
import { tolerate } from '../../kube/client/api-error';
import { served } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { LiveObject, at, keyOf } from '../../kube/objects/object';
import { referencesOf } from '../../kube/pods/references';
import { MissingReferences } from '../../kube/readiness/missing-references';

/** Says why the next pod of some objects cannot start. */
export type StartProblems = (objects: readonly LiveObject[]) => string[];

/** Looks at the workloads that may have no pod, and so no pod that could show it. */
export async function findStartProblems(api: Api, objects: readonly LiveObject[]): Promise<StartProblems> {
  const workloads = objects.filter(mayHaveNoPod);
  const missing = new MissingReferences(api, await listCode(api, workloads));
  const lacks = new Map(
    await mapConcurrently(workloads, async (object) => [object, await missing.of(object)] as const),
  );
  return (some) =>
    [...new Set(some.flatMap((object) => lacks.get(object) ?? []))].map(
      (lack) => `It cannot start a pod, because ${lack}`,
    );
}

/** One list for each namespace spares reading each function's code, only to see that it is there. */
async function listCode(api: Api, workloads: readonly LiveObject[]): Promise<[string, LiveObject][]> {
  const references = workloads.flatMap((workload) => referencesOf(podTemplateOf(workload)?.spec));
  const readByKey = new Set(references.filter(({ keys }) => keys).map(({ name }) => name));
  const namespaces = new Set(workloads.map(({ metadata }) => metadata.namespace));
  const resource = served(Kind.CONFIG_MAP);
  const lists = await mapConcurrently([...namespaces], (namespace) =>
    api.list({ resource, namespace }, { labelSelector: Label.CONTENT }, { metadataOnly: true }).catch(tolerate(403)),
  );
  return lists
    .flatMap((list) => list?.items ?? [])
    .filter(({ metadata }) => !readByKey.has(metadata.name))
    .map((object) => [keyOf({ ...resource, ...object.metadata }), object]);
}

function mayHaveNoPod(object: LiveObject): boolean {
  const labels = podTemplateOf(object)?.metadata?.labels;
  if (object.metadata.ownerReferences?.length || !(labels?.[Label.FUNCTION] ?? labels?.[Label.JOB])) return false;
  return isKind(object, Kind.DEPLOYMENT) ? at(object, 'spec', 'replicas') === 0 : !isKind(object, Kind.JOB);
}
