import { sizeRefusal } from './intake';
import { drain, inParts, MOVE_BYTES } from './parts';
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
/** A queue's name. Anything else could be a wildcard to a store. */
const QUEUE_NAME = /^[-a-z0-9]+(\/[-a-z0-9]+)?(\.[-a-z0-9]+)?$/;

/** What an operator does to stored events: list, redrive, move, purge and import them. */
export class Queues {
  constructor(
    private readonly config: Pick<DispatcherConfig, 'name' | 'queues'>,
    private readonly store: Store,
  ) {}

  public async page(selection: EventSelection, after?: string): Promise<QueuedEvent[]> {
    const all = this.select(selection, after === undefined ? 0 : this.positionOf(after));
    for await (const page of inParts(all, PAGE_BYTES)) return page.map((stored) => this.present(stored));
    return [];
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
    const { store } = this;
    const change = ({ shelf, event, marks, due, storedAt }: Stored): Omit<Entry, 'id'> => {
      return {
        queue,
        shelf,
        event,
        due: shelf === 'due' ? undefined : due,
        marks: shelf === 'dead' ? { failed: storedAt, ...marks } : marks,
      };
    };
    const delayed = await this.moveEach(store.list('delayed', from), change);
    const lead = await store.seize(from);
    try {
      let due = 0;
      for await (const part of drain(lead)) due += await this.moveEach(part, change, (moved) => lead.finish(moved));
      return delayed + due + (await this.moveEach(store.list('dead', from), change));
    } finally {
      await lead.release();
    }
  }

  /** Stores none if any is malformed, or has no trigger. */
  public async import(events: readonly QueuedEvent[]): Promise<number> {
    const entries = events.map((queued) => this.entryOf(queued));
    let count = 0;
    for await (const part of inParts(entries, MOVE_BYTES)) {
      count += (await this.store.add(part, 'new')).filter(Boolean).length;
    }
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
    all: AsyncIterable<Stored> | Iterable<Stored>,
    change: (stored: Stored) => Omit<Entry, 'id'> | undefined,
    remove = (part: readonly Stored[]): Promise<unknown> =>
      Promise.all(part.map((stored) => this.store.remove(stored))),
  ): Promise<number> {
    let count = 0;
    for await (const part of inParts(all, MOVE_BYTES)) {
      const moves = part.flatMap((stored) => {
        const entry = change(stored);
        return entry ? { stored, entry: { ...entry, id: derivedId([...stored.key, 'move', entry.queue]) } } : [];
      });
      if (moves.length === 0) continue;
      await this.store.add(
        moves.map(({ entry }) => entry),
        'move',
      );
      await remove(moves.map(({ stored }) => stored));
      count += moves.length;
    }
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
