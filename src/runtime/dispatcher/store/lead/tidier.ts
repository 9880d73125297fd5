import type { Cursor } from './cursor';
import type { Log } from '../log/log';
import type { Progress } from '../log/progress';
import { ignoreFull } from '../persist';
import { remove } from '../shelves';

/** Each purge makes the server read a block of about this size. */
const MANY_BYTES = 4 * 1024 * 1024;
const SOME_BYTES = 64 * 1024;
const WAIT_MS = { some: 1000, few: 30_000 };
/** A new leader reads all records of the progress. */
const MANY_RECORDS = 2000;

/** Removes from a log the packs that are handled, and the records that are outdated. */
export class Tidier {
  private isRunning = false;
  private ranAt = performance.now();
  /** All before this sequence is removed. */
  private purgedTo = 0;
  /** The newest pack that was handled at the last run. */
  private spentThrough = 0;

  constructor(
    private readonly log: Log,
    private readonly progress: Progress,
    private readonly cursor: Cursor,
  ) {}

  /** It does nothing while there is little to gain. */
  public async run(): Promise<void> {
    if (this.isRunning || !this.isWorthIt) return;
    this.isRunning = true;
    try {
      await this.tidy();
    } finally {
      [this.isRunning, this.ranAt] = [false, performance.now()];
    }
  }

  private get isWorthIt(): boolean {
    const { spentBytes } = this.cursor;
    const { maxBytes } = this.log.stream.link.config;
    if (spentBytes >= Math.min(MANY_BYTES, maxBytes / 32) || this.progress.records > MANY_RECORDS) return true;
    const waitMs = WAIT_MS[spentBytes >= SOME_BYTES || this.progress.isFull ? 'some' : 'few'];
    return spentBytes > 0 && performance.now() - this.ranAt >= waitMs;
  }

  private async tidy(): Promise<void> {
    const { log, progress, cursor } = this;
    const { link, name, progress: records } = log.stream;
    const isIdle = cursor.open.size === 0 && cursor.sequence === log.head.sequence;
    if (isIdle || cursor.spent.some(({ sequence }) => sequence === log.head.sequence)) {
      await log.seal().catch(ignoreFull);
    }
    const { sequence: head } = log.head;
    await log.ids.save().catch(ignoreFull);

    const [oldest] = cursor.open;
    const before = Math.min(oldest?.sequence ?? cursor.sequence + 1, head, progress.sequence);
    const spent = cursor.spent.filter(({ sequence }) => sequence < head);
    // To the server, a purge up to 0 or 1 is a purge of everything.
    if (before > Math.max(1, this.purgedTo)) await link.manager.streams.purge(name, { seq: before });
    const isStuck = before <= this.purgedTo;
    this.purgedTo = Math.max(before, this.purgedTo);
    // A slow event keeps its own pack, and must not keep all the later ones.
    const gone = new Set(spent.filter(({ sequence }) => sequence < before || sequence <= this.spentThrough || isStuck));
    for (const { sequence } of gone) if (sequence >= before) await remove(link, name, sequence);
    this.spentThrough = spent.reduce((newest, { sequence }) => Math.max(newest, sequence), 0);
    cursor.spent = cursor.spent.filter((pack) => !gone.has(pack));
    for (const { bytes } of gone) cursor.spentBytes -= bytes;

    if (progress.records <= MANY_RECORDS) return;
    const outdatedThrough = progress.sequence;
    await progress.commit(true);
    if (!progress.isFull) await link.manager.streams.purge(name, { filter: records.subject, seq: outdatedThrough + 1 });
    progress.records = 0;
  }
}
