import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { Builtin } from '../../kube/client/resources';
import type { LiveObject } from '../../kube/objects/object';
import { wakerOf } from '../../topology';
import type { NamespacesContext } from '../context';
import { jobOf } from '../find';
import type { PodSet } from '../pods';
import { WORKLOADS, listMatching } from '../query';

/** What a pod is known by. A job function's pod has its trigger's label too, so the first of these counts. */
const OWNER_LABELS = [Label.FUNCTION, Label.JOB, Label.TRIGGER, Label.DISPATCHER, Label.WAKER];
const LIBRARY_WORKLOADS = [
  { kind: Kind.DEPLOYMENT, labelSelector: Label.CONNECTOR },
  { kind: Kind.DEPLOYMENT, labelSelector: Label.DISPATCHER },
  { kind: Kind.STATEFUL_SET, labelSelector: Label.WAKER },
];

/** The pods of all functions, job functions, triggers, dispatchers and wakers in a scope. No pod is in two sets. */
export async function podSetsOfApp(context: NamespacesContext): Promise<PodSet[]> {
  const workloads = context.release && (await workloadsOf(context));
  return context.namespaces.flatMap((namespace) =>
    OWNER_LABELS.flatMap((label, index) => {
      const others = OWNER_LABELS.slice(0, index).map((earlier) => `!${earlier}`);
      if (!workloads) return { namespace, labelSelector: [label, ...others].join() };
      // A pod does not say which release it belongs to.
      const names = namesIn(workloads, namespace, label);
      return names.length > 0 ? { namespace, labelSelector: [`${label} in (${names.join()})`, ...others].join() } : [];
    }),
  );
}

/** The name of the function, job function, trigger, dispatcher or waker that a pod of those sets runs. */
export function ownerOf({ metadata: { labels = {} } }: LiveObject): string {
  const label = OWNER_LABELS.find((key) => labels[key] !== undefined)!;
  return label === Label.DISPATCHER ? `${labels[label]}-dispatcher` : labels[label];
}

/** The pods of the connector, dispatcher or waker that `ownerOf` gives this name. */
export async function podSetsOfLibrary(context: NamespacesContext, name: string): Promise<PodSet[]> {
  const workloads = await listMatching(
    context,
    LIBRARY_WORKLOADS,
    `"${name}" may be a connector, dispatcher or waker.`,
  );
  return workloads
    .filter((workload) => ownerOf(workload) === name)
    .flatMap(({ metadata: { namespace, labels } }) =>
      LIBRARY_WORKLOADS.filter(({ labelSelector: label }) => label in labels!).map(({ labelSelector: label }) => ({
        namespace: namespace!,
        labelSelector: `${label}=${labels![label]}`,
      })),
    );
}

function workloadsOf(context: NamespacesContext): Promise<LiveObject[]> {
  const dispatchers = { kind: Builtin.DEPLOYMENT, labelSelector: Label.DISPATCHER, isRequired: true };
  return listMatching(context, [...WORKLOADS, dispatchers], 'These logs may be incomplete.');
}

function namesIn(workloads: readonly LiveObject[], namespace: string, label: string): string[] {
  const names = workloads
    .filter(({ metadata }) => metadata.namespace === namespace)
    .flatMap((object) => nameIn(object, label) ?? []);
  return [...new Set(names)];
}

function nameIn(workload: LiveObject, label: string): string | undefined {
  if (label === Label.WAKER) return wakerOf(workload)?.name;
  return workload.metadata.labels?.[label] ?? (label === Label.JOB ? jobOf(workload) : undefined);
}
