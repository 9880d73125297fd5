import type { LogHead, LogStream } from './log-stream';
import { Ranges } from './ranges';
import { isFull, writeFenced } from '../persist';
import { scan } from '../scan';
import { endOfTurn } from '../turn';

/** What each record of a log's progress repeats. */
export interface Standing {
  /** The dispatcher that leads the queue, unless it has handed that back. */
  readonly leader?: string;
  /** Earlier leaders that may still have calls under way. */
  readonly holders?: readonly string[];
  readonly reservedUntil?: number;
  /** How many leaders have died while this position was the oldest. */
  readonly crashes?: { readonly position: number; readonly count: number };
}

interface ProgressRecord extends Standing {
  /** Ranges of positions, to add to those of the earlier records. */
  readonly finished: readonly number[];
}

const GATHER_MS = 10;

/**
 * Which events of a log are finished. A record names the one before it, and the server refuses it if there is another. So
 * a leader that has been replaced cannot go on.
 */
export class Progress {
  public static async read(stream: LogStream): Promise<Progress> {
    const progress = new Progress(stream);
    await progress.update();
    return progress;
  }

  public readonly finished = new Ranges();
  public standing: Standing = {};
  /** That of the newest record. */
  public sequence = 0;
  /** How many records the stream holds, about. */
  public records = 0;
  /** When the newest write of its own that succeeded was begun, by `performance.now()`. */
  public confirmedAt = -Infinity;
  /** The positions that earlier leaders have finished after their end. */
  public readonly done = new Set<number>();
  /** Set while the server has no room for a record. */
  public isFull = false;

  private pending = new Ranges();
  private doneThrough = 0;
  private nextWrite?: Promise<void>;
  private lastWrite: Promise<void> = Promise.resolve();
  private wantsWhole = false;
  private hurry?: () => void;

  private constructor(private readonly stream: LogStream) {}

  /** Reads the records that were added since. */
  public async update(): Promise<void> {
    const { link, progress } = this.stream;
    for await (const { sequence, data } of scan(link, progress, this.sequence)) {
      const { finished, ...standing }: ProgressRecord = JSON.parse(Buffer.from(data).toString());
      this.finished.addAll(finished);
      [this.standing, this.sequence] = [standing, sequence];
      this.records++;
    }
    await this.readDone();
    for (const position of this.done) this.finished.add(position);
  }

  public async readDone(): Promise<void> {
    const { link, done } = this.stream;
    for await (const { sequence, data } of scan(link, done, this.doneThrough)) {
      for (const position of JSON.parse(Buffer.from(data).toString()) as number[]) this.done.add(position);
      this.doneThrough = sequence;
    }
  }

  /** How many events of the log are not finished. */
  public leftIn({ next }: LogHead): number {
    return Math.max(0, next - 1 - this.finished.size);
  }

  /** Counts from the next commit. */
  public finish(from: number, to?: number): void {
    this.pending.add(from, to);
  }

  /**
   * Resolves when all that is finished so far is stored. What finishes during one write shares the next. After one failure, all fail.
   *
   * @param isWhole Whether the record must make all earlier ones needless.
   */
  public commit(isWhole: boolean = false): Promise<void> {
    this.wantsWhole ||= isWhole;
    this.hurry?.();
    return this.commitAfter();
  }

  /** The same, but it waits a moment for more, unless a `commit` comes first. */
  public commitSoon(): Promise<void> {
    if (this.nextWrite !== undefined) return this.nextWrite;
    const pause = new Promise<void>((resolve) => setTimeout((this.hurry = resolve), GATHER_MS));
    return this.commitAfter(pause);
  }

  private commitAfter(pause?: Promise<void>): Promise<void> {
    this.nextWrite ??= this.lastWrite = Promise.all([this.lastWrite, pause])
      .then(endOfTurn)
      .then(() => this.write());
    return this.nextWrite;
  }

  private async write(): Promise<void> {
    const { link, progress } = this.stream;
    const { pending, wantsWhole } = this;
    [this.nextWrite, this.pending, this.wantsWhole] = [undefined, new Ranges(), false];
    const startedAt = performance.now();
    // Should the write fail, nothing uses this any more.
    this.finished.addAll(pending.toJSON());
    // Older records leave the stream with their packs, so each says that all those are finished.
    const earlier = wantsWhole || this.isFull ? this.finished.toJSON() : [1, this.finished.floor];
    const record: ProgressRecord = { ...this.standing, finished: [...earlier, ...pending.toJSON()] };
    try {
      this.sequence = await writeFenced(link, progress.subject, Buffer.from(JSON.stringify(record)), this.sequence);
      this.isFull = false;
      this.records++;
    } catch (error) {
      // Only removing handled events makes room, and a pack that is gone counts as finished.
      if (!isFull(error)) throw error;
      this.isFull = true;
    }
    this.confirmedAt = startedAt;
  }
}
