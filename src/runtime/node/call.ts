import type { Adapter } from './adapter';
import { type Answer, answerFor, refusalAnswer } from './answer';
import { Chunks } from './chunks';
import { withLogger } from './console';
import { CallContext } from './context';
import type { Deadlines, Timed } from './deadlines';
import type { Exchange } from './exchange';
import type { Context, Handler, HandlerEvent, Logger } from './handler';
import { callId } from './ids';
import { readEvent } from './incoming-event';
import { createLogger } from './log';
import type { Metrics } from './metrics';
import { decodePayload, parseFields } from './payload';
import { Recording } from './recording';
import { Refusal } from './refusal';
import type { RouteMatch } from './router';
import type { Slots } from './slots';
import { readTrace } from './trace';
import type { RuntimeConfig } from '../../contract/runtime-config';

/** What the calls of one function share. */
export interface Service {
  readonly config: RuntimeConfig;
  readonly handler: Handler | Adapter;
  readonly slots: Slots;
  readonly deadlines: Deadlines;
  readonly metrics: Metrics;
}

/** nginx's code for a caller that hung up. It is only ever counted, not sent. */
const HUNG_UP = 499;

/** One call of the handler over HTTP, from taking a slot to giving it back. */
export class Call implements Timed {
  public readonly startedAt = performance.now();
  private readonly id: string;
  private context?: Context;
  private controller?: AbortController;
  private recording?: Recording;
  private status = HUNG_UP;
  private isAborted = false;
  private isOverdue = false;
  private isBrokenOff = false;
  private isWorking = false;
  private isResponding = true;

  /** `match` is the route of a public request. */
  constructor(
    private readonly service: Service,
    private readonly exchange: Exchange,
    private readonly match?: RouteMatch,
  ) {
    this.id = callId(exchange.headers['x-request-id']);
  }

  public get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  private get log(): Logger {
    return this.context?.log ?? createLogger({ callId: this.id });
  }

  public start(): void {
    const { config, slots, deadlines } = this.service;
    if (config.recording) this.exchange.tap = this.recording = Recording.sample(config.recording, this.exchange);
    if (!slots.take()) {
      const message = `The function is at its limit of ${slots.limit} calls at once. Try again shortly.`;
      this.refuse(new Refusal(429, message, [['retry-after', '1']]));
      this.record(true);
      return;
    }
    deadlines.add(this);
    this.exchange.onClose((wasSent) => this.endResponse(wasSent));
    this.exchange.readBody(
      config.maxBodyBytes ?? Infinity,
      (body) => this.begin(body),
      (refusal) => this.fail(refusal),
    );
  }

  public timeOut(): void {
    const limit = `${this.service.config.timeoutMs} ms`;
    const refusal = this.context
      ? new Refusal(504, `The function did not finish within its timeout of ${limit}.`)
      : new Refusal(408, `The body did not arrive within the function's timeout of ${limit}.`);
    this.log.error('The call timed out', { status: refusal.status, reason: refusal.message });
    if (this.isResponding) this.refuse(refusal);
    this.abort(new DOMException(refusal.message, 'TimeoutError'));
    this.isOverdue = true;
    this.service.slots.markOverdue();
    this.endResponse(true);
  }

  private begin(body: Buffer): void {
    this.recording?.onRequestBody(body);
    try {
      const event = this.toEvent(body);
      const trace = readTrace(this.exchange.headers);
      const context = (this.context = new CallContext(this.service.config, {
        callId: this.id,
        event,
        trace,
        abort: this,
      }));
      void withLogger(context.log, () => this.invoke(event, context));
    } catch (error) {
      this.fail(error);
    }
  }

  private toEvent(rawBody: Buffer): HandlerEvent {
    const { method, path, rawQuery, headers } = this.exchange;
    const http = {
      method,
      path,
      params: this.match?.params ?? {},
      query: parseFields(rawQuery),
      rawQuery,
      headers,
      rawBody,
    };
    const event = !this.match || this.match.route.events ? readEvent(headers, rawBody) : undefined;
    if (event) return { ...event, http };
    const isAdapted = typeof this.service.handler !== 'function';
    return { data: isAdapted ? undefined : decodePayload(rawBody, headers['content-type']), extensions: {}, http };
  }

  /** Awaits only what it must: each promise is costly while the console follows calls. */
  private async invoke(event: HandlerEvent, context: Context): Promise<void> {
    const { handler, config } = this.service;
    this.isWorking = true;
    try {
      const answer =
        typeof handler === 'function'
          ? answerFor(await handler(event, context), event, config)
          : this.adapt(handler, event, context);
      const streaming = this.send(answer instanceof Promise ? await answer : answer);
      if (streaming) await streaming;
    } catch (error) {
      this.fail(error);
    } finally {
      this.isWorking = false;
      this.releaseIfDone();
    }
  }

  private async adapt(adapter: Adapter, event: HandlerEvent, context: Context): Promise<Answer> {
    const { status, headers, body } = await adapter.call(event, context, this.match?.route);
    return { status, headers, body: Chunks.of(body) ?? (body as string | Uint8Array | undefined) };
  }

  private send(answer: Answer): Promise<void> | undefined {
    if (!this.exchange.isAnswered) this.status = answer.status;
    return this.exchange.send(answer);
  }

  private refuse(refusal: Refusal): void {
    if (this.exchange.isAnswered) {
      this.status = refusal.status;
      this.isBrokenOff = true;
      this.exchange.breakOff();
    } else {
      void this.send(refusalAnswer(refusal, this.id));
    }
  }

  private fail(error: unknown): void {
    if (this.isAborted) {
      const isConsequence = error === this.signal.reason || (error as Error | undefined)?.name === 'AbortError';
      if (!isConsequence) this.log.error('The handler failed after its call had ended', { error });
    } else if (error instanceof Refusal) {
      this.log.warn('Refused a request', { status: error.status, reason: error.message });
      this.refuse(error);
    } else {
      this.log.error('The handler failed', { error });
      this.refuse(new Refusal(500, 'The function failed. Its log has the cause, under this call id.'));
    }
  }

  private endResponse(wasSent: boolean): void {
    if (!this.isResponding) return;
    this.isResponding = false;
    if (!wasSent) this.abort(new DOMException('The connection closed before the response was complete.', 'AbortError'));
    this.record(wasSent && !this.isBrokenOff);
    this.releaseIfDone();
  }

  private abort(reason: Error): void {
    this.isAborted = true;
    (this.controller ??= new AbortController()).abort(reason);
  }

  private record(isComplete: boolean): void {
    const { id, status, service } = this;
    const httpTrigger = this.match?.route.trigger;
    const durationMs = performance.now() - this.startedAt;
    service.metrics.record(httpTrigger ?? '', status, durationMs / 1000);
    this.recording?.write({ callId: id, function: service.config.name, httpTrigger, status, durationMs, isComplete });
  }

  private releaseIfDone(): void {
    if (this.isWorking || this.isResponding) return;
    this.service.deadlines.delete(this);
    this.service.slots.release(this.isOverdue);
  }
}
