import type { AdaptedAnswer, Adapter } from './adapter';
import type { Ticket } from './admission';
import { type Answer, answerFor, refusalAnswer } from './answer';
import { answerBatch } from './batch-answer';
import type { OnBody } from './body-reader';
import { isWorthStreaming } from './body-stream';
import { Chunks } from './chunks';
import { withLogger } from './console';
import { CallContext } from './context';
import type { Deadline, Timed } from './deadlines';
import { describeCall } from './describe-call';
import type { Exchange } from './exchange';
import type { Guard, Verdict } from './guard';
import { HeldResponse } from './held-response';
import { CallRequest } from './http-request';
import type { IncomingBatch } from './incoming-batch';
import { timeLeftOf } from './invoke';
import { Observation } from './observation';
import { type ReadCall, readCall } from './read-call';
import type { RouteMatch } from './router';
import { type Sender, Sends } from './sends';
import type { Service } from './service';
import type { Caller, Context, HandlerEvent } from '../shared/handler';
import { callId } from '../shared/ids';
import { createLogger } from '../shared/log';
import { Refusal } from '../shared/refusal';
import { readTrace } from '../shared/trace';

/** nginx's code for a caller that hung up. It is only ever counted, not sent. */
const HUNG_UP = 499;
/** Node's timers may fire this early. */
const TIMER_SLACK_MS = 1;

/** One call of the handler over HTTP, from its admission to giving back what that took. */
export class Call implements Timed, Sender {
  public readonly id: string;
  private readonly observation: Observation;
  private ticket!: Ticket;
  private readonly sends = new Sends(this);
  private deadline?: Deadline;
  /** Set if the function that invoked this one waits for less than this one's timeout. */
  private invokersLimit?: { readonly ms: number; readonly timer: NodeJS.Timeout };
  private heldResponse?: HeldResponse;
  private caller?: Caller;
  private context?: Context;
  private controller?: AbortController;
  private status = HUNG_UP;
  private isAborted = false;
  private isTimedOut = false;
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
    exchange.call = this;
    this.observation = new Observation(service, exchange, this.id, match?.route);
  }

  public get startedAt(): number {
    return this.observation.startedAt;
  }

  public get dueAt(): number {
    return this.startedAt + this.limitMs;
  }

  public get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  public start(): void {
    const { admission, deadlines } = this.service;
    const ticket = admission.takeSlot();
    if (ticket instanceof Refusal) {
      this.refuse(ticket);
      this.observation.end(this.status, true);
      return;
    }
    this.ticket = ticket;
    this.deadline = deadlines.add(this);
    const ms = this.match ? undefined : timeLeftOf(this.exchange.headers);
    if (ms !== undefined && ms < this.limitMs) this.invokersLimit = { ms, timer: setTimeout(() => this.expire(), ms) };
    this.exchange.unsent = admission.unsent;
    this.exchange.onClose((wasSent) => this.endResponse(wasSent));
    const guard = admission.guardOf(this.match);
    if (guard) this.receiveGuarded(guard);
    else this.receive((body) => this.begin(body));
  }

  /** Only the function's own timeout makes a call overdue, so that a hurried invoker cannot get the pod restarted. */
  public timeOut(): void {
    // A WebSocket that is open ends for sure, and a stopping pod waits until its client has heard of that.
    if (this.exchange.webSocket?.status !== 101) this.service.admission.markOverdue(this.ticket);
    this.expire();
  }

  public onSend(): void {
    const { isHandedOver, response } = this.exchange;
    if (!isHandedOver || this.heldResponse) return;
    if (response.writableEnded) this.sends.end();
    else this.heldResponse = new HeldResponse(response, this.sends, (error) => this.fail(error));
  }

  public onLateFailure(error: unknown): void {
    this.context?.log.error('Nothing caught an error', { error });
  }

  private get limitMs(): number {
    return this.invokersLimit?.ms ?? this.service.config.timeoutMs ?? Infinity;
  }

  private expire(): void {
    if (this.isTimedOut) return;
    this.isTimedOut = true;
    // It has no end of its own, so this is no failure.
    if (this.exchange.webSocket?.status === 101) return this.exchange.breakOff();
    const limit = (owner: string): string =>
      this.invokersLimit ? `the ${this.limitMs} ms that its caller had left` : `${owner} timeout of ${this.limitMs} ms`;
    const refusal = this.context
      ? new Refusal(504, `The function did not finish within ${limit('its')}.`)
      : new Refusal(408, `The body did not arrive within ${limit("the function's")}.`);
    this.logFailure('error', 'The call timed out', { status: refusal.status, reason: refusal.message });
    if (this.isResponding) this.refuse(refusal);
    this.abort(new DOMException(refusal.message, 'TimeoutError'));
    this.endResponse(true);
  }

  private receive(onBody: OnBody): void {
    const { exchange, ticket, service } = this;
    const streams = (service.handler as Partial<Adapter>).streamsBodies && isWorthStreaming(exchange);
    service.admission[streams ? 'stream' : 'receive'](exchange, ticket, onBody);
  }

  private receiveGuarded(guard: Guard): void {
    const { exchange, ticket, service } = this;
    if (guard.readsBody) {
      return service.admission.receive(exchange, ticket, (body) => {
        if (body instanceof Refusal || this.accept(guard.check(exchange.headers, body))) this.begin(body);
      });
    }
    const verdict = guard.check(exchange.headers);
    if (verdict instanceof Promise) {
      const accepted = verdict.then(
        (settled) => this.accept(settled),
        (error) => this.fail(error),
      );
      // Node keeps no piece of a body that nobody is reading, so the reading cannot wait for the verdict.
      this.receive((body) => void accepted.then((isAccepted) => isAccepted && this.isResponding && this.begin(body)));
    } else if (this.accept(verdict)) {
      this.receive((body) => this.begin(body));
    }
  }

  private accept(verdict: Verdict): boolean {
    if ('claims' in verdict) this.caller = verdict;
    else if (this.isResponding) this.fail(new Refusal(verdict.status, verdict.message, verdict.headers));
    return this.caller !== undefined;
  }

  private begin(body: Buffer | Refusal): void {
    if (body instanceof Refusal) return this.fail(body);
    this.observation.onAdmitted(body, this.match?.route.auth !== undefined);
    try {
      const { event, batch } = this.read(body);
      this.observation.batch = batch;
      const trace = this.observation.startSpan(event);
      const context = (this.context = new CallContext(this.service.config, {
        callId: this.id,
        event,
        trace,
        abort: this,
        sends: this.sends,
        dueAt: this.dueAt,
      }));
      void withLogger(context.log, () => this.invoke(event, context, batch));
    } catch (error) {
      this.fail(error);
    }
  }

  private read(rawBody: Buffer): ReadCall {
    const { admission, handler } = this.service;
    const http = new CallRequest(this.exchange, this.match?.params ?? {}, rawBody, this.caller);
    return readCall(http, this.match, typeof handler !== 'function', (payload, type) =>
      admission.admitPayload(this.ticket, payload, type),
    );
  }

  /** Awaits only what it must: each promise is costly while the console follows calls. */
  private async invoke(event: HandlerEvent, context: Context, batch?: IncomingBatch): Promise<void> {
    const { handler, config } = this.service;
    this.isWorking = true;
    try {
      const answer =
        typeof handler !== 'function'
          ? this.adapt(handler, event, context)
          : batch
            ? answerBatch(handler, { batch, event, context, sends: this.sends, config })
            : answerFor(await handler(event, context), event, config);
      const ready = answer instanceof Promise ? await answer : answer;
      if (ready?.body instanceof Chunks) ready.body.beforeEnd = () => this.sends.settle();
      if (ready && this.sends.areUnsettled) await this.settleBefore(ready);
      const streaming = ready && this.send(ready);
      if (streaming) await streaming;
    } catch (error) {
      this.fail(error);
    } finally {
      this.isWorking = false;
      if (!this.exchange.isHandedOver) this.sends.end();
      this.releaseIfDone();
    }
  }

  /** A stream begins at once, and only its end waits. */
  private async settleBefore({ body }: Answer): Promise<void> {
    if (!(body instanceof Chunks) || (await body.isWhole())) await this.sends.settle();
  }

  private adapt(
    adapter: Adapter,
    event: HandlerEvent,
    context: Context,
  ): Answer | undefined | Promise<Answer | undefined> {
    const answer = adapter.call(event, context, this.match?.route, this.exchange);
    return answer instanceof Promise ? answer.then(fromAdapter) : fromAdapter(answer);
  }

  private send(answer: Answer): Promise<void> | undefined {
    const { exchange } = this;
    if (exchange.isAnswered) return exchange.send(answer);
    this.status = answer.status;
    return exchange.send(answer);
  }

  private refuse(refusal: Refusal): void {
    this.heldResponse?.drop();
    if (this.exchange.isAnswered) {
      this.status = refusal.status;
      this.isBrokenOff = true;
      this.exchange.breakOff();
    } else {
      void this.send(refusalAnswer(refusal, this.id));
    }
  }

  private fail(error: unknown): void {
    // An invoke gives up when this call's time does, and its timer may be the first to fire.
    const isDue = performance.now() - this.startedAt >= this.limitMs - TIMER_SLACK_MS;
    if (isDue && this.isResponding && (error as Error | undefined)?.name === 'InvokeError') this.expire();
    if (this.isAborted) {
      const isConsequence = error === this.signal.reason || (error as Error | undefined)?.name === 'AbortError';
      if (!isConsequence) this.logFailure('error', 'The handler failed after its call had ended', { error });
    } else if (error instanceof Refusal) {
      this.logFailure('warn', 'Refused a request', { status: error.status, reason: error.message });
      this.refuse(error);
    } else {
      this.logFailure('error', 'The handler failed', { error });
      this.refuse(new Refusal(500, 'The function failed. Its log has the cause, under this call id.'));
    }
  }

  private logFailure(level: 'warn' | 'error', message: string, fields: Record<string, unknown>): void {
    const { exchange } = this;
    const log = this.context?.log ?? createLogger({ callId: this.id, traceId: readTrace(exchange.headers)?.id });
    exchange.isFailureLogged = true;
    log[level](message, { ...describeCall(exchange, this.match?.route), ...fields });
  }

  private endResponse(wasSent: boolean): void {
    if (!this.isResponding) return;
    this.isResponding = false;
    const { isHandedOver, response, webSocket } = this.exchange;
    if (isHandedOver && this.status === HUNG_UP && response.headersSent) this.status = response.statusCode;
    this.status = webSocket?.status ?? this.status;
    if (!wasSent) this.abort(new DOMException('The connection closed before the response was complete.', 'AbortError'));
    this.observation.end(this.status, wasSent && !this.isBrokenOff);
    this.releaseIfDone();
  }

  private abort(reason: Error): void {
    this.isAborted = true;
    (this.controller ??= new AbortController()).abort(reason);
  }

  private releaseIfDone(): void {
    if (this.isWorking || this.isResponding) return;
    // A web framework catches an error itself, so only the status shows it.
    if (this.status >= 500 && !this.exchange.isFailureLogged) {
      this.logFailure('error', 'The call failed', { status: this.status });
    }
    this.sends.end();
    this.deadline?.cancel();
    clearTimeout(this.invokersLimit?.timer);
    this.service.admission.release(this.ticket);
  }
}

function fromAdapter(answer: AdaptedAnswer | undefined): Answer | undefined {
  const chunks = Chunks.of(answer?.body);
  return (chunks ? { ...answer, body: chunks } : answer) as Answer | undefined;
}
