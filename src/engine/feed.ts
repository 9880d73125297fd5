import type { Input, InputBatch, InputRecord, Ports, Sink } from './ports';
import { partsOf, withinLimits } from './records';
import type { SourceState } from '../contract/connector';

const FIRST_PAUSE_MS = 250;
const MAX_RECONNECT_PAUSE_MS = 10_000;
const MAX_STORE_PAUSE_MS = 1000;
/** A lag that has gone must not keep a function's pods for long. */
const LAG_EVERY_MS = { behind: 1000, level: 5000 };

/**
 * Copies the records of an input into a trigger's queue, in their order. It acknowledges a batch once that is stored,
 * reads nothing while the store takes nothing, and connects again after any failure.
 */
export class Feed {
  public hasConnected = false;
  /** How often the input has failed. */
  public failures = 0;
  public readonly stored = { events: 0, deadLetters: 0 };

  private lag?: number;
  private problem?: string;
  private pauseMs = FIRST_PAUSE_MS;

  constructor(
    private readonly trigger: string,
    private readonly input: Input,
    private readonly sink: Sink,
    private readonly ports: Pick<Ports, 'clock' | 'observer'>,
  ) {}

  public get state(): SourceState {
    return { lag: this.lag, problem: this.problem };
  }

  /** Resolves when it is stopped, the batch in hand is stored or handed back, and the input is closed. */
  public async run(stopping: AbortSignal): Promise<void> {
    const { input, ports } = this;
    while (!stopping.aborted) {
      const session = new AbortController();
      try {
        await input.connect();
        this.hasConnected = true;
        this.problem = undefined;
        void this.followLag(session.signal);
        while (!stopping.aborted) await this.copy(await input.read(stopping), stopping);
      } catch (error) {
        if (!stopping.aborted) this.complain(reasonOf(error));
        this.failures++;
      }
      session.abort();
      this.lag = undefined;
      await input.close().catch(() => undefined);
      await ports.clock.sleep(ports.clock.spread(this.pauseMs), stopping).catch(() => undefined);
      this.pauseMs = Math.min(2 * this.pauseMs, MAX_RECONNECT_PAUSE_MS);
    }
  }

  private async copy(batch: InputBatch, stopping: AbortSignal): Promise<void> {
    const { records, changes } = batch;
    const parts = partsOf(records.map(withinLimits));
    for (const part of parts.slice(0, -1)) await this.store(part, undefined, stopping);
    if (records.length > 0 || changes?.size) await this.store(parts.at(-1)!, changes, stopping);
    await batch.acknowledge();
    this.pauseMs = FIRST_PAUSE_MS;
  }

  /** Waits for as long as the store is full or away. The batch stays unacknowledged upstream meanwhile. */
  private async store(
    records: readonly InputRecord[],
    changes: InputBatch['changes'],
    stopping: AbortSignal,
  ): Promise<void> {
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_STORE_PAUSE_MS)) {
      try {
        await this.sink(records, changes);
        break;
      } catch (error) {
        this.complain(`its records cannot be stored. ${reasonOf(error)}`);
        await this.ports.clock.sleep(pauseMs, stopping);
      }
    }
    this.problem = undefined;
    for (const { problem } of records) this.stored[problem === undefined ? 'events' : 'deadLetters']++;
  }

  private async followLag(session: AbortSignal): Promise<void> {
    while (!session.aborted) {
      const lag = await this.input.lag().catch(() => undefined);
      if (!session.aborted) this.lag = lag;
      await this.ports.clock.sleep(LAG_EVERY_MS[lag ? 'behind' : 'level'], session).catch(() => undefined);
    }
  }

  private complain(reason: string): void {
    if (reason !== this.problem) this.ports.observer.warn(`Cannot read the source of "${this.trigger}"`, { reason });
    this.problem = reason;
  }
}

/** A host with several addresses fails with an AggregateError, whose message is empty. */
function reasonOf(error: unknown): string {
  const { message, errors } = error as Partial<AggregateError>;
  return message || (errors?.length ? reasonOf(errors[0]) : String(error));
}
