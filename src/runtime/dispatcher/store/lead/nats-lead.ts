import { setMaxListeners } from 'node:events';
import { Cursor } from './cursor';
import type { Lined, LineStore } from './line-store';
import type { Loans } from './loans';
import { Tidier } from './tidier';
import type { Lead, Pressure, Retry, Stored } from '../../../../engine/ports';
import { log as logger } from '../../../shared/log';
import type { StreamInfo } from '../../nats';
import type { HeldBytes } from '../held-bytes';
import { Metadata } from '../layout';
import type { Log } from '../log/log';
import type { Progress } from '../log/progress';
import { ignoreFull, persist, writeDeadline } from '../persist';

export interface LeadParts {
  readonly log: Log;
  readonly progress: Progress;
  readonly loans: Loans;
  readonly held: HeldBytes;
  /** This dispatcher's calls for the log, those of its earlier leads included. */
  readonly calls: Set<readonly Stored[]>;
  readonly ender: AbortController;
}

/** What a log holds that is not finished. */
export interface LogCount {
  readonly due: number;
  readonly oldestAt?: number;
  readonly pressure?: Pressure;
}

/** No other dispatcher takes this one for dead so soon after a write. */
const SURE_MS = 1500;

/** The lead of a queue on NATS. */
export class NatsLead implements Lead {
  public readonly ended: AbortSignal;
  public readonly reservedUntil: number;
  public readonly earlierCalls: readonly Promise<unknown>[];
  public describe?: () => Promise<Pressure>;
  /** Set if the queue has, or may get, lines. */
  public lineStore?: LineStore;
  /** The sequence of its claim. */
  public term = Infinity;
  public hasFailed = false;
  /** Resolves when its end is stored, if that can be. */
  public released: Promise<void> = Promise.resolve();

  private readonly cursor: Cursor;
  private readonly tidier: Tidier;

  constructor(private readonly parts: LeadParts) {
    const { log, progress, held, ender } = parts;
    this.ended = ender.signal;
    setMaxListeners(0, this.ended);
    this.reservedUntil = progress.standing.reservedUntil ?? 0;
    this.earlierCalls = parts.loans.calls;
    this.cursor = new Cursor(log, progress, held, this.ended);
    this.tidier = new Tidier(log, progress, this.cursor);
    log.onGrowth = (written) =>
      log.isOutdated ? this.fail(new Error('its stream was made again')) : this.cursor.follow(written);
    this.ended.addEventListener('abort', () => (log.onGrowth = undefined));
  }

  public get lines(): ReadonlyMap<string, number> {
    return this.lineStore?.found ?? new Map();
  }

  public get unread(): number {
    return this.cursor.unread;
  }

  public get isCrowded(): boolean {
    return this.cursor.isCrowded;
  }

  public confirm(): Promise<void> | undefined {
    return performance.now() - this.parts.progress.confirmedAt < SURE_MS ? undefined : this.remove([]);
  }

  public read(): Promise<Stored[]> {
    return this.guard(this.cursor.read());
  }

  public readLine(key: string, count: number, maxBytes: number): Promise<Stored[]> {
    return this.guard(this.lineStore!.read(key, count, maxBytes));
  }

  public isLent({ position }: Stored): boolean {
    return this.parts.loans.has(position);
  }

  public takeBack(events: readonly Stored[]): Promise<Set<Stored>> {
    return this.parts.loans.takeBack(events, this.ended);
  }

  public async hold(events: readonly Stored[], work: () => Promise<void>): Promise<void> {
    this.parts.calls.add(events);
    this.cursor.countInCalls(events, 1);
    try {
      await work();
    } finally {
      this.cursor.countInCalls(events, -1);
      this.parts.calls.delete(events);
    }
  }

  public async finish(events: readonly Lined[], canWait: boolean = false): Promise<void> {
    if (events.length === 0) return;
    try {
      await this.remove(events, canWait);
    } catch {
      // The next leader, who may be running already, must not deliver them again.
      const { link, queue, done } = this.parts.log.stream;
      await persist(link, queue, writeDeadline(), async (timeout) => {
        await link.client.publish(done.subject, JSON.stringify(events.map(({ position }) => position)), { timeout });
        // Second, as that has shown that the streams are still the same.
        await this.lineStore?.remove(events);
      });
    }
  }

  /** Takes events out of the log or their lines. The commit also shows that this is still the leader. */
  public async remove(events: readonly Lined[], canWait: boolean = false): Promise<void> {
    const { progress } = this.parts;
    this.ended.throwIfAborted();
    let isAnyLined = false;
    for (const { position, lineSequence } of events) {
      if (lineSequence === undefined) progress.finish(position);
      else isAnyLined = true;
    }
    await this.guard(canWait ? progress.commitSoon() : progress.commit());
    if (isAnyLined) await this.guard(this.lineStore!.remove(events));
    this.cursor.release(events);
    this.tidy();
  }

  public async setAside(key: string, stored: Stored, retry?: Retry): Promise<Stored | undefined> {
    this.ended.throwIfAborted();
    return this.guard(this.lineStore!.add(key, stored, retry));
  }

  public async reserve(reservedUntil: number): Promise<void> {
    const { progress } = this.parts;
    this.ended.throwIfAborted();
    progress.standing = { ...progress.standing, reservedUntil };
    await this.guard(progress.commit());
  }

  public release(): Promise<void> {
    const { progress, loans, calls, ender } = this.parts;
    if (this.ended.aborted) return this.released;
    const { leader, ...standing } = progress.standing;
    progress.standing = {
      ...standing,
      holders: [...new Set([...loans.holders, ...(calls.size > 0 ? [leader!] : [])])],
    };
    this.released = progress.commit().catch(() => undefined);
    ender.abort();
    return this.released;
  }

  /** Removes every due event, and gives how many there were. */
  public async purge(): Promise<number> {
    const { log, progress } = this.parts;
    const { link, name, queue } = log.stream;
    await log.seal().catch(ignoreFull);
    const { sequence, next } = log.head;
    const count = progress.leftIn(log.head);
    progress.finish(1, next);
    await progress.commit();
    await log.ids.save().catch(ignoreFull);
    if (sequence > 1) await link.manager.streams.purge(name, { seq: sequence });
    const lines = this.lineStore && (await link.manager.streams.purge(link.layout.streamOf('lines', queue)));
    return count + (lines?.purged ?? 0);
  }

  public async count(withPressure: boolean): Promise<LogCount> {
    const { log, progress } = this.parts;
    const [oldest] = this.cursor.open;
    const due = progress.leftIn(log.head);
    return { due, oldestAt: oldest?.at, pressure: withPressure ? await this.describe?.() : undefined };
  }

  /** Learns of packs that another dispatcher has written. */
  public catchUp(): void {
    this.guard(this.parts.log.catchUp()).catch(() => undefined);
  }

  /** Compares what it knows with a recent look at the stream, as notices between dispatchers may be lost. */
  public check(info: StreamInfo | undefined): void {
    const { log, progress } = this.parts;
    if (info?.config.metadata?.[Metadata.EPOCH] !== log.stream.epoch) return this.fail(new Error('its stream is gone'));
    this.tidy();
    if (info.state.last_seq <= Math.max(log.head.sequence, progress.sequence)) return undefined;
    this.catchUp();
    // Another leader may have written that, which a commit shows.
    return void this.remove([]).catch(() => undefined);
  }

  /** Ends it with no record, as the store may not take one. */
  public fail(error: unknown): void {
    if (this.ended.aborted) return;
    this.hasFailed = true;
    logger.warn('Lost the lead of a queue', { queue: this.parts.log.stream.queue, reason: (error as Error).message });
    this.parts.ender.abort();
  }

  private tidy(): void {
    // What is not removed now is at the next run.
    if (!this.ended.aborted) this.tidier.run().catch(() => undefined);
  }

  private guard<T>(work: Promise<T>): Promise<T> {
    work.catch((error: unknown) => this.fail(error));
    return work;
  }
}
