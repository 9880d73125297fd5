import { invoke, type Invoker } from './invoke';
import { publish } from './publish';
import { publishMany } from './publish-many';
import { workflowClient } from './runs';
import type { Sends } from './sends';
import type { RuntimeConfig } from '../../contract/runtime-config';
import type { Context, InvokeOptions, JobEvent, Logger, PublishedEvent } from '../shared/handler';
import { createLogger } from '../shared/log';
import { readTrace, type Trace } from '../shared/trace';

export interface ContextOptions {
  readonly callId: string;
  readonly event: JobEvent;
  /** The call's span, or else the request's trace, which is nearer than the one that an event may carry. */
  readonly trace?: Trace;
  /** Read only when the handler asks, as a signal is slow to make. */
  readonly abort: { readonly signal: AbortSignal };
  readonly sends: Sends;
  readonly dueAt?: Invoker['dueAt'];
  /** By default, it writes to standard output. */
  readonly log?: Logger;
}

/** Every member is the object's own, so that a context can be destructured or spread. */
export class CallContext implements Context {
  public static callIdOf(context: CallContext): string {
    return context.#callId;
  }

  /** One getter for all contexts: a getter each would give every context its own hidden class. */
  private static readonly signalProperty: PropertyDescriptor = {
    enumerable: true,
    get(this: CallContext): AbortSignal {
      return this.#abort.signal;
    },
  };

  public readonly log: Logger;
  public readonly publish: Context['publish'];
  public readonly invoke: Context['invoke'];
  public readonly workflow: Context['workflow'];
  declare public readonly traceparent?: string;
  declare public readonly signal: AbortSignal;
  readonly #callId: string;
  readonly #abort: ContextOptions['abort'];

  constructor(config: RuntimeConfig, options: ContextOptions) {
    const { callId, event, abort, sends, dueAt, trace = readTrace(event.extensions) } = options;
    // A batch has no id, so each line may name an event of its own.
    const ids =
      event.id === undefined ? { callId, traceId: trace?.id } : { callId, eventId: event.id, traceId: trace?.id };
    this.log = options.log ?? createLogger(ids);
    this.publish = (alias, published) =>
      sends.track(
        Array.isArray(published)
          ? publishMany(alias, published, config, trace)
          : publish(alias, published as PublishedEvent, config, trace),
      );
    this.invoke = <T>(alias: string, data?: unknown, given?: InvokeOptions) =>
      sends.track(invoke({ config, callId, trace, dueAt }, alias, data, given) as Promise<T>);
    this.workflow = (alias) => workflowClient({ config, callId, trace }, alias, sends);
    this.#callId = callId;
    if (trace) this.traceparent = trace.traceparent;
    this.#abort = abort;
    Object.defineProperty(this, 'signal', CallContext.signalProperty);
  }
}
