import type { Context, JobEvent, Logger } from './handler-types';

/**
 * The type of a `Workflow`'s handler.
 *
 * It runs again from its start whenever the run goes on, and stored results are found by name. So each name may be
 * used once in a run, and whatever has an effect, or may differ the next time, belongs in a step.
 *
 * What it returns is the run's result. A throw fails the run, and runs the `undo`s. But an error that the language
 * raises for a bug, such as a `TypeError`, pauses the run until the code is mended.
 *
 * @typeParam TData the payload that the handler expects. Nothing checks it at run time.
 */
export type WorkflowHandler<TData = unknown> = (event: JobEvent<TData>, workflow: WorkflowContext) => Promise<unknown>;

/** A workflow handler's second argument. When the run is cancelled, whatever is waiting rejects with `RunCancelled`. */
export interface WorkflowContext {
  /** The run's id. */
  readonly id: string;
  /** The `version` that the workflow had when this run started. */
  readonly version: number;
  /** Writes lines that carry the run's id. A replay does not repeat them. */
  readonly log: Logger;
  /**
   * Runs `work` and stores its result, as JSON. A replay gets that result, and does not run it again.
   *
   * It may run more than once if a pod dies, so give its `key` to what it calls. It rejects with a `StepError` after
   * the last try.
   */
  readonly step: <T>(
    name: string,
    work: (step: StepContext) => T | Promise<T>,
    options?: StepOptions<Stored<T>>,
  ) => Promise<Stored<T>>;
  /** Waits for up to a year, and holds no pod meanwhile. */
  readonly sleep: (name: string, seconds: number) => Promise<void>;
  /**
   * Resolves with the data of a signal, which may have come earlier. That is `true` for a signal with no data, and
   * `undefined` on a timeout.
   *
   * @typeParam TSignal the data that the handler expects. Nothing checks it at run time.
   */
  readonly waitFor: <TSignal = unknown>(name: string, options?: WaitOptions) => Promise<TSignal | undefined>;
  /**
   * Calls the function or child workflow that `grantInvoke` gave this alias, and holds no pod meanwhile.
   *
   * It rejects with a `StepError` if that fails.
   *
   * @typeParam TAnswer the answer that the handler expects. Nothing checks it at run time.
   */
  readonly invoke: <TAnswer = unknown>(
    name: string,
    alias: string,
    data?: unknown,
    options?: RetryOptions,
  ) => Promise<TAnswer>;
  /**
   * Runs `work` for each item, and resolves with the results in the items' order. Names inside get the prefix `NAME/INDEX/`.
   *
   * It rejects with the first failure, and then starts no more items.
   */
  readonly map: <TItem, TResult>(
    name: string,
    items: Iterable<TItem>,
    work: (item: TItem, workflow: WorkflowContext, index: number) => Promise<TResult>,
    options?: MapOptions,
  ) => Promise<TResult[]>;
}

/** What the work of a step gets: a function's context, and more. */
export interface StepContext extends Context {
  /** The same for each try of this step in this run, and for no other. Send it as an idempotency key. */
  readonly key: string;
  /** Which try this is, from 1. */
  readonly attempt: number;
}

/** Options for `workflow.invoke`. */
export interface RetryOptions {
  /**
   * How often to try again after a failure.
   *
   * @default 5
   */
  readonly retries?: number;
  /**
   * The pause before the first retry. It doubles each time, up to an hour, and holds no pod.
   *
   * @default 1
   */
  readonly backoffSeconds?: number;
}

/** Options for `workflow.step`. */
export interface StepOptions<TResult = unknown> extends RetryOptions {
  /**
   * Says whether an error is worth another try.
   *
   * @default - every error is
   */
  readonly retryIf?: (error: unknown) => boolean;
  /**
   * Reverses the step, if it has succeeded and the run fails or is cancelled. The newest step is undone first.
   *
   * @default - nothing is undone
   */
  readonly undo?: (result: TResult, step: StepContext) => unknown;
}

/** Options for `workflow.waitFor`. */
export interface WaitOptions {
  /**
   * Gives up after this long, at most a year.
   *
   * @default - no limit
   */
  readonly timeoutSeconds?: number;
  /**
   * The signal's name. Set it to take several signals of one name, oldest first.
   *
   * @default - the wait's name, with the prefix of a `map`
   */
  readonly signal?: string;
}

/** Options for `workflow.map`. */
export interface MapOptions {
  /**
   * How many items are under way at once.
   *
   * @default 10
   */
  readonly limit?: number;
}

/** A step or an invoke has failed for the last time. It stands for the original error, which a replay no longer has. */
export interface StepError extends Error {
  readonly name: 'StepError';
  readonly step: string;
  /** The `name` of the original error. */
  readonly errorName: string;
  /** The HTTP status of the original error, if it had one. */
  readonly status?: number;
}

/** The run was cancelled. Code that catches this may run more steps, to clean up. */
export interface RunCancelled extends Error {
  readonly name: 'RunCancelled';
}

/** A value as it comes back from JSON. A `Date` is a string by then, a `Set` an array, and a `Map` an object. */
export type Stored<T> = 0 extends 1 & T
  ? T
  : T extends { toJSON(): infer Json }
    ? Json
    : T extends ReadonlySet<infer Member>
      ? Stored<Member>[]
      : T extends ReadonlyMap<string | number, infer Member>
        ? Record<string, Stored<Member>>
        : T extends object
          ? { [Key in keyof T]: Stored<T[Key]> }
          : T;
