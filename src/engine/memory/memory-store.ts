import { once } from 'node:events';
import { MemoryLead } from './memory-lead';
import { MemoryQueue } from './memory-queue';
import {
  DUPLICATE_WINDOW_MS,
  type EventState,
  type QueueConfig,
  type QueueRoute,
  UNROUTED_MS,
} from '../../contract/dispatcher';
import { groupBy } from '../../rules/grouping';
import type { Clock, Entry, Lead, Shelf, Store, Stored, StoredQueue } from '../ports';

/** Keeps events as NATS does, but in memory and with no limit. `dev` and `TestApp` run the engine on it. */
export class MemoryStore implements Store {
  private readonly byName = new Map<string, MemoryQueue>();
  private readonly shared = { dead: new Set<Stored>(), unrouted: new Set<Stored>() };
  /** Oldest first. */
  private readonly seenAt = new Map<string, number>();
  private readonly seized = new WeakSet<Lead>();
  private readonly positions = { queued: 0, dead: 0, unrouted: 0 };

  constructor(private readonly clock: Clock) {}

  /** Oldest first. */
  public get deadLetters(): Stored[] {
    return [...this.shared.dead];
  }

  public now(): number {
    return this.clock.now();
  }

  public declare(routes: readonly QueueRoute[]): void {
    for (const { name, purpose } of routes) this.queue(name).purpose ??= purpose;
  }

  public async add(entries: readonly Entry[]): Promise<boolean[]> {
    return entries.map((entry) => !this.isRepeat(entry) && (this.put(entry), true));
  }

  public async lead({ name, purpose }: QueueConfig, signal: AbortSignal): Promise<Lead> {
    for (let other; (other = this.queue(name).lead);) await once(other.ended, 'abort', { signal });
    this.queue(name).purpose = purpose;
    return new MemoryLead(this.queue(name), this.clock);
  }

  public async seize(name: string): Promise<Lead> {
    const queue = this.queue(name);
    while (queue.lead && this.seized.has(queue.lead)) await once(queue.lead.ended, 'abort');
    void queue.lead?.release();
    const lead = new MemoryLead(queue, this.clock);
    this.seized.add(lead);
    return lead;
  }

  public async *list(shelf: Shelf, name?: string, after: number = 0): AsyncGenerator<Stored> {
    yield* this.on(shelf, name).filter(({ position }) => position > after);
  }

  public async deadLetter(wanted: number): Promise<Stored | undefined> {
    return this.deadLetters.find(({ position }) => position === wanted);
  }

  public async remove(stored: Stored): Promise<boolean> {
    return this.take(stored);
  }

  public async purge(state: EventState, name?: string): Promise<number> {
    // A leader would go on with the events that it has read.
    if (state === 'due') void this.byName.get(name!)?.lead?.release();
    return this.on(state, name).filter((stored) => this.take(stored)).length;
  }

  public async drop(name: string): Promise<void> {
    this.byName.delete(name);
  }

  public async queues(isWanted: (name: string) => boolean = () => true): Promise<StoredQueue[]> {
    const wanted = [...this.byName].filter(([name]) => isWanted(name));
    const dead = groupBy(this.deadLetters, ({ queue }) => queue);
    return Promise.all(
      wanted.map(async ([name, { purpose, allDue, delayed, lead, calls }]) => ({
        name,
        purpose,
        counts: { due: allDue.length, delayed: delayed.size, dead: dead.get(name)?.length ?? 0 },
        oldestAgeSeconds: allDue[0] && Math.round((this.now() - allDue[0].storedAt) / 1000),
        isRead: lead !== undefined || calls.size > 0,
        pressure: await lead?.describe?.(),
      })),
    );
  }

  private queue(name: string): MemoryQueue {
    if (!this.byName.has(name)) this.byName.set(name, new MemoryQueue());
    return this.byName.get(name)!;
  }

  private on(shelf: Shelf, name?: string): Stored[] {
    if (shelf === 'due') return this.byName.get(name!)?.allDue ?? [];
    if (shelf === 'delayed') return [...(this.byName.get(name!)?.delayed.keys() ?? [])];
    this.forgetOld();
    return [...this.shared[shelf]].filter(({ queue }) => (name ?? queue) === queue);
  }

  private isRepeat({ queue, id }: Entry): boolean {
    this.forgetOld();
    const key = `${queue} ${id}`;
    return this.seenAt.has(key) || !this.seenAt.set(key, this.now());
  }

  private forgetOld(): void {
    const now = this.now();
    for (const [key, time] of this.seenAt) {
      if (now - time < DUPLICATE_WINDOW_MS) break;
      this.seenAt.delete(key);
    }
    for (const stored of this.shared.unrouted) {
      if (now - stored.storedAt < UNROUTED_MS) break;
      this.shared.unrouted.delete(stored);
    }
  }

  private put({ queue: name, shelf, event, marks = {}, due }: Omit<Entry, 'id'>): void {
    const isShared = shelf === 'dead' || shelf === 'unrouted';
    const position = ++this.positions[isShared ? shelf : 'queued'];
    const stored = {
      queue: name,
      shelf,
      event,
      marks,
      due: shelf === 'due' ? undefined : due,
      position,
      key: [shelf, position],
      storedAt: this.now(),
    };
    if (isShared) return void this.shared[shelf].add(stored);
    const queue = this.queue(name);
    if (shelf === 'due') return queue.add(stored);
    const timer = new AbortController();
    queue.delayed.set(stored, timer);
    const release = (): void => void (this.take(stored) && this.put({ queue: name, shelf: 'due', event, marks }));
    return void this.clock.sleep(Math.max(0, due! - this.now()), timer.signal).then(release, () => undefined);
  }

  private take(stored: Stored): boolean {
    const { shelf } = stored;
    if (shelf === 'dead' || shelf === 'unrouted') return this.shared[shelf].delete(stored);
    const queue = this.queue(stored.queue);
    if (shelf === 'due') return queue.remove(stored);
    queue.delayed.get(stored)?.abort();
    return queue.delayed.delete(stored);
  }
}
