import type { RecordedBody, RecordedCall } from '../../contract/recording';
import type { FieldChange } from '../../release/types';
import type { FunctionOptions, NamespaceOptions } from '../options';

export type { RecordedBody };

/** A call that a function wrote to its log. */
export interface Recording extends RecordedCall {
  /** The id that the call's other log lines have too. */
  readonly callId?: string;
  /** The pod that logged the call. */
  readonly pod?: string;
}

/** Options for `records`. */
export interface RecordsOptions extends FunctionOptions {
  /** Leaves out the calls that arrived earlier. */
  readonly since?: Date;
  /** Leaves out the calls that arrived later. */
  readonly until?: Date;
  /** Keeps only the calls with one of these status codes or classes, such as `404` and `5xx`. */
  readonly statuses?: readonly string[];
  /** Keeps only the calls of this HTTP trigger or schedule. */
  readonly trigger?: string;
  /**
   * How many of the newest calls to return.
   *
   * @default - all
   */
  readonly tail?: number;
}

/** Options for `replay`. */
export interface ReplayOptions extends NamespaceOptions {
  /** The recording's id, or a prefix of it that is unique. */
  readonly id: string;
  /**
   * The text to find the recording in: the output of `records -o json`, or the lines of a log.
   *
   * @default - the logs of the functions that record
   */
  readonly saved?: string;
  /**
   * The function to send the request to.
   *
   * @default - the one that recorded it
   */
  readonly to?: string;
  /** The address of a local `dev`. The request goes there, and not to the cluster. */
  readonly url?: string;
  /** Headers that add to the recorded ones, or replace them. A redacted header that you do not give is left out. */
  readonly headers?: Readonly<Record<string, string | readonly string[]>>;
  /**
   * Query parameters that add to the recorded ones, or replace them. A redacted one that you do not give is left out.
   */
  readonly query?: Readonly<Record<string, string>>;
  /** A path to send in place of the recorded one. It has no query. */
  readonly path?: string;
  /** A body to send in place of the recorded one. */
  readonly body?: string | Uint8Array;
  /** Whether to send a body of which only the start was recorded. */
  readonly allowTruncated?: boolean;
  /** Whether to send a path or a body that has `REDACTED` in the place of a credential. */
  readonly allowRedacted?: boolean;
  /**
   * How long the answer may take.
   * @default 300000
   */
  readonly timeoutMs?: number;
  /** Approves the plan before the request is sent, as that runs the handler again. */
  readonly confirm?: (plan: ReplayPlan) => boolean | Promise<boolean>;
}

/** What a replay is about to send, and where. */
export interface ReplayPlan {
  readonly recording: Recording;
  /** The function that gets the request. */
  readonly function: string;
  /** The function's namespace. Set if the request goes to the cluster. */
  readonly namespace?: string;
  /** The address of the local `dev`. Set if the request goes there. */
  readonly url?: string;
  /** The redacted headers and query parameters that were not given, and so are left out. */
  readonly missingHeaders: readonly string[];
  readonly missingQuery: readonly string[];
  /** Whether only the start of the body is sent. */
  readonly truncated: boolean;
  /** The parts that are sent with `REDACTED` in them. */
  readonly redacted: readonly ('path' | 'body')[];
}

/** The response to a replayed request. */
export interface ReplayResponse {
  readonly status: number;
  /** The headers, by lower-case name. Those that the recording redacted are redacted here too. */
  readonly headers: Readonly<Record<string, string>>;
  /** The whole body, redacted if the recorded one was. Not set if there was none. */
  readonly body?: RecordedBody;
  readonly durationMs: number;
}

/** One way in which the new response differs from the recorded one. */
export interface ReplayDifference extends Pick<FieldChange, 'before' | 'after'> {
  /** What differs: `status`, `headers.NAME` or `body`. For a body, `before` and `after` are sizes in bytes. */
  readonly path: string;
  /** For a body of text: the hunks of a unified diff, unless too much differs. */
  readonly patch?: string;
}

/** The result of `replay`. */
export interface ReplayOutcome {
  /** How the responses compare, or `declined` if `confirm` returned false. Later versions may add values. */
  readonly status: 'same' | 'different' | 'declined';
  readonly plan: ReplayPlan;
  /** The new response. Not set if the replay was declined. */
  readonly response?: ReplayResponse;
  readonly differences: readonly ReplayDifference[];
}
