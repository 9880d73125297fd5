import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Site, type SiteOptions } from './site';

export interface ConsoleServer {
  /** The token is in its fragment, which a browser sends nowhere. */
  readonly url: string;
  close(): Promise<void>;
}

const LOOPBACK = '127.0.0.1';

/** Serves the console on loopback, to whoever has its address. */
export async function serveConsole(options: Omit<SiteOptions, 'token'> & { port: number }): Promise<ConsoleServer> {
  const token = randomBytes(32).toString('base64url');
  const site = new Site({ ...options, token });
  const server = createServer((request, response) => void site.serve(request, response, request.url!));
  await once(server.listen(options.port, LOOPBACK), 'listening');
  return {
    url: `http://${LOOPBACK}:${(server.address() as AddressInfo).port}/#token=${token}`,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
