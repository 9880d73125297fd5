import type { Context, JobEvent } from './handler';
import { createLogger } from './log';
import { publish } from './publish';
import { readTrace, type Trace } from './trace';
import type { RuntimeConfig } from '../../contract/runtime-config';

export interface ContextOptions {
  readonly callId: string;
  readonly event: JobEvent;
  /** From the request, which is nearer than the trace that an event may carry. */
  readonly trace?: Trace;
  /** Read only when the handler asks, as a signal is slow to make. */
  readonly abort: { readonly signal: AbortSignal };
}

export function createContext(config: RuntimeConfig, options: ContextOptions): Context {
  const { callId, event, abort, trace = readTrace(event.extensions) } = options;
  return {
    log: createLogger({ callId, eventId: event.id, traceId: trace?.id }),
    publish: (alias, published) => publish(alias, published, config, trace),
    get signal(): AbortSignal {
      return abort.signal;
    },
  };
}
