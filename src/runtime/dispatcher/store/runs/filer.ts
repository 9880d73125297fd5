import { EventEmitter, once } from 'node:events';
import type { RunFiles } from './run-files';
import { isWhole, merged, type Pending, type Unfiled } from './unfiled';
import { log } from '../../../shared/log';
import { isConflict } from '../persist';

export interface FilerParts {
  readonly workflow: string;
  readonly files: RunFiles;
  readonly unfiled: Unfiled;
  /** Rejects if another writer may have taken over. */
  confirm(): Promise<unknown> | undefined;
  /** Removes from the log what is filed. */
  trim(): Promise<void>;
}

/** A run that ends within this time is filed once. */
const WAIT_MS = 5000;
/** Past these, the oldest runs are filed at once. */
const MANY = { runs: 256, bytes: 2 * 1024 * 1024 };
/** Past these, commits wait. They bound the memory, and what a new writer must read. */
const TOO_MANY = { runs: 2048, bytes: 8 * 1024 * 1024 };
const AT_ONCE = 32;
const TRIM_EVERY_MS = 1000;
const AFTER_FAILURE_MS = 1000;
const CONFLICTS_IN_A_ROW = 5;

/** Copies committed changes from the log to their runs' files, while the runs go on. */
export class Filer {
  private readonly events = new EventEmitter<{ progress: [failure?: Error] }>();
  private timer?: NodeJS.Timeout;
  private isRunning = false;
  private hasFailed = false;
  private trimmedAt = performance.now();

  constructor(
    private readonly parts: FilerParts,
    private readonly closed: AbortSignal,
  ) {
    closed.addEventListener('abort', () => clearTimeout(this.timer));
  }

  public get isBehind(): boolean {
    return this.exceeds(TOO_MANY);
  }

  /** Rejects if the filing fails. */
  public async catchUp(): Promise<void> {
    while (this.isBehind) {
      const [failure] = await once(this.events, 'progress', { signal: this.closed });
      if (failure) throw failure;
    }
  }

  /** Comes after each commit. */
  public notice(): void {
    if (this.isRunning || this.closed.aborted) return;
    if (this.exceeds(MANY) && !this.hasFailed) void this.run();
    else this.timer ??= setTimeout(() => void this.run(), this.hasFailed ? AFTER_FAILURE_MS : WAIT_MS);
  }

  private exceeds({ runs, bytes }: typeof MANY): boolean {
    const { unfiled } = this.parts;
    return unfiled.runs.size > runs || unfiled.bytes > bytes;
  }

  private async run(): Promise<void> {
    const { workflow, unfiled } = this.parts;
    this.timer = void clearTimeout(this.timer);
    this.isRunning = true;
    try {
      await this.fileAllDue();
      this.hasFailed = false;
    } catch (error) {
      const { message: reason } = error as Error;
      if (!this.hasFailed && !this.closed.aborted) log.warn('Cannot file the runs of a workflow', { workflow, reason });
      this.hasFailed = true;
      this.events.emit('progress', error as Error);
    }
    this.isRunning = false;
    if (unfiled.runs.size > 0) this.notice();
  }

  private async fileAllDue(): Promise<void> {
    const { parts } = this;
    do {
      // A writer that was frozen would bring back the runs that have been removed since.
      await parts.confirm();
      const results = await Promise.allSettled(this.nextGroup().map((pending) => this.file(pending)));
      for (const result of results) if (result.status === 'rejected') throw result.reason;
      this.events.emit('progress');
      if (parts.unfiled.runs.size > 0 && performance.now() - this.trimmedAt < TRIM_EVERY_MS) continue;
      await parts.trim();
      this.trimmedAt = performance.now();
    } while (!this.closed.aborted && this.nextGroup(1).length > 0);
  }

  private nextGroup(length: number = AT_ONCE): Pending[] {
    const { unfiled } = this.parts;
    const before = this.exceeds(MANY) ? Infinity : performance.now() - WAIT_MS / 2;
    const group: Pending[] = [];
    for (const { id, since } of unfiled.runs.values()) {
      if (since > before || group.push(unfiled.of(id)!) === length) break;
    }
    return group;
  }

  private async file(pending: Pending): Promise<void> {
    // A new run seldom has a file, and the fence tells if it does.
    const isNew = isWhole(pending) && pending.head !== undefined;
    for (let conflicts = 0; ; conflicts++) {
      try {
        await this.write(pending, isNew && conflicts === 0);
        return this.parts.unfiled.markFiled(pending);
      } catch (error) {
        if (!isConflict(error) || conflicts === CONFLICTS_IN_A_ROW) throw error;
      }
    }
  }

  private async write(pending: Pending, isNew: boolean): Promise<void> {
    const { files, workflow } = this.parts;
    const old = isNew ? undefined : await files.find(pending.id);
    const file = merged(old, pending);
    if (file === old) {
      const isLost = pending.head !== undefined && (old?.stamp ?? 0) < pending.additions.at(-1)!.stamp;
      if (isLost) log.error('NATS has lost a part of a run', { workflow, runId: pending.id });
      return;
    }
    const isReplaced = old !== undefined && isWhole(pending) && pending.additions[0].stamp > old.stamp;
    if (isReplaced) await files.remove(old);
    if (file !== undefined) await files.write(file, isReplaced ? 0 : (old?.sequence ?? 0));
  }
}
