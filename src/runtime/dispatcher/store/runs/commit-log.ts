import { Joiner, type PartHead, split } from './parts';
import type { RunCounts } from '../../../../contract/workflow';
import { unframe } from '../../../../engine/framing';
import type { RunChange } from '../../../../engine/workflows/ports';
import type { Place } from '../layout';
import type { Link } from '../link';
import { isConflict, writeFenced } from '../persist';
import { nextIn, scan } from '../scan';

// The changes of many runs in one message, which share its write to the disk. CONTRIBUTING.md states the format.

/** A `RunChange` as it is stored. */
export interface Change {
  readonly id: string;
  /** Its JSON. Not set if the run is removed. */
  readonly head?: string;
  /** How many entries the run had before, and how many this adds. */
  readonly from: number;
  readonly count: number;
  /** A line of JSON for each of those. */
  readonly lines: string;
}

export interface Commit {
  /** That of its first message. */
  readonly sequence: number;
  /** It grows with each commit, also after the server has lost some and counts their sequences again. */
  readonly stamp: number;
  readonly changes: readonly Change[];
}

interface CommitHead {
  readonly stamp: number;
  readonly counts?: RunCounts;
}

const CLAIM_TRIES = 20;

export function changeOf({ id, head, entries }: RunChange): Change {
  let lines = '';
  for (const entry of entries) lines += `${JSON.stringify(entry)}\n`;
  const from = head === undefined ? 0 : head.length - entries.length;
  return { id, head: head && JSON.stringify(head), from, count: entries.length, lines };
}

export async function lastCountsIn({ manager }: Link, { stream, subject }: Place): Promise<RunCounts | undefined> {
  const last = await manager.streams.getMessage(stream, { last_by_subj: subject });
  return last ? unframe<CommitHead>(last.data).head.counts : undefined;
}

/** The recent commits of one workflow. A write names the one before it, so a writer that has been replaced cannot go on. */
export class CommitLog {
  /** Those of the newest commit. */
  public counts?: RunCounts;
  /** That of the newest message. */
  public sequence = 0;
  /** When the newest write that succeeded was begun, by `performance.now()`. */
  public confirmedAt = -Infinity;

  private stamp = 0;

  constructor(
    private readonly link: Link,
    private readonly place: Place,
  ) {}

  /** Fences the last writer, and gives the commits that it has left. */
  public async claim(): Promise<Commit[]> {
    let commits: Commit[] = [];
    const joiner = new Joiner<CommitHead & PartHead>();
    for (let tries = 1; ; tries++) {
      for await (const { sequence, data } of scan(this.link, this.place, this.sequence)) {
        if (sequence !== this.sequence + 1 && commits.length > 0) {
          // The last writer has trimmed the log meanwhile. What it has filed may be outdated by what is missing.
          const first = (await nextIn(this.link, this.place, 0))?.sequence ?? 0;
          commits = commits.filter((commit) => commit.sequence >= first);
        }
        this.sequence = sequence;
        const whole = joiner.add(data);
        if (whole === undefined) continue;
        const { stamp, counts, parts } = whole.head;
        [this.stamp, this.counts] = [stamp, counts];
        commits.push({ sequence: sequence - parts + 1, stamp, changes: decode(whole.text) });
      }
      try {
        await this.write([], this.counts);
        return commits;
      } catch (error) {
        if (!isConflict(error) || tries === CLAIM_TRIES) throw error;
      }
    }
  }

  /** One at a time. */
  public async write(changes: readonly Change[], counts: RunCounts | undefined): Promise<Commit> {
    const { link, place } = this;
    const startedAt = performance.now();
    const stamp = Math.max(this.stamp + 1, Math.floor(link.now() * 1000));
    const messages = split(link, { stamp, counts } satisfies CommitHead, encode(changes));
    for (const message of messages) this.sequence = await writeFenced(link, place.subject, message, this.sequence);
    [this.stamp, this.counts, this.confirmedAt] = [stamp, counts, startedAt];
    return { sequence: this.sequence - messages.length + 1, stamp, changes };
  }

  /** Removes the messages before a sequence. */
  public async trim(before: number): Promise<void> {
    // To the server, a purge up to 0 or 1 is a purge of everything.
    if (before > 1) await this.link.manager.streams.purge(this.place.stream, { seq: before });
  }
}

function encode(changes: readonly Change[]): string {
  let text = '';
  for (const { id, head = '', from, count, lines } of changes) {
    text += `[${JSON.stringify(id)},${from},${count}]\n${head}\n${lines}`;
  }
  return text;
}

function decode(text: string): Change[] {
  const changes: Change[] = [];
  let at = 0;
  const takeLines = (count: number): string => {
    const start = at;
    for (let line = 0; line < count; line++) at = text.indexOf('\n', at) + 1;
    return text.slice(start, at);
  };
  while (at < text.length) {
    const [id, from, count]: [string, number, number] = JSON.parse(takeLines(1));
    changes.push({ id, from, count, head: takeLines(1).trimEnd() || undefined, lines: takeLines(count) });
  }
  return changes;
}
