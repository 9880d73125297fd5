import { setImmediate } from 'node:timers/promises';
import { hint } from './hint';

/** What the call that sends must hear of. */
export interface Sender {
  onSend?(): void;
  /** For a failure that nothing caught, and that came too late to fail the call. */
  onLateFailure(error: unknown): void;
}

const MAX_CAUSES = 5;

const ownerOfError = new WeakMap<object, Sends>();
const ownerOfRejection = new WeakMap<Promise<unknown>, Sends>();
const underWay = new Set<Promise<unknown>>();

/** The publishes and invokes of one call. The call waits for them, and fails with one that nothing catches. */
export class Sends {
  /** Returns whether an unhandled rejection comes from a send of a call that can still fail with it. */
  public static claim(error: unknown, rejected: Promise<unknown>): boolean {
    let cause = error as Error | undefined;
    for (let depth = 0; depth < MAX_CAUSES && cause && !ownerOfError.has(cause); depth++) cause = cause.cause as Error;
    const owner = cause && ownerOfError.get(cause);
    if (!owner || owner.hasEnded) return false;
    (owner.uncaught ??= new Map()).set(rejected, error);
    ownerOfRejection.set(rejected, owner);
    return true;
  }

  /** A handler may await a send only after it has failed. */
  public static onHandled(rejected: Promise<unknown>): void {
    ownerOfRejection.get(rejected)?.uncaught?.delete(rejected);
  }

  /** Waits for the sends of all calls, also those that have ended. */
  public static async allEnded(): Promise<void> {
    while (underWay.size > 0) await Promise.allSettled(underWay).then(() => setImmediate());
  }

  private pending?: Set<Promise<unknown>>;
  private uncaught?: Map<Promise<unknown>, unknown>;
  private hasFailures = false;
  private hasEnded = false;

  constructor(private readonly sender: Sender) {}

  /** Whether the answer has to wait for `settle`. */
  public get areUnsettled(): boolean {
    return this.hasFailures || (this.pending !== undefined && this.pending.size > 0);
  }

  /** Returns a promise that only the handler holds, so that Node reports whether its rejection is handled. */
  public track<T>(sending: Promise<T>): Promise<T> {
    this.sender.onSend?.();
    if (this.hasEnded) {
      hint('A publish or invoke began after its call had ended. It is sent, but a failure can only be logged.');
    }
    const pending = (this.pending ??= new Set()).add(sending);
    underWay.add(sending);
    const forget = (): unknown => pending.delete(sending) && underWay.delete(sending);
    return sending.then(
      (value) => (forget(), value),
      (error: unknown) => {
        forget();
        this.hasFailures = true;
        ownerOfError.set(Object(error), this);
        throw error;
      },
    );
  }

  /** Waits for the sends, and for any that follow from them. Rejects with the first failure that nothing has caught. */
  public async settle(): Promise<void> {
    while (this.areUnsettled) {
      await Promise.allSettled(this.pending!);
      this.hasFailures = false;
      // Node reports an unhandled rejection only when no other promise has work to do.
      await setImmediate();
    }
    for (const [rejected, error] of this.uncaught ?? []) {
      this.uncaught!.delete(rejected);
      throw error;
    }
  }

  /** The call can no longer fail. */
  public end(): void {
    this.hasEnded = true;
    if (this.uncaught) new Set(this.uncaught.values()).forEach((error) => this.sender.onLateFailure(error));
    this.uncaught = undefined;
  }
}
