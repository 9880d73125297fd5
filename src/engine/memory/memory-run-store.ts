import type { JournalEntry, RunCounts, RunHead } from '../../contract/workflow';
import type { Answerer, Journals, RunStore } from '../workflows/ports';

interface Kept {
  readonly runs: Map<string, { readonly head: RunHead; readonly entries: JournalEntry[] }>;
  counts?: RunCounts;
  writer?: { readonly answer: Answerer; readonly closed: AbortSignal };
}

/** The runs of workflows in memory, for `dev` and tests. */
export class MemoryRunStore implements RunStore {
  private readonly kept = new Map<string, Kept>();

  public async open(workflow: string, answer: Answerer, closed: AbortSignal): Promise<Journals> {
    const kept: Kept = this.kept.get(workflow) ?? { runs: new Map() };
    const writer = (kept.writer = { answer, closed });
    const { runs, counts } = kept;
    this.kept.set(workflow, kept);
    return {
      counts,
      read: async (id) => runs.get(id),
      heads: async () => ({ heads: [...runs.values()].map(({ head }) => head) }),
      async commit(changes, newCounts) {
        if (kept.writer !== writer) throw new Error('another engine writes these runs');
        kept.counts = newCounts;
        for (const { id, head, entries: added } of changes) {
          const entries = head && head.length > added.length ? runs.get(id)!.entries : [];
          for (const entry of added) entries.push(entry);
          if (head) runs.set(id, { head, entries });
          else runs.delete(id);
        }
      },
    };
  }

  public async ask(workflow: string, question: object): Promise<object> {
    const writer = this.kept.get(workflow)?.writer;
    if (writer === undefined || writer.closed.aborted) throw new Error('nothing leads it');
    return writer.answer(question);
  }

  public async workflows(): Promise<{ name: string; counts?: RunCounts }[]> {
    return [...this.kept].map(([name, { counts }]) => ({ name, counts }));
  }

  public async drop(workflow: string): Promise<void> {
    this.kept.delete(workflow);
  }
}
