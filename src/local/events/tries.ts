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

/** Makes single tries, for every kind of sender. A timeout is in real time, as the call that it limits is. */
export class Tries {
  private halting = new AbortController();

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
    this.halting.abort(new Halted());
  }

  public resume(): void {
    this.halting = new AbortController();
  }

  /** Rejects only when it is halted. */
  public async make({ to, timeoutMs, signal, work }: Attempt): Promise<TryResult> {
    const { halted } = this;
    const timeout = timeoutMs === undefined || this.isDebugged(to) ? undefined : AbortSignal.timeout(timeoutMs);
    const ending = AbortSignal.any([halted, signal, timeout].filter((one) => one !== undefined));
    let result: TryResult;
    try {
      ending.throwIfAborted();
      result = await this.activity.during(work(ending));
    } catch (error) {
      const { message, code } = (ending.aborted ? ending.reason : error) as NodeJS.ErrnoException;
      result = timeout?.aborted
        ? { succeeded: false, problem: `no answer within ${timeoutMs} ms` }
        : { succeeded: false, problem: message, code, isUnavailable: error instanceof Unavailable };
    }
    halted.throwIfAborted();
    return result;
  }
}

/** How a try is reported. `waitMs` is set if another follows. */
export function endingOf(
  { succeeded, isUnavailable, answer, problem }: Result,
  waitMs: number | undefined,
): Pick<AttemptReport, 'outcome' | 'status' | 'problem' | 'waitMs'> {
  const failure = isUnavailable ? 'unavailable' : waitMs === undefined ? 'failed' : 'retrying';
  return { outcome: succeeded ? 'delivered' : failure, status: answer?.status, problem, waitMs };
}
