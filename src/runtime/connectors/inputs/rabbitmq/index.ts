import { setTimeout as sleep } from 'node:timers/promises';
import type { Channel, ChannelModel, ConsumeMessage } from 'amqplib';
import { HEARTBEAT_SECONDS, openConnection } from './connection';
import { Parker, parkingOf } from './parking';
import { rabbitMqRecord } from './record';
import { MAX_PREFETCH, Subscription } from './subscription';
import { MAX_EVENT_BYTES } from '../../../../contract/dispatcher';
import type { RabbitMqSettings } from '../../../../contract/inputs/rabbitmq';
import type { Input, InputBatch, InputRecord } from '../../../../engine/ports';
import type { CreateInput, InputHost } from '../../host';
import { Inbox } from '../../shared/inbox';

const CLOSE_MS = 3000;
/** By then RabbitMQ has given up on a silent connection. */
const FORGOTTEN_MS = 3.5 * HEARTBEAT_SECONDS * 1000;

export const createInput: CreateInput<RabbitMqSettings> = (settings, host) => new RabbitMqInput(settings, host);

/** Reads a queue that something else declares. It never requeues, since a quorum queue drops what comes back often. */
class RabbitMqInput implements Input {
  private inbox!: Inbox<ConsumeMessage>;
  private cut!: AbortController;
  private connection?: ChannelModel;
  private channel!: Channel;
  private subscription?: Subscription;
  private parker!: Parker;
  /** The unacknowledged messages that are too large. */
  private large!: Set<ConsumeMessage>;
  /** How many other consumers the queue had when this one last began. */
  private others = 0;
  private closedAt = -Infinity;

  constructor(
    private readonly settings: RabbitMqSettings,
    private readonly host: InputHost,
  ) {}

  public async connect(): Promise<void> {
    const { queue } = this.settings;
    const inbox = (this.inbox = new Inbox());
    const fail = (error?: Error): void => inbox.fail(error ?? new Error('RabbitMQ closed the connection'));
    this.cut = new AbortController();
    this.connection = await openConnection(this.settings, this.host, this.cut.signal);
    this.connection.on('error', fail).on('close', fail);
    this.channel = await this.connection.createChannel();
    this.channel.on('error', fail);
    try {
      // Declaring the queue would fail unless each of its arguments were repeated here.
      this.requireTurn((await this.channel.checkQueue(queue)).consumerCount);
      const subscription = (this.subscription = new Subscription(this.channel, queue, inbox));
      const onFailure = ({ message: reason }: Error): void => {
        this.host.log.warn(`Cannot move a large message to "${parkingOf(queue)}" yet`, { reason });
        subscription.makeRoom().catch(fail);
      };
      this.large = new Set();
      this.parker = new Parker(
        queue,
        (cut) => openConnection(this.settings, this.host, cut),
        onFailure,
        this.cut.signal,
      );
      await subscription.start();
    } catch (error) {
      throw explain(error as Error, queue);
    }
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    const { queue } = this.settings;
    // With half, the rest arrives while these are stored.
    const messages = await this.inbox.take(stopping, MAX_PREFETCH / 2);
    const records: InputRecord[] = [];
    const { large, subscription } = this;
    const settled: ConsumeMessage[] = [];
    for (const message of messages) {
      if (message.content.length > MAX_EVENT_BYTES && !large.has(message)) {
        this.setAside(message);
        continue;
      }
      const record = rabbitMqRecord(queue, message);
      records.push(large.has(message) ? tooLarge(record, parkingOf(queue)) : record);
      settled.push(message);
    }
    const acknowledge = async (): Promise<void> => {
      this.inbox.throwIfFailed();
      if (settled.length === 0) return;
      await subscription!.widenAfter(settled.at(-1)!);
      // Acknowledging all up to the last would include a message that is set aside.
      if (large.size === 0) return this.channel.ack(settled.at(-1)!, true);
      for (const message of settled) {
        this.channel.ack(message);
        large.delete(message);
      }
    };
    return { records, acknowledge };
  }

  public async lag(): Promise<number> {
    return (await this.channel.checkQueue(this.settings.queue)).messageCount + this.inbox.size;
  }

  public async close(): Promise<void> {
    const { connection, channel, subscription } = this;
    this.connection = this.subscription = undefined;
    // The channel first, as closing the connection would overtake its last acknowledgement.
    const inOrder = async (): Promise<void> => {
      await channel?.close().catch(() => undefined);
      await connection?.close().catch(() => undefined);
    };
    await Promise.race([inOrder(), sleep(CLOSE_MS, undefined, { ref: false })]);
    this.cut?.abort();
    if (subscription !== undefined) this.closedAt = performance.now();
  }

  /** Holds the message while others pass it. It is read again once it is parked. */
  private setAside(message: ConsumeMessage): void {
    const { large, inbox } = this;
    large.add(message);
    this.parker.park(message).then(
      () => inbox.put(message),
      (error: Error) => inbox.fail(error),
    );
  }

  /** RabbitMQ may not know yet that the last connection broke. What it holds for that one must be read first. */
  private requireTurn(consumers: number): void {
    if (consumers > this.others && performance.now() - this.closedAt < FORGOTTEN_MS) {
      throw new Error('RabbitMQ still holds messages for the connection that broke');
    }
    this.others = consumers;
  }
}

function tooLarge({ event, place }: InputRecord, parking: string): InputRecord {
  const problem = `its ${event.body.length} bytes are more than ${MAX_EVENT_BYTES}. The message is in the queue "${parking}"`;
  return { event: { ...event, body: Buffer.alloc(0) }, place, problem };
}

function explain(error: Error, queue: string): Error {
  const causes: ReadonlyArray<[mark: string, explanation: string]> = [
    ['NOT_FOUND - no queue', `RabbitMQ has no queue "${queue}" in the virtual host of \`url\`. Declare it first`],
    ['ACCESS_REFUSED - read', `the user of \`url\` may not read the queue "${queue}". Give it that permission`],
    ["'x-priority'", `"${queue}" is a stream, which keeps no place for its readers. Bind a quorum queue beside it`],
  ];
  const found = causes.find(([mark]) => error.message.includes(mark));
  return found ? new Error(found[1]) : error;
}
