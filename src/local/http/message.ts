import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export interface Message {
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly body: Buffer;
}

export interface Answer extends Message {
  readonly status: number;
}

export const LOOPBACK = '127.0.0.1';

/** Adds a request's own target to the path of an origin, leaving it as it was sent. */
export function openRequest(origin: URL, target: string, options: http.RequestOptions): http.ClientRequest {
  const path = target === '' ? origin.pathname + origin.search : origin.pathname.replace(/\/$/, '') + target;
  // A connection that is not kept cannot be closed under a later call by a reload.
  return (origin.protocol === 'https:' ? https : http).request(origin, { ...options, path, agent: false });
}

export async function exchange(
  origin: URL,
  { target = '', method = 'POST', headers, body }: Message & { readonly target?: string; readonly method?: string },
  signal?: AbortSignal,
): Promise<Answer> {
  const request = openRequest(origin, target, {
    method,
    signal,
    headers: { ...headers, 'content-length': body.length },
  });
  // An answer may come, and the connection close, before all of the body is written.
  request.on('error', () => undefined).end(body);
  const [response] = (await once(request, 'response')) as [http.IncomingMessage];
  return { status: response.statusCode!, ...(await readMessage(response)) };
}

export async function readMessage(message: http.IncomingMessage): Promise<Message> {
  const headers = Object.entries(message.headers).map(([name, value]) => [name, [value].flat().join(', ')]);
  return { headers: Object.fromEntries(headers), body: await buffer(message) };
}

/** Gives the port, which is a free one for 0. */
export async function listen(server: http.Server, port: number = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

export async function close(server: http.Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  await closed;
}

export function originAt(port: number): URL {
  return new URL(`http://${LOOPBACK}:${port}`);
}
