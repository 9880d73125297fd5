import type { ServerResponse } from 'node:http';
import type { Answer } from './answer';
import { Chunks } from './chunks';
import type { DirectRequest } from './direct-request';
import type { HttpRequest } from './handler';
import { type HeaderList, Refusal } from './refusal';

const NO_BODY = Buffer.alloc(0);

/** Sees a response as it is sent. */
export interface Tap {
  onHeaders(headers: HeaderList): void;
  onPiece(piece: string | Uint8Array): void;
}

/** One request and its response, on the wire. */
export class Exchange {
  public readonly method: string;
  public readonly path: string;
  public readonly rawQuery: string;
  public readonly headers: HttpRequest['headers'];
  /** Added to whatever is sent, errors included, so that a browser may read those too. */
  public corsHeaders: HeaderList = [];
  public tap?: Tap;
  private isClosed = false;

  constructor(
    private readonly request: DirectRequest,
    private readonly response: ServerResponse,
    private readonly server: { readonly isDraining: boolean },
  ) {
    const { method = 'GET', url = '/', headers } = request;
    const queryStart = url.indexOf('?');
    this.method = method;
    this.path = queryStart < 0 ? url : url.slice(0, queryStart);
    this.rawQuery = queryStart < 0 ? '' : url.slice(queryStart + 1);
    // The one header that Node gives as an array.
    const cookies = headers['set-cookie'];
    this.headers = (cookies ? { ...headers, 'set-cookie': cookies.join(', ') } : headers) as HttpRequest['headers'];
  }

  /** Whether it is too late to send another answer. */
  public get isAnswered(): boolean {
    return this.isClosed || this.response.headersSent;
  }

  /** Calls back when the response has left the process, or the connection has closed without it. */
  public onClose(listener: (wasSent: boolean) => void): void {
    this.response.on('close', () => {
      this.isClosed = true;
      listener(this.response.writableFinished);
    });
  }

  /** Calls one of the two, or neither if the request is answered or its connection closes first. */
  public readBody(maxBytes: number, onBody: (body: Buffer) => void, onRefusal: (refusal: Refusal) => void): void {
    const { 'content-length': length = '0', 'transfer-encoding': framing, expect } = this.headers;
    if (length === '0' && framing === undefined) return onBody(NO_BODY);
    const refusal = Number(length) > maxBytes ? tooLarge(maxBytes) : unsupportedCoding(this.headers);
    if (refusal) return onRefusal(refusal);
    if (expect !== undefined && this.request.httpVersion === '1.1') this.response.writeContinue();

    const pieces: Buffer[] = [];
    let size = 0;
    // After a 413 the rest is still read, and dropped, or the client might never see the answer.
    this.request.onPiece = (piece) => {
      // Node keeps a connection's last request, which must not keep its body.
      if (piece === null || this.isAnswered) this.request.onPiece = undefined;
      if (this.isAnswered) return;
      if (piece === null) {
        onBody(pieces.length === 1 ? pieces[0] : Buffer.concat(pieces));
      } else if ((size += piece.length) > maxBytes) {
        onRefusal(tooLarge(maxBytes));
      } else {
        pieces.push(piece);
      }
    };
  }

  /** Returns a promise only for a streamed body. Does nothing once there has been an answer. */
  public send({ status, headers, body }: Answer): Promise<void> | undefined {
    if (this.isAnswered) return body instanceof Chunks ? body.cancel() : undefined;
    const lines: string[] = [];
    const sent =
      this.corsHeaders.length === 0
        ? headers
        : [...headers.filter(([name]) => !name.startsWith('access-control-')), ...this.corsHeaders];
    for (const [name, value] of sent) lines.push(name, value);
    this.tap?.onHeaders(sent);
    // A 408 leaves half a request on the connection.
    if (this.server.isDraining || status === 408) lines.push('connection', 'close');

    if (body instanceof Chunks) return this.stream(status, lines, body);
    const hasLength = status !== 204 && status !== 304;
    if (hasLength) lines.push('content-length', String(Buffer.byteLength(body ?? '')));
    this.response.writeHead(status, lines).end(body);
    if (hasLength && this.method !== 'HEAD') this.tap?.onPiece(body ?? '');
    return undefined;
  }

  /** The only way to tell a client that a response already begun is incomplete. */
  public breakOff(): void {
    // Node holds writes back until the next tick, and would drop them.
    setImmediate(() => this.response.destroy());
  }

  private async stream(status: number, lines: string[], chunks: Chunks): Promise<void> {
    const { response } = this;
    let resume: (() => void) | undefined;
    response.on('drain', () => resume?.());
    response.on('close', () => {
      resume?.();
      void chunks.cancel();
    });
    response.writeHead(status, lines).flushHeaders();
    while (this.method !== 'HEAD' && !this.isClosed) {
      const chunk = await chunks.next();
      if (chunk === undefined || this.isClosed) break;
      this.tap?.onPiece(chunk);
      if (!response.write(chunk)) await new Promise<void>((resolve) => (resume = resolve));
    }
    response.end();
  }
}

function tooLarge(maxBytes: number): Refusal {
  return new Refusal(
    413,
    `The body is larger than ${maxBytes} bytes. Send less, or raise the function's body size limit.`,
  );
}

function unsupportedCoding(headers: HttpRequest['headers']): Refusal | undefined {
  const { 'transfer-encoding': framing = 'chunked', 'content-encoding': coding = 'identity' } = headers;
  if (framing.toLowerCase() !== 'chunked') return new Refusal(400, 'The only Transfer-Encoding supported is chunked.');
  if (coding.toLowerCase() === 'identity') return undefined;
  return new Refusal(415, `Content-Encoding "${coding}" is not supported. Send the body uncompressed.`);
}
