import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { isHandshake, openRequest, responseTo } from './message';
import { tunnel, type Upgraded } from '../../runtime/server/web-sockets';
import { Refusal } from '../../runtime/shared/refusal';

const HOP_BY_HOP = ['connection', 'keep-alive', 'upgrade', 'expect', 'te', 'proxy-connection'];

export interface Forwarding {
  readonly origin: URL;
  readonly target: string;
  /** They replace the request's own. One that is `undefined` is taken out. */
  readonly headers?: IncomingHttpHeaders;
}

/** Streams a request to a server and its answer back, or joins the two by a WebSocket. Rejects only if no answer begins. */
export async function proxy(request: IncomingMessage, response: ServerResponse, to: Forwarding): Promise<void> {
  if (request.socket.destroyed) throw new Refusal(499, 'The caller hung up while it waited.');
  const isWebSocket = isHandshake(request);
  const headers = { ...endToEnd({ ...request.headers, ...to.headers }), ...(isWebSocket && { upgrade: 'websocket' }) };
  const upstream = openRequest(to.origin, to.target, { method: request.method, headers }, isWebSocket);
  const join = (answer: IncomingMessage, server: Upgraded): void => {
    response.statusCode = 101;
    tunnel({ socket: request.socket, afterHead: Buffer.alloc(0) }, answer, server);
  };
  response.once('close', () => upstream.destroy());
  request.pipe(upstream);
  try {
    const answer = await responseTo(upstream, isWebSocket ? join : undefined);
    if (answer.statusCode === 101 && isWebSocket) return;
    if (answer.statusCode === 101) throw new Refusal(502, 'It answered 101, but was asked for no other protocol.');
    // This sends the headers at once. flushHeaders() would encode their bytes as UTF-8 once more.
    response.writeHead(answer.statusCode!, endToEnd(answer.headers)).write(Buffer.alloc(0));
    // Either end may hang up, which the other then sees.
    await pipeline(answer, response).catch(() => undefined);
  } finally {
    // A caller whose body is refused early only reads the answer once it has sent the rest.
    request.unpipe(upstream).resume();
  }
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  return Object.fromEntries(
    Object.entries(headers).filter(([name, value]) => value !== undefined && !HOP_BY_HOP.includes(name)),
  );
}
