import { Alarm } from './alarm';
import { type Caller, Delivery, type Outcome } from './delivery';
import { type Item, type Limits, type Line, Lines } from './lines';
import type { Lead, Ports, Pressure, Stored } from './ports';
import { RateLimiter } from './rate-limiter';
import { type Receivers, Sender } from './sender';
import { Settlement } from './settlement';
import { type BlockedKey, MAX_BLOCKED_KEYS, type QueueConfig } from '../contract/dispatcher';

/** So many events are read before a slot is free for them. */
const READ_AHEAD = 256;
/** Past so many events that wait behind others of their key, some are set aside. */
const MAX_BEHIND = 2000;
/** Events behind a call are set aside only after this long, as most would be delivered sooner than that is done. */
const PATIENCE_MS = 5000;
/** While fewer than this share of the slots are in use, a call that has ended may keep its own for a moment. */
const SPARE_BELOW = 0.75;
const LOADS_AT_ONCE = 16;
const KEYS_SHOWN = 5;
const FAULT_PAUSE_MS = 2000;
const NO_ROOM_PAUSE_MS = 1000;

/** Decides, for one lead of one queue, which events are called with when: by their keys, in batches, within the slots and the rate. */
export class Scheduler {
  private readonly limits: Limits;
  private readonly lines: Lines;
  private readonly limiter?: RateLimiter;
  private readonly sender: Sender;
  private readonly delivery: Caller;
  private readonly settlement: Settlement;
  private readonly alarm: Alarm;
  /** The lines whose events were read from aside, or are being read, and are in no call yet. */
  private readonly loaded = new Set<Line>();
  private readonly calls = new Set<Promise<void>>();
  /** How many calls the target has, those of earlier leaders included. */
  private usedSlots: number;
  private eventsInCalls = 0;
  private loads = 0;
  private moves = 0;
  private nextMoveAt = 0;
  private isReading = false;
  private isAdvancing = false;

  constructor(
    private readonly queue: QueueConfig,
    private readonly lead: Lead,
    private readonly ports: Ports,
    receivers: Receivers,
    ownCaller?: (sender: Sender) => Caller,
  ) {
    const { orderBy, batch, rateLimit } = queue.delivery;
    this.limits = batch ?? { maxSize: 1, maxBytes: Infinity };
    this.lines = new Lines(orderBy, (stored) => lead.isLent(stored), lead.lines);
    this.limiter = rateLimit && new RateLimiter(rateLimit, this.limits.maxSize, lead, ports, this.wake);
    this.sender = new Sender(ports, receivers, lead);
    this.delivery = ownCaller?.(this.sender) ?? new Delivery(queue, ports, this.sender, this.limiter, lead.ended);
    this.settlement = new Settlement(lead, this.lines, ports);
    this.alarm = new Alarm(ports, this.wake);
    this.usedSlots = lead.earlierCalls.length;
    for (const call of lead.earlierCalls) void call.then(() => (this.usedSlots--, this.wake()));
    lead.describe = () => this.describe();
    lead.ended.addEventListener('abort', () => this.alarm.clear());
    this.wake();
  }

  /** Resolves when the calls that are under way have ended. */
  public async idle(): Promise<void> {
    await Promise.all(this.calls);
  }

  /** Calls that end together lead to one look at the lines, and so to fuller batches. */
  private readonly wake = (): void => {
    if (this.isAdvancing) return;
    this.isAdvancing = true;
    void Promise.resolve().then(() => {
      this.isAdvancing = false;
      if (!this.lead.ended.aborted) this.advance();
    });
  };

  private advance(): void {
    const { lines, queue } = this;
    const now = this.ports.store.now();
    lines.unblock(now);
    if (lines.blocked.length > 0) this.alarm.set(lines.blocked[0].due);

    let isHungry = false;
    while (this.usedSlots < queue.maxConcurrency && !this.limiter?.isBusy) {
      const { items, isFull } = lines.candidate(this.limits);
      isHungry = !isFull;
      if (!isFull && !this.isWorthCalling(items, now)) break;
      this.start(items);
      isHungry = false;
    }
    this.load(isHungry);
    if (isHungry && this.isFull) this.makeRoom(now);
    else if (isHungry || (this.behind < READ_AHEAD + this.limits.maxSize && !this.lead.isCrowded)) this.read();
  }

  /** How many events are in memory, and in no call. */
  private get behind(): number {
    return Math.max(0, this.lines.waitingCount - this.eventsInCalls);
  }

  private get isFull(): boolean {
    return this.behind >= (this.lead.isCrowded ? 1 : MAX_BEHIND + this.limits.maxSize);
  }

  private get canRead(): boolean {
    return this.lines.asideCount < MAX_BLOCKED_KEYS;
  }

  /** Whether a batch that is not full should go as it is. */
  private isWorthCalling(items: readonly Item[], now: number): boolean {
    if (items.length === 0) return false;
    const { lead, lines } = this;
    if (lead.isCrowded || items.some(({ line }) => line.maxBatch < Infinity)) return true;
    if (this.loads + lines.stale.size > 0 || (lead.unread > 0 && this.canRead && !this.isFull)) return false;
    const oldest = items.reduce((time, { stored, readAt }) => Math.min(time, stored.storedAt, readAt), now);
    const due = oldest + this.queue.delivery.batch!.maxWaitMs;
    if (due > now) this.alarm.set(due);
    return due <= now;
  }

  private start(items: readonly Item[]): void {
    const { lead, lines } = this;
    lines.start(items);
    const waitingCount = items.reduce((count, { line }) => count + Number(!line.hasAside), 0);
    this.eventsInCalls += waitingCount;
    if (this.loaded.size > 0) for (const { line } of items) this.loaded.delete(line);
    const events = items.map(({ stored }) => stored);
    const isLent = lead.isLent(events[0]);
    this.usedSlots += Number(!isLent);
    const end = (): void => {
      this.calls.delete(call);
      this.usedSlots -= Number(!isLent);
      this.eventsInCalls -= waitingCount;
      this.wake();
    };
    const work = isLent ? this.takeBack(items, events) : lead.hold(events, () => this.call(items));
    const call: Promise<void> = work.then(end, (error: unknown) => (this.fail(error), end()));
    this.calls.add(call);
  }

  private async call(items: readonly Item[]): Promise<void> {
    const outcomes = await this.delivery.call(items).catch((error: unknown) => this.recover(items, error));
    await this.settlement.settle(items, outcomes, this.usedSlots < SPARE_BELOW * this.queue.maxConcurrency);
  }

  /** The earlier leader's call keeps its keys waiting. */
  private async takeBack(items: readonly Item[], events: readonly Stored[]): Promise<void> {
    const finished = await this.lead.takeBack(events);
    await this.settlement.settle(
      items,
      events.map((stored) => (finished.has(stored) ? 'finished' : 'untried')),
    );
  }

  private async recover(items: readonly Item[], error: unknown): Promise<Outcome[]> {
    const { lead, ports } = this;
    if (!lead.ended.aborted) {
      ports.observer.warn('Could not handle an event', { trigger: this.queue.name, reason: String(error) });
      await ports.clock.sleep(FAULT_PAUSE_MS, lead.ended).catch(() => undefined);
    }
    return items.map(() => 'untried');
  }

  /** What is in memory may be wrong now, so the next lead starts from what is stored. */
  private fail(error: unknown): void {
    const { lead, ports } = this;
    if (lead.ended.aborted) return;
    ports.observer.warn('Could not keep track of a queue', { trigger: this.queue.name, reason: String(error) });
    void lead.release();
  }

  /** Runs work of the store, and then looks at the lines again. */
  private follow(work: Promise<void>): Promise<void> {
    return work.then(this.wake, (error: unknown) => this.fail(error));
  }

  private read(): void {
    if (this.isReading || !this.canRead) return;
    this.isReading = true;
    const reading = this.lead.read().then((events) => {
      this.isReading = false;
      const now = this.ports.store.now();
      for (const stored of events) this.lines.add(stored, now);
    });
    void this.follow(reading);
  }

  /** Reads the next events of lines that have some set aside. */
  private load(isHungry: boolean): void {
    const { lines, loaded } = this;
    for (const line of lines.stale) {
      if ((isHungry ? this.loads : loaded.size) >= LOADS_AT_ONCE) return;
      lines.stale.delete(line);
      line.state = 'loading';
      loaded.add(line);
      this.loads++;
      void this.follow(this.loadLine(line));
    }
  }

  private async loadLine(line: Line): Promise<void> {
    const { lines, limits } = this;
    await line.moving;
    const events = await this.lead.readLine(line.key!, limits.maxSize, limits.maxBytes);
    const readAt = this.ports.store.now();
    this.loads--;
    line.loaded = events.map((stored) => ({ stored, line, readAt }));
    lines.setHasAside(line, events.length > 0);
    if (events.length === 0) this.loaded.delete(line);
    lines.release(line);
  }

  /** Sets aside the events that wait behind a blocked or slow key, so that those of other keys can be read. */
  private makeRoom(now: number): void {
    if (now < this.nextMoveAt) this.alarm.set(this.nextMoveAt);
    if (this.moves > 0 || now < this.nextMoveAt) return;
    let longest: Line | undefined;
    for (const line of this.lines.keyed) {
      const { state, waiting } = line;
      if (waiting.length <= (longest?.waiting.length ?? 0) || (state !== 'blocked' && state !== 'calling')) continue;
      const due = state === 'blocked' ? now : waiting[0].readAt + PATIENCE_MS;
      if (due > now) this.alarm.set(due);
      else if (line.hasAside || waiting.length > 1) longest = line;
    }
    if (longest !== undefined) longest.moving = this.follow(this.move(longest));
  }

  /** Events in a call go too, as a new leader takes what is set aside before the rest of its key. */
  private async move(line: Line): Promise<void> {
    const { lead, lines } = this;
    const items = [...line.waiting];
    this.moves++;
    const copies = await Promise.all(items.map(({ stored }) => lead.setAside(line.key!, stored)));
    const moved = copies.filter((copy) => copy !== undefined);
    moved.forEach((copy, index) => (items[index].stored = copy));
    if (moved.length > 0) lines.setHasAside(line, true);
    lines.drop(line, moved.length);
    line.moving = undefined;
    this.moves--;
    if (moved.length < items.length) this.nextMoveAt = this.ports.store.now() + NO_ROOM_PAUSE_MS;
  }

  private async describe(): Promise<Pressure> {
    const { lines, lead, limiter, usedSlots } = this;
    let ready = lines.stale.size + this.loads;
    for (const line of lines.free) ready += Math.min(line.next.length, this.limits.maxSize);
    // With no line ready, what is unread is held back too.
    const wanted = ready === 0 ? 0 : Math.ceil((ready + lead.unread) / this.limits.maxSize);
    const isRateLimited = limiter?.isBusy || undefined;
    const isHeldBack = limiter && usedSlots > 0 && (isRateLimited || this.sender.inFlight === 0);
    const count = lines.failing.size;
    const keys = await Promise.all([...lines.failing].slice(0, KEYS_SHOWN).map((line) => this.describeKey(line)));
    return {
      calls: isHeldBack ? Math.max(1, this.sender.inFlight) : usedSlots + wanted,
      isRateLimited,
      blocked: count === 0 ? undefined : { count, keys },
    };
  }

  private async describeKey({ key, due, next }: Line): Promise<BlockedKey> {
    const oldest = next[0]?.stored ?? (await this.lead.readLine(key!, 1, 0))[0];
    const { attempts = 0, reason } = oldest?.marks ?? {};
    return { key: key!, attempts, reason, due: new Date(due).toISOString() };
  }
}
