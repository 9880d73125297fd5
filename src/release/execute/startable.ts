import type { Inventory } from './inventory';
import { Kind, groupOf, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { podTemplateOf } from '../../contract/pod-template';
import { mapConcurrently, sleep } from '../../kube/concurrency';
import { errorOf } from '../../kube/errors';
import { LiveObject, at, describe } from '../../kube/objects/object';
import { MissingReferences } from '../../kube/readiness/missing-references';
import type { ReleaseContext } from '../context';
import { ChangeSet, Step, isDeleted, objectOf } from '../plan/change-set';
import { contentNameOf } from '../plan/code-in-use';

/** As long as a pod may lack a Secret. */
const GRACE_MS = 15_000;
const POLL_MS = 1000;

/** Fails if a workload that may have no pod now names a Secret, a ConfigMap or a key that its pods will not find. */
export async function assertStartable(
  context: ReleaseContext,
  changeSet: ChangeSet,
  steps: readonly Step[],
  inventory: Inventory,
): Promise<void> {
  const workloads = steps.filter((step) => mayHaveNoPod(step, inventory.liveOf(step)!)).map(objectOf);
  if (workloads.length === 0) return;
  const known = [
    ...changeSet.steps
      .filter((step) => contentNameOf(objectOf(step)) !== undefined)
      .map((step) => [step.desired.key, inventory.liveOf(step)] as const),
    ...changeSet.staleObjects.filter(isDeleted).map(({ key }) => [key, undefined] as const),
  ];
  const deadline =
    performance.now() + (changeSet.steps.some(mayWriteSecret) ? Math.min(GRACE_MS, context.timeoutMs) : 0);
  for (;;) {
    const missing = new MissingReferences(context.api, known);
    const found = await mapConcurrently(workloads, async (workload) =>
      (await missing.of(workload)).map((lack) => `${describe(workload)} cannot start a pod, because ${lack}`),
    );
    const problems = found.flat();
    if (problems.length === 0) return;
    if (performance.now() >= deadline) throw errorOf('not-ready', problems);
    await sleep(POLL_MS, context.api.signal);
  }
}

function mayHaveNoPod({ desired }: Step, live: LiveObject): boolean {
  if (podTemplateOf(live) === undefined) return false;
  if (isKind(live, Kind.JOB)) return at(live, 'spec', 'suspend') === true;
  // A rollout trigger's Job shows by itself whether it starts.
  if (isKind(live, Kind.CRON_JOB)) return live.metadata.labels?.[Label.ROLLOUT] === undefined;
  if (!isKind(live, Kind.DEPLOYMENT, Kind.STATEFUL_SET)) return true;
  return at(live, 'spec', 'replicas') === 0 || at(live, 'spec', 'paused') === true || desired.autoscaler?.minimum === 0;
}

/** A custom resource, such as a SealedSecret, may count as ready before its controller has written the Secret. */
function mayWriteSecret(step: Step): boolean {
  const group = groupOf(objectOf(step).apiVersion);
  return step.action !== 'unchanged' && group.includes('.') && !/(k8s\.io|knative\.dev|keda\.sh)$/.test(group);
}
