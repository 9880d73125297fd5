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
import { type Workflows, findWorkflows } from '../runs/find-workflows';
import { type RunArrival, runDirections, storeRuns } from '../runs/import-runs';

const PAGE_LENGTH = 200;
const PAGE_CHARACTERS = 2 * 1024 * 1024;

/** An event of the file, and the queue that it goes to. */
interface Arrival {
  readonly line: number;
  readonly event: ExportedEvent;
  readonly queue: FoundQueue;
}

/**
 * Stores the events and runs of an export, each in the state that it had. It checks every line before it stores any, and
 * skips those that are there already.
 */
export function importQueues(cluster: Cluster, options: ImportQueuesOptions): Promise<ImportQueuesResult> {
  return inNamespaces(cluster, options, (context) =>
    withSaved(options.input, context.api.signal, async (file) => {
      const declared = (await findQueues(context, options)).filter(({ isDeclared }) => isDeclared);
      const workflows = await findWorkflows(context, options.jetStream);
      const { to, trigger: only } = options;
      // A misspelt name is the mistake of no line.
      if (to !== undefined && !workflows.all.some(({ name }) => name === to)) queueNamed(context, declared, to);
      const arrivals = (): AsyncGenerator<Arrival | RunArrival> =>
        arrivalsIn(context, file, { declared, workflows, to, only });

      const targets = new Set<string>();
      let [events, runs] = [0, 0];
      for await (const arrival of arrivals()) {
        targets.add(`"${(isRun(arrival) ? arrival.workflow : arrival.queue).name}"`);
        if (isRun(arrival)) runs++;
        else events++;
      }
      const total = events + runs;
      if (total === 0) return { status: 'unchanged', count: 0, skipped: 0 };
      const what = [events > 0 && counted(events, 'event'), runs > 0 && counted(runs, 'run')].filter(Boolean);
      const question = `Import ${what.join(' and ')} into ${[...targets].join(', ')} ${describeScope(context)}`;
      if (!((await options.confirm?.(question)) ?? true)) return { status: 'declined', count: 0, skipped: 0 };

      let count = events > 0 ? await store(context, file, withoutHeld(context, arrivals())) : 0;
      if (runs > 0) count += await storeRuns(file.name, runsAmong(arrivals()));
      return {
        status: count > 0 ? 'changed' : 'unchanged',
        count,
        skipped: total - count,
        ...(runs > 0 && { hasRuns: true }),
      };
    }),
  );
}

interface Directions {
  readonly declared: readonly FoundQueue[];
  readonly workflows: Workflows;
  readonly to?: string;
  readonly only?: string;
}

async function* arrivalsIn(
  context: NamespacesContext,
  file: SavedFile,
  { declared, workflows, to, only }: Directions,
): AsyncGenerator<Arrival | RunArrival> {
  const workflowOf = runDirections(workflows, to);
  const queues = new Map<string, FoundQueue>();
  const passedOver = new Set<string>();
  let isAnyChosen = false;
  const queueOf = ({ trigger, namespace }: ExportedEvent): FoundQueue => {
    // Two triggers of one hub each have a copy of an event, and one target should not get both unawares.
    if (to && queues.size > 0) {
      throw new Error('The input has the events of several triggers. Choose one with --trigger.');
    }
    if (to) return queueNamed(context, declared, to);
    const named = declared.filter((queue) => isNamed(queue, trigger));
    if (named.length === 0) {
      throw new Error(
        `No trigger "${trigger}" is on JetStream ${describeScope(context)}. Name one for its events with --to.`,
      );
    }
    const atHome = named.filter(({ dispatcher }) => dispatcher.namespace === namespace);
    return queueNamed(context, atHome.length > 0 ? atHome : named, trigger);
  };
  const arrivalOf = (line: number, text: string): Arrival | RunArrival | undefined => {
    const event = fromLine(text);
    const owner = 'run' in event ? event.workflow : event.trigger;
    if (owner !== (only ?? owner)) return void passedOver.add(owner);
    isAnyChosen = true;
    if ('run' in event) return { line, characters: text.length, run: event.run, workflow: workflowOf(event) };
    const source = to && only ? only : `${event.namespace} ${event.trigger}`;
    if (!queues.has(source)) queues.set(source, queueOf(event));
    return { line, event, queue: queues.get(source)! };
  };

  for await (const { number, text } of linesOf(file, context.api.signal)) {
    let arrival: Arrival | RunArrival | undefined;
    try {
      arrival = arrivalOf(number, text);
    } catch (error) {
      throw new RunnerError('input', `${file.name}:${number}: ${messageOf(error)}`);
    }
    if (arrival) yield arrival;
  }
  if (!isAnyChosen && passedOver.size > 0) {
    throw new RunnerError(
      'input',
      `${file.name} has no event of "${only}". It has those of: ${[...passedOver].join(', ')}.`,
    );
  }
}

function isRun(arrival: Arrival | RunArrival): arrival is RunArrival {
  return 'run' in arrival;
}

async function* runsAmong(arrivals: AsyncIterable<Arrival | RunArrival>): AsyncGenerator<RunArrival> {
  for await (const arrival of arrivals) if (isRun(arrival)) yield arrival;
}

/** The dispatcher knows a repeat only for minutes. This costs a fingerprint for each event that a queue holds. */
async function* withoutHeld(
  context: NamespacesContext,
  arrivals: AsyncIterable<Arrival | RunArrival>,
): AsyncGenerator<Arrival> {
  const held = new Map<FoundQueue, Map<string, number>>();
  for await (const arrival of arrivals) {
    if (isRun(arrival)) continue;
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
