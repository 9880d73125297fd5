import type { LoggedSpan } from '../contract/tracing';
import type { JournalEntry } from '../contract/workflow';
import type { CloudEvent } from '../runtime/shared/cloud-event';

/** One event's way from one part of the app to another, with all its tries. */
export interface Hop {
  readonly from: string;
  readonly to: string;
  readonly trigger?: string;
  /** `job` is the run of a job function, where an `event` to one only asks for that run. A workflow makes a `call`. */
  readonly role: 'event' | 'reply' | 'dead-letter' | 'job' | 'call';
  readonly event: CloudEvent;
  /** For how long the hub that it goes to holds it back. */
  readonly delayMs?: number;
}

export interface AttemptReport {
  readonly type: 'attempt';
  readonly hop: Hop;
  /** From 1. */
  readonly attempt: number;
  /** Set if it was tried in a batch: how many events that had. */
  readonly batchSize?: number;
  /** Set if it comes again with no try counted, as another event may have failed its batch or its key. */
  readonly isPutBack?: boolean;
  readonly outcome: 'delivered' | 'retrying' | 'failed' | 'unavailable';
  readonly status?: number;
  /** What went wrong, if the status does not say. */
  readonly problem?: string;
  readonly durationMs: number;
  /** The pause before the next try. */
  readonly waitMs?: number;
}

export interface RequestReport {
  readonly type: 'request';
  /** The calling function, if it was one. */
  readonly from?: string;
  readonly to?: string;
  readonly method: string;
  readonly path: string;
  readonly status: number;
  readonly problem?: string;
  /** Whether `problem` is that `to` cannot be called on this machine. */
  readonly isUnavailable?: boolean;
  readonly durationMs: number;
}

export interface LogLine {
  readonly function: string;
  readonly level: string;
  readonly message: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** Something has happened to a workflow's run. */
export interface RunReport {
  readonly type: 'run';
  readonly workflow: string;
  readonly id: string;
  readonly uid: string;
  readonly entry: JournalEntry;
}

/** What happens in a running app. */
export type Report =
  | { readonly type: 'hop'; readonly hop: Hop }
  | AttemptReport
  | RequestReport
  | RunReport
  | { readonly type: 'span'; readonly function: string; readonly span: LoggedSpan }
  | ({ readonly type: 'log' } & LogLine)
  | { readonly type: 'notice'; readonly level: 'info' | 'error'; readonly message: string };

export type Reporter = (report: Report) => void;
