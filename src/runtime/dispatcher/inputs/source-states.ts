import type { ConnectorInputConfig, QueueConfig } from '../../../contract/dispatcher';
import { randomHex } from '../../shared/ids';
import { Refusal } from '../../shared/refusal';
import { JetStreamApiCodes } from '../nats';
import { Metadata } from '../store/layout';
import { hasCode, type Link, unless } from '../store/link';
import type { NatsStore } from '../store/nats-store';
import { storedAfter } from '../store/scan';

/** Of the JetStream's `maxBytes`. It comes out of what its disk has beyond that. */
const SHARE = 1 / 20;
const KEY = /^[\w-]{1,64}$/;
const MAX_VALUE_BYTES = 512 * 1024;
/** JSStreamStoreFailedF. */
const FULL_CODE = 10077;

/** Says whose a state is. */
interface Owner {
  readonly queue: string;
  readonly source: string;
  readonly purpose: string;
}

/** What sources remember over a restart: for each trigger, values by key. CONTRIBUTING.md states the format. */
export class SourceStates {
  private readonly link: Link;
  private readonly stream: string;
  /** By queue. */
  private readonly ids = new Map<string, string>();

  constructor(private readonly store: NatsStore) {
    this.link = store.link;
    this.stream = `${store.link.layout.prefix}_state`;
  }

  public async load(queue: QueueConfig): Promise<Map<string, Buffer>> {
    return this.valuesIn(await this.find(queue));
  }

  /** In their order, so a failure leaves the first few. */
  public async change(queue: QueueConfig, changes: ReadonlyMap<string, Buffer | null>): Promise<void> {
    try {
      const id = this.ids.get(queue.name) ?? (await this.find(queue));
      for (const [key, value] of changes) await this.write(id, key, value);
    } catch (error) {
      // The server may have come back with no data.
      this.ids.delete(queue.name);
      if (!hasCode(error, FULL_CODE)) throw error;
      await this.removeUnused();
      throw new Refusal(507, "The store has no room for what the source must remember. Raise the JetStream's `size`.");
    }
  }

  /** A trigger keeps its state through a new name or a new target, for as long as it reads the same source. */
  private async find({ name, purpose, input }: QueueConfig): Promise<string> {
    await this.ensureStream();
    const own: Owner = { queue: name, source: (input as ConnectorInputConfig).source, purpose };
    const owners = (await this.owners()).filter(([, { source }]) => source === own.source);
    const [id, owner] = owners.find(([, { queue }]) => queue === name) ??
      owners.find(([, other]) => other.purpose === purpose && !this.isInUse(other)) ?? [randomHex()];
    if (JSON.stringify(owner) !== JSON.stringify(own)) await this.write('owner', id, Buffer.from(JSON.stringify(own)));
    const agreed = owner === undefined ? await this.yieldToFirst(id, own) : id;
    this.ids.set(name, agreed);
    return agreed;
  }

  /** Connectors of one trigger that start at once each create a state. The first stands. */
  private async yieldToFirst(id: string, own: Owner): Promise<string> {
    const owners = await this.owners();
    const [first] = owners.find(([, { queue, source }]) => queue === own.queue && source === own.source) ?? [id];
    if (first !== id) await this.write('owner', id, null);
    return first;
  }

  /** The state of a trigger that has left the app waits for a rollback, until its room is needed. */
  private async removeUnused(): Promise<void> {
    for (const [id, owner] of await this.owners()) {
      const mayBeRenamed = this.link.config.queues.some(({ purpose }) => purpose === owner.purpose);
      if (this.isInUse(owner) || mayBeRenamed) continue;
      await this.link.manager.streams.purge(this.stream, { filter: `${this.stream}.${id}.*` });
      await this.write('owner', id, null);
    }
  }

  private isInUse({ queue, source }: Owner): boolean {
    return this.link.config.queues.some(
      ({ name, input }) => name === queue && input?.kind === 'connector' && input.source === source,
    );
  }

  private async owners(): Promise<[string, Owner][]> {
    return [...(await this.valuesIn('owner'))].map(([id, json]) => [id, JSON.parse(json.toString())]);
  }

  private async valuesIn(id: string): Promise<Map<string, Buffer>> {
    const values = new Map<string, Buffer>();
    const place = { stream: this.stream, subject: `${this.stream}.${id}.*` };
    for (let after = 0, message; (message = await storedAfter(this.link, place, after)); after = message.seq) {
      values.set(message.subject.split('.')[2], Buffer.from(message.data));
    }
    return values;
  }

  private async write(id: string, key: string, value: Buffer | null): Promise<void> {
    if (!KEY.test(key) || (value?.length ?? 0) > MAX_VALUE_BYTES) {
      throw new Refusal(400, `A state's key must match ${KEY}, and its value have at most ${MAX_VALUE_BYTES} bytes.`);
    }
    const subject = `${this.stream}.${id}.${key}`;
    if (value === null) await this.link.manager.streams.purge(this.stream, { filter: subject });
    else await this.link.client.publish(subject, value);
  }

  private async ensureStream(): Promise<void> {
    const { stream: name } = this;
    const { manager, config } = this.link;
    const { streams } = this.store;
    const wanted = { max_bytes: Math.floor(config.maxBytes * SHARE), num_replicas: config.replicas };
    const found = await manager.streams.info(name).catch(unless(JetStreamApiCodes.StreamNotFound));
    if (found === undefined) {
      const metadata = { ...streams.metadata, [Metadata.ROLE]: 'state' };
      const lastOfEach = { storage: 'file', max_msgs_per_subject: 1, discard: 'new' } as const;
      await manager.streams.add({ name, subjects: [`${name}.*.*`], ...lastOfEach, ...wanted, metadata });
      return;
    }
    streams.checkOurs(`stream "${name}"`, found.config.metadata);
    // It never shrinks, at which the server would drop values.
    for (const limit of ['max_bytes', 'num_replicas'] as const) {
      if (found.config[limit] < wanted[limit]) await manager.streams.update(name, { [limit]: wanted[limit] });
    }
  }
}
