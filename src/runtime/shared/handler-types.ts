import type { WorkflowClient } from './run-types';

/**
 * The type of a `Function`'s handler.
 *
 * For an HTTP request, the result becomes the response. A string is sent as text, bytes as they are, a generator or
 * stream piece by piece, and any other value as JSON. No result gives 204.
 *
 * For an event, the result is dropped, unless the function has a `replyType`. In both cases, a web `Response` is sent
 * as it is, and a throw gives 500.
 *
 * @typeParam TData the payload that the handler expects. Nothing checks it at run time.
 */
export type Handler<TData = unknown> = (event: HandlerEvent<TData>, context: Context) => unknown;

/**
 * The type of a `JobFunction`'s handler.
 *
 * The job fails if it throws, returns a `Response` that is not 2xx, or is told to stop before it has returned.
 */
export type JobHandler<TData = unknown> = (event: JobEvent<TData>, context: Context) => unknown;

/**
 * The type of the handler of a `Function` whose trigger has `delivery.batch`.
 *
 * A throw fails the whole batch. To fail one event, call its `fail`.
 */
export type BatchHandler<TData = unknown> = (event: BatchHandlerEvent<TData>, context: Context) => unknown;

/** What a handler gets for a batch. Its `type` is `cdk8s-fn.batch`, and it has no `data` or `id` of its own. */
export interface BatchHandlerEvent<TData = unknown> extends Omit<HandlerEvent<undefined>, 'batch'> {
  readonly batch: readonly BatchEvent<TData>[];
}

/** One event of a batch. It counts as handled when the handler returns, unless it has failed or is skipped. */
export interface BatchEvent<TData = unknown> extends Omit<JobEvent<TData>, 'batch'> {
  /**
   * Fails this event, which is then retried or becomes a dead letter. In a job, this fails the whole job.
   *
   * @param reason A text or an error. It is logged, and kept with the dead letter.
   */
  readonly fail: (reason?: unknown) => void;
  /** Whether an earlier event of its key has failed. Do not handle it then: it comes again after that one. */
  readonly skipped: boolean;
}

/** What a job's handler gets: the payload and, for a CloudEvent, its attributes. */
export interface JobEvent<TData = unknown> {
  /** The payload, parsed by its content type: JSON, a form's fields, a string or bytes. `undefined` if there is none. */
  readonly data: TData;
  /** The event's id. A redelivery has the same `id` and `source`. */
  readonly id?: string;
  /** The event's type. Not set for a request through an HTTP trigger, unless that trigger has `acceptEvents`. */
  readonly type?: string;
  /** The event's sender, such as `/functions/checkout`. */
  readonly source?: string;
  /** What the event is about, if its sender said. */
  readonly subject?: string;
  /** When the event happened, in RFC 3339 form. */
  readonly time?: string;
  readonly dataContentType?: string;
  readonly dataSchema?: string;
  /** The event's other attributes, such as `knativeerrorcode`, always as strings. Empty for a plain request. */
  readonly extensions: Readonly<Record<string, string | undefined>>;
  /** Which try of this event this is, from 1. Set only for a function that a trigger on JetStream calls. */
  readonly attempt?: number;
  /**
   * The events of a trigger with `delivery.batch`: at least one, oldest first.
   *
   * `for...of`, `forEach` and `entries` pass over an event that is `skipped`. With any other method, check that yourself.
   */
  readonly batch?: readonly BatchEvent<TData>[];
}

/** What a function's handler gets for one call, which is a plain HTTP request or a CloudEvent. */
export interface HandlerEvent<TData = unknown> extends JobEvent<TData> {
  /** The HTTP request of this call. An event arrives in a request too. */
  readonly http: HttpRequest;
}

/** The HTTP request of a call. */
export interface HttpRequest {
  /** The method, in upper case. */
  readonly method: string;
  /** The whole path as it was sent, without the query. */
  readonly path: string;
  /** The decoded value of each `{parameter}` in the trigger's path. */
  readonly params: Readonly<Record<string, string>>;
  /** The decoded query. A repeated name has its last value; `rawQuery` has them all. */
  readonly query: Readonly<Record<string, string | undefined>>;
  /** The query as it was sent, without the `?`. */
  readonly rawQuery: string;
  /** The headers, by lower-case name. The values of a repeated header are joined. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** The body as it was sent, for checking a signature. */
  readonly rawBody: Uint8Array;
  /**
   * The fields and files of a `multipart/form-data` body.
   *
   * The body is parsed when you first read this. If it is malformed, the read throws, and the caller gets 400.
   */
  readonly form?: Form;
  /** The verified caller. Set only if the request came through a route with `auth`. */
  readonly auth?: Caller;
}

/** A parsed `multipart/form-data` body. */
export interface Form {
  /** The text fields, by name. A repeated field has its last value. */
  readonly fields: Readonly<Record<string, string | undefined>>;
  /** The uploaded files. */
  readonly files: readonly FormFile[];
  /** Returns every value of a field. */
  getAll(name: string): string[];
}

/** A file that was uploaded in a form. */
export interface FormFile {
  /** The name of the form field that held the file. */
  readonly name: string;
  /** The file's name. The caller chose it, so never use it as a path. */
  readonly filename: string;
  readonly contentType: string;
  readonly content: Uint8Array;
}

/** The caller that a route's `auth` has verified. */
export interface Caller {
  /** The token's `sub`, if it has one. For an API key or a webhook, the name of the Secret's key that matched. */
  readonly subject?: string;
  /** A token's claims. Empty for an API key or a signature. */
  readonly claims: Readonly<Record<string, unknown>>;
}

/** The handler's second argument, for logging, publishing, calling other functions and noticing a timeout. */
export interface Context {
  /** Writes JSON lines that carry this call's id. */
  readonly log: Logger;
  /** Aborted when the call times out, its caller hangs up, or its job is told to stop. */
  readonly signal: AbortSignal;
  /** The W3C trace context of this call, to use as the parent of your own spans. Not set outside a trace. */
  readonly traceparent?: string;
  /**
   * Sends an event to the channel, broker or sequence that `grantPublish` gave this alias.
   *
   * It rejects unless the event is accepted within 10 seconds. If nothing catches that, the call fails.
   *
   * A list of events is stored in its order. If some are not stored, it rejects with a `PublishError` that lists those.
   */
  readonly publish: (alias: string, event: PublishedEvent | readonly PublishedEvent[]) => Promise<void>;
  /**
   * Calls the function that `grantInvoke` gave this alias, with `data` as its `event.data`. Resolves with its parsed answer.
   *
   * It rejects with an `InvokeError` unless a 2xx answer comes before this call's timeout. If nothing catches that, the
   * call fails.
   *
   * @typeParam TAnswer the answer that the handler expects. Nothing checks it at run time.
   */
  readonly invoke: <TAnswer = unknown>(alias: string, data?: unknown, options?: InvokeOptions) => Promise<TAnswer>;
  /** Starts, signals, reads and cancels the runs of the workflow that `grantInvoke` gave this alias. */
  readonly workflow: (alias: string) => WorkflowClient;
}

/** Options for `context.invoke`. */
export interface InvokeOptions {
  /**
   * Gives up after this long, which leaves the handler time to do something else.
   *
   * @default - the time that this call has left
   */
  readonly timeoutSeconds?: number;
}

/** Why `context.invoke` failed. Its message has the callee's own. */
export interface InvokeError extends Error {
  readonly name: 'InvokeError';
  /** The status of the answer. Not set if no whole answer came, in which case the callee may or may not have run. */
  readonly status?: number;
  /** The parsed body of the answer. */
  readonly data?: unknown;
}

/**
 * The event and context that a web app gets with each request.
 *
 * It is `env` under `HandlerStyle.FETCH`, and `request.cdk8sFn` under `HandlerStyle.NODE_HTTP`. The app parses the body
 * itself, so only a CloudEvent has `event.data`.
 */
export interface WebAppCall {
  readonly event: HandlerEvent;
  readonly context: Context;
}

/** An event to send with `context.publish`. */
export interface PublishedEvent {
  /** The event's type, such as `order.created`. */
  readonly type: string;
  /** The payload. A string is sent as text, bytes as they are, and anything else as JSON. */
  readonly data?: unknown;
  /**
   * The event's id. Derive it from the work, such as an order's number, so that receivers can recognise a repeat.
   *
   * @default - a random UUID
   */
  readonly id?: string;
  /**
   * The event's sender.
   *
   * @default - `/functions/` and the function's name
   */
  readonly source?: string;
  /**
   * What the event is about.
   *
   * @default - none
   */
  readonly subject?: string;
  /**
   * Further attributes, named with lower-case letters and digits.
   * @default - none
   */
  readonly extensions?: Readonly<Record<string, string | number | boolean | undefined>>;
  /**
   * How many seconds to wait before the event is delivered, up to 30 days. Only on JetStream.
   *
   * @default 0
   */
  readonly delaySeconds?: number;
}

/** Why `context.publish` failed for a list of events. Every event that it does not list was stored. */
export interface PublishError extends Error {
  readonly name: 'PublishError';
  readonly failed: readonly PublishFailure[];
}

/** An event that is not known to be stored. */
export interface PublishFailure {
  /** Its place in the list, from 0. */
  readonly index: number;
  /** The event with its `id`, so that a hub recognises it if you publish it again. */
  readonly event: PublishedEvent;
  readonly reason: string;
  /** The status that it was refused with. Not set if it was not sent, or if no answer came. */
  readonly status?: number;
}

/** Writes JSON log lines, with one method for each level. */
export interface Logger {
  readonly debug: LogMethod;
  readonly info: LogMethod;
  readonly warn: LogMethod;
  readonly error: LogMethod;
}

/** Writes one log line. Each of `fields` becomes a key of it. An `Error` among them is written with its stack. */
export type LogMethod = (message: string, fields?: Readonly<Record<string, unknown>>) => void;
