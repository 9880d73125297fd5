import { ACCEPTED, busyPauseOf, type Result, resultOf } from './delivery-rules';
import type { Hubs } from './hubs';
import { identityOf } from './identity';
import { sizeRefusal } from './intake';
import { BrokenCall, type Lead, type Leg, type Origin, type Ports, Unreachable } from './ports';
import type { RateLimiter } from './rate-limiter';
import { labelOf } from '../rules/queues';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { Refusal } from '../runtime/shared/refusal';
import { readTrace } from '../runtime/shared/trace';
import { tracer } from '../runtime/shared/tracer';

const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 2000;

/** What takes events inside the engine. */
export interface Receivers {
  readonly hubs: Hubs;
  readonly workflows: {
    start(workflow: string, event: CloudEvent, options: { identity: string; admission: Origin }): Promise<unknown>;
  };
}

/** One try at one leg. */
export interface Sending {
  readonly leg: Leg;
  /** The size of the stored events, which leave the store when their last leg is done. */
  readonly storedBytes: number;
  readonly limiter?: RateLimiter;
}

/** Sends an event, or a batch, to any kind of address. */
export class Sender {
  /** The calls that a receiver has now. */
  public inFlight = 0;

  constructor(
    private readonly ports: Ports,
    private readonly receivers: Receivers,
    private readonly lead: Pick<Lead, 'ended' | 'confirm'>,
  ) {}

  /**
   * Makes one try. It first waits for as long as the receiver is busy, has no pod or has no room, as none of that is
   * the event's fault. Rejects only when the lead ends.
   */
  public async send(sending: Sending): Promise<Result> {
    const { leg } = sending;
    if (tracer === undefined) return this.sendWhenTaken(sending, leg);
    const traced = (leg.batch ?? [leg]).map(startSpan);
    const legs = traced.map(([one]) => one);
    const result = await this.sendWhenTaken(sending, leg.batch ? { ...leg, batch: legs } : legs[0]);
    for (const [, span] of traced) {
      span?.end(result.answer?.status, result.succeeded || result.answer ? undefined : 'no_answer');
    }
    return result;
  }

  private async sendWhenTaken({ leg, storedBytes, limiter }: Sending, outgoing: Leg): Promise<Result> {
    const { clock, observer } = this.ports;
    const legs = leg.batch ?? [leg];
    for (let least = FIRST_PAUSE_MS; ; least = Math.min(least * 2, MAX_PAUSE_MS)) {
      const refund = limiter && (await limiter.turn(legs.length));
      const confirming = leg.role === 'event' ? this.lead.confirm() : undefined;
      if (confirming) await confirming;
      if (observer.sending) {
        for (const one of legs) observer.sending(one, one.isFirst && least === FIRST_PAUSE_MS, leg.batch?.length);
      }
      let result: Result;
      let askedMs: number | undefined;
      this.inFlight++;
      try {
        result = await this.sendOnce(outgoing, { queue: leg.queue.name, bytes: storedBytes });
        askedMs = busyPauseOf(result, clock);
      } catch (error) {
        this.lead.ended.throwIfAborted();
        if (error instanceof Unreachable) refund?.();
        result = resultOfError(error as Error, leg);
        askedMs = mayPass(error, leg) ? 0 : undefined;
      } finally {
        this.inFlight--;
      }
      if (askedMs === undefined) return result;
      const pauseMs = Math.max(askedMs, least);
      for (const one of legs) observer.tried(one, { result, pauseMs, isHeld: true });
      await clock.sleep(clock.spread(pauseMs), this.lead.ended);
    }
  }

  private async sendOnce(leg: Leg, origin: Origin): Promise<Result> {
    const { to, event, key } = leg;
    switch (to.kind) {
      case 'hub': {
        const { takers } = await this.receivers.hubs.accept(to.hub, event, key(), origin);
        return { ...resultOf(ACCEPTED), problem: takers === 0 ? 'no trigger takes it' : undefined };
      }
      case 'queue': {
        const refusal = sizeRefusal(event);
        if (refusal) throw refusal;
        await this.ports.store.add([{ queue: to.queue, shelf: 'due', event, id: key() }], origin);
        return resultOf(ACCEPTED);
      }
      case 'workflow':
        await this.receivers.workflows.start(to.workflow, event, {
          identity: identityOf(to.workflow, event),
          admission: origin,
        });
        return resultOf(ACCEPTED);
      default:
        return this.ports.transport.send(leg as Leg<typeof to>, this.lead.ended);
    }
  }
}

/** Gives the leg with its span's `traceparent`, if its event is traced. */
function startSpan(leg: Leg): [Leg, ReturnType<NonNullable<typeof tracer>['startSend']>] {
  const { queue, event } = leg;
  const { attributes } = event;
  const span = tracer!.startSend('deliver', labelOf(queue), attributes, readTrace(attributes));
  if (!span) return [leg, span];
  return [{ ...leg, event: { ...event, attributes: { ...attributes, traceparent: span.traceparent } } }, span];
}

function resultOfError(error: Error, { to }: Leg): Result {
  return {
    succeeded: false,
    problem: error.message,
    answer: error instanceof Refusal ? { ...ACCEPTED, status: error.status } : undefined,
    isBroken: error instanceof BrokenCall && to.kind === 'url' && to.isService,
  };
}

/** An address outside the cluster has no pods to wait for, and may just be wrong. */
function mayPass(error: unknown, { to }: Leg): boolean {
  if (error instanceof Refusal) return error.status >= 500;
  return error instanceof Unreachable && (to.kind !== 'url' || to.isService === true);
}
