import { routeKeyNotes } from './route-key-notes';
import { Kind, isKind } from '../../../contract/kinds';
import { Label } from '../../../contract/labels';
import { keyOf } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import { type Finding, notesOf } from '../../queues/guard';
import { isClaimOfJetStream, serverNameOf } from '../../queues/version';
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
  const deleted = staleObjects.filter(isDeleted).map(({ live }) => live);
  const losses = deleted.map((live) => [keyOf(live), deletionNotes(live, deleted)] as const);
  const notes = new Map(kafka);
  for (const [key, own] of [...notesOf(harm), ...losses, ...routeKeys, ...runs]) {
    notes.set(key, [...(notes.get(key) ?? []), ...own]);
  }
  return notes;
}

function deletionNotes(live: KubeObject, deleted: readonly KubeObject[]): string[] {
  if (isKind(live, Kind.NAMESPACE)) {
    return ['All that is still in it goes too, such as the Secrets of "cdk8s-fn secret set".'];
  }
  const name = serverNameOf(live);
  if (!name) return [];
  const takesEvents = (other: KubeObject): boolean => isClaimOfJetStream(other, { ...live.metadata, name });
  if (deleted.some(takesEvents)) return ['Its claims are deleted too, with every event and workflow run in them.'];
  return [
    `Its claims are kept, with every event in them, for the next JetStream named "${name}". ` +
      `To be rid of them, run "kubectl delete pvc -n ${live.metadata.namespace} -l ${Label.JETSTREAM}=${name}".`,
  ];
}
