import type { ChannelModel, ConsumeMessage } from 'amqplib';

/**
 * Copies a message that is too large for an event to a queue beside its own, as acknowledging it would destroy the
 * only copy. Gives that queue's name, or nothing if it cannot, as when this user may not write there.
 */
export async function park(
  connection: ChannelModel,
  queue: string,
  { content, properties }: ConsumeMessage,
): Promise<string | undefined> {
  const parking = `${queue}.too-large`;
  // A refusal closes the channel, so this needs one of its own. It also comes as the rejection of a call.
  const channel = await connection.createConfirmChannel();
  channel.on('error', () => undefined);
  try {
    await channel.assertQueue(parking, { durable: true });
    // RabbitMQ takes `userId` only from that user, and would route a copy to each queue in `CC`.
    const headers = { ...properties.headers, CC: undefined, BCC: undefined };
    channel.sendToQueue(parking, content, {
      ...properties,
      headers,
      persistent: true,
      expiration: undefined,
      userId: undefined,
    });
    await channel.waitForConfirms();
    return parking;
  } catch {
    // If the connection broke, the message cannot be rejected either, and comes again.
    return undefined;
  } finally {
    await channel.close().catch(() => undefined);
  }
}
