import { setMaxListeners } from 'node:events';
import { clearTimeout, setTimeout } from 'node:timers';
import type { Result } from '../../engine/delivery-rules';
import type { Activity } from '../activity';
import { Halted, Unavailable } from '../errors';
import type { AttemptReport } from '../reports';

export interface Attempt {
  /** The receiver's name. */
  readonly to: string;
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  readonly work: (signal: AbortSignal) => Promise<Result>;
}

export interface TryResult extends Result {
  /** Node's code for a connection that failed. */
  readonly code?: string;
}

const MAX_TIMER_MS = 2 ** 31 - 1;

/** Makes single tries, for every kind of sender. A timeout is in real time, as the call that it limits is. */
export class Tries {
  private halting = sharedController();
  private readonly running = new Set<AbortController>();

  /** @param isDebugged Whether a debugger may pause the target of this name, whose tries then have no timeout. */
  constructor(
    private readonly activity: Activity,
    private readonly isDebugged: (name: string) => boolean = () => false,
  ) {}

  public get halted(): AbortSignal {
    return this.halting.signal;
  }

  /** Ends the tries under way, which then reject, and refuses new ones until `resume`. */
  public halt(): void {
    for (const ending of [this.halting, ...this.running]) ending.abort(new Halted());
  }

  public resume(): void {
    this.halting = sharedController();
  }

  /** Rejects only when it is halted. */
  public async make({ to, timeoutMs, signal, work }: Attempt): Promise<TryResult> {
    const { halted } = this;
    halted.throwIfAborted();
    // AbortSignal.timeout is slow, and its timer would outlast each call by minutes.
    const ending = new AbortController();
    const expire = (): void => ending.abort(new Error(`no answer within ${timeoutMs} ms`));
    const isTimed = timeoutMs !== undefined && !this.isDebugged(to);
    const timer = isTimed ? setTimeout(expire, Math.min(timeoutMs, MAX_TIMER_MS)).unref() : undefined;
    const ended = signal ? AbortSignal.any([ending.signal, signal]) : ending.signal;
    this.running.add(ending);
    let result: TryResult;
    try {
      ended.throwIfAborted();
      result = await this.activity.during(work(ended));
    } catch (error) {
      const { message, code } = (ended.aborted ? ended.reason : error) as NodeJS.ErrnoException;
      result = { succeeded: false, problem: message, code, isUnavailable: error instanceof Unavailable };
    }
    clearTimeout(timer);
    this.running.delete(ending);
    halted.throwIfAborted();
    return result;
  }
}

/** Each pause before a retry listens to it. */
function sharedController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** How a try is reported. `waitMs` is set if another follows. */
export function endingOf(
  { succeeded, isUnavailable, answer, problem }: Result,
  waitMs: number | undefined,
): Pick<AttemptReport, 'outcome' | 'status' | 'problem' | 'waitMs'> {
  const failure = isUnavailable ? 'unavailable' : waitMs === undefined ? 'failed' : 'retrying';
  return { outcome: succeeded ? 'delivered' : failure, status: answer?.status, problem, waitMs };
}

/** The failure of one event of a batch has its reason as a body with no type. */
export function endingInBatch(result: Result, waitMs: number | undefined): ReturnType<typeof endingOf> {
  const { succeeded, answer, problem } = result;
  const reason = succeeded || answer?.headers['content-type'] ? undefined : answer?.body.toString();
  return endingOf({ ...result, problem: problem ?? (reason || undefined) }, waitMs);
}
