import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { onHandshake, type Upgraded, upgradingOnlyWebSockets } from '../../runtime/server/web-sockets';
import type { Answer, Message } from '../../runtime/shared/cloud-event';

export type { Answer, Message };

export const LOOPBACK = '127.0.0.1';
/** Above the runtimes' limit, so that it is they who refuse a request. */
const MAX_HEAD_BYTES = 128 * 1024;

/** The connections of each server that have asked for a WebSocket, which Node then forgets. */
const upgraded = new WeakMap<http.Server, Set<Socket>>();
const IncomingMessage = upgradingOnlyWebSockets(http.IncomingMessage);

/** Adds a request's own target to the path of an origin, leaving it as it was sent. */
export function openRequest(
  origin: URL,
  target: string,
  options: http.RequestOptions,
  asksForWebSocket: boolean = false,
): http.ClientRequest {
  const path = target === '' ? origin.pathname + origin.search : origin.pathname.replace(/\/$/, '') + target;
  // With no agent, a call has its own connection, which no reload can close under it. The server is still asked to
  // keep that open, as one that closed it on refusing a body would break the pipe before its answer was read.
  const headers = { ...options.headers, connection: asksForWebSocket ? 'Upgrade' : 'keep-alive' };
  const own = { agent: false, ...options, path, headers, maxHeaderSize: MAX_HEAD_BYTES };
  return (origin.protocol === 'https:' ? https : http).request(origin, own);
}

/**
 * Node gives a 101 as no response and no error, so a call that waited for one of those would never end.
 * @param onUpgrade Takes over the connection of a 101, which is otherwise closed.
 */
export function responseTo(
  request: http.ClientRequest,
  onUpgrade?: (response: http.IncomingMessage, server: Upgraded) => void,
): Promise<http.IncomingMessage> {
  return new Promise((resolve, reject) => {
    // The listener stays, as an answer may come, and the connection close, before all of the body is written.
    request.on('error', reject).once('response', resolve);
    request.once('upgrade', (response, socket, afterHead) => {
      if (onUpgrade) onUpgrade(response, { socket, afterHead });
      else socket.destroy();
      resolve(response);
    });
  });
}

export async function exchange(
  origin: URL,
  { target = '', method = 'POST', headers, body }: Message & { readonly target?: string; readonly method?: string },
  signal?: AbortSignal,
  agent: http.Agent | false = false,
): Promise<Answer> {
  const request = openRequest(origin, target, {
    method,
    signal,
    agent,
    headers: { ...headers, 'content-length': body.length },
  });
  const response = await responseTo(request.end(body));
  const message = await readMessage(response).finally(() => request.destroy());
  return { status: response.statusCode!, cookies: response.headers['set-cookie'], ...message };
}

export async function readMessage(message: http.IncomingMessage): Promise<Message> {
  const headers = Object.entries(message.headers).map(([name, value]) => [name, [value].flat().join(', ')]);
  return { headers: Object.fromEntries(headers), body: await buffer(message) };
}

/** It does not keep this process alive, so a test that forgets to stop its app still ends. */
export function createLocalServer(listener: http.RequestListener): http.Server {
  const server = http.createServer({ keepAliveTimeout: 0, maxHeaderSize: MAX_HEAD_BYTES, IncomingMessage }, listener);
  const sockets = new Set<Socket>();
  upgraded.set(server, sockets);
  onHandshake(server, (request, response, afterHead) => {
    const { socket } = request;
    sockets.add(socket.once('close', () => sockets.delete(socket)));
    socket.unshift(afterHead);
    listener(request, response);
  });
  return server.on('connection', (socket) => socket.unref()).unref();
}

/** Gives the port, which is a free one for 0. */
export async function listen(server: http.Server, port: number = 0): Promise<number> {
  await once(server.listen(port, LOOPBACK), 'listening');
  return (server.address() as AddressInfo).port;
}

export function isHandshake(request: http.IncomingMessage): boolean {
  return (request as { upgrade?: boolean }).upgrade === true;
}

export async function close(server: http.Server): Promise<void> {
  const closed = new Promise((resolve) => server.close(resolve));
  server.closeAllConnections();
  upgraded.get(server)?.forEach((socket) => socket.destroy());
  await closed;
}

export function originAt(port: number): URL {
  return new URL(`http://${LOOPBACK}:${port}`);
}
