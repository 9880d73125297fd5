import { fateOf, isHarm } from './fates';
import { findHarm, orReason, refusalsOf, storedOf } from './guard';
import type { Edit } from './version';
import { Label } from '../../contract/labels';
import { errorOf } from '../../kube/errors';
import type { ReleaseContext } from '../context';
import { describeEvents, eventsIn, readStore } from '../dispatcher-client';
import { type ChangeSet, type StaleObject, isDeleted } from '../plan/change-set';

// Events go on arriving after the plan is made.

/** Runs the guard again, as a person may have read the plan for long, or a job may have run before the rollout. */
export async function assertStillHarmless(
  context: ReleaseContext,
  { queueEdits, mayStrand }: ChangeSet,
  isChosen: (edit: Edit) => boolean = () => true,
): Promise<void> {
  const refusals = mayStrand ? [] : refusalsOf(await findHarm(context, queueEdits.filter(isChosen)));
  if (refusals.length === 0) return;
  throw errorOf(
    'refused',
    refusals.map(({ message }) => message),
  );
}

/**
 * Reports the events that the rollout has stranded. A JetStream that has left the app, and holds some, is not pruned,
 * as only its dispatcher can reach them.
 */
export async function spareLatecomers(
  context: ReleaseContext,
  { queueEdits, deletesHeldStores }: ChangeSet,
  staleObjects: readonly StaleObject[],
): Promise<StaleObject[]> {
  const spared: Edit[] = [];
  for (const edit of queueEdits) {
    if (edit.after) await reportStranded(context, edit);
    else if (!deletesHeldStores && (await holdsEvents(context, edit))) spared.push(edit);
  }
  return staleObjects.map((staleObject) => {
    const { namespace, labels = {} } = staleObject.live.metadata;
    const name = labels[Label.DISPATCHER] ?? labels[Label.JETSTREAM];
    const isSpared = spared.some(({ dispatcher }) => dispatcher.name === name && dispatcher.namespace === namespace);
    return isSpared && isDeleted(staleObject)
      ? { ...staleObject, keptBecause: 'its JetStream holds events' }
      : staleObject;
  });
}

async function holdsEvents(context: ReleaseContext, edit: Edit): Promise<boolean> {
  const [finding] = (await findHarm(context, [edit])).filter(({ wayOut }) => wayOut);
  if (finding === undefined) return false;
  const message = `${finding.note} So it is not deleted yet. ${finding.wayOut} The next apply then deletes it.`;
  context.report({ type: 'warning', message });
  return true;
}

async function reportStranded(context: ReleaseContext, { dispatcher, before, after, departure }: Edit): Promise<void> {
  const warn = (message: string): void => context.report({ type: 'warning', message });
  const jetStream = `the JetStream "${dispatcher.name}"`;
  if (departure) {
    return warn(`If ${jetStream} took an event while it changed servers, that event is still on the old ones.`);
  }
  if (!before.queues.some((queue) => isHarm(fateOf(queue, before, after!)))) return;

  const store = context.wait
    ? await orReason(context, readStore(context.api, dispatcher))
    : 'This apply does not wait.';
  if (typeof store === 'string') {
    return warn(
      `It is not known whether the rollout strands an event in ${jetStream}. ${store} See "cdk8s-fn queues list".`,
    );
  }
  for (const state of store.queues.filter((one) => eventsIn(one) > 0)) {
    const fate = fateOf(storedOf(state, before), before, after!);
    if (fate.kind === 'misled') {
      const held = `The queue "${state.storedAs}" of ${jetStream} holds ${describeEvents(state)}.`;
      warn(`${held} Any that arrived before the new dispatcher ran ${fate.wrong}. See "cdk8s-fn queues peek".`);
    }
    if (fate.kind !== 'stranded') continue;
    const wayOut = state.isFormat1
      ? 'They are delivered when you apply the newer app again.'
      : `Give them to a trigger with "cdk8s-fn queues move ${state.storedAs} TRIGGER", or export or purge them.`;
    warn(
      `The queue "${state.storedAs}" of ${jetStream} has left the app, and holds ${describeEvents(state)}. ${wayOut}`,
    );
  }
}
