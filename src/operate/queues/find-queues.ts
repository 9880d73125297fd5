import type { QueuesOptions } from './types';
import type { EventSelection, QueuedEvent } from '../../contract/dispatcher';
import { Label } from '../../contract/labels';
import type { DispatcherRef } from '../../contract/topology';
import { Builtin } from '../../kube/client/resources';
import { RunnerError } from '../../kube/errors';
import { type QueueReading, askDispatcher, readStore } from '../../release/dispatcher-client';
import { suggest } from '../../rules/suggestions';
import { NamespacesContext, describeScope } from '../context';
import { listMatching } from '../query';

type PageSelection = EventSelection & { readonly after?: string };

export interface FoundQueue extends QueueReading {
  readonly dispatcher: DispatcherRef;
}

export async function dispatchersOf(context: NamespacesContext, jetStream?: string): Promise<DispatcherRef[]> {
  const query = { kind: Builtin.DEPLOYMENT, labelSelector: Label.DISPATCHER, isRequired: true };
  const all = (await listMatching(context, [query], '')).map(({ metadata }) => ({
    name: metadata.labels![Label.DISPATCHER],
    namespace: metadata.namespace,
  }));
  const chosen = all.filter(({ name }) => name === (jetStream ?? name));
  if (chosen.length > 0) return chosen;
  throw new RunnerError(
    'input',
    all.length === 0
      ? `There is no JetStream ${describeScope(context)}, and only that has queues, dead letters and runs. Check -n and --context.`
      : `There is no JetStream "${jetStream}" ${describeScope(context)}. There is: ${all.map(({ name }) => name).join(', ')}.`,
  );
}

/** The queues of the app's triggers, and those of triggers that have left it and still hold events. */
export async function findQueues(context: NamespacesContext, { jetStream }: QueuesOptions): Promise<FoundQueue[]> {
  const read = async (dispatcher: DispatcherRef): Promise<FoundQueue[]> =>
    (await readStore(context.api, dispatcher)).queues.map((state) => ({ ...state, dispatcher }));
  return (await Promise.all((await dispatchersOf(context, jetStream)).map(read))).flat();
}

/** There is at least one. */
export function queuesNamed(context: NamespacesContext, queues: readonly FoundQueue[], trigger: string): FoundQueue[] {
  const found = queues.filter((queue) => isNamed(queue, trigger));
  if (found.length > 0) return found;
  const hint =
    suggest(
      trigger,
      queues.map(({ name }) => name),
    ) ?? '"cdk8s-fn queues list" shows those that there are.';
  throw new RunnerError('input', `No trigger "${trigger}" is on JetStream ${describeScope(context)}. ${hint}`);
}

export function isNamed({ name, storedAs }: FoundQueue, trigger: string): boolean {
  return trigger === name || trigger === storedAs;
}

/** The one queue of a name, whose events can be reached. */
export function queueNamed(context: NamespacesContext, queues: readonly FoundQueue[], trigger: string): FoundQueue {
  const found = queuesNamed(context, queues, trigger);
  const holders = new Set(found.map(({ dispatcher }) => `${dispatcher.namespace}/${dispatcher.name}`));
  if (holders.size > 1) {
    throw new RunnerError(
      'input',
      `Several JetStreams have a queue "${trigger}": ${[...holders].join(', ')}. Choose one with -n and --jetstream.`,
    );
  }
  assertReachable(found, queues);
  return found[0];
}

/** Fails before anything is asked or written. */
export function assertReachable(chosen: readonly FoundQueue[], all: readonly FoundQueue[]): void {
  for (const queue of chosen) {
    const subject = `The dispatcher of the JetStream "${queue.dispatcher.name}"`;
    if (queue.isFormat1) {
      throw new RunnerError('input', `${subject} is from an earlier cdk8s-fn. Apply the app, and try again.`);
    }
    // Format 1 stored a step under its position, which the dispatcher takes for the step that is there now.
    const isShadowed = all.some(
      (other) => other !== queue && other.dispatcher === queue.dispatcher && other.name === queue.storedAs,
    );
    if (isShadowed) {
      throw new RunnerError('not-ready', `${subject} is still migrating "${queue.name}". Try again in a moment.`);
    }
  }
}

/** Oldest first. The next page is asked for when it is needed. */
export async function* pagesOf(
  { api }: NamespacesContext,
  dispatcher: DispatcherRef,
  selection: PageSelection,
): AsyncGenerator<QueuedEvent[], void> {
  for (let { after } = selection; ;) {
    const { events } = await askDispatcher(api, dispatcher, '/queues/list', { ...selection, after });
    if (events.length === 0) return;
    yield events;
    after = events.at(-1)!.id;
  }
}

export async function readOldest(
  context: NamespacesContext,
  dispatcher: DispatcherRef,
  selection: PageSelection,
  limit: number,
): Promise<QueuedEvent[]> {
  if (!(limit >= 0)) throw new RunnerError('input', `\`limit\` is ${limit}, but must be a number, from 0 up.`);
  const events: QueuedEvent[] = [];
  for await (const page of pagesOf(context, dispatcher, selection)) if (events.push(...page) >= limit) break;
  return events.slice(0, limit);
}
