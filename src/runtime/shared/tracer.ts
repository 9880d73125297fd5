import { jsonEnv } from './environment';
import type { HttpRequest, JobEvent } from './handler';
import { loadModule } from './optional-module';
import type { Trace } from './trace';
import { type RouteConfig, RuntimeEnv } from '../../contract/runtime-config';
import type { TracingConfig } from '../../contract/tracing';

export type EventIds = Pick<JobEvent, 'id' | 'source' | 'type'>;

/** Work that is under way. As a `Trace`, it is the parent of what that work sends. */
export interface Span extends Trace {
  /** `status` is that of an HTTP response. `errorType` is set for any other failure. */
  end(status?: number, errorType?: string): void;
}

export interface IncomingCall {
  readonly callId: string;
  /** By `performance.now()`. */
  readonly startedAt: number;
  readonly request: Pick<HttpRequest, 'method' | 'path' | 'headers'>;
  readonly route?: RouteConfig;
  /** Not set for a request that was refused before its body was read. */
  readonly event?: JobEvent;
}

/** What the `tracing` module gives. */
export interface Tracer {
  startCall(call: IncomingCall): Span;
  startJob(callId: string, event: JobEvent): Span;
  /** `operation` is `publish` for a new event, and `deliver` for one that is passed on. */
  startSend(operation: 'publish' | 'deliver', destination: string, event: EventIds, parent?: Trace): Span;
  startPublishMany(destination: string, count: number, parent?: Trace): Span;
  startInvoke(alias: string, parent?: Trace): Span;
  /** One try of a workflow's step. */
  startStep(runId: string, step: string, attempt: number, parent?: Trace): Span;
  /** Sends what is queued. It never rejects, and waits only briefly. */
  flush(): Promise<void>;
}

/** Set once `startTracing` has found that tracing is on. */
export let tracer: Tracer | undefined;

export function startTracing(): void {
  if (!process.env[RuntimeEnv.TRACING] || process.env.OTEL_SDK_DISABLED?.toLowerCase() === 'true') return;
  const { createTracer } = loadModule<{ createTracer(config: TracingConfig): Tracer }>('tracing');
  tracer = createTracer(jsonEnv<TracingConfig>(RuntimeEnv.TRACING));
}
