import { deleteOne, untilGone } from './delete';
import { expecting } from '../../kube/client/api';
import { ApiError, hasStatus } from '../../kube/client/api-error';
import { RunnerError } from '../../kube/errors';
import { digestOf } from '../../kube/objects/digest';
import { LiveObject, contentOf, describe } from '../../kube/objects/object';
import { wakerOf } from '../../topology';
import type { ReleaseContext } from '../context';
import { Rejection, assess } from '../plan/assess';
import { creationBody, ownershipFor, updateBody } from '../plan/bodies';
import { Step, objectOf, writes } from '../plan/change-set';

const MAX_CONFLICTS = 10;

/**
 * Carries out one step, but only on the object that the plan was made for. If that has changed,
 * which a mere update of its status counts as, the step goes ahead as long as it still does the same.
 */
export async function write(context: ReleaseContext, planned: Step): Promise<LiveObject> {
  const { desired } = planned;
  const replaced = planned.action === 'replace' ? planned.live : planned.outgoing;
  if (replaced) {
    const outgoing = { address: desired.address, live: replaced };
    const lingers = planned.action !== 'replace' || (await deleteOne(context, outgoing, { orphan: planned.keepsPods }));
    if (lingers) await untilGone(context, [outgoing]);
  }

  let step: Step = replaced ? { desired, action: 'create', differences: [] } : planned;
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await send(context, step);
    } catch (error) {
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) {
        throw error instanceof ApiError ? new Rejection(desired, error) : error;
      }
    }
    step = await refresh(context, step);
    if (!writes(step)) return step.live!;
  }
}

async function send({ api, release, timeoutMs }: ReleaseContext, step: Step): Promise<LiveObject> {
  const { desired, live, owner } = step;
  // A webhook whose backend is part of this apply takes a while to answer.
  const patient = api.with({ patienceMs: timeoutMs });
  if (!live) return patient.apply(desired.address, expecting(creationBody(desired, release), undefined));
  const managedFields = ownershipFor(step, live);
  const { resourceVersion } = live.metadata;
  const prepared = managedFields
    ? await patient.mergePatch(desired.address, { metadata: { resourceVersion, managedFields } })
    : live;
  return patient.apply(desired.address, expecting(updateBody(desired, release, live, owner !== undefined), prepared));
}

async function refresh(context: ReleaseContext, step: Step): Promise<Step> {
  const live = await context.api.get(step.desired.address);
  const isSameObject = live?.metadata.uid === step.live?.metadata.uid;
  const [before, now] = [step.live, live].map((object) => digestOf(object && contentOf(object)));
  if (isSameObject && before === now) return { ...step, live };

  const fresh = await assess(context, step.desired, live, {});
  // Our own write has landed, if only its answer was lost.
  if (fresh.action === 'unchanged' && !fresh.owner) return fresh;
  const hasSameEffect = step.unvalidatedUntil !== undefined || effectOf(fresh) === effectOf(step);
  if (!isSameObject || fresh.action !== step.action || !hasSameEffect) throw changedMeanwhile(step);
  return { ...fresh, owner: step.owner };
}

/** A waker changes the count at any moment, which makes the move to a fixed one no other step. */
function effectOf({ differences, live }: Step): string {
  const planned = wakerOf(live) ? differences.filter(({ path }) => path !== 'spec.replicas') : differences;
  return digestOf(planned.map(({ path, before, after }) => [path, before, after]));
}

export function changedMeanwhile(step: Step): RunnerError {
  return new RunnerError(
    'refused',
    `${describe(objectOf(step))} was changed by something else after the plan was made. Run this again to see the new plan.`,
  );
}
