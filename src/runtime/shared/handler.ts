export type * from './handler-types';
export type * from './run-types';
export type * from './workflow-types';

/** This module compiles without Node's types. */
interface Emitter {
  listeners(event: string): unknown[];
  on(event: string, listener: () => unknown): void;
}

/** @internal */
export const SHUTDOWN_EVENT = 'cdk8s-fn:shutdown';

/**
 * Registers work, such as closing a pool, to run when the pod stops or its job ends.
 *
 * The work runs after the last call, and has the rest of the pod's grace period. What was registered last runs first.
 * Registering the same function again has no effect.
 */
export function onShutdown(work: () => unknown): void {
  // A handler's bundle has its own copy of this module, so the list is kept on `process`.
  const emitter = (globalThis as unknown as { process: Emitter }).process;
  if (!emitter.listeners(SHUTDOWN_EVENT).includes(work)) emitter.on(SHUTDOWN_EVENT, work);
}
