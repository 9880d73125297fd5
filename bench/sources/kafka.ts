import { join } from 'node:path';
import { Contest } from './harness';
import { KafkaBroker } from '../../test/sources/kafka/broker';

export default async function prepare(): Promise<Contest> {
  const broker = await KafkaBroker.start();
  const topic = await broker.createTopic(4);
  return {
    upstream: topic.upstream(() => ({ fromBeginning: true, ordered: false })),
    bare: { file: join(__dirname, 'bare/kafka.ts'), settings: topic.options() },
    stop: () => broker.stop(),
  };
}
