import { Consumer, Message } from '@platformatic/kafka';
import type { KafkaSourceOptions } from '../../../src';

const BATCH = 1000;

/** The client's own stream, in batches, with a commit after each. */
export async function read(options: KafkaSourceOptions, handOver: (bodies: Buffer[]) => Promise<void>): Promise<void> {
  const { bootstrapServers: bootstrapBrokers, consumerGroup: groupId, topics } = options;
  const consumer = new Consumer({ clientId: 'bare', groupId, bootstrapBrokers, maxWaitTime: 200 });
  process.on('SIGTERM', () => void consumer.close(true).finally(() => process.exit()));
  const stream = await consumer.consume({ topics, mode: 'committed', autocommit: false, maxBytes: 512 * 1024 });
  let batch: Message[] = [];
  for await (const message of stream) {
    if (batch.push(message) < BATCH && stream.readableLength > 0) continue;
    await handOver(batch.map(({ value }) => value));
    await Promise.all([...new Map(batch.map((one) => [one.partition, one])).values()].map((last) => last.commit()));
    batch = [];
  }
}
