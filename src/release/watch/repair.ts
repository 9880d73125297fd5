import { deletesItself } from './drift';
import { errorOf } from '../../kube/errors';
import { keyOf } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import { Inventory } from '../execute/inventory';
import { writeStages } from '../execute/stages';
import type { ApplyOptions } from '../options';
import { Step, ChangeSet, objectOf, writes } from '../plan/change-set';
import { present } from '../plan/display/present';
import { stepRefusals } from '../plan/guards/refusals';
import { planChanges } from '../plan/planner';
import type { ReleaseRecord } from '../store/release-record';
import { RecordWriter } from '../store/writer';
import type { Outcome } from '../types';

/**
 * Makes the objects equal to the latest revision again, which must be a good one. That is no new revision,
 * so that no amount of drift pushes real ones out of the history. It prunes nothing. Needs the lock.
 */
export async function repair(context: ReleaseContext, record: ReleaseRecord, options: ApplyOptions): Promise<Outcome> {
  const changeSet = await planRepair(context, record, options);
  const { plan } = changeSet;
  const revision = record.latest!.number;
  if (plan.refusals.length > 0) {
    throw errorOf(
      'refused',
      plan.refusals.map(({ message }) => message),
    );
  }
  if (plan.hasChanges && (await options.confirm?.(plan)) === false) return { status: 'declined', plan, revision };

  const inventory = new Inventory(changeSet);
  const writer = new RecordWriter(record);
  if (changeSet.steps.some(writes)) {
    // Recorded before it is written, as in any apply.
    await writer.saveInventory(context, inventory.members);
    await writeStages(context, changeSet, inventory);
  }
  if (writer.record !== record || inventory.differsFromRecord) await writer.saveInventory(context, inventory.members);
  return { status: plan.hasChanges ? 'changed' : 'unchanged', plan, revision };
}

async function planRepair(context: ReleaseContext, record: ReleaseRecord, options: ApplyOptions): Promise<ChangeSet> {
  const manifests = await record.snapshotOf(context, record.latest!);
  const changeSet = await planChanges(
    context,
    { manifests, charts: options.charts, allowEmpty: true, restores: true },
    record,
  );
  const hasRun = (step: Step): boolean => step.action === 'create' && deletesItself(objectOf(step));
  const steps = changeSet.steps.filter((step) => !hasRun(step));
  const covered = new Set(steps.map(({ desired }) => desired.key));
  const members = new Map(record.members.map((member) => [keyOf(member), member]));
  const refusals = steps.flatMap((step) => stepRefusals(step, context.release, options));
  return {
    ...changeSet,
    steps,
    hookRuns: [],
    queueEdits: [],
    staleObjects: [],
    unselected: record.members.filter((member) => !covered.has(keyOf(member))),
    plan: present(context, { steps, staleObjects: [], members, refusals }),
  };
}
