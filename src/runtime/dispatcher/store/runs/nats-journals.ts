import { type Change, changeOf, type Commit, type CommitLog } from './commit-log';
import { Filer } from './filer';
import { entriesIn, type RunFiles } from './run-files';
import { isWhole, merged, Unfiled } from './unfiled';
import type { RunCounts, RunHead, StoredRun } from '../../../../contract/workflow';
import { Serial } from '../../../../engine/serial';
import type { Journals, RunChange } from '../../../../engine/workflows/ports';
import { isFull } from '../persist';
import { noRoomFor, type Room } from '../room';

export interface JournalParts {
  readonly workflow: string;
  readonly log: CommitLog;
  readonly files: RunFiles;
  readonly room: Room;
}

/** No other dispatcher takes this one for dead so soon after a write. */
const SURE_MS = 1500;

/** The runs of one workflow on NATS. A commit goes into a log that all its runs share, and is filed under each run later. */
export class NatsJournals implements Journals {
  public readonly counts: RunCounts | undefined;

  private readonly unfiled = new Unfiled();
  private readonly filer: Filer;
  private readonly writes = new Serial();

  /** @param commits What the last writer has left in the log. */
  constructor(
    private readonly parts: JournalParts,
    commits: readonly Commit[],
    closed: AbortSignal,
  ) {
    const { workflow, log, files } = parts;
    const { unfiled, writes } = this;
    this.counts = log.counts;
    for (const commit of commits) unfiled.add(commit);
    const confirm = (): Promise<unknown> | undefined =>
      performance.now() - log.confirmedAt < SURE_MS ? undefined : writes.run(() => log.write([], log.counts));
    const trim = async (): Promise<void> => {
      const before = await writes.run(async () => {
        // The newest message stays, as the next names it. It must keep nothing of a run that is removed.
        if (unfiled.runs.size === 0) await log.write([], log.counts);
        return Math.min(unfiled.oldestSequence(), log.sequence);
      });
      await log.trim(before);
    };
    this.filer = new Filer({ workflow, files, unfiled, confirm, trim }, closed);
    this.filer.notice();
  }

  public async read(id: string): Promise<StoredRun | undefined> {
    const { files } = this.parts;
    // First, as a change leaves this only once its file has it.
    const pending = this.unfiled.of(id);
    const old = pending && isWhole(pending) ? undefined : await files.find(id);
    const file = pending ? merged(old, pending) : old;
    return file && { head: file.head, entries: entriesIn(await files.linesOf(file)) };
  }

  public async commit(runChanges: readonly RunChange[], counts: RunCounts): Promise<void> {
    const { workflow, log, room } = this.parts;
    const { filer } = this;
    const changes = runChanges.map(changeOf);
    if (filer.isBehind) await filer.catchUp();
    const write = (): Promise<void> => this.writes.run(async () => this.unfiled.add(await log.write(changes, counts)));
    try {
      const bytes = bytesOf(changes);
      await (bytes === 0 ? write() : room.admitToRuns(workflow, bytes, write));
    } catch (error) {
      throw isFull(error) ? noRoomFor(`the runs of "${workflow}" (${(error as Error).message})`) : error;
    }
    filer.notice();
  }

  /** The first page has the runs whose files are outdated. */
  public async heads(after?: string): Promise<{ heads: RunHead[]; next?: string }> {
    const { runs } = this.unfiled;
    const headOf = (text: string | undefined): RunHead[] => (text === undefined ? [] : [JSON.parse(text)]);
    const unfiled = new Map(after === undefined ? [...runs.values()].map(({ id, head }) => [id, head]) : []);
    const { heads, last } = await this.parts.files.heads(Number(after ?? 0));
    const filed = heads.filter(({ id }) => !unfiled.has(id));
    return {
      heads: [
        ...[...unfiled.values()].flatMap(headOf),
        ...filed.flatMap((head) => (runs.has(head.id) ? headOf(runs.get(head.id)!.head) : head)),
      ],
      next: last?.toString(),
    };
  }
}

/** A removal needs no room, so a full disk lets it pass. */
function bytesOf(changes: readonly Change[]): number {
  return changes.reduce((sum, { head, lines }) => sum + (head?.length ?? 0) + Buffer.byteLength(lines), 0);
}
