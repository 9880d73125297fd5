import { deletesItself } from './drift';
import { Ledger } from '../apply/ledger';
import { writeStages } from '../apply/stages';
import { errorOf } from '../errors';
import { keyOf } from '../kube/object';
import type { ApplyOptions } from '../options';
import { planWork } from '../plan/planner';
import { present } from '../plan/present';
import { stepRefusals } from '../plan/refusals';
import { Step, Work, objectOf, writes } from '../plan/work';
import type { ReleaseRecord } from '../record/release-record';
import type { Session } from '../session';
import type { Outcome } from '../types';

/**
 * Makes the objects equal to the latest revision again, which must be a good one. That is no new revision,
 * so that no amount of drift pushes real ones out of the history. It prunes nothing. Needs the lock.
 */
export async function repair(session: Session, record: ReleaseRecord, options: ApplyOptions): Promise<Outcome> {
  const work = await planRepair(session, record, options);
  const { plan } = work;
  const revision = record.latest!.number;
  if (plan.refusals.length > 0) {
    throw errorOf(
      'refused',
      plan.refusals.map(({ message }) => message),
    );
  }
  if (plan.hasChanges && (await options.confirm?.(plan)) === false) return { status: 'declined', plan, revision };

  const ledger = new Ledger(work);
  let saved = record;
  if (work.steps.some(writes)) {
    // Recorded before it is written, as in any apply.
    saved = await record.save(session, record.revisions, ledger.members);
    await writeStages(session, work, ledger);
  }
  if (saved !== record || ledger.differsFromRecord) await saved.save(session, saved.revisions, ledger.members);
  return { status: plan.hasChanges ? 'changed' : 'unchanged', plan, revision };
}

async function planRepair(session: Session, record: ReleaseRecord, options: ApplyOptions): Promise<Work> {
  const manifests = await record.snapshotOf(session, record.latest!);
  const work = await planWork(session, { manifests, charts: options.charts, allowEmpty: true }, record);
  const hasRun = (step: Step): boolean => step.action === 'create' && deletesItself(objectOf(step));
  const steps = work.steps.filter((step) => !hasRun(step));
  const covered = new Set(steps.map(({ desired }) => desired.key));
  const members = new Map(record.members.map((member) => [keyOf(member), member]));
  const refusals = steps.flatMap((step) => stepRefusals(step, session.release, options));
  return {
    ...work,
    steps,
    leftovers: [],
    bystanders: record.members.filter((member) => !covered.has(keyOf(member))),
    plan: present(session, { steps, leftovers: [], members, refusals }),
  };
}
