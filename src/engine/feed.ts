import type { Input, InputBatch, Ports, Sink } from './ports';
import { partsOf, withinLimits } from './records';
import type { SourceState } from '../contract/connector';
import { Refusal } from '../runtime/shared/refusal';

const FIRST_PAUSE_MS = 250;
const MAX_RECONNECT_PAUSE_MS = 10_000;
const MAX_STORE_PAUSE_MS = 1000;
/** About ten seconds of tries. In a rollout, only some dispatchers may know a queue. */
const UNKNOWN_QUEUE_TRIES = 12;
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
  private isQueueUnknown = false;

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
      await this.waitForQueue(stopping);
      await ports.clock.sleep(ports.clock.spread(this.pauseMs), stopping).catch(() => undefined);
      this.pauseMs = Math.min(2 * this.pauseMs, MAX_RECONNECT_PAUSE_MS);
    }
  }

  private async copy(batch: InputBatch, stopping: AbortSignal): Promise<void> {
    const { records, changes, withdrawn } = batch;
    const parts = records.length > 0 || changes?.size ? partsOf(records.map(withinLimits)) : [];
    for (const part of parts) {
      const isLast = part === parts.at(-1);
      const isStored = await this.store({ records: part, changes: isLast ? changes : undefined, withdrawn }, stopping);
      this.problem = undefined;
      if (!isStored) return;
    }
    await batch.acknowledge();
    this.pauseMs = FIRST_PAUSE_MS;
  }

  /**
   * Waits for as long as the store is full or away. The batch stays unacknowledged upstream meanwhile.
   *
   * @returns False if it was withdrawn first.
   */
  private async store(
    { records, changes, withdrawn }: Omit<InputBatch, 'acknowledge'>,
    stopping: AbortSignal,
  ): Promise<boolean> {
    let unknownTries = 0;
    for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_STORE_PAUSE_MS)) {
      if (withdrawn?.aborted) return false;
      try {
        await this.sink(records, changes);
        break;
      } catch (error) {
        const reason = `its records cannot be stored. ${reasonOf(error)}`;
        if (error instanceof Refusal && error.status === 404 && ++unknownTries === UNKNOWN_QUEUE_TRIES) {
          this.isQueueUnknown = true;
          throw new Error(reason);
        }
        this.complain(reason);
        await this.ports.clock.sleep(pauseMs, stopping);
      }
    }
    for (const { problem } of records) this.stored[problem === undefined ? 'events' : 'deadLetters']++;
    return true;
  }

  /** The input stays closed meanwhile. If the trigger was renamed, it would keep records from its successor. */
  private async waitForQueue(stopping: AbortSignal): Promise<void> {
    while (this.isQueueUnknown && !stopping.aborted) {
      try {
        await this.sink([]);
        this.isQueueUnknown = false;
      } catch {
        await this.ports.clock.sleep(MAX_STORE_PAUSE_MS, stopping).catch(() => undefined);
      }
    }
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
