import { type BatchResult, readBatchResult } from './batch-results';
import {
  errorDetails,
  isRetried,
  pauseBefore,
  reasonOf,
  refuseOtherBodies,
  replyIn,
  type Result,
  spreadPause,
} from './delivery-rules';
import type { Item, Line } from './lines';
import type { Leg, Marks, Ports, Retry, Stored } from './ports';
import type { RateLimiter } from './rate-limiter';
import { hubKindAt } from './routes';
import type { Sender } from './sender';
import { Serial } from './serial';
import type { Address, QueueConfig } from '../contract/dispatcher';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { derivedId } from '../runtime/shared/ids';
import { Refusal } from '../runtime/shared/refusal';

/** An event that was the oldest at so many deaths of its leader may be their cause. */
const MAX_CRASHES = 25;
/**
 * A pod that dies breaks all its calls, and only one of them may be to blame. So many breaks are not counted as tries.
 * After that an event is a suspect, and suspects are tried one at a time.
 */
const FREE_BREAKS = 2;
const MAX_PAUSE_MS = 10 * 365 * 86_400_000;
const STORE_AGAIN_MS = 1000;
const NO_ROOM_PAUSE_MS = 5000;
/** Jobs are named by these, so a change would start a second Job for an event whose Job is running. */
const STEP_NAMES = { event: 'target', reply: 'reply', 'dead-letter': 'dead letter', call: 'call' } as const;
const SKIPPED: Result = { succeeded: false, problem: 'an earlier event of its key failed' };

/** `finished` may leave the queue. `untried` comes again as it is, and `halved` too, but in a batch of half the size. */
export type Outcome = 'finished' | 'untried' | 'halved' | Retry;

/** Handles the events of one queue. */
export interface Caller {
  /** Gives an outcome for each event. Within a line, none is `finished` after one that is not. */
  call(items: readonly Item[]): Promise<Outcome[]>;
}

/** One event of a call. */
interface Member {
  readonly stored: Stored;
  readonly leg: Leg;
}

/** Makes the calls of one queue, and decides what follows for each event: a retry, a reply or a dead letter. */
export class Delivery implements Caller {
  private readonly isBehindBroker: boolean;
  private readonly suspects = new Serial();

  constructor(
    private readonly queue: QueueConfig,
    private readonly ports: Ports,
    private readonly sender: Sender,
    private readonly limiter: RateLimiter | undefined,
    private readonly stopping: AbortSignal,
  ) {
    this.isBehindBroker = hubKindAt(queue.hub) === 'Broker';
  }

  public async call(items: readonly Item[]): Promise<Outcome[]> {
    const members = items.map(({ stored }) => this.memberOf(stored));
    const [first] = members;
    if ((first.stored.crashes ?? 0) >= MAX_CRASHES) {
      if (members.length > 1) return members.map(() => 'halved');
      const problem = `a dispatcher stopped ${MAX_CRASHES} times while it held the event`;
      return [await this.keep(first, { ...first.stored.marks, status: undefined, reason: problem })];
    }

    const { whole, failed } = await this.tryTarget(members);
    const { observer } = this.ports;
    if (!whole.succeeded && !whole.isUnavailable && members.length > 1) {
      for (const { leg } of members) observer.tried(leg, { result: whole, pauseMs: 0, isHeld: true });
      return members.map(() => 'halved');
    }
    if (!whole.succeeded) return this.inTurn(members, (member) => this.fail(member, whole, true));
    if (failed === undefined) return this.succeed(members, whole);

    const stopped = new Set<Line>();
    const results = items.map(({ line }, index) => {
      if (stopped.has(line)) return SKIPPED;
      if (failed.has(index)) stopped.add(line);
      return failed.get(index) ?? whole;
    });
    const handled = await this.succeed(
      members.filter((_, index) => results[index] === whole),
      whole,
    );
    const stuck = new Set<Line>();
    let place = 0;
    return Promise.all(
      members.map(async (member, index): Promise<Outcome> => {
        const [result, { line }] = [results[index], items[index]];
        if (result === whole) return handled[place++] === 'finished' ? 'finished' : (stuck.add(line), 'untried');
        if (result !== SKIPPED && !stuck.has(line)) return this.fail(member, result, false).catch(this.untriedIfEnded);
        observer.tried(member.leg, { result, pauseMs: 0, isHeld: true });
        return 'untried';
      }),
    );
  }

  private async tryTarget(members: readonly Member[]): Promise<BatchResult> {
    const { queue, limiter } = this;
    const [{ leg: first }] = members;
    const batch = queue.delivery.batch && members.map(({ leg }) => leg);
    const leg = batch ? { ...first, batch, key: keyOf(members, 'event') } : first;
    const send = (): Promise<Result> => this.sender.send({ leg, limiter, storedBytes: bytesOf(members) });
    const isSuspect = (members[0].stored.marks.breaks ?? 0) >= FREE_BREAKS;
    const result = await (isSuspect ? this.afterOtherSuspects(send) : send());
    const { whole, failed } = batch ? readBatchResult(result, batch.length) : { whole: result, failed: undefined };
    return { whole: this.isBehindBroker ? refuseOtherBodies(whole) : whole, failed };
  }

  private afterOtherSuspects(send: () => Promise<Result>): Promise<Result> {
    return this.suspects.run(() => (this.stopping.throwIfAborted(), send()));
  }

  private async succeed(members: readonly Member[], result: Result): Promise<Outcome[]> {
    const { observer } = this.ports;
    const { replyTo } = this.queue;
    for (const { leg } of members) observer.tried(leg, { result });
    const reply = replyTo && members.length > 0 ? replyIn(result.answer) : undefined;
    if (replyTo && reply) {
      const hopsLeft = members.map(({ stored }) => stored.event.hopsLeft).sort((a, b) => a! - b!)[0];
      const forwarded = await this.forward(members, 'reply', replyTo, { ...reply, hopsLeft });
      // As in Knative, it is the first event that becomes the dead letter, not the reply.
      if (!forwarded.succeeded) {
        return this.inTurn(members, (member) => this.giveUp(member, replyTo, forwarded, member.leg.attempt));
      }
    }
    return members.map(({ leg }) => (observer.settled(leg, 'delivered', { attempts: leg.attempt }), 'finished'));
  }

  /** @param isWhole Whether the event failed its whole call. */
  private async fail(member: Member, result: Result, isWhole: boolean): Promise<Outcome> {
    const { delivery, target } = this.queue;
    const { stored, leg } = member;
    const { breaks = 0, isAlone } = stored.marks;
    const isFree = result.isBroken && breaks < FREE_BREAKS;
    const attempts = isFree ? leg.attempt - 1 : leg.attempt;
    const pauseMs = this.pauseAfter(result, attempts, leg);
    if (pauseMs === undefined) return this.giveUp(member, target, result, attempts);
    const marks = {
      ...marksOf(attempts, result),
      breaks: (isFree ? breaks + 1 : breaks) || undefined,
      isAlone: isAlone || (isWhole && delivery.batch !== undefined) || undefined,
    };
    return { marks, due: this.ports.store.now() + pauseMs };
  }

  /** Tells the observer of a try, and gives the pause before the next, if one follows. */
  private pauseAfter(result: Result, failures: number, leg: Leg): number | undefined {
    const { delivery } = this.queue;
    const { clock, observer } = this.ports;
    const isLast = result.succeeded || !isRetried(result) || failures > delivery.retries;
    const nominalMs = Math.min(pauseBefore(leg.attempt - 1, delivery), MAX_PAUSE_MS);
    const pauseMs = isLast ? undefined : spreadPause(nominalMs, delivery, clock);
    observer.tried(leg, { result, pauseMs });
    return pauseMs;
  }

  /** Sends a reply or a dead letter by the queue's policy. The stored events keep their slot meanwhile. */
  private async forward(from: readonly Member[], role: Leg['role'], to: Address, event: CloudEvent): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      const leg = { queue: this.queue, role, to, event, key: keyOf(from, role), attempt, isFirst: attempt === 1 };
      const result = await this.sender.send({ leg, storedBytes: bytesOf(from) });
      const pauseMs = this.pauseAfter(result, attempt, leg);
      if (pauseMs === undefined) return result;
      await this.ports.clock.sleep(pauseMs, this.stopping);
    }
  }

  private async giveUp(member: Member, failed: Address, result: Result, attempts: number): Promise<Outcome> {
    const { deadLetter, delivery } = this.queue;
    const { attributes, body } = member.stored.event;
    const marks = marksOf(attempts, result);
    const settle = (fate: 'forwarded' | 'discarded'): Outcome => (
      this.ports.observer.settled(member.leg, fate, marks),
      'finished'
    );
    if (result.isUnavailable) return this.keep(member, marks);
    if (deadLetter !== undefined) {
      const dead = { attributes: { ...attributes, ...errorDetails(placeOf(failed), result) }, body };
      if ((await this.forward([member], 'dead-letter', deadLetter, dead)).succeeded) return settle('forwarded');
    }
    return delivery.discardFailed ? settle('discarded') : this.keep(member, marks);
  }

  private async keep({ stored: { queue, event, key }, leg }: Member, marks: Marks): Promise<Outcome> {
    const { store, clock, observer } = this.ports;
    for (;;) {
      try {
        await store.add([{ queue, shelf: 'dead', event, id: derivedId([...key, 'keep']), marks }], 'move');
        observer.settled(leg, 'kept', marks);
        return 'finished';
      } catch (error) {
        // The disk has no room for its dead letter. A delivery needs none, so trying the target again is what drains it.
        const isNoRoom = error instanceof Refusal && error.status === 507;
        await clock.sleep(isNoRoom ? NO_ROOM_PAUSE_MS : STORE_AGAIN_MS, this.stopping);
        if (isNoRoom) return 'untried';
      }
    }
  }

  private memberOf(stored: Stored): Member {
    const { queue } = this;
    const { event, marks } = stored;
    const { attempts = 0, breaks = 0 } = marks;
    const key = keyOf([{ stored }], 'event');
    const isFirst = attempts + breaks === 0;
    return { stored, leg: { queue, role: 'event', to: queue.target, event, key, attempt: attempts + 1, isFirst } };
  }

  /** It stops at the first event that is not finished, as the later ones may have its key. */
  private async inTurn(members: readonly Member[], settle: (member: Member) => Promise<Outcome>): Promise<Outcome[]> {
    const outcomes: Outcome[] = [];
    for (const member of members) {
      const mayGoOn = (outcomes.at(-1) ?? 'finished') === 'finished';
      outcomes.push(mayGoOn ? await settle(member).catch(this.untriedIfEnded) : 'untried');
    }
    return outcomes;
  }

  /** The other events of its batch keep their outcomes. */
  private readonly untriedIfEnded = (error: unknown): Outcome => {
    if (this.stopping.aborted) return 'untried';
    throw error;
  };
}

function keyOf(members: readonly Pick<Member, 'stored'>[], role: Leg['role']): Leg['key'] {
  return () => derivedId([...members.flatMap(({ stored }) => stored.key), STEP_NAMES[role]]);
}

function bytesOf(members: readonly Member[]): number {
  return members.reduce((sum, { stored }) => sum + stored.event.body.length, 0);
}

function marksOf(attempts: number, result: Result): Marks {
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
    case 'workflow':
      return address.workflow;
    default:
      return address.queue;
  }
}
