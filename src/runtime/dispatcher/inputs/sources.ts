import { NatsInput } from './nats-input';
import { Reports } from './reports';
import { SourceStates } from './source-states';
import { CHANGES_FAILED_STATUS, connectorPath, type SourceState } from '../../../contract/connector';
import type { QueueConfig } from '../../../contract/dispatcher';
import { Feed } from '../../../engine/feed';
import type { Ports } from '../../../engine/ports';
import { storeRecords } from '../../../engine/records';
import type { RecordsMessage } from '../../../engine/records-message';
import { Refusal } from '../../shared/refusal';
import { SetupError } from '../setup-error';
import type { NatsStore } from '../store/nats-store';

/** What fills a dispatcher's queues from outside: the NATS streams that it reads itself, and connectors. */
export class Sources {
  /** A stream that will never be read must fail the rollout. One that is only not there yet is waited for. */
  public static async open(store: NatsStore, host: Pick<Ports, 'clock' | 'observer'>): Promise<Sources> {
    const sources = new Sources({ ...host, store });
    for (const queue of store.link.config.queues) {
      if (queue.input?.kind === 'connector') sources.byPath.set(connectorPath(queue.name, queue.input.source), queue);
      if (queue.input?.kind !== 'nats') continue;
      const input = new NatsInput(queue, queue.input, store);
      sources.feeds.set(queue.name, new Feed(queue.name, input, (records) => sources.store(queue, { records }), host));
      await input.ensureConsumer().catch((error: unknown) => {
        if (error instanceof SetupError) throw error;
      });
    }
    await sources.states.noteDepartures();
    return sources;
  }

  public readonly reports: Reports;
  public readonly states: SourceStates;

  private readonly feeds = new Map<string, Feed>();
  private readonly byPath = new Map<string, QueueConfig>();

  private constructor(private readonly ports: Pick<Ports, 'observer'> & { readonly store: NatsStore }) {
    this.reports = new Reports(ports.store.link);
    this.states = new SourceStates(ports.store);
  }

  /** Resolves when it is stopped, and what it was reading is stored or handed back. */
  public async run(stopping: AbortSignal): Promise<void> {
    await Promise.all([...this.feeds.values()].map((feed) => feed.run(stopping)));
  }

  public stateOf(queue: string): SourceState | undefined {
    return this.feeds.get(queue)?.state ?? this.reports.stateOf(queue);
  }

  public queueAt(path: string): QueueConfig {
    const queue = this.byPath.get(path);
    if (queue !== undefined) return queue;
    throw new Refusal(404, 'The dispatcher has no trigger with this source. If it is new, that is still rolling out.');
  }

  /** The changes come last, so a source never remembers a record that was not stored. */
  public async store(queue: QueueConfig, { records, changes }: RecordsMessage): Promise<void> {
    await storeRecords(this.ports, queue, records);
    if (!changes?.size) return;
    await this.states.change(queue, changes).catch(({ message }: Error) => {
      throw new Refusal(CHANGES_FAILED_STATUS, message);
    });
  }
}
