import { deleteAll } from './delete';
import { inDependencyOrder } from './dependencies';
import { openGates } from './gates';
import { Handover } from './handover';
import type { Inventory } from './inventory';
import { hasUndatedStatus } from './undated-status';
import { Awaited, waitUntilReady } from './wait';
import { changedMeanwhile, write } from './write';
import { Kind, groupKindOf, isKind } from '../../contract/kinds';
import { mapConcurrently, sleep } from '../../kube/concurrency';
import { progressOf } from '../../kube/context';
import { errorOf } from '../../kube/errors';
import { inStages } from '../../kube/objects/kinds';
import { verdictOn } from '../../kube/readiness/rules';
import { ReleaseContext } from '../context';
import { Rejection, assess } from '../plan/assess';
import { wakingCountOf } from '../plan/autoscalers';
import { Step, ChangeSet, isDeleted, objectOf, writes } from '../plan/change-set';
import { resourcesDefinedBy } from '../plan/desired';
import { Prerequisites } from '../plan/prerequisites';
import { growClaims } from '../queues/claims';
import { assertStillHarmless } from '../queues/latecomers';
import type { Edit } from '../queues/version';

/** A server goes on using a CRD's old schema, or none, for a moment after it has accepted the new one. */
const CRD_SETTLING_MS = [100, 400, 1500];

/** Not the manager of our applies, whose next one would take the count away again. */
const WAKING_MANAGER = 'cdk8s-fn-wake';

/** Writes those of these steps that need it, and have not been written yet. */
export type WriteSome = (steps: readonly Step[]) => Promise<void>;

/**
 * Writes a plan's objects: concurrently within a stage, and one stage after another.
 * @param beforeRollout Runs after the first stage, and may write any objects ahead of the rest.
 */
export async function writeStages(
  context: ReleaseContext,
  changeSet: ChangeSet,
  inventory: Inventory,
  beforeRollout?: (writeSome: WriteSome) => Promise<void>,
): Promise<void> {
  const pending = changeSet.steps.filter(writes);
  const advance = progressOf(context, 'write', pending.length);
  const writeAll = (steps: readonly Step[]): Promise<unknown> =>
    mapConcurrently(steps, async (step) => {
      context.api.signal?.throwIfAborted();
      inventory.attempted.set(step.desired.key, step);
      inventory.confirm(step, await write(context, step));
      advance();
    });

  await growClaims(context, pending);
  const [foundation, ...rest] = inStages(pending, objectOf);
  await writeAll(foundation);
  await waitUntilReady(
    context,
    awaited(
      foundation.filter((step) => isKind(objectOf(step), Kind.CRD)),
      inventory,
    ),
  );
  const stages =
    foundation.length > 0 || changeSet.createsNamespace
      ? await validateDeferred(context, changeSet, foundation, rest)
      : rest;

  const predecessors = new Set(
    changeSet.staleObjects.filter((staleObject) => isDeleted(staleObject) && staleObject.blocks.length > 0),
  );
  // KEDA may have scaled a workload to zero between the plan and its own removal.
  const handedOver = new Set([...predecessors].flatMap(({ blocks }) => blocks));
  const mayStall = ({ wakesTo, desired }: Step): boolean =>
    wakesTo !== undefined || (desired.autoscaler?.atZero === 'stalls' && handedOver.has(desired.autoscaler.key));

  const writeSome: WriteSome = async (steps) => {
    const keys = new Set(steps.map(({ desired }) => desired.key));
    const inTheWay = [...predecessors].filter(({ blocks }) => blocks.some((key) => keys.has(key)));
    inTheWay.forEach((staleObject) => predecessors.delete(staleObject));
    // Their deletion is part of writing their successors, and is not reported as a phase.
    await deleteAll({ ...context, wait: true, report: () => {} }, inTheWay, ({ key }) => inventory.forget(key));
    const isDue = ({ desired: { key } }: Step): boolean => keys.has(key) && !inventory.attempted.has(key);
    const due = stages.map((stage) => stage.filter(isDue));
    for (const stage of inDependencyOrder(due, changeSet.steps)) {
      await openGates(context, stage.map(objectOf));
      // The old servers cannot be asked afterwards, so this is the last look at them.
      const isInStage = (key: string): boolean => stage.some(({ desired }) => desired.key === key);
      await assertStillHarmless(context, changeSet, (edit) => isFirstWriteOf(edit, isInStage, inventory));
      await writeAll(stage);
    }
    // A gate may have been written after its workload, or anew beside one that is unchanged.
    await openGates(context, steps.map(objectOf));
    await mapConcurrently(steps.filter(mayStall), (step) => wake(context, step, inventory));
  };
  const handover = new Handover(context, changeSet.steps, inventory);
  await handover.begin();
  await beforeRollout?.(writeSome);
  await writeSome(changeSet.steps);
  await handover.finish();
}

function isFirstWriteOf({ departure, keys }: Edit, isInStage: (key: string) => boolean, inventory: Inventory): boolean {
  return departure !== undefined && keys.some(isInStage) && !keys.some((key) => inventory.attempted.has(key));
}

async function wake({ api }: ReleaseContext, step: Step, inventory: Inventory): Promise<void> {
  const { address } = step.desired;
  const replicas = wakingCountOf(step.desired, await api.get(address));
  if (replicas) {
    inventory.confirm(step, await api.mergePatch(address, { spec: { replicas } }, { manager: WAKING_MANAGER }));
  }
}

export function awaited(steps: readonly Step[], inventory: Inventory): Awaited[] {
  return steps.map((step) => {
    const { address, autoscaler } = step.desired;
    const live = inventory.liveOf(step)!;
    const inherited = hasUndatedStatus(step.live, live) ? verdictOn(live) : undefined;
    return {
      address,
      live,
      minimum: autoscaler?.atZero === 'stays' ? 0 : autoscaler?.minimum,
      formerReason: inherited?.state === 'blocked' ? inherited.reason : undefined,
    };
  });
}

/** Now that their namespaces and CRDs exist, validates the objects that needed them, all before any is written. */
async function validateDeferred(
  context: ReleaseContext,
  changeSet: ChangeSet,
  foundation: readonly Step[],
  stages: readonly Step[][],
): Promise<Step[][]> {
  const newKinds = new Set(foundation.flatMap((step) => resourcesDefinedBy(objectOf(step))).map(groupKindOf));
  const blockers = changeSet.staleObjects.filter(({ blocks }) => blocks.length > 0);
  const prerequisites = new Prerequisites();
  const problems: string[] = [];

  const validate = async (step: Step, attempt: number): Promise<Step> => {
    const { desired } = step;
    const predecessors = blockers.filter(({ blocks }) => blocks.includes(desired.key));
    try {
      const fresh = await assess(context, desired, step.live, { prerequisites, predecessors });
      if ((fresh.owner && !step.owner) || fresh.action === 'replace') throw changedMeanwhile(step);
      return fresh;
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      if (!newKinds.has(groupKindOf(objectOf(step))) || attempt === CRD_SETTLING_MS.length) {
        problems.push(error.message);
        return step;
      }
      await sleep(CRD_SETTLING_MS[attempt], context.api.signal);
      return validate(step, attempt + 1);
    }
  };

  const validated: Step[][] = [];
  for (const stage of stages) {
    validated.push(await mapConcurrently(stage, async (step) => (step.unvalidatedUntil ? validate(step, 0) : step)));
    validated.at(-1)!.forEach((step) => prerequisites.add(step));
  }
  if (problems.length > 0) throw errorOf('input', problems);
  return validated;
}
