import { connect, ConsumeMessage, Options } from 'amqplib';

const PREFETCH = 512;

/** One consumer, whose messages go on in batches, with one acknowledgement after each. */
export async function read(
  { address, queue }: { address: Options.Connect; queue: string },
  handOver: (bodies: Buffer[]) => Promise<void>,
): Promise<void> {
  const channel = await (await connect(address, { noDelay: true })).createChannel();
  const waiting: ConsumeMessage[] = [];
  let wake = (): void => undefined;
  await channel.prefetch(PREFETCH);
  await channel.consume(queue, (message) => {
    waiting.push(message!);
    wake();
  });
  for (;;) {
    if (waiting.length === 0) await new Promise<void>((resolve) => (wake = resolve));
    const batch = waiting.splice(0, PREFETCH / 2);
    await handOver(batch.map(({ content }) => content));
    channel.ack(batch.at(-1)!, true);
  }
}
