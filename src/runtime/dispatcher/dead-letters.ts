import { decode } from './format';
import type { StoredMsg } from './nats';
import type { Store } from './store';
import type { DeadLetter, DeadLetterSelection, DispatcherConfig } from '../../contract/dispatcher';
import { toStructuredMessage } from '../shared/cloud-event';
import { derivedId } from '../shared/ids';
import { Refusal } from '../shared/refusal';

const PAGE_BYTES = 4 * 1024 * 1024;
const PAGE_LENGTH = 200;
const REDRIVES_AT_ONCE = 16;

/** The events that were given up on. An id is the name of the `JetStream`, and then a sequence number. */
export class DeadLetters {
  constructor(
    private readonly store: Store,
    private readonly config: DispatcherConfig,
  ) {}

  /** Some of them, oldest first, from the one after the id `after`. An empty page is the last. */
  public async page(selection: DeadLetterSelection, after?: string): Promise<DeadLetter[]> {
    const page: DeadLetter[] = [];
    let bytes = 0;
    for await (const message of this.select(selection, after === undefined ? 0 : this.sequenceOf(after))) {
      page.push(this.present(message));
      if ((bytes += message.data.length) > PAGE_BYTES || page.length === PAGE_LENGTH) break;
    }
    return page;
  }

  /** Puts each back in the queue of the trigger that failed, with all its tries. Those of a trigger that is gone stay. */
  public async redrive(selection: DeadLetterSelection): Promise<{ count: number; skipped: number }> {
    const { layout } = this.store;
    const totals = { count: 0, skipped: 0 };
    const messages = this.select(selection);
    const work = async (): Promise<void> => {
      for await (const message of messages) {
        const queue = layout.queueOf(message.subject);
        if (!this.config.queues.some(({ name }) => name === queue)) {
          totals.skipped++;
          continue;
        }
        // A new id, or the server would take it for a repeat. It is the same if this is cut short and done again.
        const id = derivedId(['redrive', message.seq, message.timestamp]);
        await this.store.write(layout.queue(queue), decode({ headers: message.header, data: message.data }).event, id);
        await this.remove(message);
        totals.count++;
      }
    };
    await Promise.all(Array.from({ length: REDRIVES_AT_ONCE }, work));
    return totals;
  }

  public async purge(selection: DeadLetterSelection): Promise<{ count: number }> {
    const { manager, layout } = this.store;
    const { ids, trigger } = selection;
    let count = 0;
    if (ids !== undefined) {
      for await (const message of this.select(selection)) count += Number(await this.remove(message));
      return { count };
    }
    count = (await manager.streams.purge(layout.deadStream, { filter: layout.dead(trigger ?? '*').subject })).purged;
    if (trigger !== undefined && !this.config.queues.some(({ name }) => name === trigger)) {
      count += await this.purgeQueue(trigger);
    }
    return { count };
  }

  /** Nothing reads the queue of a trigger that is gone, so this is the one way to be rid of it. */
  private async purgeQueue(queue: string): Promise<number> {
    const { manager, layout, usage } = this.store;
    await usage.read();
    const found = usage.streams.find(({ config }) => config.name === layout.queue(queue).stream);
    const { purged } = await manager.streams.purge(layout.waitingStream, { filter: layout.waiting(queue).subject });
    if (found !== undefined) await manager.streams.delete(found.config.name);
    return purged + (found?.state.messages ?? 0);
  }

  private async *select({ ids, trigger }: DeadLetterSelection, after = 0): AsyncGenerator<StoredMsg> {
    const { manager, layout } = this.store;
    const stream = layout.deadStream;
    if (ids !== undefined) {
      const sequences = [...new Set(ids.map((id) => this.sequenceOf(id)))].sort((a, b) => a - b);
      for (const seq of sequences.filter((one) => one > after)) {
        const message = await manager.streams.getMessage(stream, { seq });
        if (message) yield message;
      }
      return;
    }
    // What fails again during a redrive must not be taken again.
    const last = (await manager.streams.info(stream)).state.last_seq;
    for (let seq = after + 1; seq <= last;) {
      // The server takes `next_by_subj` here, though the client's types have it only for direct gets.
      const request = { seq, next_by_subj: layout.dead(trigger ?? '*').subject };
      const message = await manager.streams.getMessage(stream, request);
      if (!message || message.seq > last) return;
      yield message;
      seq = message.seq + 1;
    }
  }

  private remove({ seq }: StoredMsg): Promise<boolean> {
    return this.store.manager.streams.deleteMessage(this.store.layout.deadStream, seq, false);
  }

  private sequenceOf(id: string): number {
    const [, name, sequence] = /^(.+)-([1-9]\d{0,14})$/.exec(id) ?? [];
    if (name !== this.config.name) {
      throw new Refusal(400, `"${id}" is no id of a dead letter of "${this.config.name}".`);
    }
    return Number(sequence);
  }

  private present({ seq, subject, time, header, data }: StoredMsg): DeadLetter {
    const { event, marks } = decode({ headers: header, data });
    return {
      id: `${this.config.name}-${seq}`,
      trigger: this.store.layout.queueOf(subject),
      time: time.toISOString(),
      attempts: marks.attempts ?? 0,
      status: marks.status,
      reason: marks.reason ?? '',
      event: JSON.parse(toStructuredMessage(event).body.toString()),
    };
  }
}
