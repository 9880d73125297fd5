import type { Journals, RunChange } from './ports';
import { bytesOf, Run } from './run';
import { RUN_STATUSES, type RunCounts, type RunStatus } from '../../contract/workflow';
import type { Clock } from '../ports';
import { Serial } from '../serial';

/** One id, while its run is in memory or is being looked for. */
export class Slot {
  public run?: Run;
  /** Resolves when all that was saved of it is stored. */
  public stored: Promise<void> = Promise.resolve();
  /** Set while its calls are being sent. */
  public sending?: Promise<void>;
  /** They hear of each change that is stored. */
  public readonly listeners = new Set<() => void>();

  public readonly lock = new Serial();
  public isRead = false;
  public users = 0;
  /** As the last commit has it. */
  public committed: { length: number; status?: RunStatus; uid?: string } = { length: 0 };
  public heldBytes = 0;

  constructor(public readonly id: string) {}
}

interface Commit {
  readonly slots: Set<Slot>;
  readonly done: Promise<void>;
  bytes: number;
}

/** Runs that are not in use stay in memory up to these, as reading and folding a long one is slow. */
const KEPT = { runs: 1000, bytes: 8 * 1024 * 1024 };
const COMMIT_BYTES = 512 * 1024;
const HEAD_BYTES = 400;
const NO_RUNS = Object.fromEntries(RUN_STATUSES.map((status) => [status, 0])) as RunCounts;

/** Holds the runs that are in use. What changes in any of them during one commit shares the next, and so its sync. */
export class RunTable {
  public counts: RunCounts;

  /** The one that was used last is at the end. */
  private readonly slots = new Map<string, Slot>();
  private heldBytes = 0;
  private next?: Commit;
  private last: Promise<void> = Promise.resolve();

  /** @param onFailure What is in memory is then ahead of what is stored, and every later commit fails too. */
  constructor(
    private readonly journals: Journals,
    private readonly clock: Pick<Clock, 'sleep'>,
    private readonly onStored: (change: RunChange) => void,
    private readonly onFailure: (error: unknown) => void,
  ) {
    this.counts = journals.counts ?? NO_RUNS;
  }

  /** Keeps a run in memory while `work` goes on. */
  public async use<T>(id: string, work: (slot: Slot) => Promise<T>): Promise<T> {
    const slot = this.slots.get(id) ?? new Slot(id);
    this.slots.delete(id);
    this.slots.set(id, slot);
    slot.users++;
    try {
      if (!slot.isRead) await slot.lock.run(() => this.read(slot));
      return await work(slot);
    } finally {
      slot.users--;
      this.trim(slot);
    }
  }

  /** Has the next commit store what has changed. A slot with no run removes it. */
  public save(slot: Slot): Promise<void> {
    const commit = this.next && this.next.bytes < COMMIT_BYTES ? this.next : this.beginCommit();
    if (!commit.slots.has(slot)) {
      commit.slots.add(slot);
      slot.users++;
      const added = slot.run?.entries.slice(slot.committed.length) ?? [];
      commit.bytes += added.reduce((sum, entry) => sum + bytesOf(entry), HEAD_BYTES);
    }
    return (slot.stored = commit.done);
  }

  /** Rejects if another engine has opened the journals, so that what is in memory may be outdated. */
  public confirm(): Promise<void> {
    return (this.next ?? this.beginCommit()).done;
  }

  private async read(slot: Slot): Promise<void> {
    if (slot.isRead) return;
    const stored = await this.journals.read(slot.id);
    slot.run = stored && new Run(stored);
    slot.committed = { length: stored?.entries.length ?? 0, status: stored?.head.status, uid: stored?.head.uid };
    slot.isRead = true;
  }

  private beginCommit(): Commit {
    const done = this.last.then(() => this.clock.sleep(0)).then(() => this.write(commit));
    const commit: Commit = { slots: new Set(), done, bytes: 0 };
    (this.last = done).catch(this.onFailure);
    return (this.next = commit);
  }

  private async write(commit: Commit): Promise<void> {
    if (this.next === commit) this.next = undefined;
    const counts = { ...this.counts };
    const changes = [...commit.slots].map((slot): RunChange => {
      const { id, run, committed } = slot;
      const head = run?.currentHead();
      if (committed.status) counts[committed.status]--;
      if (head) counts[head.status]++;
      slot.committed = { length: head?.length ?? 0, status: head?.status, uid: head?.uid };
      // A new run may have taken the id of one that was removed.
      return { id, head, entries: run?.entries.slice(head!.uid === committed.uid ? committed.length : 0) ?? [] };
    });
    await this.journals.commit(changes, counts);
    this.counts = counts;
    changes.forEach(this.onStored);
    for (const slot of commit.slots) {
      slot.users--;
      slot.listeners.forEach((listener) => listener());
      this.trim(slot);
    }
  }

  private trim(used: Slot): void {
    const bytes = used.run?.bytes ?? 0;
    this.heldBytes += bytes - used.heldBytes;
    used.heldBytes = bytes;
    for (const slot of this.slots.values()) {
      if (this.slots.size <= KEPT.runs && this.heldBytes <= KEPT.bytes) return;
      if (slot.users > 0 || slot.run?.head.turn !== undefined) continue;
      this.slots.delete(slot.id);
      this.heldBytes -= slot.heldBytes;
    }
  }
}
