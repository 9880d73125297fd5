import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { type Message, readMessage } from './client';

export interface Sink {
  readonly received: (Message & { path: string })[];
  /** The path picks the answer: `/status/N`, `/silent` (not noted), `/unanswered`, `/trickle`, `/broken`, `/once-per-connection`, or else 202. */
  url(path: string): string;
}

/** A stand-in for a channel, for the tests of the enclosing `describe`. */
export function useSink(): Sink {
  const received: Sink['received'] = [];
  const used = new WeakSet<object>();
  const server = createServer(
    (request, response) =>
      void readMessage(request).then((message) => {
        const path = request.url!;
        if (path === '/once-per-connection' && used.has(request.socket)) return request.socket.destroy();
        used.add(request.socket);
        if (path === '/silent') return undefined;
        if (path === '/trickle') {
          const drip = setInterval(() => response.write('.'), 200);
          return response.on('close', () => clearInterval(drip));
        }
        received.push({ ...message, path });
        if (path === '/unanswered') return undefined;
        if (path === '/broken') return response.write('half', () => response.destroy());
        const status = /^\/status\/(\d+)$/.exec(path)?.[1];
        return response.writeHead(Number(status ?? 202), { location: '/elsewhere' }).end(status && 'the reason');
      }),
  );
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  beforeEach(() => void received.splice(0));
  afterAll(() => server.close().closeAllConnections());
  return { received, url: (path) => `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}` };
}

/**
 * An address on loopback that this process has just stopped listening on. Its port is below those that the kernel and
 * the other tests give out, so no server gets it later.
 */
export async function closedUrl(): Promise<string> {
  const port = 11_000 + Math.floor(Math.random() * 1000);
  const server = createServer().listen(port, '127.0.0.1');
  try {
    await once(server, 'listening');
  } catch {
    return closedUrl();
  }
  await once(server.close(), 'close');
  return `http://127.0.0.1:${port}/`;
}
