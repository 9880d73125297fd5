import type { RunStatus } from '../contract/workflow';
import type { RunStep } from '../rules/run-timeline';
import type { HandlerEvent, Context, JobEvent, PublishedEvent } from '../runtime/shared/handler';

/**
 * A handler that stands in for a function, such as a `jest.fn()`. It runs in the test's own process.
 *
 * A throw gives 500. The event's type is loose, so that a handler for any payload fits.
 */
export type Fake = { handle(event: HandlerEvent, context: Context): unknown }['handle'];

/** Options for `TestApp.start`. */
export interface TestAppOptions {
  /**
   * Handlers to run in place of functions and job functions, by name.
   *
   * To fake a Service that the app only refers to, use its name. To fake a URL, use its host.
   *
   * @default - Node and Python functions run their own code, and a call to anything else fails the test
   */
  readonly fakes?: Readonly<Record<string, Fake>>;
  /**
   * The values of Secrets and ConfigMaps. Name each as `OBJECT.KEY`, or by its key alone.
   *
   * @default - only what the chart defines
   */
  readonly secrets?: Readonly<Record<string, string>>;
  /**
   * When delays, the pauses between retries and `Retry-After` end. They take no real time, and end in their order.
   *
   * With `auto`, the next one ends whenever nothing else is running. With `manual`, they end only in `advance`.
   *
   * @default 'auto'
   */
  readonly clock?: 'auto' | 'manual';
}

/** An HTTP request for `TestApp.request` to send. */
export interface TestRequest {
  /**
   * The HTTP method.
   *
   * @default - POST with a body, and GET without
   */
  readonly method?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /**
   * The body. A string is sent as text, bytes as they are, a form or a `Blob` as `fetch` would, and anything else as
   * JSON.
   */
  readonly body?: unknown;
}

/** An event for `TestApp.send`. Its `source` is `/test` by default. */
export type TestEvent = Omit<PublishedEvent, 'type'> & {
  /** Only the event of an outside source on JetStream may go without. */
  readonly type?: string;
};

/** Everything that one request, event or scheduled run caused. */
export interface Outcome {
  /** The events that were delivered, in the order in which their delivery began. */
  readonly deliveries: readonly Delivery[];
  /** The lines that functions logged. */
  readonly logs: readonly LogEntry[];
}

/** The response to a request, and everything that the request caused. */
export interface TestResponse extends Outcome {
  readonly status: number;
  /** The headers, by lower-case name. Repeated ones are joined, except that `set-cookie` is always a list. */
  readonly headers: Readonly<Record<string, string | readonly string[] | undefined>>;
  /** The body, parsed by its content type, as a handler's `event.data` is. */
  readonly body: unknown;
}

/** The delivery of one event to a function, channel, broker or sequence, with all its tries. */
export interface Delivery {
  /** The name of the sender. */
  readonly from: string;
  /** The name of the receiver. */
  readonly to: string;
  /** The trigger that delivered the event, if any. */
  readonly trigger?: string;
  /**
   * Why the event was sent. Later versions may add values.
   *
   * For a job function, `event` is the request to start a run, and `job` is the run itself.
   */
  readonly role: 'event' | 'reply' | 'dead-letter' | 'job' | 'call';
  /** The event, as a handler gets it. */
  readonly event: JobEvent;
  readonly succeeded: boolean;
  /** The HTTP status of the last try. Not set for a job, or if nothing answered. */
  readonly status?: number;
  /** Why the last try failed, if its status does not say. For an event of a batch, the reason that `fail` was given. */
  readonly reason?: string;
  /** How many events the batch of the last try had. Not set if the event was not in a batch. */
  readonly batchSize?: number;
  /** How many tries were made, those of earlier calls included. */
  readonly attempts: number;
  /** The pause after each try that another follows, in milliseconds. */
  readonly backoffMs: readonly number[];
  /** For how long the event is held back. Set only if it was published with a delay. */
  readonly delayMs?: number;
}

export type { DeadLetter, DeadLetterSelection } from '../contract/dispatcher';

/** One line that a function logged. */
export interface LogEntry {
  readonly function: string;
  readonly level: string;
  readonly message: string;
  readonly fields: Readonly<Record<string, unknown>>;
}

/** A run of a workflow, as it is now. */
export interface TestRun {
  readonly id: string;
  readonly status: RunStatus;
  /** What the handler returned. */
  readonly result?: unknown;
  /** Why it has failed, or is paused. */
  readonly error?: string;
  /** Its steps, sleeps, waits, calls and undos by their names, in the order in which they began. */
  readonly steps: Readonly<Record<string, RunStep['status']>>;
}

/** Starts and steers the runs of one workflow. Each method that changes a run returns once the app is idle. */
export interface TestWorkflow {
  start(options?: { readonly id?: string; readonly data?: unknown }): Promise<TestRun & Outcome>;
  signal(id: string, name: string, data?: unknown): Promise<TestRun & Outcome>;
  cancel(id: string): Promise<TestRun & Outcome>;
  /** Resumes a run that is paused, as `cdk8s-fn runs retry` does. */
  retry(id: string): Promise<TestRun & Outcome>;
  get(id: string): Promise<TestRun>;
  /** Oldest first. */
  list(): Promise<TestRun[]>;
}
