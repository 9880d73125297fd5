import { DeadLetter, QueuedEvent, QueueRoute, QueueState, Routing } from '../contract/dispatcher';
import { WorkflowState } from '../contract/workflow-api';

/** Only what decides where an event is stored. */
export function routingOf({ hubs, queues }: Routing): Routing {
  return { hubs, queues: queues.map(({ name, purpose, hub, filter }) => ({ name, purpose, hub, filter })) };
}

/** What users call a queue. */
export function labelOf({ name, label = name }: Pick<QueueRoute, 'name' | 'label'>): string {
  return label;
}

/**
 * The queue that takes over the events of one that has left the app: the same trigger under a new name. Format 1 stored
 * a step under its position, so such a queue goes to the step that has that position.
 */
export function heirOf<T extends QueueRoute>(
  { name, purpose }: { readonly name: string; readonly purpose?: string },
  queues: readonly T[],
): T | undefined {
  return queues.find((queue) => (purpose === undefined ? queue.label === name : queue.purpose === purpose));
}

/** The workflow whose turns or calls wait in a queue, which is then no trigger's. */
export function workflowOfQueue(workflows: readonly WorkflowState[], { storedAs }: QueueState): string | undefined {
  return workflows.find(({ queues }) => queues.includes(storedAs))?.name;
}

export function toDeadLetter({ id, trigger, time, attempts, status, reason = '', eventJson }: QueuedEvent): DeadLetter {
  return { id, trigger, time, attempts, status, reason, event: JSON.parse(eventJson) };
}

/** The JSON of some fields and, as `event`, of a CloudEvent whose text stays as it is. */
export function jsonWithEvent(fields: object, eventJson: string): string {
  return `${JSON.stringify({ ...fields, event: 0 }).slice(0, -2)}${eventJson}}`;
}

/** The JSON of `{ deadLetters }`, in which no number is rounded. */
export function deadLettersJson(letters: readonly QueuedEvent[]): string {
  const each = letters.map(({ state, eventJson, ...fields }) => jsonWithEvent(fields, eventJson));
  return `{"deadLetters":[${each.join(',')}]}`;
}
