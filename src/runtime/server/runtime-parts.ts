import { currentLogger, withLogger } from './console';
import { CallContext, type ContextOptions } from './context';
import { Sends } from './sends';
import type { RuntimeConfig } from '../../contract/runtime-config';
import type { Context } from '../shared/handler';
import { createLogger } from '../shared/log';
import { type Tracer, tracer } from '../shared/tracer';

/** What an adapter cannot import, as its own copy would not share the runtime's state. */
export interface RuntimeParts {
  readonly tracer?: Tracer;
  readonly Sends: typeof Sends;
  readonly createLogger: typeof createLogger;
  readonly withLogger: typeof withLogger;
  readonly currentLogger: typeof currentLogger;
  createContext(options: ContextOptions): Context;
  callIdOf(context: Context): string;
}

export function runtimeParts(config: RuntimeConfig): RuntimeParts {
  return {
    tracer,
    Sends,
    createLogger,
    withLogger,
    currentLogger,
    createContext: (options) => new CallContext(config, options),
    callIdOf: (context) => CallContext.callIdOf(context as CallContext),
  };
}
