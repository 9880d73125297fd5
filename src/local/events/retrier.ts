import { endingOf, type Tries } from './tries';
import { pauseBefore, type Result } from '../../engine/delivery-rules';
import type { Clock } from '../../engine/ports';
import type { DeliveryPolicy } from '../../topology';
import type { Hop, Reporter } from '../reports';

export interface Retried {
  readonly hop: Hop;
  readonly policy: DeliveryPolicy;
  readonly attempt: (signal: AbortSignal) => Promise<Result>;
  /** @default - every failure is */
  readonly isRetried?: (result: Result) => boolean;
  /** Ends it early, with no further try. */
  readonly signal?: AbortSignal;
}

/**
 * Retries as Knative and the Job controller do, and reports each try. Unlike the engine, they count a 429 and a broken
 * call as failures, and store nothing between tries.
 */
export class Retrier {
  constructor(
    private readonly report: Reporter,
    private readonly clock: Clock,
    private readonly tries: Tries,
  ) {}

  /** Gives the result of the last try. Rejects when the tries are halted. */
  public async run({ hop, policy, attempt: work, isRetried = () => true, signal }: Retried): Promise<Result> {
    const { halted } = this.tries;
    halted.throwIfAborted();
    this.report({ type: 'hop', hop });
    for (let attempt = 1; ; attempt++) {
      const startedAt = performance.now();
      const result = await this.tries.make({ to: hop.to, timeoutMs: policy.timeoutMs, signal, work });
      const mayRetry = attempt <= policy.retries && !signal?.aborted && !result.isUnavailable && isRetried(result);
      // Knative's Kafka dispatcher counts retries from 1.
      const retry = policy.kafka ? attempt : attempt - 1;
      const waitMs = !result.succeeded && mayRetry ? pauseBefore(retry, policy) : undefined;
      const durationMs = performance.now() - startedAt;
      this.report({ type: 'attempt', hop, attempt, durationMs, ...endingOf(result, waitMs) });
      if (waitMs === undefined) return result;
      // The next try says why the pause was cut short.
      await this.clock.sleep(waitMs, signal ? AbortSignal.any([halted, signal]) : halted).catch(() => undefined);
      halted.throwIfAborted();
    }
  }
}
