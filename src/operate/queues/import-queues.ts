import { type FoundQueue, findQueues, isNamed, queueNamed } from './find-queues';
import { type ExportedEvent, fingerprintOf, fromLine } from './lines';
import { eventsOf } from './queues';
import { type SavedFile, linesOf, withSaved } from './saved-lines';
import type { ImportQueuesOptions, ImportQueuesResult } from './types';
import type { QueuedEvent } from '../../contract/dispatcher';
import type { Cluster } from '../../kube/client/connect';
import { RunnerError, messageOf } from '../../kube/errors';
import { askDispatcher, counted } from '../../release/dispatcher-client';
import { NamespacesContext, describeScope, inNamespaces } from '../context';

const PAGE_LENGTH = 200;
const PAGE_CHARACTERS = 2 * 1024 * 1024;

/** An event of the file, and the queue that it goes to. */
interface Arrival {
  readonly line: number;
  readonly event: ExportedEvent;
  readonly queue: FoundQueue;
}

/**
 * Stores the events of an export, each in the state that it had. It checks every line before it stores any, and skips
 * the events that their queue holds already.
 */
export function importQueues(cluster: Cluster, options: ImportQueuesOptions): Promise<ImportQueuesResult> {
  return inNamespaces(cluster, options, (context) =>
    withSaved(options.input, context.api.signal, async (file) => {
      const declared = (await findQueues(context, options)).filter(({ isDeclared }) => isDeclared);
      const to = options.to === undefined ? undefined : queueNamed(context, declared, options.to);
      const arrivals = (): AsyncGenerator<Arrival> =>
        arrivalsIn(context, file, { declared, to, only: options.trigger });

      const targets = new Set<string>();
      let total = 0;
      for await (const { queue } of arrivals()) {
        targets.add(`"${queue.name}"`);
        total++;
      }
      if (total === 0) return { status: 'unchanged', count: 0, skipped: 0 };
      const question = `Import ${counted(total, 'event')} into ${[...targets].join(', ')} ${describeScope(context)}`;
      if (!((await options.confirm?.(question)) ?? true)) return { status: 'declined', count: 0, skipped: 0 };

      const count = await store(context, file, withoutHeld(context, arrivals()));
      return { status: count > 0 ? 'changed' : 'unchanged', count, skipped: total - count };
    }),
  );
}

interface Directions {
  readonly declared: readonly FoundQueue[];
  readonly to?: FoundQueue;
  readonly only?: string;
}

async function* arrivalsIn(
  context: NamespacesContext,
  file: SavedFile,
  { declared, to, only }: Directions,
): AsyncGenerator<Arrival> {
  const queues = new Map<string, FoundQueue>();
  const passedOver = new Set<string>();
  const queueOf = ({ trigger, namespace }: ExportedEvent): FoundQueue => {
    // Two triggers of one hub each have a copy of an event, and one target should not get both unawares.
    if (to && queues.size > 0) {
      throw new Error('The input has the events of several triggers. Choose one with --trigger.');
    }
    if (to) return to;
    const named = declared.filter((queue) => isNamed(queue, trigger));
    if (named.length === 0) {
      throw new Error(
        `No trigger "${trigger}" is on JetStream ${describeScope(context)}. Name one for its events with --to.`,
      );
    }
    const atHome = named.filter(({ dispatcher }) => dispatcher.namespace === namespace);
    return queueNamed(context, atHome.length > 0 ? atHome : named, trigger);
  };
  const arrivalOf = (line: number, text: string): Arrival | undefined => {
    const event = fromLine(text);
    const isChosen = only === undefined || only === event.trigger;
    if (!isChosen) return void passedOver.add(event.trigger);
    const source = to && only ? only : `${event.namespace} ${event.trigger}`;
    if (!queues.has(source)) queues.set(source, queueOf(event));
    return { line, event, queue: queues.get(source)! };
  };

  for await (const { number, text } of linesOf(file, context.api.signal)) {
    let arrival: Arrival | undefined;
    try {
      arrival = arrivalOf(number, text);
    } catch (error) {
      throw new RunnerError('input', `${file.name}:${number}: ${messageOf(error)}`);
    }
    if (arrival) yield arrival;
  }
  if (queues.size === 0 && passedOver.size > 0) {
    throw new RunnerError(
      'input',
      `${file.name} has no event of "${only}". It has those of: ${[...passedOver].join(', ')}.`,
    );
  }
}

/** The dispatcher knows a repeat only for minutes. This costs a fingerprint for each event that a queue holds. */
async function* withoutHeld(context: NamespacesContext, arrivals: AsyncIterable<Arrival>): AsyncGenerator<Arrival> {
  const held = new Map<FoundQueue, Map<string, number>>();
  for await (const arrival of arrivals) {
    const { queue, event } = arrival;
    if (!held.has(queue)) held.set(queue, await fingerprintsIn(context, queue));
    const copies = held.get(queue)!;
    const fingerprint = copies.size > 0 ? fingerprintOf(event) : '';
    if (copies.get(fingerprint)) copies.set(fingerprint, copies.get(fingerprint)! - 1);
    else yield arrival;
  }
}

async function fingerprintsIn(context: NamespacesContext, queue: FoundQueue): Promise<Map<string, number>> {
  const copies = new Map<string, number>();
  for await (const event of eventsOf(context, queue)) {
    const fingerprint = fingerprintOf(event);
    copies.set(fingerprint, (copies.get(fingerprint) ?? 0) + 1);
  }
  return copies;
}

async function store({ api }: NamespacesContext, file: SavedFile, arrivals: AsyncIterable<Arrival>): Promise<number> {
  let count = 0;
  for await (const page of inPages(arrivals)) {
    const events = page.map(({ event, queue }): QueuedEvent => ({ ...event, trigger: queue.storedAs }));
    const [{ line, queue }] = page;
    const stored = await askDispatcher(api, queue.dispatcher, '/queues/import', { events }).catch((error: unknown) => {
      if (!(error instanceof RunnerError)) throw error;
      const progress = `The events before line ${line} of ${file.name} are imported. Import it again for the rest.`;
      throw new RunnerError(error.code, `${messageOf(error)}\n${progress}`);
    });
    count += stored.count;
  }
  return count;
}

/** Each page is for one dispatcher. */
async function* inPages(arrivals: AsyncIterable<Arrival>): AsyncGenerator<Arrival[]> {
  let page: Arrival[] = [];
  let characters = 0;
  for await (const arrival of arrivals) {
    const isFull = page.length === PAGE_LENGTH || characters > PAGE_CHARACTERS;
    if (isFull || (page.length > 0 && page[0].queue.dispatcher !== arrival.queue.dispatcher)) {
      yield page;
      [page, characters] = [[], 0];
    }
    page.push(arrival);
    characters += arrival.event.eventJson.length;
  }
  if (page.length > 0) yield page;
}
