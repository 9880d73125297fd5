import { Alarm } from './alarm';
import type { Lead, Ports } from './ports';
import type { DeliveryTopology } from '../contract/topology';

/** A timer is late by less than this, and that time is made up for. */
const CATCH_UP_MS = 10;
/** A new leader waits this long at most for what the last one had reserved and not used. */
const RESERVE_AHEAD_MS = 1000;
/** Tries are remembered in so many groups for each period. */
const GROUPS = 100;

interface Group {
  readonly from: number;
  until: number;
  events: number;
}

interface Waiter {
  readonly events: number;
  readonly resolve: (refund: Refund) => void;
  readonly reject: (reason: unknown) => void;
}

/** Gives the turn back, for a try that did not reach the receiver. */
export type Refund = () => void;

/** Spreads the tries of one queue evenly, first come first served, and lets no period hold more than the limit. */
export class RateLimiter {
  private readonly waiters: Waiter[] = [];
  /** Oldest first. Even pauses would still let a period hold one batch too many. */
  private readonly recent: Group[] = [];
  private readonly alarm: Alarm;
  private nextAt: number;
  private reservedUntil = 0;
  private isReserving = false;
  /** How long the store took over the last reservation. */
  private reservingMs = 0;

  /**
   * @param maxBatch The most events that one turn is for.
   * @param onFree Hears when nothing waits any more.
   */
  constructor(
    private readonly limit: NonNullable<DeliveryTopology['rateLimit']>,
    maxBatch: number,
    private readonly lead: Lead,
    private readonly ports: Pick<Ports, 'store' | 'clock'>,
    private readonly onFree: () => void,
  ) {
    // The last leader may have had a lower limit.
    const reservedUntil = Math.min(lead.reservedUntil, ports.store.now() + limit.perMs + RESERVE_AHEAD_MS);
    // This pause stands for its `recent`, which is not stored.
    this.nextAt = reservedUntil + ((maxBatch - 1) * limit.perMs) / limit.events;
    this.alarm = new Alarm(ports, () => this.resume());
    lead.ended.addEventListener('abort', () => {
      this.alarm.clear();
      for (const { reject } of this.waiters.splice(0)) reject(lead.ended.reason);
    });
  }

  public get isBusy(): boolean {
    return this.waiters.length > 0;
  }

  /** Resolves when so many events may be tried. Rejects when the lead ends. */
  public turn(events: number): Promise<Refund> {
    return new Promise((resolve, reject) => {
      this.lead.ended.throwIfAborted();
      if (this.waiters.push({ events, resolve, reject }) === 1) this.serve();
    });
  }

  private resume(): void {
    this.serve();
    if (!this.isBusy) this.onFree();
  }

  private serve(): void {
    const { limit, waiters } = this;
    while (waiters.length > 0 && !this.isReserving) {
      const [{ events, resolve }] = waiters;
      const now = this.ports.store.now();
      const freeAt = Math.max(this.nextAt, this.roomAt(events, now));
      if (freeAt > now) return this.alarm.set(freeAt);
      const costMs = (events * limit.perMs) / limit.events;
      const nextAt = (now - this.nextAt <= CATCH_UP_MS ? this.nextAt : now) + costMs;
      if (nextAt > this.reservedUntil) return this.reserve(nextAt + RESERVE_AHEAD_MS + this.reservingMs);

      this.nextAt = nextAt;
      const group = this.remember(events, now);
      waiters.shift();
      resolve(() => {
        group.events -= events;
        this.nextAt -= costMs;
        this.resume();
      });
    }
    return undefined;
  }

  /** When the last period leaves room for so many more. */
  private roomAt(events: number, now: number): number {
    const { limit, recent } = this;
    while (recent.length > 0 && recent[0].until + limit.perMs <= now) recent.shift();
    let excess = recent.reduce((sum, group) => sum + group.events, events - limit.events);
    const last = excess > 0 ? recent.find((group) => (excess -= group.events) <= 0) : undefined;
    return last === undefined ? now : last.until + limit.perMs;
  }

  private remember(events: number, now: number): Group {
    const { limit, recent } = this;
    if (!(now - (recent.at(-1)?.from ?? -Infinity) < limit.perMs / GROUPS)) {
      recent.push({ from: now, until: now, events: 0 });
    }
    const group = recent.at(-1)!;
    group.until = now;
    group.events += events;
    return group;
  }

  /** The time is stored before it is used, so that a leader's death adds no try to the rate. */
  private reserve(until: number): void {
    const { store } = this.ports;
    const startedAt = store.now();
    this.isReserving = true;
    const resume = (): void => {
      [this.reservedUntil, this.reservingMs, this.isReserving] = [until, store.now() - startedAt, false];
      this.resume();
    };
    // A failure ends the lead.
    this.lead.reserve(until).then(resume, () => undefined);
  }
}
