import type { Channel, ConsumeMessage } from 'amqplib';
import type { Inbox } from '../../shared/inbox';

export const MAX_PREFETCH = 512;
const MIN_PREFETCH = 16;
const PREFETCH_BYTES = 16 * 1024 * 1024;

/**
 * Consumes a queue into an inbox. RabbitMQ limits only the number of messages under way, so a run of large ones could
 * exhaust the memory, at each start again, until a quorum queue drops them. So this takes one message at a time while
 * they are redelivered, and then as many as fit if they are like the next.
 */
export class Subscription {
  private prefetch = 1;
  private consumerTag?: string;

  constructor(
    private readonly channel: Channel,
    private readonly queue: string,
    private readonly inbox: Inbox<ConsumeMessage>,
  ) {}

  public async start(): Promise<void> {
    await this.channel.prefetch(this.prefetch);
    // 0 is the default. A stream refuses any priority, and must be refused, as it keeps no place for its readers.
    ({ consumerTag: this.consumerTag } = await this.channel.consume(this.queue, this.onMessage, { priority: 0 }));
  }

  /** Call it before the message is acknowledged. */
  public async widenAfter({ content, fields }: ConsumeMessage): Promise<void> {
    const fitting = Math.min(Math.floor(PREFETCH_BYTES / content.length), MAX_PREFETCH);
    if (this.prefetch === 1 && fitting >= MIN_PREFETCH && !fields.redelivered) await this.widen(fitting);
  }

  /** Lets others pass a message that must be held for long. */
  public async makeRoom(): Promise<void> {
    if (this.prefetch === 1) await this.widen(MIN_PREFETCH);
  }

  /**
   * A consumer's prefetch cannot change. The old one gets nothing more before its message is acknowledged, so the
   * order holds. It goes last, as a queue may be set to delete itself when it has no consumer.
   */
  private async widen(prefetch: number): Promise<void> {
    const old = this.consumerTag!;
    this.prefetch = prefetch;
    await this.start();
    await this.channel.cancel(old);
  }

  private readonly onMessage = (message: ConsumeMessage | null): void => {
    if (message !== null) {
      this.inbox.put(message);
    } else {
      this.inbox.fail(new Error(`RabbitMQ ended the consumer, as it does when the queue "${this.queue}" is deleted`));
    }
  };
}
