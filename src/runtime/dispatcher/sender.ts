import { setTimeout as sleep } from 'node:timers/promises';
import { exchange, Unreachable } from './http-client';
import type { Hubs } from './hubs';
import { runJob } from './jobs';
import type { Store } from './store';
import type { Address, QueueConfig } from '../../contract/dispatcher';
import { TRIGGER_HEADER } from '../../contract/runtime-config';
import { type CloudEvent, toBinaryMessage } from '../shared/cloud-event';
import { ACCEPTED, busyPauseOf, type Result, resultOf } from '../../engine/delivery-rules';
import { sizeRefusal } from '../../engine/intake';
import { log } from '../shared/log';
import { Refusal } from '../shared/refusal';
import { readTrace } from '../shared/trace';
import { tracer } from '../shared/tracer';

const MAX_PAUSE_MS = 2000;
const WARN_EVERY_MS = 30_000;

/** Sends the events of one queue to any kind of address. */
export class Sender {
  private readonly urls = new Map<string, URL>();
  private warnedAt = -Infinity;

  constructor(
    private readonly queue: QueueConfig,
    private readonly store: Store,
    private readonly hubs: Hubs,
    private readonly stopping: AbortSignal,
  ) {}

  /**
   * Makes one try. It first waits for as long as the receiver is busy, has no pod or has no room, as none of that is
   * the event's fault. Rejects only when the dispatcher stops.
   *
   * @param key Gives a text that is the same whenever this step is repeated for this stored event.
   */
  public async send(to: Address, event: CloudEvent, key: () => string): Promise<Result> {
    const { attributes } = event;
    const span = tracer?.startSend('deliver', this.queue.name, attributes, readTrace(attributes));
    if (!span) return this.sendWhenTaken(to, event, key);
    const traced = { ...event, attributes: { ...attributes, traceparent: span.traceparent } };
    const result = await this.sendWhenTaken(to, traced, key);
    span.end(result.answer?.status, result.succeeded || result.answer ? undefined : 'no_answer');
    return result;
  }

  private async sendWhenTaken(to: Address, event: CloudEvent, key: () => string): Promise<Result> {
    for (let pause = 100; ; pause = Math.min(pause * 2, MAX_PAUSE_MS)) {
      let busyMs: number | undefined;
      try {
        const result = await ('url' in to ? this.post(to, event) : this.handOver(to, event, key()));
        if ((busyMs = busyPauseOf(result)) === undefined) return result;
      } catch (error) {
        const { message } = error as Error;
        const status = error instanceof Refusal ? error.status : undefined;
        // An address outside the cluster has no pods to wait for, and may just be wrong.
        const mayPass = status ? status >= 500 : error instanceof Unreachable && (!('url' in to) || to.isService);
        this.stopping.throwIfAborted();
        if (!mayPass) {
          return { succeeded: false, problem: message, answer: status ? { ...ACCEPTED, status } : undefined };
        }
        this.warn(message);
      }
      // The spread keeps the events that wait from all returning at once.
      await sleep((busyMs ?? pause) * (1 + Math.random() / 4), undefined, { signal: this.stopping });
    }
  }

  private async post(to: Extract<Address, { url: string }>, event: CloudEvent): Promise<Result> {
    if (!this.urls.has(to.url)) this.urls.set(to.url, new URL(to.url));
    const { traceparent, tracestate } = event.attributes;
    const { headers, body } = toBinaryMessage(event);
    const own: Record<string, string | undefined> = headers;
    if (to === this.queue.target) own.prefer = 'reply';
    if (to === this.queue.target && to.isService) own[TRIGGER_HEADER] = this.queue.name;
    if (traceparent) own.traceparent = headers['ce-traceparent'];
    if (tracestate) own.tracestate = headers['ce-tracestate'];
    const timeoutMs = this.queue.delivery.timeoutMs ?? to.timeoutMs;
    return resultOf(await exchange(this.urls.get(to.url)!, { method: 'POST', headers, body, timeoutMs }));
  }

  private async handOver(to: Exclude<Address, { url: string }>, event: CloudEvent, id: string): Promise<Result> {
    if ('cronJob' in to) return runJob(to, event, id, this.stopping);
    const refusal = sizeRefusal(event);
    if (refusal) throw refusal;
    const options = { id, isInternal: true };
    await ('hub' in to ? this.hubs.publish(to.hub, event, options) : this.store.enqueue([to.queue], event, options));
    return resultOf(ACCEPTED);
  }

  private warn(reason: string): void {
    if (performance.now() - this.warnedAt < WARN_EVERY_MS) return;
    this.warnedAt = performance.now();
    log.warn('Holding events until their receiver takes them', { trigger: this.queue.name, reason });
  }
}
