import { Garbage } from './garbage';
import { Refusal } from '../shared/refusal';

/** What the calls in flight may hold, as shares of the memory limit. The rest is for the code, and for garbage. */
const ALL_CALLS_SHARE = 1 / 3;
/** No upload starts above this, which leaves room to parse those that have arrived and to serve small calls. */
const UPLOADS_SHARE = 1 / 5;
/** One call may take this much, if all the others together hold next to nothing. */
const LONE_CALL_SHARE = 2 / 3;
const NEXT_TO_NOTHING_SHARE = 1 / 32;
/** A waiting call holds its head and the start of its body, so the queue has a limit too. */
const LIMIT_BYTES_PER_WAITER = 2 * 1024 * 1024;
const MI = 1024 * 1024;

/** The memory that one call holds. Only the budget changes it. */
export interface Claim {
  bytes: number;
}

export interface Need {
  readonly bytes: number;
  /** Room for a large body that has yet to arrive. */
  readonly isUpload?: boolean;
}

type Done = (refusal?: Refusal) => void;

/** Counts the memory of the calls in flight, and makes a call wait for what does not fit. */
export class MemoryBudget {
  public usedBytes = 0;
  private overdueBytes = 0;
  private readonly garbage: Garbage;
  private readonly waiters = new Map<Claim, { need: Need; done: Done; timer: NodeJS.Timeout }>();

  constructor(
    private readonly limitBytes: number,
    private readonly waitMs: number,
  ) {
    this.garbage = new Garbage(limitBytes);
  }

  /** Handlers that have ignored their timeout hold so much that no upload can start. */
  public get isStuck(): boolean {
    return this.overdueBytes >= this.limitBytes * UPLOADS_SHARE;
  }

  /** Calls back at once if it can, and never if the claim is released first. */
  public take(claim: Claim, need: Need, done: Done): void {
    const refusal = this.takeNow(claim, need);
    if (refusal?.status !== 429 || this.waiters.size >= this.limitBytes / LIMIT_BYTES_PER_WAITER) return done(refusal);
    const timer = setTimeout(() => {
      this.waiters.delete(claim);
      done(refusal);
    }, this.waitMs);
    this.waiters.set(claim, { need, done, timer });
  }

  public takeNow(claim: Claim, need: Need): Refusal | undefined {
    if (this.fits(claim, need)) return void this.adjust(claim, need.bytes);
    const total = claim.bytes + need.bytes;
    if (total <= this.limitBytes * LONE_CALL_SHARE) {
      return new Refusal(429, 'The function has no memory free for this call. Try again shortly.', [
        ['retry-after', '1'],
      ]);
    }
    return new Refusal(
      413,
      `Reading the body would take about ${Math.ceil(total / MI)} MiB, too much for a memory limit of ` +
        `${Math.round(this.limitBytes / MI)} MiB. Send less, or raise the function's memory limit.`,
    );
  }

  /** Counts memory that is already in use, whether it fits or not. A negative number gives some back. */
  public adjust(claim: Claim, bytes: number): void {
    if (bytes > 0) this.garbage.makeRoomFor(bytes);
    claim.bytes += bytes;
    this.usedBytes += bytes;
    if (bytes < 0 && this.waiters.size > 0) this.wake();
  }

  /** The claim must not change from now until it is released. */
  public markOverdue(claim: Claim): void {
    this.overdueBytes += claim.bytes;
  }

  public release(claim: Claim, wasOverdue: boolean): void {
    if (wasOverdue) this.overdueBytes -= claim.bytes;
    if (this.waiters.size > 0) this.stopWaiting(claim);
    this.garbage.add(claim.bytes);
    this.adjust(claim, -claim.bytes);
  }

  private fits(claim: Claim, { bytes, isUpload }: Need): boolean {
    const { usedBytes, limitBytes } = this;
    const ofOthers = usedBytes - claim.bytes;
    if (isUpload && ofOthers >= limitBytes * UPLOADS_SHARE) return false;
    if (usedBytes + bytes <= limitBytes * ALL_CALLS_SHARE) return true;
    return ofOthers <= limitBytes * NEXT_TO_NOTHING_SHARE && claim.bytes + bytes <= limitBytes * LONE_CALL_SHARE;
  }

  private wake(): void {
    for (const [claim, { need, done }] of this.waiters) {
      if (!this.fits(claim, need)) continue;
      this.stopWaiting(claim);
      this.adjust(claim, need.bytes);
      done();
    }
  }

  private stopWaiting(claim: Claim): void {
    clearTimeout(this.waiters.get(claim)?.timer);
    this.waiters.delete(claim);
  }
}
