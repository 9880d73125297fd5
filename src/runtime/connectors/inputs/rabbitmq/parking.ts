import type { ChannelModel, ConsumeMessage } from 'amqplib';

/**
 * Copies a message that is too large for an event to a queue beside its own, as acknowledging it would destroy the
 * only copy. Gives that queue's name, or nothing if RabbitMQ does not let this user write there.
 */
export async function park(
  connection: ChannelModel,
  queue: string,
  { content, properties }: ConsumeMessage,
): Promise<string | undefined> {
  const parking = `${queue}.too-large`;
  // A refusal closes the channel, so this needs one of its own. It also comes as the rejection of a call.
  const channel = await connection.createConfirmChannel();
  let refusal: unknown;
  channel.on('error', (error) => (refusal = error));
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
    await channel.close();
    return parking;
  } catch (error) {
    if (refusal === undefined) throw error;
    return undefined;
  }
}
