import { setTimeout as sleep } from 'node:timers/promises';
import type { ChannelModel, ConfirmChannel, ConsumeMessage } from 'amqplib';
import { Serial } from '../../../../engine/serial';

const [ACCESS_REFUSED, NOT_FOUND] = [403, 404];
const TRY_MS = 20_000;
const FIRST_PAUSE_MS = 1000;
const MAX_PAUSE_MS = 60_000;

export function parkingOf(queue: string): string {
  // A name has at most 255 bytes.
  return `${Buffer.from(queue).toString('utf8', 0, 242)}.too-large`;
}

/**
 * Copies messages that are too large for an event to a queue beside their own, as acknowledging one would destroy the
 * only copy. Each try has a connection of its own, since RabbitMQ blocks one that publishes during an alarm.
 */
export class Parker {
  private readonly turns = new Serial();

  constructor(
    private readonly queue: string,
    private readonly connect: (cut: AbortSignal) => Promise<ChannelModel>,
    private readonly onFailure: (error: Error) => void,
    private readonly closing: AbortSignal,
  ) {}

  /** It tries until it is closed, as a requeue would count towards a delivery limit. */
  public park(message: ConsumeMessage): Promise<void> {
    return this.turns.run(async () => {
      this.closing.throwIfAborted();
      for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, MAX_PAUSE_MS)) {
        try {
          return await this.tryOnce(message);
        } catch (error) {
          if (!this.closing.aborted) this.onFailure(error as Error);
        }
        await sleep(pauseMs, undefined, { signal: this.closing });
      }
    });
  }

  private async tryOnce(message: ConsumeMessage): Promise<void> {
    const late = AbortSignal.timeout(TRY_MS);
    const connection = await this.connect(AbortSignal.any([late, this.closing]));
    connection.on('error', () => undefined);
    try {
      return await copy(connection, this.queue, message);
    } catch (error) {
      throw late.aborted ? new Error('RabbitMQ did not take it in time, as during a memory or disk alarm') : error;
    } finally {
      connection.close().catch(() => undefined);
    }
  }
}

async function copy(connection: ChannelModel, queue: string, message: ConsumeMessage): Promise<void> {
  const parking = parkingOf(queue);
  // A refusal closes the channel, and only its error has the code.
  let refusal: number | undefined;
  const open = async (): Promise<ConfirmChannel> =>
    (await connection.createConfirmChannel()).on('error', (error) => (refusal = (error as { code?: number }).code));
  try {
    // Someone may have declared it with arguments of their own.
    let channel = await open();
    await channel.checkQueue(parking).catch(async (error: unknown) => {
      if (refusal !== NOT_FOUND) throw error;
      channel = await open();
      await channel.assertQueue(parking, { durable: true });
    });
    // RabbitMQ takes `userId` only from that user, and would route a copy to each queue in `CC`.
    const { content, properties } = message;
    const headers = { ...properties.headers, CC: undefined, BCC: undefined };
    const options = { ...properties, headers, persistent: true, expiration: undefined, userId: undefined };
    channel.sendToQueue(parking, content, options);
    await channel.waitForConfirms();
  } catch (error) {
    if (refusal !== ACCESS_REFUSED) throw error;
    throw new Error(`let the user of \`url\` configure "${parking}", and write to the exchange "amq.default"`);
  }
}
