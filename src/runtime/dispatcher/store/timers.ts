import type { Census } from './census';
import type { Link } from './link';
import type { Shelves } from './shelves';
import type { Entry, Stored } from '../../../engine/ports';
import { derivedId } from '../../shared/ids';

/** A smaller change may be the delay of one answer. */
const JUMP_MS = 10_000;
const OVERDUE_MS = 60_000;
const MOVES_AT_ONCE = 32;
/** How much of a queue's delayed events one look for overdue ones reads. Each counts 16 KiB more, for its request. */
const LOOK_BYTES = 2 * 1024 * 1024;
const REQUEST_BYTES = 16 * 1024;

/** The server releases delayed events by its own schedules. This looks after the cases that those get wrong. */
export class Timers {
  /** What to add to `performance.now()`. */
  private offset = Date.now() - performance.now();
  private isKnown = false;
  private wasSetBack = false;
  /** For each queue, the position that the next look for overdue events goes on from. */
  private readonly lookedAt = new Map<string, number>();

  constructor(
    private readonly link: Link,
    private readonly census: Census,
    private readonly shelves: Shelves,
    private readonly move: (entry: Entry) => Promise<unknown>,
  ) {
    census.onTime = (serverMs) => this.hear(serverMs);
  }

  /** The server's time, which this pod's clock need not agree with. */
  public now(): number {
    return performance.now() + this.offset;
  }

  /** An answer is older than its arrival, so the estimate that is furthest ahead is the best. */
  public hear(serverMs: number): void {
    const offset = serverMs + 1 - performance.now();
    const isSetBack = offset < this.offset - JUMP_MS;
    if (!this.isKnown || offset > this.offset || isSetBack) this.offset = offset;
    this.wasSetBack ||= this.isKnown && isSetBack;
    this.isKnown = true;
  }

  /** Turns the delayed events of format 1 into schedules. A dispatcher of that format may still be adding more. */
  public async migrate(): Promise<void> {
    const { waitingStream: stream, prefix } = this.link.layout;
    if (this.census.waiting === undefined) return;
    let moves: Promise<void>[] = [];
    for await (const stored of this.shelves.scan({ stream, subject: `${prefix}.waiting.*` }, 'delayed')) {
      const move = this.reschedule(stream, stored, stored.due ?? 0);
      move.catch(() => undefined);
      if (moves.push(move) === MOVES_AT_ONCE) moves = await Promise.all(moves).then(() => []);
    }
    await Promise.all(moves);
  }

  /** After the server's clock was set back, an event that now seems stored in the future starts its wait again. */
  public async followClock(): Promise<void> {
    if (!this.wasSetBack) return;
    for (const [queue, { config }] of this.census.queues) {
      for await (const stored of this.shelves.list('delayed', queue)) {
        const { storedAt, due = 0 } = stored;
        if (storedAt > this.now() + JUMP_MS) await this.reschedule(config.name, stored, this.now() + due - storedAt);
      }
    }
    this.wasSetBack = false;
  }

  /** The server does not try a schedule again if it could not store the event. This goes round all of them, a few at a time. */
  public async releaseOverdue(): Promise<void> {
    for (const [queue, { config, state }] of this.census.queues) {
      const after = this.lookedAt.get(queue);
      this.lookedAt.delete(queue);
      let bytes = 0;
      for await (const stored of state.messages > 0 ? this.shelves.list('delayed', queue, after) : []) {
        if (Math.max(stored.due!, stored.storedAt) < this.now() - OVERDUE_MS) {
          await this.reschedule(config.name, stored, 0);
        } else {
          bytes += stored.event.body.length + REQUEST_BYTES;
        }
        if (bytes < LOOK_BYTES) continue;
        this.lookedAt.set(queue, stored.position);
        break;
      }
    }
  }

  private async reschedule(stream: string, { queue, event, marks, key, position }: Stored, due: number): Promise<void> {
    const entry = { queue, event, marks, id: derivedId([...key, 'reschedule']) };
    await this.move(due > this.now() ? { ...entry, shelf: 'delayed', due } : { ...entry, shelf: 'due' });
    await this.shelves.remove(stream, position);
  }
}
