import type { JournalEntry, RunCounts, RunHead, StoredRun, WorkflowConfig } from '../../contract/workflow';

// What workflows need of their host, beside the ports of the queues.

/** What one commit does to one run. */
export interface RunChange {
  readonly id: string;
  /** Not set if the run is removed. A later change may then start it again. */
  readonly head?: RunHead;
  /** They go at the end of its journal, which then has `head.length` entries. */
  readonly entries: readonly JournalEntry[];
}

/** The runs of one workflow, as their one writer sees them. After any failure the engine opens them again. */
export interface Journals {
  /** Those of the last commit before it was opened. */
  readonly counts: RunCounts | undefined;
  /** It has every commit that has resolved. The engine never reads a run that a commit under way changes. */
  read(id: string): Promise<StoredRun | undefined>;
  /**
   * Stores all of the changes or none, with one sync. It rejects once another has opened the journals, even with no changes.
   * The engine makes one at a time, which names a run once at most. It is about 512 KiB at most, unless one change is larger.
   */
  commit(changes: readonly RunChange[], counts: RunCounts): Promise<void>;
  /** A page of heads, in any order. Paging to the end gives each run that exists all the while, at least once. */
  heads(after?: string): Promise<{ readonly heads: readonly RunHead[]; readonly next?: string }>;
}

/** Takes and gives plain JSON, of up to `MAX_TURN_BYTES`. It never rejects, and may take `MAX_GET_WAIT_MS`. */
export type Answerer = (question: object) => Promise<object>;

export interface RunStore {
  /** Fences whoever had them open. Until `closed` is aborted, `answer` gets the questions of other engines. */
  open(workflow: string, answer: Answerer, closed: AbortSignal): Promise<Journals>;
  /**
   * Asks the engine that has the journals open. It rejects if none has, or if no answer comes within some seconds more than
   * `waitMs`. Any question is safe to ask twice, and of an engine that has been fenced.
   */
  ask(workflow: string, question: object, waitMs: number): Promise<object>;
  /** Every workflow that has journals, also one that has left the app. */
  workflows(): Promise<{ readonly name: string; readonly counts?: RunCounts }[]>;
  /** Removes all runs of a workflow whose journals nobody has open. */
  drop(workflow: string): Promise<void>;
}

export interface RunPorts {
  readonly store: RunStore;
  /** Set where no rollout mixes old and new code. A run then pauses at its first mismatch, and no turn waits for the clock. */
  readonly isLocal?: boolean;
  /** Ends each turn after one step, so that code which is not repeatable shows. */
  readonly replaysEachStep?: boolean;
  /** Where a pod posts its reports. It must reach this very engine, until `Engine.stop` has resolved. */
  reportsUrl(workflow: WorkflowConfig): string;
  /** Waits in real time, as a caller's open request does. It rejects when the signal is aborted. */
  wait(ms: number, signal?: AbortSignal): Promise<void>;
}
