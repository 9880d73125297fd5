import { identityOf } from './identity';
import type { Input, Ports } from './ports';
import { repeatUntil } from './repeat';
import type { QueueConfig } from '../contract/dispatcher';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { Refusal } from '../runtime/shared/refusal';

const STORE_AGAIN_MS = 1000;

/** Copies the records of an input into a trigger's queue, and connects again whenever that fails. */
export class Feed {
  /** Why the input cannot be read now. */
  public problem?: string;

  constructor(
    private readonly queue: QueueConfig,
    public readonly input: Input,
    private readonly ports: Ports,
  ) {}

  public run(stopping: AbortSignal): Promise<void> {
    const read = async (): Promise<void> => {
      await this.input.connect();
      this.problem = undefined;
      await this.input.read((batch) => this.store(batch, stopping), stopping);
    };
    const failure = `Cannot read the source of "${this.queue.name}"`;
    return repeatUntil(this.ports, stopping, failure, read, (reason) => (this.problem = reason));
  }

  private async store(batch: readonly CloudEvent[], stopping: AbortSignal): Promise<void> {
    const { store, clock } = this.ports;
    const { name: queue } = this.queue;
    const entries = batch.map((event) => ({ queue, shelf: 'due', event, id: identityOf(queue, event) }) as const);
    for (;;) {
      try {
        return void (await store.add(entries, 'new'));
      } catch (error) {
        if (error instanceof Refusal && error.status >= 500) {
          await clock.sleep(STORE_AGAIN_MS, stopping);
        } else {
          this.problem = `a record cannot be stored: ${(error as Error).message}`;
          throw error;
        }
      }
    }
  }
}
