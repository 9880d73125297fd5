import { Attempt } from './attempt';
import { deleteAll } from './delete';
import { pauseKeptSources } from './pause';
import { Discovery } from '../../kube/client/discovery';
import { mapConcurrently } from '../../kube/concurrency';
import { errorOf, messageOf } from '../../kube/errors';
import { at, contentOf, describe, keyOf } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import { StaleObject, Step, isDeleted, objectOf } from '../plan/change-set';
import { kafkaNotes } from '../plan/kafka/kafka-notes';
import { kafkaReasonToKeep } from '../plan/kafka/kafka-stale';
import { locateMembers, observe } from '../plan/observe';
import { PlanRequest, planChanges } from '../plan/planner';
import { staleObjectsOf } from '../plan/stale';
import type { StoredRevision } from '../store/format';

/** Undoes a failed apply, and says how. Needs the lock. */
export async function undo(before: ReleaseContext, failed: Attempt, request: PlanRequest): Promise<string> {
  const { lastGood } = failed.record;
  // The failed apply may have changed which kinds there are.
  const context = { ...before, discovery: new Discovery(before.api) };
  const message = lastGood
    ? `The apply failed. Rolling back to revision ${lastGood.number}.`
    : 'The apply failed. Removing what it created.';
  context.report({ type: 'info', message });
  return lastGood ? returnTo(context, failed, lastGood, request) : removeCreated(context, failed);
}

async function returnTo(
  context: ReleaseContext,
  failed: Attempt,
  revision: StoredRevision,
  { charts, replace }: PlanRequest,
): Promise<string> {
  const manifests = await failed.record.snapshotOf(context, revision);
  const wanted = new Set(manifests.map(({ object }) => keyOf(object)));
  await restore(context, failed, (step) => step.owner !== undefined && !wanted.has(step.desired.key));
  await failed.writer.saveInventory(context, failed.inventory.members);

  const changeSet = await planChanges(
    context,
    { manifests, charts, replace, allowEmpty: true, allStages: true, restores: true, isUndo: true },
    failed.record,
  );
  if (changeSet.plan.refusals.length > 0) {
    throw errorOf(
      'refused',
      changeSet.plan.refusals.map(({ message }) => message),
    );
  }
  await reportKafka(context, changeSet.steps, changeSet.staleObjects);
  await new Attempt(changeSet, { isUndo: true }).run(context, { rollbackTo: revision.number, commit: revision.commit });
  return `Rolled back to revision ${revision.number}.`;
}

/** With no good revision to return to, only what this very apply did is undone. */
async function removeCreated(context: ReleaseContext, failed: Attempt): Promise<string> {
  const { inventory, writer } = failed;
  await restore(context, failed, () => true);
  const created = inventory.members.filter((member) => inventory.attempted.get(keyOf(member))?.action === 'create');
  const addresses = await locateMembers(context, created);
  const staleObjects = staleObjectsOf(addresses, await observe(context, [...addresses.values()]), {});
  try {
    await pauseKeptSources(context, staleObjects);
    await deleteAll(context, staleObjects.filter(isDeleted), ({ key }) => inventory.forget(key));
  } finally {
    await writer.saveInventory(context, inventory.members);
  }
  await reportKafka(context, [], staleObjects);
  const kept = [
    ...(failed.changeSet.createsNamespace ? [`Namespace ${context.release.namespace}`] : []),
    ...staleObjects.filter((staleObject) => !isDeleted(staleObject)).map(({ live }) => describe(live)),
  ];
  const hasClaims = staleObjects.some((one) => isDeleted(one) && at(one.live, 'spec', 'volumeClaimTemplates'));
  const claims = hasClaims ? " Its StatefulSets' volume claims stay too." : '';
  return `There was no earlier revision, so what this apply created was removed${kept.length > 0 ? `, except for ${kept.join(', ')}` : ''}.${claims}`;
}

/** Nobody is shown the plan of an undo, so this says what it leaves in place for Kafka's sake or by Knative's fault. */
async function reportKafka(
  context: ReleaseContext,
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
): Promise<void> {
  const notes = await kafkaNotes(context, steps, []);
  const messages = [
    ...steps.flatMap((step) => notes.get(step.desired.key)!.map((note) => `${describe(objectOf(step))}: ${note}`)),
    ...staleObjects
      .filter(({ live, member, keptBecause }) => !member.retired && keptBecause && kafkaReasonToKeep(live))
      .map(({ live, keptBecause }) => `${describe(live)} is kept: ${keptBecause}.`),
  ];
  for (const message of messages) context.report({ type: 'warning', message });
}

/** Puts updated objects that no good revision describes back as they were, and gives adopted ones back to their owners. */
async function restore(
  { api, report }: ReleaseContext,
  { inventory }: Attempt,
  isChosen: (step: Step) => boolean,
): Promise<void> {
  const steps = [...inventory.attempted.values()].filter(
    (step) => step.action === 'update' && inventory.liveOf(step) && isChosen(step),
  );
  await mapConcurrently(steps, async ({ desired, live, owner }) => {
    try {
      await api.apply(desired.address, contentOf(live!));
      await api.mergePatch(desired.address, { metadata: { managedFields: live!.metadata.managedFields ?? [{}] } });
      if (owner) inventory.forget(desired.key);
    } catch (error) {
      api.signal?.throwIfAborted();
      report({ type: 'warning', message: `${describe(live!)} could not be put back as it was: ${messageOf(error)}` });
    }
  });
}
