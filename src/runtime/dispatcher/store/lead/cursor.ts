import type { Stored } from '../../../../engine/ports';
import type { HeldBytes } from '../held-bytes';
import type { Log, Written } from '../log/log';
import { decodePack, type Pack } from '../log/pack';
import type { Progress } from '../log/progress';
import { batchIn } from '../scan';

/** A pack that has been read. */
export interface OpenPack {
  readonly sequence: number;
  readonly bytes: number;
  readonly at: number;
  /** How many of its events are not finished, and how many of those are in calls. */
  left: number;
  inCalls: number;
}

export interface Logged extends Stored {
  readonly pack?: OpenPack;
}

/** So much of what this dispatcher writes is kept for its leader, who then need not read it back. */
const AHEAD_BYTES = 2 * 1024 * 1024;
const CROWDED_BYTES = 8 * 1024 * 1024;
const ROOM_WAIT_MS = 1000;

/** Reads a log for its leader, and knows which packs are still needed. */
export class Cursor {
  /** That of the last pack that was read. */
  public sequence = 0;
  /** Oldest first. */
  public readonly open = new Set<OpenPack>();
  /** The packs whose events are all finished, and which the stream may still hold. */
  public spent: OpenPack[] = [];
  public spentBytes = 0;

  private next = 1;
  private ahead: Logged[] = [];
  private aheadBytes = 0;
  /** Of the open packs that no call keeps. */
  private idleBytes = 0;
  private isFetching = false;
  private onGrowth?: () => void;

  constructor(
    private readonly log: Log,
    private readonly progress: Progress,
    private readonly held: HeldBytes,
    private readonly ended: AbortSignal,
  ) {
    ended.addEventListener('abort', () => {
      // A call that goes on is not counted, which a rollout's last calls can afford.
      for (const { bytes } of this.open) held.add(this, -bytes);
      this.onGrowth?.();
    });
  }

  public get unread(): number {
    return Math.max(0, this.log.head.next - this.next) + this.ahead.length;
  }

  public get isCrowded(): boolean {
    return this.idleBytes - this.aheadBytes >= CROWDED_BYTES || !this.held.hasRoomFor(this);
  }

  /** Hears that the log has grown. */
  public follow(written?: Written): void {
    const isNext = written?.previous === this.sequence && !this.isFetching && !this.ended.aborted;
    if (isNext && this.aheadBytes < AHEAD_BYTES && this.held.hasRoomFor(this)) {
      this.take(written.pack, written.sequence, written.bytes);
    }
    this.onGrowth?.();
  }

  public async read(): Promise<Logged[]> {
    if (this.ahead.length === 0 && this.sequence >= this.log.head.sequence) {
      await new Promise<void>((resolve) => (this.onGrowth = resolve));
    }
    this.ended.throwIfAborted();
    if (this.ahead.length === 0 && this.sequence < this.log.head.sequence) await this.fetch();
    const { ahead } = this;
    [this.ahead, this.aheadBytes] = [[], 0];
    return ahead;
  }

  /** @param change 1 when their call starts, and -1 when it ends. */
  public countInCalls(events: readonly Logged[], change: number): void {
    for (const { pack } of events) if (pack) this.change(pack, 0, change);
  }

  /** They are finished, or stored elsewhere. */
  public release(events: readonly Logged[]): void {
    for (const { pack } of events) if (pack) this.change(pack, -1, 0);
  }

  private change(pack: OpenPack, left: number, inCalls: number): void {
    const wasIdle = pack.left > 0 && pack.inCalls === 0;
    pack.left += left;
    pack.inCalls += inCalls;
    this.idleBytes += (Number(pack.left > 0 && pack.inCalls === 0) - Number(wasIdle)) * pack.bytes;
    if (pack.left > 0 || !this.open.delete(pack)) return;
    if (!this.ended.aborted) this.held.add(this, -pack.bytes);
    this.spent.push(pack);
    this.spentBytes += pack.bytes;
  }

  private async fetch(): Promise<void> {
    const { held, ended } = this;
    const { link, events, name } = this.log.stream;
    // The leader may free some of its own, so it gets its turn back.
    if (!held.hasRoomFor(this)) return held.roomFor(this, AbortSignal.timeout(ROOM_WAIT_MS)).catch(() => undefined);
    this.isFetching = true;
    const messages = await batchIn(link, events, this.sequence);
    this.isFetching = false;
    ended.throwIfAborted();
    if (messages.length === 0) throw new Error(`the stream "${name}" has lost its newest events`);
    for (const { sequence, data } of messages) this.take(decodePack(data), sequence, data.length);
    return undefined;
  }

  private take(pack: Pack, sequence: number, bytes: number): void {
    const { progress } = this;
    const { first, entries, at } = pack;
    // A pack that is gone was finished.
    if (first > this.next) progress.finished.add(this.next, first);
    [this.sequence, this.next] = [sequence, first + entries.length];
    if (entries.length === 0) return;
    const open: OpenPack = { sequence, bytes, at, left: 0, inCalls: 0 };
    const { crashes } = progress.standing;
    let count = 0;
    for (let index = 0; index < entries.length; index++) {
      if (progress.finished.has(first + index)) continue;
      const stored: { -readonly [Name in keyof Logged]: Logged[Name] } = this.log.stream.storedOf(pack, index);
      stored.pack = open;
      if (stored.position === crashes?.position) stored.crashes = crashes.count;
      this.ahead.push(stored);
      count++;
    }
    if (count > 0) this.aheadBytes += bytes;
    this.open.add(open);
    this.held.add(this, bytes);
    this.change(open, count, 0);
  }
}
