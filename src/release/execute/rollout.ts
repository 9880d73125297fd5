import { Attempt } from './attempt';
import { rehearseDeletions } from './delete';
import { pauseKeptSources } from './pause';
import { undo } from './undo';
import { write } from './write';
import { Kind, isKind } from '../../contract/kinds';
import { publishMissing } from '../../images/publish';
import { tolerate } from '../../kube/client/api-error';
import { Discovery } from '../../kube/client/discovery';
import { Builtin } from '../../kube/client/resources';
import { RunnerError, errorOf, messageOf } from '../../kube/errors';
import { digestOf } from '../../kube/objects/digest';
import type { ReleaseContext } from '../context';
import type { WriteOptions } from '../options';
import { ChangeSet, isDeleted, objectOf } from '../plan/change-set';
import { PlanRequest, planChanges } from '../plan/planner';
import { assertStillHarmless } from '../queues/latecomers';
import { namespaceFor } from '../store/created-namespace';
import { withLock } from '../store/lock';
import type { Provenance } from '../store/writer';
import type { Outcome, Plan } from '../types';

export interface Rollout extends Pick<WriteOptions, 'confirm'> {
  readonly request: PlanRequest;
  readonly provenance: Provenance;
  readonly undoOnFailure: boolean;
  /** Do not wait for the objects that need no change. */
  readonly skipsUnchanged?: boolean;
}

/** Plan, confirm, publish, lock, converge. The lock is not held while a person reads the plan, nor when there is nothing to write. */
export async function rollOut(context: ReleaseContext, rollout: Rollout): Promise<Outcome> {
  let attempt = new Attempt(await planChanges(context, rollout.request));
  if (!(await approve(context, attempt.changeSet, rollout))) return outcomeOf(attempt, 'declined');
  await publishImages(context, attempt.changeSet);

  if (!attempt.isIdle) {
    await createOwnNamespace(context, attempt.changeSet);
    const isApproved = await withLock(context, async (locked, contended) => {
      if (contended || !(await attempt.record.isCurrent(locked))) {
        const approved = attempt.changeSet.plan;
        attempt = new Attempt(await planChanges({ ...locked, discovery: new Discovery(locked.api) }, rollout.request));
        if (!(await approve(locked, attempt.changeSet, rollout, approved))) return false;
      }
      await assertStillHarmless(locked, attempt.changeSet);
      await runAttempt(locked, attempt, rollout);
      return true;
    });
    if (!isApproved) return outcomeOf(attempt, 'declined');
  }
  if (!rollout.skipsUnchanged) await attempt.awaitRest(context);
  return outcomeOf(attempt, attempt.changeSet.plan.hasChanges ? 'changed' : 'unchanged');
}

async function approve(
  context: ReleaseContext,
  { plan, staleObjects }: ChangeSet,
  { confirm }: Rollout,
  approved?: Plan,
): Promise<boolean> {
  if (plan.refusals.length > 0) {
    throw errorOf(
      'refused',
      plan.refusals.map(({ message }) => message),
    );
  }
  if (!plan.hasChanges || (approved && effectOf(approved) === effectOf(plan))) return true;
  await rehearseDeletions(context, staleObjects.filter(isDeleted));
  await pauseKeptSources(context, staleObjects, { dryRun: true });
  return (await confirm?.(plan)) ?? true;
}

function effectOf({ changes, hooks = [] }: Plan): string {
  return digestOf([changes, hooks]);
}

/**
 * An image that the cluster has already, or that a rollback returns to, was published before.
 * A registry that cannot confirm that must not stand in the way.
 */
async function publishImages({ api, report }: ReleaseContext, { steps }: ChangeSet): Promise<void> {
  const manifests = steps.map(({ desired }) => desired.manifest);
  const isNew = new Set(steps.filter(({ action }) => action === 'create').map(({ desired }) => desired.manifest));
  await publishMissing(
    { manifests, signal: api.signal, onEvent: report },
    (manifest) => manifest.imageBuild === undefined || !isNew.has(manifest),
  );
}

/** The lock and the record are in the release's namespace, so it has to come before them. */
async function createOwnNamespace(context: ReleaseContext, changeSet: ChangeSet): Promise<void> {
  const name = context.release.namespace;
  if (changeSet.createsNamespace) {
    await context.api
      .create({ resource: Builtin.NAMESPACE }, namespaceFor(context.release.name, name))
      .catch(tolerate(409));
  }
  const step = changeSet.steps.find(
    (other) => isKind(objectOf(other), Kind.NAMESPACE) && other.desired.address.name === name,
  );
  if (step?.action === 'create') await write(context, step);
}

async function runAttempt(
  context: ReleaseContext,
  attempt: Attempt,
  { request, provenance, undoOnFailure }: Rollout,
): Promise<void> {
  try {
    await attempt.run(context, provenance);
  } catch (error) {
    if (!attempt.hasFailed || !(error instanceof RunnerError)) throw error;
    const aftermath = undoOnFailure
      ? await undo(context, attempt, request).catch((second: unknown) => `It could not be undone: ${messageOf(second)}`)
      : `Revision ${attempt.record.latest!.number} is left as it is. Apply again, or roll back.`;
    throw new RunnerError(error.code, `${error.message}\n\n${aftermath}`);
  }
}

function outcomeOf({ changeSet, record, unproven }: Attempt, status: Outcome['status']): Outcome {
  return {
    status,
    plan: changeSet.plan,
    ...(record.latest && { revision: record.latest.number }),
    ...(unproven.length > 0 && { unproven }),
  };
}
