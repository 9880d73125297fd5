import { createHash } from 'node:crypto';
import { toRunError } from './errors';
import { storable } from './values';
import { MAX_VALUE_BYTES } from '../../../contract/workflow';
import type { Operation } from '../../../contract/workflow-turn';
import type { RuntimeParts } from '../../server/runtime-parts';
import type { JobEvent, Logger, StepContext, StepOptions } from '../../shared/handler';
import type { CallIds } from '../../shared/log';
import type { Trace } from '../../shared/trace';

export type Work = (step: StepContext) => unknown;

/** What the steps of one turn share. */
export interface StepSetting {
  readonly parts: RuntimeParts;
  readonly ids: CallIds & { readonly callId: string; readonly runId: string };
  readonly uid: string;
  readonly event: JobEvent;
  readonly trace?: Trace;
  readonly timeoutMs: number;
}

interface Step extends StepOptions {
  readonly kind: 'step' | 'undo';
  readonly name: string;
  readonly work: Work;
}

/** One try of a step or an undo. It is to its work what a call is to a function's handler. */
export class Try {
  public readonly log: Logger;
  private controller?: AbortController;

  constructor(
    private readonly setting: StepSetting,
    public readonly step: Step,
    private readonly attempt: number,
  ) {
    this.log = setting.parts.createLogger({ ...setting.ids, step: step.name });
  }

  /** Made only for work that asks, as it is slow to make. */
  public get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  public abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }

  public onLateFailure(error: unknown): void {
    this.log.error('Nothing caught an error', { error });
  }

  /** Resolves with what to report. Rejects for a bug: a result that cannot be stored, or a `retryIf` that throws. */
  public async run(): Promise<Operation> {
    const { parts, ids, trace } = this.setting;
    const { kind, name, retries, backoffSeconds, retryIf } = this.step;
    const { attempt } = this;
    const startedAt = performance.now();
    const span = parts.tracer?.startStep(ids.runId, name, attempt, trace);
    let result: unknown;
    try {
      result = await this.work(span ?? trace, startedAt);
    } catch (thrown) {
      const error = toRunError(thrown);
      span?.end(undefined, error.type ?? '_OTHER');
      this.log.error('A step failed', { attempt, error: thrown });
      const ms = Math.round(performance.now() - startedAt);
      return { kind, name, attempt, ms, error, backoffSeconds, retries: !retryIf || retryIf(thrown) ? retries : 0 };
    }
    span?.end();
    const ms = Math.round(performance.now() - startedAt);
    // Nothing reads what an undo gives, which is often a client's whole response.
    const value = kind === 'undo' ? undefined : storable(result, `The result of "${name}"`, name);
    const valueBytes = value === undefined ? 0 : Buffer.byteLength(value);
    return valueBytes > MAX_VALUE_BYTES ? { kind, name, attempt, ms, valueBytes } : { kind, name, attempt, ms, value };
  }

  private work(trace: Trace | undefined, startedAt: number): Promise<unknown> {
    const { parts, ids, uid, event, timeoutMs } = this.setting;
    const { log, attempt, step } = this;
    const sends = new parts.Sends(this);
    const dueAt = startedAt + timeoutMs;
    const key = createHash('sha256').update(`${uid}\n${step.name}`).digest('hex').slice(0, 32);
    const context = parts.createContext({ callId: ids.callId, event, trace, abort: this, sends, dueAt, log });
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => {
        const error = new DOMException(
          `The step did not finish within its timeout of ${timeoutMs} ms.`,
          'TimeoutError',
        );
        reject(error);
        this.abort(error);
      }, timeoutMs);
      void parts.withLogger(log, async () => {
        try {
          const result = await step.work(Object.assign(context, { key, attempt }));
          if (sends.areUnsettled) await sends.settle();
          resolve(result);
        } catch (error) {
          reject(error);
        }
        clearTimeout(timer);
        sends.end();
      });
    });
  }
}
