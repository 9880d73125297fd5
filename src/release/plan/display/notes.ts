import { routeKeyNotes } from './route-key-notes';
import { Label } from '../../../contract/labels';
import type { KubeObject } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import { type Finding, notesOf } from '../../queues/guard';
import { serverNameOf } from '../../queues/version';
import { runNotes } from '../../runs/run-notes';
import { StaleObject, Step, isDeleted } from '../change-set';
import { Notes, kafkaNotes } from '../kafka/kafka-notes';

/** What a plan does to stored events, on Kafka and on JetStream, to open runs, and to the callers of guarded routes. */
export async function notesOn(
  context: ReleaseContext,
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
  { harm, isUndo }: { readonly harm: readonly Finding[]; readonly isUndo?: boolean },
): Promise<Notes> {
  const [kafka, routeKeys, runs] = await Promise.all([
    kafkaNotes(context, steps, staleObjects),
    routeKeyNotes(context, steps),
    isUndo ? [] : runNotes(context, steps),
  ]);
  const servers = staleObjects.filter(isDeleted).map(({ key, live }) => [key, serverNotes(live)] as const);
  const notes = new Map(kafka);
  for (const [key, own] of [...notesOf(harm), ...servers, ...routeKeys, ...runs]) {
    notes.set(key, [...(notes.get(key) ?? []), ...own]);
  }
  return notes;
}

function serverNotes(live: KubeObject): string[] {
  const name = serverNameOf(live);
  if (!name) return [];
  return [
    `Its claims are kept, with every event in them, for the next JetStream named "${name}". ` +
      `To be rid of them, run "kubectl delete pvc -n ${live.metadata.namespace} -l ${Label.JETSTREAM}=${name}".`,
  ];
}
