import { StaleObject, Step, isDeleted, objectOf } from '../change-set';
import { Notes, kafkaNotes } from '../kafka/kafka-notes';
import { routeKeyNotes } from './route-key-notes';
import { Kind, isKind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import type { DispatcherRef } from '../../../contract/topology';
import { mapConcurrently, memoize } from '../../../kube/concurrency';
import type { KubeObject } from '../../../kube/types';
import { type Queue, TopologyError, queuesOf, readTopology } from '../../../topology';
import type { ReleaseContext } from '../../context';
import { counted, readQueues } from '../../dispatcher-client';

/** What a plan does to stored events, on Kafka and on JetStream, and to the callers of guarded routes. */
export async function notesOn(
  context: ReleaseContext,
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
): Promise<Notes> {
  const [kafka, ...others] = await Promise.all([
    kafkaNotes(context, steps, staleObjects),
    jetStreamNotes(context, steps, staleObjects),
    routeKeyNotes(context, steps),
  ]);
  const notes = new Map(kafka);
  for (const [key, own] of others.flat()) notes.set(key, [...(notes.get(key) ?? []), ...own]);
  return notes;
}

/** Nothing on JetStream is deleted with its object. These say what is left behind, and how to get it back. */
async function jetStreamNotes(
  { api }: ReleaseContext,
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
): Promise<(readonly [string, string[]])[]> {
  // A remark is not worth a failure, so a dispatcher that cannot be asked only makes it vaguer.
  const statesOf = memoize((json) => readQueues(api, JSON.parse(json) as DispatcherRef).catch(() => undefined));
  const idOf = ({ name, dispatcher }: Queue): string => JSON.stringify([name, dispatcher]);
  const noteOn = async ({ name, dispatcher }: Queue): Promise<string[]> => {
    const states = await statesOf(JSON.stringify(dispatcher));
    const { backlog = 0, delayed = 0, deadLetters = 0 } = states?.find((state) => state.name === name) ?? {};
    if (states && backlog + delayed + deadLetters === 0) return [];
    const held = states
      ? `holds ${counted(backlog + delayed, 'event')} and ${counted(deadLetters, 'dead letter')}`
      : 'may hold events';
    return [
      `The queue "${name}" ${held}. They stay in the JetStream "${dispatcher.name}", undelivered, until a ` +
        `${name.includes('/') ? 'step' : 'trigger'} has that name again. To rename one in the source and keep its events, set its \`name\`.`,
    ];
  };

  const changes = [
    ...steps.flatMap((step) =>
      step.live && step.action !== 'unchanged' ? { key: step.desired.key, live: step.live, next: objectOf(step) } : [],
    ),
    ...staleObjects.filter(isDeleted).map(({ key, live }) => ({ key, live, next: undefined })),
  ];
  return mapConcurrently(changes, async ({ key, live, next }) => {
    const kept = new Set(queuesIn(next).map(idOf));
    const notes = await Promise.all(
      queuesIn(live)
        .filter((queue) => !kept.has(idOf(queue)))
        .map(noteOn),
    );
    return [key, [...notes.flat(), ...(next ? [] : serverNotes(live))]] as const;
  });
}

function queuesIn(object: KubeObject | undefined): Queue[] {
  try {
    return object && isKind(object, Kind.CONFIG_MAP) ? queuesOf(readTopology([object])) : [];
  } catch (error) {
    if (error instanceof TopologyError) return [];
    throw error;
  }
}

function serverNotes(live: KubeObject): string[] {
  const name = isKind(live, Kind.STATEFUL_SET) && live.metadata.labels?.[Label.JETSTREAM];
  if (!name) return [];
  return [
    `Its claims are kept, with every event in them, for the next JetStream named "${name}". ` +
      `To be rid of them, run "kubectl delete pvc -n ${live.metadata.namespace} -l ${Label.JETSTREAM}=${name}".`,
  ];
}
