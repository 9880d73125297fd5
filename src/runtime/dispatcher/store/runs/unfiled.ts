import type { Commit } from './commit-log';
import type { RunFile } from './run-files';
import type { RunHead } from '../../../../contract/workflow';

/** What one commit added to one run. */
interface Addition {
  readonly sequence: number;
  readonly stamp: number;
  readonly from: number;
  readonly lines: string;
}

/** A run's changes that only the log has. */
export interface Pending {
  readonly id: string;
  /** By `performance.now()`. */
  readonly since: number;
  /** The JSON of its newest head. Not set if it is removed. */
  head?: string;
  /** Oldest first. If the first is `from` 0, they are the whole run. */
  additions: Addition[];
}

/** What keeping an addition costs, beside its text. */
const OVERHEAD_BYTES = 100;

/** The changes that are committed and not filed yet. The runs that have waited longest come first. */
export class Unfiled {
  public readonly runs = new Map<string, Pending>();
  public bytes = 0;

  public add({ sequence, stamp, changes }: Commit): void {
    for (const { id, head, from, lines } of changes) {
      let pending = this.runs.get(id);
      if (pending === undefined) this.runs.set(id, (pending = { id, since: performance.now(), additions: [] }));
      if (from === 0) this.forget(pending, Infinity);
      pending.head = head;
      pending.additions.push({ sequence, stamp, from, lines });
      this.bytes += lines.length + OVERHEAD_BYTES;
    }
  }

  /** A copy, which no later commit changes. */
  public of(id: string): Pending | undefined {
    const pending = this.runs.get(id);
    return pending && { ...pending, additions: [...pending.additions] };
  }

  public markFiled({ id, additions }: Pending): void {
    const pending = this.runs.get(id)!;
    this.forget(pending, additions.at(-1)!.stamp);
    this.runs.delete(id);
    if (pending.additions.length > 0) this.runs.set(id, { ...pending, since: performance.now() });
  }

  /** That of the oldest commit that is still needed. */
  public oldestSequence(): number {
    let oldest = Infinity;
    for (const { additions } of this.runs.values()) oldest = Math.min(oldest, additions[0].sequence);
    return oldest;
  }

  private forget(pending: Pending, through: number): void {
    const kept = pending.additions.findIndex(({ stamp }) => stamp > through);
    for (const { lines } of pending.additions.splice(0, kept < 0 ? Infinity : kept)) {
      this.bytes -= lines.length + OVERHEAD_BYTES;
    }
  }
}

/** Whether the run's file has no bearing on it. */
export function isWhole({ additions }: Pending): boolean {
  return additions[0].from === 0;
}

/**
 * The file with the changes that it lacks. That is the file itself if it lacks none, as after a crash between filing and
 * trimming. It is also that if they do not fit it, which takes a server that has lost or gone back on what it confirmed.
 */
export function merged(file: RunFile | undefined, pending: Pending): RunFile | undefined {
  const additions = pending.additions.filter(({ stamp }) => stamp > (file?.stamp ?? 0));
  if (additions.length === 0) return file;
  if (pending.head === undefined) return undefined;
  const [{ from }] = additions;
  if (from > 0 && from !== file?.head.length) return file;
  const base = from > 0 ? file! : { pages: 0, tail: Buffer.alloc(0) };
  const tail = Buffer.concat([base.tail, Buffer.from(additions.map(({ lines }) => lines).join(''))]);
  return { head: JSON.parse(pending.head) as RunHead, stamp: additions.at(-1)!.stamp, pages: base.pages, tail };
}
