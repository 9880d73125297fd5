import { type Json, MAX_RUN_BYTES, type OperationKind, type RunError, type RunEvent } from './workflow';

// The protocol between the engine and a runtime's replay client. A turn is one POST of a `Turn` to the workflow's function,
// which runs the handler from its start and answers 200 with a `TurnEnding`. Meanwhile it posts `Report`s.
//
// 1. Operations settle only by `Notice`s: first those of the turn, then those of each `Receipt`. The client gives them to
//    the code one at a time, in their order, and lets the code run as far as it can before each. So a race has one winner.
// 2. Once it has no notice left, it starts what the code has asked for and no notice has named: it runs a step, and
//    reports any other operation. But if a notice has named an operation that the code has not asked for, that is a mismatch.
// 3. When the handler has ended, the client starts no more waits or calls, and lets its steps end. If the handler threw, and
//    that was no bug, it then runs the undo of each step that is `done`, one at a time, the last one first.
// 4. When nothing runs and the code can only wait, it reports `isIdle`. If that gives no notice, the turn ends as `waiting`.

export const TURN_TYPE = 'application/vnd.cdk8s-fn.turn+json';
/** The largest body of a turn, or of a request with reports. */
export const MAX_TURN_BYTES = MAX_RUN_BYTES + 8 * 1024 * 1024;
/** After so long a turn starts no more steps, so that rollouts drain. */
export const TURN_MS = 30_000;
/** While a step runs, a run reports at least so often. That is how it hears of a signal, a timer or a cancellation. */
export const HEARTBEAT_MS = 1000;
/**
 * A turn that was last confirmed longer ago may be void, as when its dispatcher was frozen. It reports before it starts a step.
 * No dispatcher is replaced sooner than this.
 */
export const LEASE_MS = 1000;
/**
 * A receipt that took longer than the lease may come from a dispatcher that froze before it answered, so the turn asks again.
 * After so many in a row it goes on, as a store that is always slow must not keep steps from starting.
 */
export const MAX_CONFIRMATIONS = 3;
/** On the workflow's port. It takes `{ reports: Report[] }`, and gives `{ receipts: Receipt[] }` in that order. */
export const REPORTS_PATH = '/_fn/reports';

/** How long the dispatcher waits for the end of a turn. */
export function turnTimeoutMs(stepTimeoutMs: number): number {
  return TURN_MS + stepTimeoutMs + 15_000;
}

export interface Turn {
  readonly id: string;
  readonly version: number;
  readonly startedAt: number;
  readonly event: RunEvent;
  /** A step's key is the first 32 hex digits of the SHA-256 of this, a newline, and the step's name. */
  readonly uid: string;
  readonly notices: readonly Notice[];
  /** How many of them were given to earlier turns that ended cleanly. The code's log is silent up to there. Default 0. */
  readonly seen?: number;
  /** Whether the turn before this one broke off, so that a step may have had its effect with no result stored. */
  readonly followsBreak?: boolean;
  /** Not set for a check, which runs no step and reports nothing. It ends as `waiting` where it would. */
  readonly reporting?: Reporting;
}

export interface Reporting {
  readonly url: string;
  readonly token: string;
  readonly cursor: number;
  /** In milliseconds since 1970. A clock that differs costs only a report. */
  readonly openedAt: number;
}

export type Notice =
  /** The engine has the operation in hand: a sleep, a wait, a call, or a step that waits for its next try. */
  | { readonly type: 'open'; readonly name: string; readonly kind: OperationKind }
  /** The step is to be run again, unless a later notice names it. */
  | { readonly type: 'again'; readonly name: string; readonly kind: OperationKind; readonly attempt: number }
  | { readonly type: 'done'; readonly name: string; readonly kind: OperationKind; readonly value?: Json }
  | { readonly type: 'failed'; readonly name: string; readonly kind: OperationKind; readonly error: RunError }
  /**
   * Each operation that the code awaits throws, or else the next one does, and none of them is started. A step that runs is
   * still reported, and its `done` still counts for the undos. It comes once at most, and spares the undos.
   */
  | { readonly type: 'cancel' };

export interface RetryOptions {
  /** Default `DEFAULT_RETRIES`. 0 for an error that no retry would help. */
  readonly retries?: number;
  /** The first pause, which then doubles. Default 1. */
  readonly backoffSeconds?: number;
}

/** The engine checks names, numbers, aliases and sizes. What it refuses pauses the run, or comes back as `failed`. */
export type Operation =
  | (RetryOptions & {
      readonly kind: 'step' | 'undo';
      readonly name: string;
      /** 1, or that of its last `again`. */
      readonly attempt: number;
      readonly ms: number;
      readonly value?: Json;
      /** For a value past `MAX_VALUE_BYTES`, send only its size. */
      readonly valueBytes?: number;
      readonly error?: RunError;
    })
  | { readonly kind: 'sleep'; readonly name: string; readonly seconds: number }
  | { readonly kind: 'signal'; readonly name: string; readonly signal: string; readonly timeoutSeconds?: number }
  | (RetryOptions & { readonly kind: 'invoke'; readonly name: string; readonly alias: string; readonly data?: Json });

/** A run has one in flight at most, and may send it again. The runs of a pod share requests, but an idle one goes alone. */
export interface Report {
  readonly token: string;
  /** That of the last receipt, or of the turn. */
  readonly cursor: number;
  readonly operations: readonly Operation[];
  /** Its receipt may take some seconds, as waiting for a result can cost less than another replay. */
  readonly isIdle?: boolean;
}

export interface Receipt {
  readonly notices: readonly Notice[];
  readonly cursor: number;
  /** `yield`: start no more steps, let the running ones end, and end as `yielded`. `drop`: the turn is void, so end it at once. */
  readonly order?: 'yield' | 'drop';
}

export type TurnEnding =
  | { readonly outcome: 'waiting' }
  /** It has steps to run, and was told to yield, or its pod is stopping. Also after `drop`, or a report that got no answer. */
  | { readonly outcome: 'yielded' }
  | { readonly outcome: 'returned'; readonly result?: Json }
  /** After the undos. Set `error.step` if it is that operation's failure. */
  | { readonly outcome: 'threw'; readonly error: RunError }
  /** One of the language's own errors outside a step, such as a `TypeError`, or a name that is used twice. No undo has run. */
  | { readonly outcome: 'bug'; readonly error: RunError }
  /** The code has not asked for `stored`, or has as another kind. `asked` is what it wants instead, unless it has ended. */
  | { readonly outcome: 'mismatch'; readonly stored: string; readonly asked?: string }
  /** The run has a later version than this pod. No code has run. */
  | { readonly outcome: 'outdated'; readonly version: number };
