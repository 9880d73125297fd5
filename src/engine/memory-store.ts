import type { Clock, Entry, Handle, Shelf, Store, Stored, StoredQueue } from './ports';
import {
  DUPLICATE_WINDOW_MS,
  type EventState,
  type QueueConfig,
  type QueueRoute,
  UNROUTED_MS,
} from '../contract/dispatcher';

/** Each set is in the order of storing. */
class MemoryQueue {
  public readonly due = new Set<Stored>();
  /** Those of `due` that are not being handled, with how often each was handed out. */
  public readonly ready = new Map<Stored, number>();
  public readonly delayed = new Map<Stored, AbortController>();
  public readonly readers: Reader[] = [];
  public handling = 0;
  public purpose?: string;
}

interface Reader {
  readonly limit: number;
  readonly handle: Handle;
  readonly running: Set<Promise<void>>;
}

/** Keeps events as NATS does, but in memory and with no limit. `dev` and `TestApp` run the engine on it. */
export class MemoryStore implements Store {
  private readonly byName = new Map<string, MemoryQueue>();
  private readonly shared = { dead: new Set<Stored>(), unrouted: new Set<Stored>() };
  /** Oldest first. */
  private readonly seenAt = new Map<string, number>();
  private readonly positions = { queued: 0, dead: 0, unrouted: 0 };

  /** @param onError Hears of a failure to handle an event, which is a fault of the engine. */
  constructor(
    private readonly clock: Clock,
    private readonly onError: (error: unknown) => void,
  ) {}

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

  public async add(entries: readonly Entry[]): Promise<boolean> {
    const fresh = entries.filter((entry) => !this.isRepeat(entry));
    fresh.forEach((entry) => this.put(entry));
    return fresh.length > 0;
  }

  public async consume(
    { name, purpose, maxConcurrency }: QueueConfig,
    handle: Handle,
    stopping: AbortSignal,
  ): Promise<void> {
    const queue = this.queue(name);
    const reader: Reader = {
      limit: maxConcurrency,
      running: new Set(),
      handle: (...given) =>
        handle(...given).catch((error: unknown) => {
          if (!stopping.aborted) this.onError(error);
          else throw error;
        }),
    };
    queue.purpose = purpose;
    queue.readers.push(reader);
    this.wake(queue);
    await new Promise<void>((resolve) =>
      stopping.addEventListener('abort', () => resolve(void queue.readers.splice(queue.readers.indexOf(reader), 1))),
    );
    await Promise.all(reader.running);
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
    return this.on(state, name).filter((stored) => this.take(stored)).length;
  }

  public async drop(name: string): Promise<void> {
    this.byName.delete(name);
  }

  public async queues(isWanted: (name: string) => boolean = () => true): Promise<StoredQueue[]> {
    return [...this.byName]
      .filter(([name]) => isWanted(name))
      .map(([name, { purpose, due, delayed, readers, handling }]) => {
        const [oldest] = due;
        return {
          name,
          purpose,
          counts: { due: due.size, delayed: delayed.size, dead: this.on('dead', name).length },
          oldestAgeSeconds: oldest && Math.round((this.now() - oldest.storedAt) / 1000),
          isRead: readers.length + handling > 0,
        };
      });
  }

  private queue(name: string): MemoryQueue {
    if (!this.byName.has(name)) this.byName.set(name, new MemoryQueue());
    return this.byName.get(name)!;
  }

  private on(shelf: Shelf, name?: string): Stored[] {
    if (shelf === 'due' || shelf === 'delayed') return [...(this.byName.get(name!)?.[shelf].keys() ?? [])];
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
    const stored = { queue: name, shelf, event, marks, due, position, key: [shelf, position], storedAt: this.now() };
    if (isShared) return void this.shared[shelf].add(stored);
    const queue = this.queue(name);
    if (shelf === 'due') {
      queue.due.add(stored);
      queue.ready.set(stored, 0);
      return this.wake(queue);
    }
    const timer = new AbortController();
    queue.delayed.set(stored, timer);
    const release = (): void => void (this.take(stored) && this.put({ queue: name, shelf: 'due', event, marks }));
    return void this.clock.sleep(Math.max(0, due! - this.now()), timer.signal).then(release, () => undefined);
  }

  private take(stored: Stored): boolean {
    const { shelf } = stored;
    if (shelf === 'dead' || shelf === 'unrouted') return this.shared[shelf].delete(stored);
    const queue = this.queue(stored.queue);
    queue.ready.delete(stored);
    queue.delayed.get(stored)?.abort();
    return queue[shelf].delete(stored);
  }

  /** In a later turn, as a loop of hubs would otherwise leave no turn for anything else. */
  private wake(queue: MemoryQueue): void {
    void this.clock.sleep(0).then(() => {
      for (const [stored, handouts] of queue.ready) {
        const reader = queue.readers[queue.handling % queue.readers.length];
        if (reader === undefined || queue.handling >= reader.limit) return;
        this.handOut(queue, reader, stored, handouts + 1);
      }
    });
  }

  private handOut(queue: MemoryQueue, reader: Reader, stored: Stored, handouts: number): void {
    queue.ready.delete(stored);
    queue.handling++;
    const handled = reader
      .handle(stored, handouts)
      .then(
        () => void this.take(stored),
        () => void (queue.due.has(stored) && queue.ready.set(stored, handouts)),
      )
      .finally(() => {
        queue.handling--;
        reader.running.delete(handled);
        if (queue.ready.size > 0) this.wake(queue);
      });
    reader.running.add(handled);
  }
}
