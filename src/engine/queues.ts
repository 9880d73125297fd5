import { sizeRefusal } from './intake';
import type { Entry, Store, Stored } from './ports';
import {
  type DeadLetterSelection,
  type DispatcherConfig,
  EVENT_STATES,
  type EventSelection,
  type EventState,
  type QueuedEvent,
} from '../contract/dispatcher';
import { labelOf } from '../rules/queues';
import { parseEvent, toStructuredMessage } from '../runtime/shared/cloud-event';
import { derivedId } from '../runtime/shared/ids';
import { Refusal } from '../runtime/shared/refusal';

const PAGE_BYTES = 4 * 1024 * 1024;
const PAGE_LENGTH = 200;
const MOVES_AT_ONCE = 16;
/** A queue's name. Anything else could be a wildcard to a store. */
const QUEUE_NAME = /^[-a-z0-9]+(\/[-a-z0-9]+)?(\.[-a-z0-9]+)?$/;

/** What an operator does to stored events: list, redrive, move, purge and import them. */
export class Queues {
  constructor(
    private readonly config: Pick<DispatcherConfig, 'name' | 'queues'>,
    private readonly store: Store,
  ) {}

  public async page(selection: EventSelection, after?: string): Promise<QueuedEvent[]> {
    const page: QueuedEvent[] = [];
    let bytes = 0;
    for await (const stored of this.select(selection, after === undefined ? 0 : this.positionOf(after))) {
      page.push(this.present(stored));
      if ((bytes += stored.event.body.length) > PAGE_BYTES || page.length === PAGE_LENGTH) break;
    }
    return page;
  }

  /** Puts each back in the queue of the trigger that failed, with all its tries. Those of a trigger that is gone stay. */
  public async redrive(selection: DeadLetterSelection): Promise<{ count: number; skipped: number }> {
    let skipped = 0;
    const count = await this.moveEach(this.select({ ...selection, state: 'dead' }), ({ queue, event }) => {
      if (this.isDeclared(queue)) return { queue, shelf: 'due', event };
      skipped++;
      return undefined;
    });
    return { count, skipped };
  }

  public async purgeDeadLetters({ ids, trigger }: DeadLetterSelection): Promise<number> {
    if (ids === undefined) return this.store.purge('dead', trigger === undefined ? undefined : this.queueOf(trigger));
    let count = 0;
    for await (const stored of this.select({ ids, state: 'dead' })) count += Number(await this.store.remove(stored));
    return count;
  }

  public async purge(trigger: string, states: readonly EventState[] = EVENT_STATES): Promise<number> {
    const queue = this.queueOf(trigger);
    // A delayed event may become due meanwhile, so those go first.
    const chosen = [...EVENT_STATES].reverse().filter((state) => states.includes(state));
    let count = 0;
    for (const state of chosen) count += await this.store.purge(state, queue);
    if (chosen.length === EVENT_STATES.length && !this.isDeclared(queue)) await this.store.drop(queue);
    return count;
  }

  public move(from: string, to: string): Promise<number> {
    const [source, target] = [this.queueOf(from), this.declaredQueueOf(to)];
    if (source === target) throw new Refusal(400, `"${from}" and "${to}" are the same queue. Name two.`);
    return this.moveAll(source, target);
  }

  /** @param from A queue's stored name. */
  public async moveAll(from: string, queue: string): Promise<number> {
    let count = 0;
    for (const shelf of ['delayed', 'due', 'dead'] as const) {
      count += await this.moveEach(this.store.list(shelf, from), ({ event, marks, due, storedAt }) => {
        return { queue, shelf, event, due, marks: shelf === 'dead' ? { failed: storedAt, ...marks } : marks };
      });
    }
    return count;
  }

  /** Stores none if any is malformed, or has no trigger. */
  public async import(events: readonly QueuedEvent[]): Promise<number> {
    const entries = events.map((queued) => this.entryOf(queued));
    let count = 0;
    await atOnce(entries.values(), async (entry) => {
      if (await this.store.add([entry], 'new')) count++;
    });
    return count;
  }

  public present({ queue, shelf, event, marks, position, storedAt, due }: Stored): QueuedEvent {
    const iso = (ms: number): string => new Date(ms).toISOString();
    return {
      id: `${this.config.name}-${position}`,
      trigger: labelOf(this.config.queues.find(({ name }) => name === queue) ?? { name: queue }),
      state: shelf as EventState,
      time: iso(marks.failed ?? storedAt),
      due: due === undefined ? undefined : iso(due),
      attempts: marks.attempts ?? 0,
      status: marks.status,
      reason: marks.reason,
      eventJson: toStructuredMessage(event).body.toString(),
    };
  }

  /** The stored name of what a user calls `trigger`. */
  public queueOf(trigger: string): string {
    if (!QUEUE_NAME.test(trigger)) throw new Refusal(400, `"${trigger}" is no name of a trigger.`);
    return this.config.queues.find(({ label }) => label === trigger)?.name ?? trigger;
  }

  private entryOf({ id, trigger, state, time, due, attempts, status, reason, eventJson }: QueuedEvent): Entry {
    const event = parseEvent(eventJson);
    const refusal = sizeRefusal(event);
    if (refusal) throw refusal;
    const at = Date.parse(state === 'delayed' ? due! : time);
    if (!EVENT_STATES.includes(state) || Number.isNaN(at)) {
      throw new Refusal(
        400,
        `The event "${event.attributes.id}" lacks its state or its time. Import what \`queues export\` wrote.`,
      );
    }
    const entry = {
      queue: this.declaredQueueOf(trigger),
      shelf: state,
      event,
      id: derivedId([id, trigger, time, eventJson]),
    };
    return state === 'dead'
      ? { ...entry, marks: { attempts, status, reason, failed: at } }
      : { ...entry, marks: { attempts: attempts || undefined }, due: state === 'delayed' ? at : undefined };
  }

  /** Each is stored anew before it is removed, under an id that is the same if this is cut short and done again. */
  private async moveEach(
    all: AsyncIterable<Stored>,
    change: (stored: Stored) => Omit<Entry, 'id'> | undefined,
  ): Promise<number> {
    let count = 0;
    await atOnce(all, async (stored) => {
      const entry = change(stored);
      if (entry === undefined) return;
      await this.store.add([{ ...entry, id: derivedId([...stored.key, 'move', entry.queue]) }], 'move');
      await this.store.remove(stored);
      count++;
    });
    return count;
  }

  private async *select({ ids, trigger, state }: EventSelection, after: number = 0): AsyncGenerator<Stored> {
    if (!EVENT_STATES.includes(state) || (state !== 'dead' && trigger === undefined)) {
      throw new Refusal(400, `Name a trigger, and one of the states ${EVENT_STATES.join(', ')}.`);
    }
    if (ids === undefined) {
      yield* this.store.list(state, trigger === undefined ? undefined : this.queueOf(trigger), after);
      return;
    }
    const positions = [...new Set(ids.map((id) => this.positionOf(id)))].sort((a, b) => a - b);
    for (const position of positions.filter((one) => one > after)) {
      const stored = await this.store.deadLetter(position);
      if (stored) yield stored;
    }
  }

  private isDeclared(queue: string): boolean {
    return this.config.queues.some(({ name }) => name === queue);
  }

  private declaredQueueOf(trigger: string): string {
    const queue = this.queueOf(trigger);
    if (this.isDeclared(queue)) return queue;
    const known = this.config.queues.map(labelOf).slice(0, 10).join(', ');
    throw new Refusal(
      400,
      `The JetStream "${this.config.name}" has no trigger "${trigger}". It has: ${known || 'none'}.`,
    );
  }

  private positionOf(id: string): number {
    const [, name, position] = /^(.+)-([1-9]\d{0,14})$/.exec(id) ?? [];
    if (name !== this.config.name) {
      throw new Refusal(400, `"${id}" is no id of a dead letter of "${this.config.name}".`);
    }
    return Number(position);
  }
}

/** Several workers share one iterator. After a failure, none takes another item. */
async function atOnce<T>(items: AsyncIterable<T> | Iterable<T>, work: (item: T) => Promise<void>): Promise<void> {
  const shared = (async function* (): AsyncGenerator<T> {
    yield* items;
  })();
  const worker = async (): Promise<void> => {
    for await (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: MOVES_AT_ONCE }, worker));
}
