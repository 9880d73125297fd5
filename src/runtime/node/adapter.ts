import { createRequire } from 'node:module';
import type { Answer } from './answer';
import type { Context, HandlerEvent } from './handler';
import { NODE_ADAPTER_FILE } from '../../contract/pod-layout';
import type { RouteConfig, RuntimeConfig } from '../../contract/runtime-config';

/**
 * Calls a handler in another platform's style. It is bundled apart, so it has its own copy of each module that it imports:
 * it must rely on no class or state of the runtime.
 */
export interface Adapter {
  /** Parses the body in its own way, so only a CloudEvent has `data`. `route` is that of a public request. */
  call(event: HandlerEvent, context: Context, route?: RouteConfig): Promise<AdaptedAnswer>;
  isHealthy?(probe: Probe): Promise<boolean>;
  /** Runs when the last call has ended. */
  stop?(): unknown;
}

export interface AdaptedAnswer extends Omit<Answer, 'body'> {
  readonly body?: string | Uint8Array | AsyncIterable<unknown>;
}

export type Probe = 'liveness' | 'readiness';

/** What an adapter's file exports as `adapt`. It loads the user's code. */
export type Adapt = (config: RuntimeConfig) => Promise<Adapter>;

export function loadAdapter(config: RuntimeConfig): Promise<Adapter> {
  const { adapt }: { adapt: Adapt } = createRequire(__filename)(`./${NODE_ADAPTER_FILE}`);
  return adapt(config);
}
