import { isDeepStrictEqual } from 'node:util';
import type { ConnectorInputConfig, QueueConfig } from '../../../contract/dispatcher';
import { randomHex } from '../../shared/ids';
import { Refusal } from '../../shared/refusal';
import { JetStreamApiCodes, type StoredMsg } from '../nats';
import { Metadata } from '../store/layout';
import { hasCode, type Link, unless } from '../store/link';
import type { NatsStore } from '../store/nats-store';
import { ignoreFull, isConflict, writeFenced } from '../store/persist';
import { storedAfter } from '../store/scan';

/** Of the JetStream's `maxBytes`. It comes out of what its disk has beyond that. */
const SHARE = 1 / 20;
const KEY = /^[\w-]{1,64}$/;
const MAX_VALUE_BYTES = 512 * 1024;
/** JSStreamStoreFailedF. */
const FULL_CODE = 10077;
/** How long the connector of a trigger that replaces another may take to start. */
const HANDOVER_MS = 15 * 60_000;

/** Says whose a state is. */
interface Owner {
  readonly queue: string;
  readonly source: string;
  readonly purpose: string;
  /** When its trigger left the app. */
  readonly leftAt?: number;
}

interface Claim {
  readonly id: string;
  readonly owner: Owner;
  readonly sequence: number;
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
    const messages = await this.messagesIn(await this.find(queue));
    return new Map([...messages].map(([key, { data }]) => [key, Buffer.from(data)]));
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

  /** Dates the states whose triggers have left the app, so that only a prompt successor takes one over. */
  public async noteDepartures(): Promise<void> {
    for (const claim of (await this.claims().catch(unless(JetStreamApiCodes.StreamNotFound))) ?? []) {
      const { leftAt, ...owner } = claim.owner;
      const hasLeft = !this.isInUse(owner);
      if (hasLeft === (leftAt !== undefined)) continue;
      await this.assign(claim, hasLeft ? { ...owner, leftAt: this.link.now() } : owner).catch(ignoreFull);
    }
  }

  /** A trigger keeps its state through any edit, for as long as it reads the same source. */
  private async find(queue: QueueConfig): Promise<string> {
    await this.ensureStream();
    const { source, fromBeginning } = queue.input as ConnectorInputConfig;
    const own: Owner = { queue: queue.name, source, purpose: queue.purpose };
    const claims = (await this.claims()).filter(({ owner }) => owner.source === source);
    const found =
      claims.find(({ owner }) => owner.queue === own.queue) ??
      claims.find(({ owner }) => owner.purpose === own.purpose && !this.isInUse(owner)) ??
      claims.find(({ owner }) => !fromBeginning && this.awaitsSuccessor(owner));
    if (found && !isDeepStrictEqual(found.owner, own) && !(await this.assign(found, own))) return this.find(queue);
    const id = found?.id ?? (await this.create(own));
    this.ids.set(own.queue, id);
    return id;
  }

  /** Connectors of one trigger that start at once each create a state. The first stands. */
  private async create(own: Owner): Promise<string> {
    const id = randomHex();
    await this.assign({ id, sequence: 0 }, own);
    const claims = await this.claims();
    const first = claims.find(({ owner }) => owner.queue === own.queue && owner.source === own.source)?.id ?? id;
    if (first !== id) await this.write('owner', id, null);
    return first;
  }

  /** @returns False if someone else has changed the claim since it was read. */
  private async assign({ id, sequence }: Omit<Claim, 'owner'>, owner: Owner): Promise<boolean> {
    try {
      await writeFenced(this.link, `${this.stream}.owner.${id}`, Buffer.from(JSON.stringify(owner)), sequence);
      return true;
    } catch (error) {
      if (isConflict(error)) return false;
      throw error;
    }
  }

  /** The state of a trigger that has left the app waits for a rollback, until its room is needed. */
  private async removeUnused(): Promise<void> {
    for (const { id, owner } of await this.claims()) {
      if (this.isDeclared(owner)) continue;
      await this.link.manager.streams.purge(this.stream, { filter: `${this.stream}.${id}.*` });
      await this.write('owner', id, null);
    }
  }

  private awaitsSuccessor(owner: Owner): boolean {
    return this.link.now() - (owner.leftAt ?? 0) < HANDOVER_MS && !this.isDeclared(owner);
  }

  /** Whether its trigger is in the app, under any name. */
  private isDeclared(owner: Owner): boolean {
    return this.isInUse(owner) || this.link.config.queues.some(({ purpose }) => purpose === owner.purpose);
  }

  private isInUse({ queue, source }: Owner): boolean {
    return this.link.config.queues.some(
      ({ name, input }) => name === queue && input?.kind === 'connector' && input.source === source,
    );
  }

  private async claims(): Promise<Claim[]> {
    const messages = await this.messagesIn('owner');
    return [...messages].map(([id, message]) => ({ id, owner: message.json<Owner>(), sequence: message.seq }));
  }

  private async messagesIn(id: string): Promise<Map<string, StoredMsg>> {
    const messages = new Map<string, StoredMsg>();
    const place = { stream: this.stream, subject: `${this.stream}.${id}.*` };
    for (let after = 0, message; (message = await storedAfter(this.link, place, after)); after = message.seq) {
      messages.set(message.subject.split('.')[2], message);
    }
    return messages;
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
