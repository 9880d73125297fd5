import { ReleaseContext, inRelease } from './context';
import { deleteAll, deleteOne, untilGone } from './execute/delete';
import { pauseKeptSources } from './execute/pause';
import type { DestroyOptions } from './options';
import { StaleObject, isDeleted } from './plan/change-set';
import { notesOn } from './plan/display/notes';
import { present } from './plan/display/present';
import { ProjectGuard } from './plan/guards/project-guard';
import { stagesDeletionRefusals } from './plan/guards/stage-guard';
import { planTeardown } from './plan/teardown';
import { findHarmOfDeleting } from './queues/guard';
import { withLock } from './store/lock';
import { describeRelease } from './store/membership';
import { ReleaseRecord, suggestion } from './store/release-record';
import type { Outcome, Plan } from './types';
import { Kind, isKind } from '../contract/kinds';
import { RecordWriter } from './store/writer';
import type { Cluster } from '../kube/client/connect';
import { errorOf } from '../kube/errors';
import { digestOf } from '../kube/objects/digest';

/** Deletes a release's objects, the Jobs that they started, and its record. A release that does not exist is `unchanged`. */
export function destroy(cluster: Cluster, options: DestroyOptions): Promise<Outcome> {
  return inRelease(cluster, options, async (context) => {
    const survey = async (): Promise<[ReleaseRecord, StaleObject[], Plan]> => {
      const found = await ReleaseRecord.load(context);
      const fates = await planTeardown(context, found, options);
      await assertMayDestroy(context, found, fates, options);
      const notes = await notesOn(context, [], fates, { harm: await findHarmOfDeleting(context, fates) });
      return [found, fates, present(context, { staleObjects: fates, notes })];
    };
    let [record, staleObjects, plan] = await survey();
    // With no record, a purge may still have the namespace to delete.
    if (!record.exists && !plan.hasChanges) {
      context.report({
        type: 'warning',
        message: `There is no ${describeRelease(context.release)}. ${await suggestion(context)}`,
      });
      return { status: 'unchanged', plan };
    }
    const isConfirmed = async (): Promise<boolean> => (await options.confirm?.(plan)) ?? true;
    if (!(await isConfirmed())) return { status: 'declined', plan };

    const isOwnNamespace = ({ live }: StaleObject): boolean =>
      isKind(live, Kind.NAMESPACE) && live.metadata.name === context.release.namespace;
    const isDone = await withLock(context, async (locked, contended) => {
      // Another release may have moved into the namespace meanwhile, which the record does not show.
      if (contended || options.purge || !(await record.isCurrent(locked))) {
        const approved = digestOf(plan.changes);
        [record, staleObjects, plan] = await survey();
        if (digestOf(plan.changes) !== approved && !(await isConfirmed())) return false;
      }
      await pauseKeptSources(locked, staleObjects);
      await deleteAll(
        locked,
        staleObjects.filter((staleObject) => isDeleted(staleObject) && !isOwnNamespace(staleObject)),
        () => {},
      );
      if (!record.exists) return true;
      // A namespace takes the record and the lock with it, and accepts no writes meanwhile.
      const writer = new RecordWriter(record);
      const own = staleObjects
        .filter(isDeleted)
        .find((fate) => isOwnNamespace(fate) && record.members.includes(fate.member));
      await (own ? writer.clear(locked, [own.member]) : writer.remove(locked));
      return true;
    });
    if (isDone) await deleteLast(context, staleObjects.filter(isDeleted).filter(isOwnNamespace));
    return { status: isDone ? 'changed' : 'declined', plan };
  });
}

async function assertMayDestroy(
  context: ReleaseContext,
  record: ReleaseRecord,
  fates: readonly StaleObject[],
  options: DestroyOptions,
): Promise<void> {
  const deleted = fates.filter(isDeleted).map(({ live, member }) => ({ object: live, chart: member.chart }));
  const guard = await ProjectGuard.of(context, record, options);
  const messages = [
    ...(await guard.refusals(deleted.map(({ object }) => object))),
    ...(options.allStages ? [] : stagesDeletionRefusals(context, deleted)),
  ].map(({ message }) => message);
  if (messages.length > 0) throw errorOf('refused', messages);
}

async function deleteLast(context: ReleaseContext, namespaces: readonly StaleObject[]): Promise<void> {
  for (const namespace of namespaces) await deleteOne(context, namespace);
  if (context.wait) await untilGone(context, namespaces);
}
