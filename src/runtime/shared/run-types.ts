/** The runs of one workflow. Each method rejects with a `WorkflowError`. If nothing catches that, the call fails. */
export interface WorkflowClient {
  /** Starts a run, and resolves with its id. An id starts once, so a repeat does nothing. */
  readonly start: (options?: StartOptions) => Promise<string>;
  /** Gives `data` to the run's `waitFor(name)`. It is kept until the run asks for it. */
  readonly signal: (id: string, name: string, data?: unknown) => Promise<void>;
  /**
   * Reads a run. Resolves with `undefined` if there is none with this id.
   *
   * @typeParam TResult the result that the handler expects. Nothing checks it at run time.
   */
  readonly get: <TResult = unknown>(id: string, options?: GetOptions) => Promise<Run<TResult> | undefined>;
  /** Asks the run to stop, and to undo its steps. It resolves before the run has done so. */
  readonly cancel: (id: string) => Promise<void>;
}

/** Options for starting a run. */
export interface StartOptions {
  /**
   * The run's id. Derive it from the work, such as an order's number, so that a retry starts no second run.
   *
   * @default - a random UUID
   */
  readonly id?: string;
  /**
   * The run's `event.data`, as JSON.
   *
   * @default - none
   */
  readonly data?: unknown;
}

/** Options for reading a run. */
export interface GetOptions {
  /**
   * Waits up to this long for the run to end or pause.
   *
   * @default 0
   */
  readonly waitSeconds?: number;
}

/** A workflow's run, as `get` found it. */
export interface Run<TResult = unknown> {
  readonly id: string;
  readonly status: 'running' | 'waiting' | 'paused' | 'succeeded' | 'failed' | 'cancelled';
  /** What the handler returned, once the run has succeeded. */
  readonly result?: TResult;
  /** Why the run has failed or is paused. */
  readonly error?: string;
}

/** Why a method of `context.workflow` failed. */
export interface WorkflowError extends Error {
  readonly name: 'WorkflowError';
  /** 404 if there is no such run, and 409 for a signal to one that has ended. Not set if no answer came. */
  readonly status?: number;
}
