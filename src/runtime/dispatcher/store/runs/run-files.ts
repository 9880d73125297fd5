import type { JournalEntry, RunHead } from '../../../../contract/workflow';
import { frame, unframe } from '../../../../engine/framing';
import { derivedId } from '../../../shared/ids';
import type { Link } from '../link';
import { writeFenced } from '../persist';
import { batchIn } from '../scan';
import { remove } from '../shelves';

// Each run under subjects of its own, where it is found by its id. CONTRIBUTING.md states the format.

/** A run's journal is its pages, and then its tail. So a short run is one message, and a long one is not written again. */
export interface RunFile {
  readonly head: RunHead;
  /** That of the newest commit that it has. */
  readonly stamp: number;
  readonly pages: number;
  readonly tail: Buffer;
}

export interface StoredFile extends RunFile {
  readonly sequence: number;
}

/** Part of the format: a page has the same bytes whoever writes it, so it needs no fence. */
const PAGE_BYTES = 32 * 1024;
const PAGES_AT_ONCE = 16;
const HEADS_AT_ONCE = 500;

export function entriesIn(lines: string): JournalEntry[] {
  return JSON.parse(`[${lines.slice(0, -1).replaceAll('\n', ',')}]`);
}

/** The runs of one workflow, as far as their commits are filed. */
export class RunFiles {
  private readonly stream: string;

  constructor(
    private readonly link: Link,
    private readonly workflow: string,
  ) {
    this.stream = link.layout.streamOf('runs', workflow);
  }

  public async find(id: string): Promise<StoredFile | undefined> {
    const found = await this.get(this.subjectOf(id));
    if (!found) return undefined;
    const { head, rest } = unframe<Omit<RunFile, 'tail'>>(found.data);
    return { ...head, tail: rest(), sequence: found.seq };
  }

  /** Its whole journal. */
  public async linesOf({ head, pages, tail }: RunFile): Promise<string> {
    const pieces = await inGroups(pages, async (page) => {
      const found = await this.get(this.pageOf(head, page));
      if (!found) throw new Error(`the stream "${this.stream}" has lost a part of the run "${head.id}"`);
      return found.data;
    });
    return Buffer.concat([...pieces, tail]).toString();
  }

  /**
   * Rejects with a conflict if the run has been filed since.
   *
   * @param file Its tail may have any length.
   * @param over The sequence of the file that it replaces, or 0.
   */
  public async write({ head, stamp, pages, tail }: RunFile, over: number): Promise<void> {
    const { link } = this;
    const more = Math.floor(tail.length / PAGE_BYTES);
    await inGroups(more, (page) =>
      link.client.publish(this.pageOf(head, pages + page), tail.subarray(page * PAGE_BYTES, (page + 1) * PAGE_BYTES)),
    );
    const data = frame({ stamp, pages: pages + more, head }, [tail.subarray(more * PAGE_BYTES)]);
    await writeFenced(link, this.subjectOf(head.id), data, over);
  }

  /** It goes by sequences, so it cannot hit a later run with the same id. */
  public async remove({ head, pages, sequence }: StoredFile): Promise<void> {
    const { link, stream } = this;
    if (pages > 0) await link.manager.streams.purge(stream, { filter: this.pageOf(head, '*'), seq: sequence });
    await remove(link, stream, sequence);
  }

  /** A run that is filed again moves to the end. `last` is not set once the stream has no more. */
  public async heads(after: number): Promise<{ readonly heads: RunHead[]; readonly last?: number }> {
    const place = this.link.layout.runs(this.workflow, 'run.*');
    const heads: RunHead[] = [];
    while (heads.length < HEADS_AT_ONCE) {
      const batch = await batchIn(this.link, place, after);
      if (batch.length === 0) return { heads };
      for (const { data } of batch) heads.push(unframe<RunFile>(data).head.head);
      after = batch.at(-1)!.sequence;
    }
    return { heads, last: after };
  }

  /** From the stream's leader, as a replica may be behind. */
  private get(subject: string): Promise<{ readonly seq: number; readonly data: Uint8Array } | null> {
    return this.link.manager.streams.getMessage(this.stream, { last_by_subj: subject });
  }

  private subjectOf(id: string): string {
    return this.link.layout.runs(this.workflow, `run.${derivedId([id])}`).subject;
  }

  private pageOf({ id, uid }: RunHead, page: number | '*'): string {
    return this.link.layout.runs(this.workflow, `page.${derivedId([id, uid])}.${page}`).subject;
  }
}

async function inGroups<T>(count: number, work: (index: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  while (results.length < count) {
    const length = Math.min(PAGES_AT_ONCE, count - results.length);
    results.push(...(await Promise.all(Array.from({ length }, (_, index) => work(results.length + index)))));
  }
  return results;
}
