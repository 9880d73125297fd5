import { setTimeout as sleep } from 'node:timers/promises';
import { decode, type Marks } from './format';
import { type Hubs, isBroker } from './hubs';
import type { JsMsg } from './nats';
import { Sender } from './sender';
import type { Store } from './store';
import type { Address, QueueConfig } from '../../contract/dispatcher';
import type { CloudEvent } from '../shared/cloud-event';
import {
  errorDetails,
  isRetried,
  pauseBefore,
  reasonOf,
  refuseOtherBodies,
  replyIn,
  type Result,
} from '../../engine/delivery-rules';
import { derivedId } from '../shared/ids';
import { log } from '../shared/log';
import { readTrace } from '../shared/trace';

/** A message is handed out again only when a dispatcher stopped while it held it. So many times, it may be the cause. */
const MAX_HANDOUTS = 25;
const MAX_TIMER_MS = 2 ** 31 - 1;

/** One message of the queue, while it is handled. */
interface Item {
  readonly event: CloudEvent;
  /** An id for one step of its handling, which is the same if the message is handed out again. */
  readonly keyOf: (step: string) => string;
  attempts: number;
}

/** Delivers the events of one queue. */
export class Delivery {
  public readonly counts = { delivered: 0, retried: 0, dead: 0, discarded: 0 };

  private readonly sender: Sender;
  private readonly isBehindBroker: boolean;

  constructor(
    private readonly queue: QueueConfig,
    private readonly store: Store,
    hubs: Hubs,
    private readonly stopping: AbortSignal,
  ) {
    this.sender = new Sender(queue, store, hubs, stopping);
    this.isBehindBroker = isBroker(queue.hub);
  }

  /** Resolves once the message may leave the queue: it was delivered, or what is left to do with it is stored. */
  public async handle(message: JsMsg): Promise<void> {
    const { name, target, replyTo, delivery } = this.queue;
    const { event, marks } = decode(message);
    const { streamSequence, timestampNanos, deliveryCount } = message.info;
    const keyOf = (step: string): string => derivedId([name, streamSequence, timestampNanos, step]);
    const item: Item = { event, keyOf, attempts: marks.attempts ?? 0 };
    if (deliveryCount > MAX_HANDOUTS) {
      return this.keep(item, {
        succeeded: false,
        problem: `a dispatcher stopped ${MAX_HANDOUTS} times while it held the event`,
      });
    }

    let result: Result;
    for (;;) {
      result = await this.sender.send(target, event, () => keyOf('target'));
      if (this.isBehindBroker) result = refuseOtherBodies(result);
      item.attempts++;
      if (result.succeeded || !isRetried(result) || item.attempts > delivery.retries) break;
      this.counts.retried++;
      if (await this.postpone(item)) return undefined;
    }
    if (!result.succeeded) return this.giveUp(item, target, result);

    const reply = replyTo && replyIn(result.answer);
    if (replyTo && reply) {
      const forwarded = await this.forward(replyTo, { ...reply, hopsLeft: event.hopsLeft }, keyOf('reply'));
      // As in Knative, it is the first event that becomes the dead letter, not the reply.
      if (!forwarded.succeeded) return this.giveUp(item, replyTo, forwarded);
    }
    this.counts.delivered++;
    return undefined;
  }

  /**
   * Moves the event out of the queue until its next try. A message that waited in the queue would count towards
   * `max_ack_pending`, and hold the others back. If it cannot be moved, this waits here, and gives false.
   */
  private async postpone({ event, keyOf, attempts }: Item): Promise<boolean> {
    const pauseMs = Math.min(pauseBefore(attempts - 1, this.queue.delivery), Number.MAX_SAFE_INTEGER / 2);
    try {
      await this.store.postpone(this.queue.name, event, keyOf('retry'), { attempts, due: Date.now() + pauseMs });
      return true;
    } catch {
      await this.pause(pauseMs);
      return false;
    }
  }

  /** Sends a reply or a dead letter by the queue's policy. The event stays in the queue meanwhile. */
  private async forward(to: Address, event: CloudEvent, key: string): Promise<Result> {
    const { delivery } = this.queue;
    for (let retry = 0; ; retry++) {
      const result = await this.sender.send(to, event, () => key);
      if (result.succeeded || !isRetried(result) || retry >= delivery.retries) return result;
      await this.pause(pauseBefore(retry, delivery));
    }
  }

  private async giveUp(item: Item, failed: Address, result: Result): Promise<void> {
    const { deadLetter, delivery } = this.queue;
    const { attributes, body } = item.event;
    if (deadLetter !== undefined) {
      const [place] = Object.values(failed);
      const dead = { attributes: { ...attributes, ...errorDetails(String(place), result) }, body };
      if ((await this.forward(deadLetter, dead, item.keyOf('dead letter'))).succeeded) {
        this.counts.dead++;
        return;
      }
    }
    if (delivery.discardFailed) {
      this.counts.discarded++;
      this.logFailure('Discarding a failed event', item, result);
    } else {
      await this.keep(item, result);
    }
  }

  private async keep(item: Item, result: Result): Promise<void> {
    const { name: trigger } = this.queue;
    const { event, keyOf } = item;
    const marks = marksOf(item, result);
    this.counts.dead++;
    this.logFailure('Keeping a dead letter', item, result);
    for (;;) {
      try {
        return await this.store.write(this.store.layout.dead(trigger), event, keyOf('keep'), marks);
      } catch {
        await this.pause(1000);
      }
    }
  }

  private logFailure(message: string, item: Item, result: Result): void {
    const { attributes } = item.event;
    const ids = { eventId: attributes.id, traceId: readTrace(attributes)?.id };
    log.warn(message, { trigger: this.queue.name, ...ids, ...marksOf(item, result) });
  }

  private pause(ms: number): Promise<void> {
    return sleep(Math.min(ms, MAX_TIMER_MS), undefined, { signal: this.stopping });
  }
}

function marksOf({ attempts }: Item, result: Result): Marks {
  return { attempts, status: result.answer?.status, reason: reasonOf(result).slice(0, 500) };
}
