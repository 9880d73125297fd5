import type { Result } from './delivery-rules';
import type { RunPorts } from './workflows/ports';
import type { SourceState } from '../contract/connector';
import type {
  Address,
  BlockedKey,
  EventState,
  JobAddress,
  QueueConfig,
  QueueRoute,
  UrlAddress,
} from '../contract/dispatcher';
import type { JournalEntry, RunHead } from '../contract/workflow';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import type { Refusal } from '../runtime/shared/refusal';

// All that the engine needs of its host. The dispatcher gives it NATS and sockets, and local runs give it memory.

export interface Clock {
  /** In milliseconds since 1970. */
  now(): number;
  /** Rejects when the signal is aborted. With 0, it only lets other work have a turn. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
  /** A little more than `ms`, so that what waits together does not return together. */
  spread(ms: number): number;
}

/** What is stored beside an event. */
export interface Marks {
  /** The tries that have failed. */
  readonly attempts?: number;
  /** The calls that broke off, and were not counted as tries. */
  readonly breaks?: number;
  /** Set once it has failed a whole call, which it would do to the next batch too. */
  readonly isAlone?: boolean;
  /** Of its last try. */
  readonly status?: number;
  readonly reason?: string;
  /** When a dead letter that was moved had been given up on, in milliseconds since 1970. */
  readonly failed?: number;
}

/** `unrouted` is an event that no trigger took. Its queue is the path of its hub, and it is kept for a few minutes. */
export type Shelf = EventState | 'unrouted';

export interface Entry {
  readonly queue: string;
  readonly shelf: Shelf;
  readonly event: CloudEvent;
  /** A digest of 32 hex digits. A queue stores one entry for each id within `DUPLICATE_WINDOW_MS`. */
  readonly id: string;
  /** For a due event that the store only moves: the key that it keeps. */
  readonly key?: Stored['key'];
  readonly marks?: Marks;
  /** When a delayed or unrouted event is due, or the next try of one that blocks its line, by `Store.now`. */
  readonly due?: number;
}

export interface Stored extends Omit<Entry, 'id' | 'key'> {
  readonly marks: Marks;
  /** Grows with each entry of its queue. That of a dead letter grows over all queues. */
  readonly position: number;
  /** Tells it from every other entry that was ever stored. */
  readonly key: readonly (string | number)[];
  readonly storedAt: number;
  /** How many leaders have died while it was the oldest event of its queue. */
  readonly crashes?: number;
}

/**
 * How much room an entry may take.
 *
 * - `new` comes from outside, and must leave room for the other queues.
 * - `move` replaces a stored entry, for which room was set aside.
 * - An `Origin` is for what follows from a stored event. It is let in whenever that helps the store drain.
 */
export type Admission = 'new' | 'move' | Origin;

/** The stored event that a reply or a dead letter follows from. It leaves the store when its last leg is done. */
export interface Origin {
  readonly queue: string;
  readonly bytes: number;
}

export interface StoredQueue {
  readonly name: string;
  readonly purpose?: string;
  readonly counts: Readonly<Record<EventState, number>>;
  readonly oldestAgeSeconds?: number;
  /** Whether any engine is waiting for its events. */
  readonly isRead: boolean;
  /** Set while it has a leader. */
  readonly pressure?: Pressure;
}

/** What only a queue's leader knows. */
export interface Pressure {
  /** How many calls its target would have if it took all that are not held back. */
  readonly calls: number;
  readonly isRateLimited?: boolean;
  readonly blocked?: { readonly count: number; readonly keys: readonly BlockedKey[] };
}

/**
 * The right to deliver the due events of one queue, which one engine has at a time. So their order, their slots and their
 * rate need no agreement between engines. A failure of the store ends it, and the next leader goes on from what is stored.
 */
export interface Lead {
  readonly ended: AbortSignal;
  /** The keys that have events set aside, each with the time of its next try. */
  readonly lines: ReadonlyMap<string, number>;
  /** Until when the last leader had reserved the queue's rate. */
  readonly reservedUntil: number;
  /** The calls that earlier leaders had under way when this one took over. Each resolves when it has ended. */
  readonly earlierCalls: readonly Promise<unknown>[];
  /** How many events `read` has still to give. */
  readonly unread: number;
  /** Whether the events that were read, and are in no call, keep too much memory or disk. */
  readonly isCrowded: boolean;
  /** Set by the leader, for `StoredQueue.pressure`. */
  describe?: () => Promise<Pressure>;
  /** Rejects if another leader may have taken over. It gives nothing where that cannot be yet. */
  confirm(): Promise<void> | undefined;
  /** Waits for the next due events, in the order of storing. It may give none. */
  read(): Promise<Stored[]>;
  /** The oldest events that are set aside under a key. It stops at the one that reaches `maxBytes`. */
  readLine(key: string, count: number, maxBytes: number): Promise<Stored[]>;
  /** Whether an earlier leader had the event in a call when this one took over. */
  isLent(stored: Stored): boolean;
  /** Waits until no earlier leader has these events in a call, and gives those that it has finished. */
  takeBack(events: readonly Stored[]): Promise<Set<Stored>>;
  /** Runs `work`. Until that ends, a later leader finds the events lent. */
  hold(events: readonly Stored[], work: () => Promise<void>): Promise<void>;
  /**
   * Takes events out of the queue for good, also after the lead has ended. Resolves when that is stored.
   *
   * @param canWait Whether it may wait a moment, to share its write with more.
   */
  finish(events: readonly Stored[], canWait?: boolean): Promise<void>;
  /**
   * Moves an event to the end of a key's line, or with a `retry` to its front. Gives the event as it is then stored. With no
   * room it gives nothing, for that event and for those that wait to go behind it.
   */
  setAside(key: string, stored: Stored, retry?: Retry): Promise<Stored | undefined>;
  reserve(until: number): Promise<void>;
  /** Ends it, and lets another engine take over at once. */
  release(): Promise<void>;
}

export interface Retry {
  readonly marks: Marks;
  readonly due: number;
}

/** Keeps events. Storage, replication, leases and timers are its work. */
export interface Store {
  /** The time by which it releases delayed events. */
  now(): number;
  /** Makes these queues ready for `add`. */
  declare(routes: readonly QueueRoute[]): void;
  /**
   * Resolves when all are stored, with false for each repeat. Rejects with a `Refusal`. The due entries of a queue are stored
   * in their order, and none after one that failed.
   */
  add(entries: readonly Entry[], admission: Admission): Promise<boolean[]>;
  /** Why `add` would refuse an event at any time, if it would. */
  refusalOf?(event: CloudEvent): Refusal | undefined;
  /** Waits until no other engine leads the queue. */
  lead(queue: QueueConfig, stopping: AbortSignal): Promise<Lead>;
  /** Takes a queue from its leader, who has it back once it is released. It waits while another has seized it. */
  seize(queue: string): Promise<Lead>;
  /** Oldest first, and no entry that is added meanwhile. Dead and unrouted events need no `queue`. */
  list(shelf: Shelf, queue?: string, after?: number): AsyncIterable<Stored>;
  deadLetter(position: number): Promise<Stored | undefined>;
  /** Gives false if it was gone already. Only a leader can remove a due event. */
  remove(stored: Stored): Promise<boolean>;
  /** Gives how many there were. */
  purge(state: EventState, queue?: string): Promise<number>;
  /** Frees what an empty queue takes up. */
  drop(queue: string): Promise<void>;
  queues(isWanted?: (name: string) => boolean): Promise<StoredQueue[]>;
}

/** One event's way to one address, with all its tries. */
export interface Leg<To extends Address = Address> {
  readonly queue: QueueConfig;
  /** A `call` is a workflow's turn, or its call to a function. That is a plain request with the event's data. */
  readonly role: 'event' | 'reply' | 'dead-letter' | 'call';
  readonly to: To;
  readonly event: CloudEvent;
  /** Gives a text that is the same whenever this leg is repeated for this stored event. */
  readonly key: () => string;
  /** Which try this is, from 1. A busy receiver or a broken call leaves it as it is. */
  readonly attempt: number;
  /** False for a retry. */
  readonly isFirst: boolean;
  /** Set for the call of a trigger with `batch`: the legs of its events. It is the first of those in all else. */
  readonly batch?: readonly Leg[];
}

/** No connection could be made, so the receiver has seen nothing of the event. */
export class Unreachable extends Error {}

/** The connection ended before the answer did, as when the receiver's pod dies. */
export class BrokenCall extends Error {}

export interface Transport {
  /** Makes one try. It may reject with `Unreachable` or `BrokenCall`. */
  send(leg: Leg<UrlAddress | JobAddress>, stopping: AbortSignal): Promise<Result>;
}

export interface InputRecord {
  /** All its attributes but `time` must be the same when it is read again, as they tell a repeat. */
  readonly event: CloudEvent;
  /** Where it is upstream, for people. By default that is the event's `id` and `source`. */
  readonly place?: string;
  /** Why it cannot be decoded, as a clause. It then becomes a dead letter. */
  readonly problem?: string;
}

export interface InputBatch {
  readonly records: readonly InputRecord[];
  /** What a connector's input must remember. It is written after the records, in its order. `null` removes a key. */
  readonly changes?: ReadonlyMap<string, Buffer | null>;
  /** Aborted once another reader may have these records. The batch is then dropped, so the input must read it again. */
  readonly withdrawn?: AbortSignal;
  /** Called once all is stored, which with a full store may take hours. */
  acknowledge(): Promise<void>;
}

/**
 * Something outside the app that fills a queue. A `Feed` runs it: read, store, acknowledge, and only then read again.
 * After any failure the feed closes it, pauses and connects again, so an input retries nothing itself.
 */
export interface Input {
  /** Proves that it can sign in, and that what it reads exists. */
  connect(): Promise<void>;
  /** Waits for records, and may give none. It ends soon when it is stopped. */
  read(stopping: AbortSignal): Promise<InputBatch>;
  /** How many records have not been read. It is asked beside `read`, and may fail with no harm. */
  lag(): Promise<number | undefined>;
  /** Hands back what is not acknowledged. It also follows a `connect` that failed. */
  close(): Promise<void>;
}

/** Stores records in their order, and then the changes. Repeating it is harmless. A 404 means that the queue is unknown. */
export type Sink = (records: readonly InputRecord[], changes?: InputBatch['changes']) => Promise<void>;

export interface Try {
  readonly result: Result;
  /** Set if another try follows. */
  readonly pauseMs?: number;
  /** Set if the receiver had no pod or no room, or another event of the batch failed. That is no failure of this one. */
  readonly isHeld?: boolean;
}

export interface Acceptance {
  /** How many queues took the event. */
  readonly takers: number;
  readonly isRepeat: boolean;
}

/** Hears what happens, for logs, metrics and a test's outcome. */
export interface Observer {
  /** Before each try. `isFirst` is false for a retry. */
  sending?(leg: Leg, isFirst: boolean, batchSize?: number): void;
  tried(leg: Leg, ended: Try): void;
  accepted?(hub: string, acceptance: Acceptance): void;
  /** An event has left its queue for good. `forwarded` means that its `deadLetter` took it. */
  settled(leg: Leg, fate: 'delivered' | 'forwarded' | 'kept' | 'discarded', marks: Marks): void;
  /** A run's change is stored. It may have no entries, as when a turn opens or ends. */
  recorded?(workflow: string, head: RunHead, entries: readonly JournalEntry[]): void;
  warn(message: string, fields: Readonly<Record<string, unknown>>): void;
}

export interface Ports {
  readonly store: Store;
  readonly clock: Clock;
  readonly transport: Transport;
  readonly observer: Observer;
  /** Needed if there are workflows. */
  readonly runs?: RunPorts;
  /** Knows how the reading goes, for a queue that something outside the app fills. */
  readonly sources?: { stateOf(queue: string): SourceState | undefined };
}
