import { join } from 'node:path';
import { Contest } from './harness';
import { PASSWORD, RabbitMq, rabbitMqUpstream } from '../../test/sources/support/rabbitmq';

export default async function prepare(): Promise<Contest> {
  const server = await RabbitMq.launch();
  const queue = await server.declare('bench');
  const address = { hostname: '127.0.0.1', port: server.port, username: 'admin', password: PASSWORD };
  return {
    upstream: await rabbitMqUpstream(server, queue),
    bare: { file: join(__dirname, 'bare/rabbitmq.ts'), settings: { address, queue } },
    stop: () => server.stop(),
  };
}
