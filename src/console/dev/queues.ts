import type { EventState, QueueState, QueuedEvent } from '../../contract/dispatcher';
import type { Engine } from '../../engine/engine';
import { byName } from '../../operate/order';
import { counted, describeEvents } from '../../rules/counts';
import { workflowOfQueue } from '../../rules/queues';
import type { QueueSummary } from '../../runner';
import { type Asker, ConsoleError, type DeadLetters, type QueueOperations } from '../backend';
import type { Change, EventPage, EventRow, EventsQuery, QueueRef } from '../model';
import { PAGE_LENGTH, eventRowOf, pageOf } from '../rows';

interface FoundQueue extends QueueState {
  readonly queues: Engine['queues'];
}

const COUNTS = { due: 'backlog', delayed: 'delayed', dead: 'deadLetters' } as const;
const NOTHING = { backlog: 0, delayed: 0, deadLetters: 0 };

/** What the commands for queues and dead letters ask of a dispatcher, asked of the engines of `dev`. */
export class DevQueues implements QueueOperations {
  /** @param engines By the JetStream's name, with its namespace after a dot. */
  constructor(private readonly engines: () => ReadonlyMap<string, Engine>) {}

  public async listQueues(): Promise<QueueSummary[]> {
    const lists = [...this.engines()].map(async ([fullName, engine]) => {
      const [jetStream, namespace = ''] = fullName.split('.');
      return (await statesOf(engine)).map(({ oldestAgeSeconds, purpose, ...state }) => {
        return { ...state, jetStream, namespace, oldestEventAgeSeconds: oldestAgeSeconds };
      });
    });
    return (await Promise.all(lists)).flat().sort(byName);
  }

  public async events({ queue, state, after }: EventsQuery): Promise<EventPage> {
    const { queues, storedAs } = await this.find(queue);
    const events: QueuedEvent[] = [];
    while (events.length <= PAGE_LENGTH) {
      const page = await refusing(() => queues.page({ trigger: storedAs, state }, events.at(-1)?.id ?? after));
      if (page.length === 0) break;
      events.push(...page);
    }
    return pageOf(events);
  }

  public async deadLetter({ queue, id }: { queue: QueueRef; id: string }): Promise<EventRow> {
    return eventRowOf(await deadLetterOf(await this.find(queue), id));
  }

  public async redrive({ queue, ids }: DeadLetters, asker: Asker): Promise<Change> {
    const found = await this.find(queue, ids);
    if (!found.isDeclared) throw new ConsoleError(`"${queue.name}" has left the app. Move its events to a trigger.`);
    const count = ids?.length ?? found.deadLetters;
    return change(asker, count, `Redrive ${counted(count, 'dead letter')} of "${found.name}"`, async () => {
      return (await found.queues.redrive(ids ? { ids } : { trigger: found.storedAs })).count;
    });
  }

  public async purgeDeadLetters({ queue, ids }: DeadLetters, asker: Asker): Promise<Change> {
    if (ids === undefined) return this.purgeQueue({ queue, state: 'dead' }, asker);
    const { queues, name } = await this.find(queue, ids);
    const question = `Delete ${counted(ids.length, 'dead letter')} of "${name}"`;
    return change(asker, ids.length, question, () => queues.purgeDeadLetters({ ids }));
  }

  public async purgeQueue({ queue, state }: { queue: QueueRef; state: EventState }, asker: Asker): Promise<Change> {
    const found = await this.find(queue);
    const count = found[COUNTS[state]];
    const question = `Delete ${describeEvents({ ...NOTHING, [COUNTS[state]]: count })} of "${found.name}"`;
    return change(asker, count, question, () => found.queues.purge(found.storedAs, [state]));
  }

  public async moveQueue({ queue, to }: { queue: QueueRef; to: string }, asker: Asker): Promise<Change> {
    const from = await this.find(queue);
    const question = `Move ${describeEvents(from)} from "${from.name}" to "${to}"`;
    return change(asker, from.backlog + from.delayed + from.deadLetters, question, () =>
      from.queues.move(from.storedAs, to),
    );
  }

  /** Fails unless every id is found, so that a stale one changes nothing. */
  private async find({ name, namespace, jetStream }: QueueRef, ids: readonly string[] = []): Promise<FoundQueue> {
    const engine = this.engines().get(namespace ? `${jetStream}.${namespace}` : jetStream);
    const state = engine && (await statesOf(engine)).find((one) => one.name === name);
    if (!engine || !state) throw new ConsoleError(`The app has no queue named "${name}".`, 404);
    const found = { ...state, queues: engine.queues };
    for (const id of ids) await deadLetterOf(found, id);
    return found;
  }
}

async function statesOf(engine: Engine): Promise<QueueState[]> {
  const states = await engine.states();
  const workflows = await engine.workflows.states(states.map(({ storedAs }) => storedAs));
  return states.filter((state) => workflowOfQueue(workflows, state) === undefined);
}

async function deadLetterOf({ queues }: FoundQueue, id: string): Promise<QueuedEvent> {
  const [letter] = await refusing(() => queues.page({ state: 'dead', ids: [id] }));
  if (letter) return letter;
  throw new ConsoleError(`There is no dead letter "${id}". It may have been redriven or deleted.`, 404);
}

async function change({ confirm }: Asker, held: number, question: string, act: () => Promise<number>): Promise<Change> {
  if (held === 0) return { status: 'unchanged', count: 0 };
  if (!confirm(question)) return { status: 'declined', count: 0 };
  const count = await refusing(act);
  return { status: count > 0 ? 'changed' : 'unchanged', count };
}

/** The engine refuses with an HTTP status. Its class is in another bundle. */
async function refusing<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    const { status, message } = error as Error & { status?: number };
    throw status === undefined ? error : new ConsoleError(message, status);
  }
}
