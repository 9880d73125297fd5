import { countWhile } from './bisect';
import type { Stored } from './ports';
import { derivedId } from '../runtime/shared/ids';

/** A longer key is cut, and ends in a digest. */
const MAX_KEY_LENGTH = 64;
const LONE_SURROGATE = /\p{Surrogate}/u;

/** An event that a leader has read, and not finished. */
export interface Item {
  /** It changes when the event is set aside. */
  stored: Stored;
  readonly line: Line;
  readonly readAt: number;
}

/** The events of one key, oldest first: those that are set aside, and then `waiting`. An event with no key has a line to itself. */
export class Line {
  /** What it does now. A `free` line has its next events in memory, and a `stale` one must read them. */
  public state: 'free' | 'stale' | 'loading' | 'calling' | 'settling' | 'blocked' = 'free';
  /** It stays true until a reading finds none. */
  public hasAside = false;
  /** The oldest of those that are set aside, once they are read. */
  public loaded: Item[] = [];
  public waiting: Item[] = [];
  /** When a blocked line may go on. */
  public due = 0;
  /** After a batch of its events has failed, how large the next may be. */
  public maxBatch = Infinity;
  /** Set while `waiting` is being set aside. */
  public moving?: Promise<void>;

  constructor(public readonly key?: string) {}

  public get next(): Item[] {
    return this.hasAside ? this.loaded : this.waiting;
  }
}

export interface Limits {
  readonly maxSize: number;
  readonly maxBytes: number;
}

/** The events that could be the next call. */
export interface Candidate {
  readonly items: readonly Item[];
  /** Whether it would take no other event. */
  readonly isFull: boolean;
}

/** Sorts the events that a leader has read into lines, and knows which lines may go on. */
export class Lines {
  /** Each is in the order in which its lines got that state, so that keys take turns. */
  public readonly free = new Set<Line>();
  public readonly stale = new Set<Line>();
  /** The soonest first. */
  public readonly blocked: Line[] = [];
  /** The lines whose oldest event has failed, also while it is tried again. */
  public readonly failing = new Set<Line>();
  /** How many lines have events set aside. */
  public asideCount = 0;
  /** How many events are in memory and not set aside, those in calls included. */
  public waitingCount = 0;

  private readonly byKey = new Map<string, Line>();

  /** @param aside The keys that have events set aside, each with the time of its next try. */
  constructor(
    private readonly orderBy: string | undefined,
    private readonly isLent: (stored: Stored) => boolean,
    aside: ReadonlyMap<string, number>,
  ) {
    for (const [key, due] of [...aside].sort(([, a], [, b]) => a - b)) {
      const line = new Line(key);
      this.byKey.set(key, line);
      this.setHasAside(line, true);
      this.block(line, due);
    }
  }

  public get keyed(): Iterable<Line> {
    return this.byKey.values();
  }

  public add(stored: Stored, now: number): void {
    const key = this.keyOf(stored);
    let line = key === undefined ? undefined : this.byKey.get(key);
    if (line === undefined) {
      line = new Line(key);
      this.free.add(line);
      if (key !== undefined) this.byKey.set(key, line);
    }
    line.waiting.push({ stored, line, readAt: now });
    this.waitingCount++;
  }

  /** It takes all that it can of one line before the next. */
  public candidate({ maxSize, maxBytes }: Limits): Candidate {
    const items: Item[] = [];
    let [size, bytes, isLent] = [maxSize, 0, false];
    for (const line of this.free) {
      for (const item of line.next) {
        const { stored } = item;
        size = Math.min(size, stored.marks.isAlone ? 1 : line.maxBatch);
        bytes += stored.event.body.length;
        // No event waits for a call of an earlier leader that it was not in.
        if (items.length === 0) {
          isLent = this.isLent(stored);
        } else if (items.length >= size || bytes > maxBytes || isLent !== this.isLent(stored)) {
          return { items, isFull: true };
        }
        if (items.push(item) === size) return { items, isFull: true };
      }
    }
    return { items, isFull: isLent };
  }

  public start(items: readonly Item[]): void {
    for (const { line } of items) {
      line.state = 'calling';
      this.free.delete(line);
    }
  }

  /** Forgets the oldest of a line's waiting events, which are finished or set aside. */
  public drop(line: Line, count: number): void {
    this.waitingCount -= line.waiting.splice(0, count).length;
  }

  public setHasAside(line: Line, hasAside: boolean): void {
    this.asideCount += Number(hasAside) - Number(line.hasAside);
    line.hasAside = hasAside;
  }

  /** Lets a line go on with whatever it has. */
  public release(line: Line): void {
    if (line.next.length > 0) {
      line.state = 'free';
      this.free.add(line);
    } else if (line.hasAside) {
      line.state = 'stale';
      this.stale.add(line);
    } else if (line.key !== undefined) {
      this.byKey.delete(line.key);
      this.failing.delete(line);
    }
  }

  public block(line: Line, due: number): void {
    const { blocked } = this;
    [line.state, line.due] = ['blocked', due];
    if (due > 0) this.failing.add(line);
    const place = countWhile(blocked, (other) => other.due <= due);
    blocked.splice(place, 0, line);
  }

  /** Releases the blocked lines that are due. */
  public unblock(now: number): void {
    const { blocked } = this;
    const count = countWhile(blocked, ({ due }) => due <= now);
    if (count > 0) for (const line of blocked.splice(0, count)) this.release(line);
  }

  private keyOf({ event }: Stored): string | undefined {
    const { orderBy } = this;
    if (orderBy === undefined || !Object.hasOwn(event.attributes, orderBy)) return undefined;
    const key = event.attributes[orderBy];
    if (key.length <= MAX_KEY_LENGTH && !LONE_SURROGATE.test(key)) return key || undefined;
    // A store keeps it as UTF-8.
    return Buffer.from(`${key.slice(0, MAX_KEY_LENGTH - 24)}…${derivedId([key]).slice(0, 24)}`).toString();
  }
}
