import type { ServerResponse } from 'node:http';
import type { Readable } from 'node:stream';
import type { Tap, Wire } from './adapter';
import type { Answer } from './answer';
import { Chunks } from './chunks';
import type { DirectRequest } from './direct-request';
import { headCost } from './parsing-cost';
import type { WebSocketCall } from './web-socket-call';
import type { HttpRequest } from '../shared/handler';
import { type HeaderList, Refusal } from '../shared/refusal';

export type Piece = string | Uint8Array;

const SMALL_RESPONSE_BYTES = 64 * 1024;
const LINGER_MS = 5000;
/** Node drops the headers past this many without a word. */
const MAX_HEADERS = 1000;

/**
 * After a request for an upgrade, Node's parser skips the rest of that packet and starts afresh with the next
 * (onParserExecuteCommon in lib/_http_server.js). Where a later request begins is then a matter of chance.
 */
const askedToUpgrade = new WeakSet<object>();

/** One request and its response, on the wire. */
export class Exchange implements Wire {
  public readonly method: string;
  public readonly path: string;
  public readonly rawQuery: string;
  public headers: HttpRequest['headers'];
  /** Added to whatever is sent, errors included, so that a browser may read those too. */
  public corsHeaders: HeaderList = [];
  public tap?: Tap;
  public call!: Wire['call'];
  public body?: Readable;
  /** Is told of each piece that leaves much of the response waiting for its caller. */
  public unsent?: { hold(exchange: Exchange, piece: Piece, isLast: boolean): void };
  public readonly hasBody: boolean;
  public isHandedOver = false;
  public isFailureLogged = false;
  private isClosed = false;
  private isBodyAskedFor = false;

  constructor(
    public readonly request: DirectRequest,
    public readonly response: ServerResponse,
    private readonly server: { readonly isDraining: boolean },
    public readonly webSocket?: WebSocketCall,
  ) {
    const { method = 'GET', url = '/', headers } = request;
    const queryStart = url.indexOf('?');
    this.method = method;
    this.path = queryStart < 0 ? url : url.slice(0, queryStart);
    this.rawQuery = queryStart < 0 ? '' : url.slice(queryStart + 1);
    // The one header that Node gives as an array.
    const cookies = headers['set-cookie'];
    this.headers = (cookies ? { ...headers, 'set-cookie': cookies.join(', ') } : headers) as HttpRequest['headers'];
    this.hasBody = (headers['content-length'] ?? '0') !== '0' || headers['transfer-encoding'] !== undefined;
  }

  public get isDraining(): boolean {
    return this.server.isDraining;
  }

  public get headCost(): number {
    return headCost(this.request.rawHeaders, this.request.url ?? '');
  }

  /** The bytes of the response that the caller has yet to take. */
  public get unsentBytes(): number {
    return this.response.writableLength;
  }

  /** Throws a refusal for what Node's parser accepts, but a proxy might read otherwise. */
  public checkHead(): void {
    const { host, upgrade, 'transfer-encoding': framing } = this.headers;
    const closing: HeaderList = [['connection', 'close']];
    if (askedToUpgrade.has(this.request.socket)) throw new Refusal(400, 'The connection is closing.', closing);
    if (upgrade !== undefined) askedToUpgrade.add(this.request.socket);
    if (framing !== undefined && (framing.toLowerCase() !== 'chunked' || this.request.httpVersion !== '1.1')) {
      throw new Refusal(400, 'The only Transfer-Encoding supported is chunked, in HTTP/1.1.', closing);
    }
    if (this.request.rawHeaders.length >= 2 * MAX_HEADERS) {
      throw new Refusal(431, `The request has ${MAX_HEADERS} headers or more. Send fewer.`, closing);
    }
    if (host?.includes(',')) throw new Refusal(400, 'The request must have one Host header.', closing);
    if (!this.path.startsWith('/')) throw new Refusal(400, 'The request target must be a path that starts with "/".');
  }

  /** Also replaces each form in which Node's own request has them, as a web app gets that. */
  public replaceHeaders(headers: HttpRequest['headers']): void {
    if (headers === this.headers) return;
    const { request } = this;
    const entries = Object.entries(headers) as [string, string][];
    this.headers = request.headers = headers;
    request.headersDistinct = Object.fromEntries(entries.map(([name, value]) => [name, [value]]));
    request.rawHeaders = entries.flat();
  }

  /** Whether it is too late to send another answer. */
  public get isAnswered(): boolean {
    return this.isClosed || this.response.headersSent || this.webSocket?.isTaken === true;
  }

  /** Calls back when the response has left the process, or the connection has closed without it. */
  public onClose(listener: (wasSent: boolean) => void): void {
    const { request, response } = this;
    response.on('close', () => {
      this.isClosed = true;
      listener(response.writableFinished || this.webSocket?.status !== undefined);
    });
    // A pipelined response that is still waiting for its turn is not told that its connection has closed.
    if (!response.socket && request.listenerCount('close') === 0) {
      request.once('close', () => response.socket || this.isClosed || response.emit('close'));
    }
  }

  /** The listener gets `null` at the end. It returns false to stop reading, until `askForBody`. */
  public onBodyPiece(listener: (piece: Buffer | null) => boolean): void {
    this.request.onPiece = listener;
  }

  public askForBody(): void {
    const { request } = this;
    const mayWait = this.headers.expect !== undefined && request.httpVersion === '1.1';
    if (mayWait && !this.isBodyAskedFor && !this.isAnswered) {
      this.response.writeContinue();
    }
    this.isBodyAskedFor = true;
    if (request.socket.isPaused()) request.socket.resume();
  }

  /** Returns a promise only for a streamed body. Does nothing once there has been an answer. */
  public send({ status, headers, body }: Answer): Promise<void> | undefined {
    if (this.isAnswered) return body instanceof Chunks ? body.cancel() : undefined;
    if (this.isHandedOver) this.takeBack();
    // A program may answer while it still reads.
    if (this.hasBody && !(this.body && body instanceof Chunks)) this.discardBody();
    const lines: string[] = [];
    const sent =
      this.corsHeaders.length === 0
        ? headers
        : [...headers.filter(([name]) => !name.startsWith('access-control-')), ...this.corsHeaders];
    for (const [name, value] of sent) lines.push(name, value);
    this.tap?.onHeaders(sent);
    // A 408 leaves half a request on the connection.
    const isLast = this.server.isDraining || status === 408 || this.headers.upgrade !== undefined;
    if (isLast) lines.push('connection', 'close');

    if (body instanceof Chunks) return this.stream(status, lines, body);
    const hasLength = status !== 204 && status !== 304;
    if (hasLength) lines.push('content-length', String(Buffer.byteLength(body ?? '')));
    this.response.writeHead(status, lines);
    this.endWith(body);
    this.countUnsent(body, true);
    if (hasLength && this.method !== 'HEAD') this.tap?.onPiece(body ?? '');
    return undefined;
  }

  public handOver(): void {
    const { response } = this;
    this.isHandedOver = true;
    // Express gives the response another prototype, so that is looked up for each write.
    response.write = (...args: unknown[]) => {
      const hasRoom: boolean = Object.getPrototypeOf(response).write.apply(response, args);
      this.countUnsent(args[0], false);
      return hasRoom;
    };
    response.end = (...args: unknown[]) => {
      Object.getPrototypeOf(response).end.apply(response, args);
      this.countUnsent(args[0], true);
      return response;
    };
  }

  /** The only way to tell a client that a response already begun is incomplete. */
  public breakOff(): void {
    if (this.webSocket?.isTaken) return this.webSocket.close();
    // Node holds writes back until the next tick, and would drop them.
    setImmediate(() => this.response.destroy());
  }

  private countUnsent(piece: unknown, isLast: boolean): void {
    if (this.unsentBytes <= SMALL_RESPONSE_BYTES || this.isClosed) return;
    if (typeof piece === 'string' || piece instanceof Uint8Array) this.unsent?.hold(this, piece, isLast);
  }

  /** `end(text)` adds an empty piece for its callback, and two pieces take the socket's slower `writev`. */
  private endWith(body: string | Uint8Array | undefined): void {
    const { response } = this;
    const { socket } = response;
    if (!socket || typeof body !== 'string') return void response.end(body);
    socket.cork();
    response.write(body);
    socket.uncork();
    response.end();
  }

  /** Undoes what a web app has done to a response that it has not begun to send. */
  private takeBack(): void {
    const { response } = this;
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    for (const method of ['writeHead', 'write', 'end']) Reflect.deleteProperty(response, method);
    // Express destroys the connection when it finds its response sent, by when another request could be on it.
    response.shouldKeepAlive = false;
  }

  /** Reads and drops what is left of the body. A client may not look at the answer until it has sent it all. */
  private discardBody(): void {
    const { request } = this;
    const { socket } = request;
    request.onPiece = undefined;
    if (socket.isPaused()) socket.resume();
    if (request.complete) return;
    // Node ends a connection with this method (resOnFinish in lib/_http_server.js). With input unread, that would
    // reset the connection, and the client would lose the answer.
    socket.destroySoon = () => {
      const timer = setTimeout(() => socket.destroy(), LINGER_MS);
      socket.once('close', () => clearTimeout(timer)).end();
    };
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
      if (response.write(chunk)) continue;
      this.countUnsent(chunk, false);
      await new Promise<void>((resolve) => (resume = resolve));
    }
    if (this.body) this.discardBody();
    response.end();
  }
}
