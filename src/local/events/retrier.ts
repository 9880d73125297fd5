import { busyPauseOf, pauseBefore, type Result as Tried } from '../../engine/delivery-rules';
import type { DeliveryPolicy } from '../../topology';
import { Halted, Unavailable } from '../errors';
import type { AttemptReport, Hop, Reporter } from '../reports';

export interface Result extends Tried {
  readonly isUnavailable?: boolean;
}

/** How the last try ended, and how many there were. */
export interface Ending extends Result {
  readonly attempts: number;
}

export interface Delivery {
  readonly hop: Hop;
  readonly policy: DeliveryPolicy;
  readonly attempt: (signal: AbortSignal) => Promise<Result>;
  /** @default - every failure is */
  readonly isRetried?: (result: Result) => boolean;
  /** Makes each try wait for its turn. */
  readonly inTurn?: (work: () => Promise<Result>) => Promise<Result>;
  /** Ends it early, with no further try. */
  readonly signal?: AbortSignal;
}

export type Wait = (ms: number, signal: AbortSignal) => Promise<void>;

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Tries something as often as a policy says, and reports each try. */
export class Retrier {
  private halting = new AbortController();

  /** @param isDebugged Whether a debugger may pause the target of this name, whose tries then have no timeout. */
  constructor(
    private readonly report: Reporter,
    private readonly wait: Wait,
    private readonly isDebugged: (name: string) => boolean = () => false,
  ) {}

  /** Ends the deliveries under way, which then reject, and refuses new ones until `resume`. */
  public halt(): void {
    this.halting.abort(new Halted());
  }

  public resume(): void {
    this.halting = new AbortController();
  }

  /** Waits out an event's delay, unless it is halted first. */
  public async delay(ms: number): Promise<void> {
    const halted = this.halting.signal;
    for (let left = ms; left > 0; left -= MAX_TIMER_MS) {
      await this.wait(Math.min(left, MAX_TIMER_MS), halted).catch(() => halted.throwIfAborted());
    }
  }

  public async run({
    hop,
    policy,
    attempt,
    isRetried = () => true,
    inTurn = (work) => work(),
    signal,
  }: Delivery): Promise<Ending> {
    const halted = this.halting.signal;
    halted.throwIfAborted();
    const ending = AbortSignal.any(signal ? [halted, signal] : [halted]);
    this.report({ type: 'hop', hop });
    const timeoutMs = this.isDebugged(hop.to) ? undefined : policy.timeoutMs;
    for (let tries = 1; ;) {
      const startedAt = performance.now();
      const result = await inTurn(() => tryOnce(attempt, ending, timeoutMs));
      halted.throwIfAborted();
      const busyMs = policy.queue && busyPauseOf(result, Date);
      const mayRetry = (busyMs !== undefined || tries <= policy.retries) && !ending.aborted && isRetried(result);
      const outcome = outcomeOf(result, mayRetry);
      // Knative's Kafka dispatcher counts retries from 1.
      const waitMs =
        outcome === 'retrying' ? (busyMs ?? pauseBefore(policy.kafka ? tries : tries - 1, policy)) : undefined;
      const { answer, problem } = result;
      const durationMs = performance.now() - startedAt;
      this.report({
        type: 'attempt',
        hop,
        attempt: tries,
        outcome,
        status: answer?.status,
        problem,
        durationMs,
        waitMs,
      });
      if (waitMs === undefined) return { ...result, attempts: tries };
      if (busyMs === undefined) tries++;
      // The next try says why the pause was cut short.
      await this.wait(waitMs, ending).catch(() => undefined);
    }
  }
}

async function tryOnce(attempt: Delivery['attempt'], ending: AbortSignal, timeoutMs?: number): Promise<Result> {
  const timeout = timeoutMs === undefined ? undefined : AbortSignal.timeout(timeoutMs);
  try {
    ending.throwIfAborted();
    return await attempt(timeout ? AbortSignal.any([ending, timeout]) : ending);
  } catch (error) {
    const { message } = (ending.aborted ? ending.reason : error) as Error;
    const problem = timeout?.aborted ? `no answer within ${timeoutMs} ms` : message;
    return { succeeded: false, problem, isUnavailable: error instanceof Unavailable };
  }
}

function outcomeOf({ succeeded, isUnavailable }: Result, mayRetry: boolean): AttemptReport['outcome'] {
  if (succeeded) return 'delivered';
  return isUnavailable ? 'unavailable' : mayRetry ? 'retrying' : 'failed';
}
