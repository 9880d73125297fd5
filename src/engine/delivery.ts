import {
  errorDetails,
  isRetried,
  pauseBefore,
  reasonOf,
  refuseOtherBodies,
  replyIn,
  type Result,
} from './delivery-rules';
import type { Leg, Marks, Ports, Stored } from './ports';
import { hubKindAt } from './routes';
import type { Sender } from './sender';
import type { Address, QueueConfig } from '../contract/dispatcher';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { derivedId } from '../runtime/shared/ids';
import { Refusal } from '../runtime/shared/refusal';

/** An event is handed out again only when an engine stopped while it held it. So many times, it may be the cause. */
const MAX_HANDOUTS = 25;
/**
 * A pod that dies breaks all its calls, and only one of them may be to blame. So many breaks are not counted as tries.
 * After that an event is a suspect, and suspects are tried one at a time.
 */
const FREE_BREAKS = 2;
const MAX_PAUSE_MS = 10 * 365 * 86_400_000;
const STORE_AGAIN_MS = 1000;
const NO_ROOM_PAUSE_MS = 5000;
/** Jobs are named by these, so a change would start a second Job for an event whose Job is running. */
const STEP_NAMES = { event: 'target', reply: 'reply', 'dead-letter': 'dead letter' } as const;

/** One stored event, while it is handled. */
interface Item {
  readonly stored: Stored;
  readonly leg: Leg;
  attempts: number;
  breaks: number;
}

/** Delivers the events of one queue: retries, replies and dead letters. */
export class Delivery {
  private readonly isBehindBroker: boolean;
  private lastSuspect: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly queue: QueueConfig,
    private readonly ports: Ports,
    private readonly sender: Sender,
    private readonly stopping: AbortSignal,
  ) {
    this.isBehindBroker = hubKindAt(queue.hub) === 'Broker';
  }

  /** Resolves once the event may leave the queue: it was delivered, or what is left to do with it is stored. */
  public async handle(stored: Stored, handouts: number): Promise<void> {
    for (;;) {
      try {
        return await this.settle(stored, handouts);
      } catch (error) {
        if (!isNoRoom(error)) throw error;
      }
      // The disk has no room for its dead letter. A delivery needs none, so trying the target again is what drains it.
      await this.ports.clock.sleep(NO_ROOM_PAUSE_MS, this.stopping);
    }
  }

  private async settle(stored: Stored, handouts: number): Promise<void> {
    const { target, replyTo } = this.queue;
    const { attempts = 0, breaks = 0 } = stored.marks;
    const item: Item = { stored, leg: this.legOf(stored, 'event', target, stored.event), attempts, breaks };
    if (handouts > MAX_HANDOUTS) {
      return this.keep(item, {
        succeeded: false,
        problem: `a dispatcher stopped ${MAX_HANDOUTS} times while it held the event`,
      });
    }

    const result = await this.deliver(item);
    if (result === 'postponed') return undefined;
    if (!result.succeeded) return this.giveUp(item, target, result);
    const reply = replyTo && replyIn(result.answer);
    if (replyTo && reply) {
      const forwarded = await this.forward(stored, 'reply', replyTo, { ...reply, hopsLeft: stored.event.hopsLeft });
      // As in Knative, it is the first event that becomes the dead letter, not the reply.
      if (!forwarded.succeeded) return this.giveUp(item, replyTo, forwarded);
    }
    return this.ports.observer.settled(item.leg, 'delivered', item);
  }

  private async deliver(item: Item): Promise<Result | 'postponed'> {
    const { delivery } = this.queue;
    for (;;) {
      const attempt = item.attempts + 1;
      const result = await (item.breaks < FREE_BREAKS ? this.tryTarget(item) : this.tryAsSuspect(item));
      const isFree = result.isBroken && item.breaks < FREE_BREAKS;
      if (isFree) item.breaks++;
      else item.attempts++;
      const isLast = result.succeeded || !isRetried(result) || item.attempts > delivery.retries;
      const pauseMs = isLast ? undefined : Math.min(pauseBefore(attempt - 1, delivery), MAX_PAUSE_MS);
      this.ports.observer.tried(item.leg, { attempt, result, pauseMs });
      if (pauseMs === undefined) return result;
      if (await this.postpone(item, pauseMs)) return 'postponed';
    }
  }

  private async tryTarget({ stored, leg, attempts, breaks }: Item): Promise<Result> {
    const isFirst = attempts + breaks === 0;
    const result = await this.sender.send({
      leg,
      attempt: attempts + 1,
      isFirst,
      storedBytes: stored.event.body.length,
    });
    return this.isBehindBroker ? refuseOtherBodies(result) : result;
  }

  private tryAsSuspect(item: Item): Promise<Result> {
    const turn = this.lastSuspect.then(() => (this.stopping.throwIfAborted(), this.tryTarget(item)));
    this.lastSuspect = turn.catch(() => undefined);
    return turn;
  }

  /** Takes the event out of its slot until its next try. Gives false if the store could not do that before the try was due. */
  private async postpone({ stored, attempts, breaks }: Item, pauseMs: number): Promise<boolean> {
    const { store, clock } = this.ports;
    const { queue, event, key } = stored;
    const entry = { queue, event, id: derivedId([...key, 'retry']), marks: { attempts, breaks: breaks || undefined } };
    const due = store.now() + pauseMs;
    do {
      try {
        await store.add([pauseMs > 0 ? { ...entry, shelf: 'delayed', due } : { ...entry, shelf: 'due' }], 'move');
        return true;
      } catch {
        await clock.sleep(STORE_AGAIN_MS, this.stopping);
      }
    } while (store.now() < due);
    return false;
  }

  /** Sends a reply or a dead letter by the queue's policy. The stored event keeps its slot meanwhile. */
  private async forward(stored: Stored, role: Leg['role'], to: Address, event: CloudEvent): Promise<Result> {
    const { delivery } = this.queue;
    const { clock, observer } = this.ports;
    const leg = this.legOf(stored, role, to, event);
    for (let attempt = 1; ; attempt++) {
      const result = await this.sender.send({
        leg,
        attempt,
        isFirst: attempt === 1,
        storedBytes: stored.event.body.length,
      });
      const isLast = result.succeeded || !isRetried(result) || attempt > delivery.retries;
      const pauseMs = isLast ? undefined : pauseBefore(attempt - 1, delivery);
      observer.tried(leg, { attempt, result, pauseMs });
      if (pauseMs === undefined) return result;
      await clock.sleep(pauseMs, this.stopping);
    }
  }

  private async giveUp(item: Item, failed: Address, result: Result): Promise<void> {
    const { deadLetter, delivery } = this.queue;
    const { observer } = this.ports;
    const { attributes, body } = item.stored.event;
    if (result.isUnavailable) return this.keep(item, result);
    if (deadLetter !== undefined) {
      const dead = { attributes: { ...attributes, ...errorDetails(placeOf(failed), result) }, body };
      const { succeeded } = await this.forward(item.stored, 'dead-letter', deadLetter, dead);
      if (succeeded) return observer.settled(item.leg, 'forwarded', marksOf(item, result));
    }
    return delivery.discardFailed
      ? observer.settled(item.leg, 'discarded', marksOf(item, result))
      : this.keep(item, result);
  }

  private async keep(item: Item, result: Result): Promise<void> {
    const { store, clock, observer } = this.ports;
    const { queue, event, key } = item.stored;
    const marks = marksOf(item, result);
    for (;;) {
      try {
        await store.add([{ queue, shelf: 'dead', event, id: derivedId([...key, 'keep']), marks }], 'move');
        return observer.settled(item.leg, 'kept', marks);
      } catch (error) {
        if (isNoRoom(error)) throw error;
        await clock.sleep(STORE_AGAIN_MS, this.stopping);
      }
    }
  }

  private legOf({ key }: Stored, role: Leg['role'], to: Address, event: CloudEvent): Leg {
    return { queue: this.queue, role, to, event, key: () => derivedId([...key, STEP_NAMES[role]]) };
  }
}

function isNoRoom(error: unknown): boolean {
  return error instanceof Refusal && error.status === 507;
}

function marksOf({ attempts }: Item, result: Result): Marks {
  return { attempts, status: result.answer?.status, reason: reasonOf(result) };
}

function placeOf(address: Address): string {
  switch (address.kind) {
    case 'url':
      return address.url;
    case 'job':
      return address.cronJob;
    case 'hub':
      return address.hub;
    default:
      return address.queue;
  }
}
