import {
  type FoundQueue,
  assertReachable,
  findQueues,
  isNamed,
  pagesOf,
  queueNamed,
  queuesNamed,
  readOldest,
} from './find-queues';
import { toLine } from './lines';
import type {
  ExportQueuesOptions,
  MoveQueueOptions,
  PeekQueueOptions,
  PurgeQueueOptions,
  QueueResult,
  QueueSummary,
  QueuesOptions,
} from './types';
import { EVENT_STATES, type EventState, type QueuedEvent } from '../../contract/dispatcher';
import type { Cluster } from '../../kube/client/connect';
import { RunnerError } from '../../kube/errors';
import { askDispatcher, describeEvents, eventsIn } from '../../release/dispatcher-client';
import { NamespacesContext, describeScope, inNamespaces, streamInNamespaces } from '../context';
import type { ChangeOptions } from '../options';
import { byName } from '../order';
import { linesOfRuns } from '../runs/export-runs';
import { findWorkflows } from '../runs/find-workflows';

/** The order in which an event passes them, so one that moves on during a reading is met again, and not missed. */
const READING_ORDER = ['delayed', 'due', 'dead'] as const;

/** Lists the queues on JetStream, with those of triggers that have left the app and still hold events. */
export function listQueues(cluster: Cluster, options: QueuesOptions = {}): Promise<QueueSummary[]> {
  return inNamespaces(cluster, options, async (context) =>
    (await findQueues(context, options))
      .map(({ dispatcher, oldestAgeSeconds, isFormat1, purpose, ...state }) => ({
        ...state,
        jetStream: dispatcher.name,
        namespace: dispatcher.namespace!,
        oldestEventAgeSeconds: oldestAgeSeconds,
      }))
      .sort(byName),
  );
}

/** Returns the oldest events of a queue, and leaves them in it. */
export function peekQueue(cluster: Cluster, options: PeekQueueOptions): Promise<QueuedEvent[]> {
  return inNamespaces(cluster, options, async (context) => {
    const states = statesOf(options);
    const { limit = 10, after } = options;
    if (after !== undefined && states.length > 1) {
      throw new RunnerError('input', 'Each state has its own order, so --after needs exactly one --state.');
    }
    const { dispatcher, storedAs } = queueNamed(context, await findQueues(context, options), options.trigger);
    const read = (state: EventState): Promise<QueuedEvent[]> =>
      readOldest(context, dispatcher, { trigger: storedAs, state, after }, limit);
    return (await Promise.all(states.map(read))).flat();
  });
}

/** Gives all events of a queue to another trigger. A delayed event keeps its time, and a dead letter stays one. */
export function moveQueue(cluster: Cluster, options: MoveQueueOptions): Promise<QueueResult> {
  return inNamespaces(cluster, options, async (context) => {
    const queues = await findQueues(context, options);
    const from = queueNamed(context, queues, options.from);
    const beside = queuesNamed(context, queues, options.to).filter(({ dispatcher }) => dispatcher === from.dispatcher);
    const to = beside.find(({ isDeclared }) => isDeclared);
    if (to === undefined || to === from) {
      throw new RunnerError(
        'input',
        beside.length === 0
          ? `"${options.to}" is on another JetStream. Use "cdk8s-fn queues export" and "cdk8s-fn queues import".`
          : `"${options.to}" ${to ? 'is the same queue' : 'has left the app'}. Name another trigger to move the events to.`,
      );
    }
    [from, to].forEach(assertNoWorkflowNeeds);
    const question = `Move ${describeEvents(from)} from "${from.name}" to "${to.name}" ${describeScope(context)}`;
    return change(options, from, question, () =>
      askDispatcher(context.api, from.dispatcher, '/queues/move', { from: from.storedAs, to: to.storedAs }),
    );
  });
}

/** Deletes the events of a queue. */
export function purgeQueue(cluster: Cluster, options: PurgeQueueOptions): Promise<QueueResult> {
  return inNamespaces(cluster, options, async (context) => {
    const states = statesOf(options);
    const queue = queueNamed(context, await findQueues(context, options), options.trigger);
    assertNoWorkflowNeeds(queue);
    const countOf = (state: EventState, count: number): number => (states.includes(state) ? count : 0);
    const chosen = {
      ...queue,
      backlog: countOf('due', queue.backlog),
      delayed: countOf('delayed', queue.delayed),
      deadLetters: countOf('dead', queue.deadLetters),
    };
    return change(
      options,
      chosen,
      `Delete ${describeEvents(chosen)} of "${queue.name}" ${describeScope(context)}`,
      () => askDispatcher(context.api, queue.dispatcher, '/queues/purge', { trigger: queue.storedAs, states }),
    );
  });
}

/** Yields each event and each run as a line of JSON, with its line break, and leaves it where it is. It holds one page at a time. */
export function exportQueues(cluster: Cluster, options: ExportQueuesOptions = {}): AsyncIterable<string> {
  return streamInNamespaces(cluster, options, async function* (context) {
    const states = statesOf(options);
    const { trigger, jetStream } = options;
    const [all, found] = await Promise.all([findQueues(context, options), findWorkflows(context, jetStream)]);
    const workflows = options.states ? [] : found.all.filter(({ name }) => name === (trigger ?? name));
    const isOnlyWorkflow = workflows.length > 0 && !all.some((queue) => isNamed(queue, trigger!));
    // An imported run sets its timers and makes its calls again.
    const ofTriggers = all.filter(({ workflow }) => workflow === undefined);
    const queues = trigger === undefined ? ofTriggers : isOnlyWorkflow ? [] : [queueNamed(context, all, trigger)];
    assertReachable(queues, all);
    for (const queue of queues) {
      for await (const event of eventsOf(context, queue, states)) {
        yield toLine({ ...event, trigger: queue.storedAs, namespace: queue.dispatcher.namespace });
      }
    }
    for (const workflow of workflows) yield* linesOfRuns(workflow);
  });
}

/**
 * It reads little more than the queue held when it was found, so it ends however fast events arrive.
 *
 * @internal
 */
export async function* eventsOf(
  context: NamespacesContext,
  queue: FoundQueue,
  states: readonly EventState[] = EVENT_STATES,
): AsyncGenerator<QueuedEvent, void> {
  if (eventsIn(queue) === 0) return;
  for (const state of READING_ORDER.filter((one) => states.includes(one))) {
    let count = 0;
    for await (const page of pagesOf(context, queue.dispatcher, { trigger: queue.storedAs, state })) {
      yield* page;
      if ((count += page.length) > eventsIn(queue)) break;
    }
  }
}

/** A run that lost its wake-up or its call would wait for ever. */
function assertNoWorkflowNeeds({ name, workflow, isDeclared }: FoundQueue): void {
  if (workflow === undefined) return;
  const fix = `"cdk8s-fn runs ${isDeclared ? `cancel ${workflow} ID` : `purge ${workflow}`}"`;
  throw new RunnerError('input', `"${name}" is the workflow's own queue, and its runs need it. Use ${fix} instead.`);
}

async function change(
  { confirm }: ChangeOptions,
  queue: FoundQueue,
  question: string,
  act: () => Promise<{ count: number }>,
): Promise<QueueResult> {
  if (eventsIn(queue) === 0) return { status: 'unchanged', count: 0 };
  if (!((await confirm?.(question)) ?? true)) return { status: 'declined', count: 0 };
  const { count } = await act();
  return { status: count > 0 ? 'changed' : 'unchanged', count };
}

function statesOf({ states = EVENT_STATES }: ExportQueuesOptions): EventState[] {
  if (Array.isArray(states) && states.length > 0 && states.every((state) => EVENT_STATES.includes(state))) {
    return EVENT_STATES.filter((state) => states.includes(state));
  }
  throw new RunnerError(
    'input',
    `\`states\` is ${JSON.stringify(states)}, but must list some of ${EVENT_STATES.join(', ')}.`,
  );
}
