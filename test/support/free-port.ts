import { once } from 'node:events';
import { createServer } from 'node:net';

const taken = new Set<number>();

/** Below the range from which the kernel gives out ports, so none is taken while its process is down. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = 12_000 + Math.floor(Math.random() * 18_000);
    const server = createServer().listen(port, '127.0.0.1');
    const isFree = await once(server, 'listening').then(
      () => !taken.has(port),
      () => false,
    );
    await new Promise((resolve) => server.close(resolve));
    if (isFree && taken.add(port)) return port;
  }
}
