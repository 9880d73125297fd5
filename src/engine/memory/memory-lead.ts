import { setMaxListeners } from 'node:events';
import type { MemoryQueue } from './memory-queue';
import { unlessAborted } from '../abort';
import type { Clock, Lead, Pressure, Retry, Stored } from '../ports';

/** As much as one reading of NATS may give. */
const READ_LENGTH = 1000;

/** The lead of a queue in memory. */
export class MemoryLead implements Lead {
  public readonly isCrowded = false;
  public readonly lines: ReadonlyMap<string, number>;
  public readonly reservedUntil: number;
  public readonly ended: AbortSignal;
  public readonly earlierCalls: readonly Promise<unknown>[];
  public describe?: () => Promise<Pressure>;

  private readonly ender = new AbortController();
  private readonly loans: Map<number, Promise<void>>;
  private readonly arrivals: Set<Stored>;
  private onArrival?: () => void;

  constructor(
    private readonly queue: MemoryQueue,
    private readonly clock: Clock,
  ) {
    this.ended = this.ender.signal;
    setMaxListeners(0, this.ended);
    this.lines = new Map([...queue.lines].map(([key, [first]]) => [key, first.due ?? 0]));
    this.reservedUntil = queue.reservedUntil;
    this.loans = new Map(queue.calls);
    this.earlierCalls = [...new Set(queue.calls.values())].map((call) => call.catch(() => undefined));
    this.arrivals = new Set(queue.due);
    queue.lead = this;
  }

  public get unread(): number {
    return this.arrivals.size;
  }

  public arrive(stored: Stored): void {
    this.arrivals.add(stored);
    this.onArrival?.();
  }

  public confirm(): undefined {
    return undefined;
  }

  public async read(): Promise<Stored[]> {
    const { arrivals, queue } = this;
    if (arrivals.size === 0) await new Promise<void>((resolve) => (this.onArrival = resolve));
    // In a later turn, as a loop of hubs would otherwise leave no turn for anything else.
    await this.clock.sleep(0);
    const events: Stored[] = [];
    for (const stored of arrivals) {
      if (events.length === READ_LENGTH) break;
      arrivals.delete(stored);
      if (queue.has(stored)) events.push(stored);
    }
    return events;
  }

  public async readLine(key: string, count: number, maxBytes: number): Promise<Stored[]> {
    // A retry with no pause must leave a turn too.
    await this.clock.sleep(0);
    const events = this.queue.lines.get(key)?.slice(0, count) ?? [];
    let bytes = 0;
    const last = events.findIndex(({ event }) => (bytes += event.body.length) >= maxBytes);
    return last < 0 ? events : events.slice(0, last + 1);
  }

  public isLent({ position }: Stored): boolean {
    return this.loans.has(position);
  }

  public async takeBack(events: readonly Stored[]): Promise<Set<Stored>> {
    const { loans, queue, ended } = this;
    await unlessAborted(Promise.allSettled(events.map(({ position }) => loans.get(position))), ended);
    for (const { position } of events) loans.delete(position);
    return new Set(events.filter((stored) => !queue.has(stored)));
  }

  public async hold(events: readonly Stored[], work: () => Promise<void>): Promise<void> {
    const { calls } = this.queue;
    const call = work();
    for (const { position } of events) calls.set(position, call);
    try {
      await call;
    } finally {
      for (const { position } of events) if (calls.get(position) === call) calls.delete(position);
    }
  }

  public async finish(events: readonly Stored[]): Promise<void> {
    for (const stored of events) this.queue.remove(stored);
  }

  public async setAside(key: string, stored: Stored, retry?: Retry): Promise<Stored> {
    this.ended.throwIfAborted();
    const aside = { ...stored, ...retry };
    this.queue.setAside(key, aside, retry !== undefined);
    return aside;
  }

  public async reserve(until: number): Promise<void> {
    this.ended.throwIfAborted();
    this.queue.reservedUntil = until;
  }

  public async release(): Promise<void> {
    if (this.queue.lead === this) this.queue.lead = undefined;
    this.ender.abort();
  }
}
