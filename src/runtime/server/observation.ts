import type { Adapter } from './adapter';
import { isFromChecker } from './checkers';
import type { Exchange } from './exchange';
import type { IncomingBatch } from './incoming-batch';
import { Recording } from './recording';
import type { Service } from './service';
import { PARTIAL_STATUS } from '../../contract/batch';
import type { RouteConfig } from '../../contract/runtime-config';
import type { JobEvent } from '../shared/handler';
import { readTrace, type Trace } from '../shared/trace';
import { type Span, tracer } from '../shared/tracer';

/** Wraps one call, admitted or not, in all that reports on it: its span, its metrics and its recording. */
export class Observation {
  public readonly startedAt = performance.now();
  public batch?: IncomingBatch;
  private readonly recording?: Recording;
  private span?: Span;

  /** `route` is set for a public request. */
  constructor(
    private readonly service: Pick<Service, 'config' | 'metrics' | 'handler'>,
    private readonly exchange: Exchange,
    private readonly callId: string,
    private readonly route: RouteConfig | undefined,
  ) {
    const { recording, routes } = service.config;
    if (recording) exchange.tap = this.recording = Recording.sample(recording, routes, exchange);
  }

  public onAdmitted(body: Buffer, passedAuth: boolean): void {
    this.recording?.onAdmitted(this.exchange.body ? undefined : body, passedAuth);
  }

  /** The span waits for the event, which may name its parent. Without tracing, this gives the request's own trace. */
  public startSpan(event?: JobEvent): Trace | undefined {
    const { callId, startedAt, route, exchange: request } = this;
    if (!tracer || (!route && (this.service.handler as Partial<Adapter>).tracesOnlyRoutes)) {
      return readTrace(request.headers);
    }
    this.span = tracer.startCall({ callId, startedAt, route, request, event });
    // As a proxy would, for the instrumentation of a web framework.
    (request.headers as Record<string, string>).traceparent = this.span.traceparent;
    return this.span;
  }

  public end(status: number, isComplete: boolean): void {
    const { callId, service, batch } = this;
    const httpTrigger = this.route?.trigger;
    if (tracer && !this.span) this.startSpan();
    const partial = batch && status === PARTIAL_STATUS ? 'events_failed' : undefined;
    this.span?.end(status, isComplete ? partial : 'incomplete');
    if (batch) service.metrics.recordBatch(batch.size, status < 300 ? batch.failures : undefined);
    const durationMs = performance.now() - this.startedAt;
    // A waker reads these, and a check that the handler answers must not keep the function awake.
    const isCounted = service.config.waker === undefined || !isFromChecker(this.exchange.headers);
    if (isCounted) service.metrics.record(httpTrigger ?? '', status, durationMs / 1000);
    this.recording?.write({ callId, function: service.config.name, httpTrigger, status, durationMs, isComplete });
  }
}
