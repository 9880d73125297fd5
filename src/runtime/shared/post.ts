import { type ClientRequest, request as httpRequest, type RequestOptions } from 'node:http';
import { createRequire } from 'node:module';
import { urlToHttpOptions } from 'node:url';
import { connectionPool } from './connection-pool';
import type { Payload } from './payload';
import type { HeaderList } from './refusal';

export interface PostOptions {
  readonly headers: HeaderList;
  readonly payload?: Payload;
  readonly timeoutMs: number;
  /** A longer body fails the request. When not set, the body may have any length, and only its start is kept. */
  readonly maxBytes?: number;
  /** Whether the request may be sent again although the server may have acted on it. */
  readonly isRepeatable?: boolean;
}

export interface Reply {
  readonly status: number;
  readonly contentType?: string;
  readonly body: Buffer;
}

const EXCERPT_BYTES = 500;
/** A Service refuses connections for a moment while its pods change. So does a NetworkPolicy, for a pod that is new. */
const RECONNECT_PAUSES_MS = [25, 100, 400, 500, 1000, 1000, 2000];

const targets = new WeakMap<URL, RequestOptions>();

/**
 * Resolves with the status if it is 2xx. Otherwise rejects with what went wrong, as a clause to follow a colon.
 * Of two headers with one name, the later is sent.
 */
export async function post(
  url: URL,
  headers: HeaderList,
  payload: Payload | undefined,
  timeoutMs: number,
): Promise<number> {
  const reply = await exchange(url, { headers: [...new Map(headers)], payload, timeoutMs, isRepeatable: true });
  if (!isSuccess(reply)) throw new Error(describeReply(reply));
  return reply.status;
}

export function describeReply({ status, body }: Reply): string {
  return `the answer was ${status} ${excerptOf(body)}`.trim();
}

export function isSuccess({ status }: Reply): boolean {
  return status >= 200 && status <= 299;
}

export function excerptOf(body: Buffer): string {
  return body.toString('utf8', 0, EXCERPT_BYTES);
}

/** Posts, and reads the answer to its end. Rejects as `post` does if no whole answer comes. */
export function exchange(url: URL, options: PostOptions): Promise<Reply> {
  const { headers, payload, timeoutMs, maxBytes, isRepeatable } = options;
  // With a string for a body, Node would encode the headers' bytes as UTF-8 once more.
  const body = typeof payload?.body === 'string' ? Buffer.from(payload.body) : payload?.body;
  const lines = ['host', url.host, 'content-length', String(body?.length ?? 0)];
  for (const [name, value] of headers) lines.push(name, value);
  if (payload) lines.push('content-type', payload.contentType);

  return new Promise((resolve, reject) => {
    let outgoing: ClientRequest | undefined;
    let hasFailed = false;
    const fail = (error: Error): void => {
      hasFailed = true;
      clearTimeout(timer);
      outgoing?.destroy();
      // A host with several addresses fails with an AggregateError, whose message is empty.
      reject(error instanceof AggregateError ? error.errors[0] : error);
    };

    const attempt = (refusals: number): void => {
      if (hasFailed) return;
      const request = (outgoing = open(url, lines));
      let isAnswered = false;
      request.on('error', (error: NodeJS.ErrnoException) => {
        const pauseMs = error.code === 'ECONNREFUSED' ? RECONNECT_PAUSES_MS[refusals] : undefined;
        // A failed write shows that the server had closed the connection, and has not read the request.
        const wasUnread = error.syscall === 'write' || error.code === 'EPIPE';
        const mayRepeat = wasUnread || (isRepeatable && error.code === 'ECONNRESET');
        if (pauseMs !== undefined) setTimeout(attempt, pauseMs, refusals + 1);
        else if (request.reusedSocket && !isAnswered && mayRepeat) attempt(refusals);
        else fail(error);
      });
      request.on('response', (response) => {
        isAnswered = true;
        const pieces: Buffer[] = [];
        let size = 0;
        response.on('error', () => fail(new Error('the answer broke off')));
        response.on('data', (piece: Buffer) => {
          if (size < (maxBytes ?? EXCERPT_BYTES)) pieces.push(piece);
          size += piece.length;
          if (size > (maxBytes ?? Infinity)) fail(new RangeError(`the answer is over ${maxBytes} bytes`));
        });
        response.on('end', () => {
          clearTimeout(timer);
          const contentType = response.headers['content-type'];
          resolve({ status: response.statusCode!, contentType, body: Buffer.concat(pieces) });
        });
      });
      request.end(body);
    };
    attempt(0);
    const timer = setTimeout(() => fail(new Error(`no answer came within ${timeoutMs} ms`)), timeoutMs);
  });
}

/** Node sends a list of headers much faster than an object, but then adds none from the URL. */
function open(url: URL, lines: readonly string[]): ClientRequest {
  if (!targets.has(url)) {
    const { hostname, port, path, auth } = urlToHttpOptions(url);
    targets.set(url, { host: hostname, port, path, auth });
  }
  const { host, port, path, auth } = targets.get(url)!;
  const headers = auth ? [...lines, 'authorization', `Basic ${Buffer.from(auth).toString('base64')}`] : lines;
  if (url.protocol === 'http:') {
    return httpRequest({ method: 'POST', host, port, path, headers, agent: connectionPool });
  }
  // TLS costs memory, and addresses in a cluster rarely need it.
  const request: typeof httpRequest = createRequire(__filename)('node:https').request;
  return request({ method: 'POST', host, port, path, headers });
}
