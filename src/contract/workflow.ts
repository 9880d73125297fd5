// How workflows are configured, and what their runs store. `workflow-turn.ts` and `workflow-api.ts` have the protocols.

/** What a dispatcher knows of one workflow. Its queues are among those of the `DispatcherConfig`, and have no hub. */
export interface WorkflowConfig {
  /** What its runs are stored under: its function's name. Then `.NAMESPACE`, if that is not the dispatcher's. */
  readonly name: string;
  /** Each run keeps the one that it started with. */
  readonly version: number;
  /** How long an ended run is kept. */
  readonly retentionMs: number;
  /** The only port on which a dispatcher serves its `RunApi`, so that a network policy can admit those with a grant. */
  readonly port: number;
  /**
   * The queue of the runs that need a turn, whose delayed events are their timers. Its target is the workflow's function,
   * with `turnTimeoutMs`. It is ordered by `subject`, and has no batches.
   */
  readonly turns: string;
  /** What `workflow.invoke` reaches, by alias. */
  readonly invokes?: Readonly<Record<string, Callee>>;
}

/** A queue that is this workflow's alone and whose target is a function or a job, or a workflow of the same JetStream. */
export type Callee = { readonly queue: string } | { readonly workflow: string };

/** Set in the `RuntimeConfig` of a workflow's own function, whose `timeoutMs` then bounds one try of one step. */
export interface WorkflowRuntimeConfig {
  readonly version: number;
}

/** In bytes of JSON: a step's result, a signal, a call's data or answer, or a run's result. */
export const MAX_VALUE_BYTES = 256 * 1024;
/** Steps, sleeps, waits and calls together. Undos do not count. */
export const MAX_OPERATIONS = 10_000;
export const MAX_RUN_BYTES = 16 * 1024 * 1024;
/** In characters: of a run's id, and of the name of an operation or a signal. */
export const MAX_NAME_LENGTH = 256;
export const MAX_WAIT_SECONDS = 366 * 86_400;
/** For a step, an undo or a call to a function. The pauses are 1 s, 2 s, 4 s and so on, up to `MAX_BACKOFF_SECONDS`. */
export const DEFAULT_RETRIES = 5;
export const MAX_BACKOFF_SECONDS = 3600;

/** That of the event of a run that `start` or a parent began. */
export const RUN_EVENT_TYPE = 'cdk8s-fn.run';
/** Of `RunHead` and `JournalEntry`. */
export const JOURNAL_FORMAT = 1;

export const RUN_STATUSES = ['running', 'waiting', 'paused', 'succeeded', 'failed', 'cancelled'] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];
export type EndStatus = Extract<RunStatus, 'succeeded' | 'failed' | 'cancelled'>;
export type RunCounts = Readonly<Record<RunStatus, number>>;

export function hasEnded(status: RunStatus): status is EndStatus {
  return status === 'succeeded' || status === 'failed' || status === 'cancelled';
}

/** A value as JSON text, since parsing would round large numbers. Where it is left out, the value is `undefined` or `None`. */
export type Json = string;

/** An `undo` has the name of its step behind `UNDO_PREFIX`. */
export type OperationKind = 'step' | 'undo' | 'sleep' | 'signal' | 'invoke';
export const UNDO_PREFIX = 'undo:';

export interface RunError {
  /** The class of what was thrown. */
  readonly type?: string;
  readonly message: string;
  readonly stack?: string;
  /** The operation that it came from, or is about. */
  readonly step?: string;
  /** That of the answer to a call. */
  readonly status?: number;
}

/** A CloudEvent. */
export interface RunEvent {
  readonly attributes: Readonly<Record<string, string>>;
  readonly base64: string;
}

/** The operation that waits for a child run. */
export interface Parent {
  readonly workflow: string;
  readonly id: string;
  readonly uid: string;
  readonly name: string;
}

/** What is known of a run without its journal. Times are in milliseconds since 1970. */
export interface RunHead {
  readonly format: number;
  readonly id: string;
  /** Random. It tells the run from an earlier one with its id. */
  readonly uid: string;
  readonly version: number;
  readonly status: RunStatus;
  readonly startedAt: number;
  /** For an ended run, when it ended. */
  readonly updatedAt: number;
  /** How many entries its journal has. */
  readonly length: number;
  /** When its next timer is due. */
  readonly due?: number;
  /** The first operation that it waits for. */
  readonly waitsFor?: string;
  /** Why it has failed, is paused, or is about to be. It has no `stack`. */
  readonly error?: RunError;
  /** The turn that is open. Only that one may add steps. */
  readonly turn?: string;
  /** The calls, children and cancellations of so many entries have been sent. */
  readonly sent?: number;
  /** Set while a step may have had its effect with no result stored. */
  readonly isInDoubt?: boolean;
  /** So many entries were known to the last turn that ended cleanly. */
  readonly seen?: number;
  /** When the timer is due that was stored for it last. */
  readonly armed?: number;
  /** The turns in a row that went wrong: how many, since when, and when the next is due. */
  readonly setbacks?: { readonly count: number; readonly since: number; readonly due?: number };
}

interface OfOperation {
  readonly name: string;
  readonly kind: OperationKind;
}

interface OfTry extends OfOperation {
  /** From 1. Not set for a sleep or a wait. */
  readonly attempt?: number;
  /** How long the try took. */
  readonly ms?: number;
}

/** What happened to a run, less its time. */
export type Happening =
  | {
      readonly type: 'start';
      readonly event: RunEvent;
      /** Tells a repeat of the event from another event with its id. */
      readonly identity?: string;
      readonly parent?: Parent;
    }
  /** A sleep, a wait or a call has begun. A step has no such entry. */
  | (OfOperation & {
      readonly type: 'asked';
      readonly due?: number;
      readonly signal?: string;
      readonly alias?: string;
      readonly callee?: Callee;
      /** The id of the child run. */
      readonly child?: string;
      readonly data?: Json;
      readonly retries?: number;
      readonly backoffSeconds?: number;
    })
  /** A try has failed. With no `due`, only `runs retry` leads to another. */
  | (OfTry & { readonly type: 'tried'; readonly error: RunError; readonly due?: number })
  /** The try `attempt` may begin. It voids an earlier `failed` of its name. */
  | (OfOperation & { readonly type: 'again'; readonly attempt: number; readonly child?: string })
  /** A wait that got a signal has the index of that entry in `signal`. One that timed out has none. */
  | (OfTry & { readonly type: 'done'; readonly value?: Json; readonly signal?: number })
  | (OfTry & { readonly type: 'failed'; readonly error: RunError })
  | { readonly type: 'signal'; readonly name: string; readonly data?: Json; readonly key: string }
  | { readonly type: 'cancel' }
  | { readonly type: 'paused'; readonly error: RunError }
  /** An operator has resumed it. It voids an earlier `end`. */
  | { readonly type: 'retry' }
  | { readonly type: 'end'; readonly status: EndStatus; readonly result?: Json; readonly error?: RunError };

export type JournalEntry = Happening & { readonly at: number };

/** All that is stored of a run. */
export interface StoredRun {
  readonly head: RunHead;
  readonly entries: readonly JournalEntry[];
}

/** What new code would do to the open runs of a workflow. */
export interface RunCheck {
  /** How many were replayed. */
  readonly checked: number;
  /** The runs that would pause, or stay paused. */
  readonly problems: readonly { readonly id: string; readonly status: RunStatus; readonly error: RunError }[];
}
