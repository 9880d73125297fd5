import { type IncomingMessage, request as httpRequest } from 'node:http';
import type { AdaptedAnswer, Wire } from '../../server/adapter';
import { tunnel } from '../../server/web-sockets';
import { connectionPool } from '../../shared/connection-pool';

export interface Forwarding {
  readonly host: string;
  readonly port: number;
  readonly headers: Readonly<Record<string, string>>;
  /** Unless the wire streams it. */
  readonly body: Buffer;
  /** Whether an empty answer must be told from one that is slow to begin. */
  readonly awaitsFirstPiece: boolean;
}

const MAX_HEAD_BYTES = 64 * 1024;
/** Up to this size, an answer is read whole and sent with its head in one write. */
const SMALL_ANSWER_BYTES = 64 * 1024;
const OF_ONE_CONNECTION = ['connection', 'keep-alive', 'proxy-connection', 'transfer-encoding', 'upgrade', 'trailer'];
const NOT_SENT = new Set([...OF_ONE_CONNECTION, 'content-length', 'expect', 'http2-settings', 'te']);
const NOT_RETURNED = new Set([...OF_ONE_CONNECTION, 'content-length']);

/**
 * Passes the wire's request to a server. Gives nothing for a WebSocket, or once the call has ended.
 * Rejects if no answer begins.
 */
export function forward(wire: Wire, to: Forwarding): Promise<AdaptedAnswer | undefined> {
  const { request, response, body: upload, webSocket } = wire;
  const { host, port, body } = to;
  return new Promise((resolve, reject) => {
    const outgoing = httpRequest({
      host,
      port,
      method: request.method,
      path: request.url,
      headers: linesOf(wire, to),
      // The pool would count a tunnel as one of its own, which are short-lived.
      agent: webSocket ? false : connectionPool,
      maxHeaderSize: MAX_HEAD_BYTES,
    });
    let answer: IncomingMessage | undefined;
    let isTunnel = false;
    const onCallEnd = (): void => {
      resolve(undefined);
      if (!isTunnel && !(answer?.readableEnded && outgoing.writableEnded)) outgoing.destroy();
      // The caller's connection must get past the rest of a body that the server did not want.
      upload?.unpipe().resume();
    };
    response.on('close', onCallEnd);
    outgoing.on('error', (error: NodeJS.ErrnoException) => {
      // A server that refuses a body may answer, and then close while that is still being sent.
      if (answer) return;
      // A failed write shows that the server had closed a pooled connection, and has not read the request.
      const wasUnread = outgoing.reusedSocket && !upload && (error.syscall === 'write' || error.code === 'EPIPE');
      if (!wasUnread || wire.isAnswered) return reject(error);
      response.off('close', onCallEnd);
      resolve(forward(wire, to));
    });
    outgoing.on('response', (incoming) => void read((answer = incoming), wire, to).then(resolve, reject));
    if (webSocket) {
      outgoing.on('upgrade', (accepted, socket, afterHead) => {
        isTunnel = true;
        if (wire.isAnswered) socket.destroy();
        else tunnel(webSocket.take(), accepted, { socket, afterHead });
        resolve(undefined);
      });
    }
    if (!upload) return void outgoing.end(body.length > 0 ? body : undefined);
    outgoing.flushHeaders();
    upload.pipe(outgoing);
  });
}

/** Node sends a list much faster than an object. */
function linesOf({ request, body: upload, webSocket }: Wire, { headers, body, host, port }: Forwarding): string[] {
  const lines: string[] = [];
  for (const name in headers) if (!NOT_SENT.has(name)) lines.push(name, headers[name]);
  // HTTP/1.0 needs none.
  if (headers.host === undefined) lines.push('host', `${host.includes(':') ? `[${host}]` : host}:${port}`);
  if (webSocket) lines.push('connection', 'Upgrade', 'upgrade', 'websocket');
  const length = upload ? headers['content-length'] : String(body.length);
  if (length === undefined) {
    lines.push('transfer-encoding', 'chunked');
  } else if (length !== '0' || (request.method !== 'GET' && request.method !== 'HEAD')) {
    lines.push('content-length', length);
  }
  return lines;
}

function read(incoming: IncomingMessage, wire: Wire, { awaitsFirstPiece }: Forwarding): Promise<AdaptedAnswer> {
  const { statusCode: status = 0, rawHeaders } = incoming;
  const headers: [string, string][] = [];
  let length: string | undefined;
  for (let index = 0; index < rawHeaders.length; index += 2) {
    const name = rawHeaders[index].toLowerCase();
    if (name === 'content-length') length = rawHeaders[index + 1];
    if (!NOT_RETURNED.has(name)) headers.push([name, rawHeaders[index + 1]]);
  }
  const isHead = wire.request.method === 'HEAD';
  return new Promise((resolve, reject) => {
    incoming.on('error', reject);
    if (status < 200) return void incoming.destroy(new Error(`its status was ${status}`));
    if (!isHead && (Number(length) <= SMALL_ANSWER_BYTES || status === 204 || status === 304)) {
      const pieces: Buffer[] = [];
      incoming.on('data', (piece: Buffer) => pieces.push(piece));
      incoming.on('end', () =>
        resolve({ status, headers, body: pieces.length === 1 ? pieces[0] : Buffer.concat(pieces) }),
      );
      return;
    }
    if (length !== undefined) headers.push(['content-length', length]);
    if (isHead) incoming.resume();
    const streamed = { status, headers, body: piecesOf(incoming, wire) };
    if (!awaitsFirstPiece || isHead) return resolve(streamed);
    incoming.once('end', () => resolve({ status, headers }));
    incoming.once('readable', () => (incoming.readableLength > 0 ? resolve(streamed) : incoming.read()));
  });
}

async function* piecesOf(incoming: IncomingMessage, { request }: Wire): AsyncGenerator<Buffer> {
  try {
    yield* incoming;
  } catch (cause) {
    // Once the caller has gone, it is this side that closes the connection.
    if (!request.socket.destroyed) throw new Error('The program broke its answer off.', { cause });
  }
}
