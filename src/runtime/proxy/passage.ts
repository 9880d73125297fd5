import { type ClientRequest, type IncomingMessage, request as httpRequest, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { TIME_LEFT_HEADER, TRIGGER_HEADER } from '../../contract/runtime-config';
import { tunnel } from '../server/web-sockets';
import { connectionPool } from '../shared/connection-pool';
import { JSON_TYPE, TEXT_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

export const MAX_HEAD_BYTES = 64 * 1024;
export const STREAM_BUFFER_BYTES = 16 * 1024;
/** Node stops reading a body that nobody takes, after one more read of the socket. */
const MAX_BUFFERED_BYTES = STREAM_BUFFER_BYTES + 64 * 1024;
const CONNECT_MS = 2000;
/** How both runtimes refuse a call for which they have no slot. A handler's own 429 is an answer like any other. */
export const FULL_REFUSAL = /^\{"error": ?"The function is at its limit of \d+ calls at once\./;
export const MAX_REFUSAL_BYTES = 256;
/** Node sends the other methods in chunks unless it is told a length. */
const BODILESS_METHODS = ['GET', 'HEAD', 'DELETE', 'OPTIONS', 'TRACE'];
const OF_REQUESTS_CONNECTION = /^(connection|keep-alive|upgrade|http2-settings)$/i;
const OF_ANSWERS_CONNECTION = /^(connection|keep-alive|transfer-encoding)$/i;

/** One request on its way through a proxy. Both bodies are streamed, and neither is read before it can be passed on. */
export class Passage {
  /** Resolves when the answer is out, or the caller has hung up. */
  public readonly ended: Promise<void>;
  private hasEnded = false;
  private outgoing?: ClientRequest;
  private readonly arrivedAt = performance.now();
  private readonly hasBody: boolean;
  /** What has been read of a small body, until a pod has answered. */
  private copy?: Buffer[];

  /** @param afterHead Set for a WebSocket: what has been read beyond the head. */
  constructor(
    public readonly request: IncomingMessage,
    private readonly response: ServerResponse,
    private readonly keepsAlive: () => boolean,
    private readonly afterHead?: Buffer,
  ) {
    const { headers, socket } = request;
    this.hasBody = headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;
    this.ended = new Promise((resolve) => {
      const end = (): void => {
        this.hasEnded = true;
        socket.off('close', end);
        if (!response.writableFinished || !this.outgoing?.writableEnded) this.outgoing?.destroy();
        if (this.hasBody) request.unpipe().resume();
        resolve();
      };
      response.once('close', end);
      // A response that waits behind another on its connection does not hear of that one's end.
      if (response.socket === null) socket.setMaxListeners(0).once('close', end);
    });
  }

  public get isAbandoned(): boolean {
    return this.hasEnded;
  }

  /** 499 if the caller hung up before any answer. */
  public get status(): number {
    return this.response.headersSent || this.response.statusCode === 101 ? this.response.statusCode : 499;
  }

  /** The most memory that it takes while it waits. */
  public get heldBytes(): number {
    const { rawHeaders, headers, url = '' } = this.request;
    const bodyBytes = this.hasBody ? Math.min(Number(headers['content-length'] ?? Infinity), MAX_BUFFERED_BYTES) : 0;
    return rawHeaders.reduce((sum, text) => sum + text.length, url.length + bodyBytes);
  }

  public answer(status: number, body: string, contentType: string = TEXT_TYPE, headers: string[] = []): void {
    if (this.response.headersSent) return void this.response.destroy();
    this.writeHead(status, [...headers, 'content-type', contentType, 'content-length', `${Buffer.byteLength(body)}`]);
    this.response.end(body);
  }

  public refuse({ status, message, headers }: Refusal): void {
    this.answer(status, JSON.stringify({ error: message }), JSON_TYPE, headers.flat());
  }

  /** Tells the caller to come back. A dispatcher uses up no retry on a 429. */
  public postpone(reason: string): void {
    const status = this.request.headers[TRIGGER_HEADER] === undefined ? 503 : 429;
    this.refuse(new Refusal(status, `${reason} Try again shortly.`, [['retry-after', '1']]));
  }

  /**
   * Resolves when the call has ended. Resolves with false if the pod has not taken it, and it may be sent again.
   * @param onFull Hears that the pod's runtime has no slot. The caller then gets that 429 only if its body is spent.
   */
  public forward(host: string, port: number, onFull?: () => void): Promise<boolean> {
    if (this.hasEnded) return Promise.resolve(true);
    const { method, url: path } = this.request;
    const headers = this.headersToSend();
    const agent = connectionPool;
    const outgoing = httpRequest({ host, port, method, path, headers, agent, maxHeaderSize: MAX_HEAD_BYTES });
    this.outgoing = outgoing;
    return new Promise((resolve) => {
      let isConnected = false;
      let isAnswered = false;
      whenConnected(outgoing, () => {
        isConnected = true;
        if (!this.hasBody) return void outgoing.end();
        outgoing.flushHeaders();
        for (const piece of this.copy ?? []) outgoing.write(piece);
        if (onFull) this.copySmallBody();
        this.request.pipe(outgoing);
      });
      outgoing.on('continue', () => this.response.writeContinue());
      outgoing.on('upgrade', (answer, socket, afterHead) => this.tunnel(answer, socket, afterHead));
      outgoing.on('response', (answer) => {
        isAnswered = true;
        if (!onFull || !mayBeRefusal(answer)) return this.relay(answer);
        buffer(answer).then(
          (body) => this.takesBack(answer, body, onFull) && resolve(false),
          () => this.response.destroy(),
        );
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        // A pod that refuses a body may answer, and then close while that is still being sent.
        if (isAnswered || this.hasEnded) return;
        // A failed write shows that the pod had closed a pooled connection, and has not read the request.
        const wasUnread =
          outgoing.reusedSocket && !this.hasBody && (error.syscall === 'write' || error.code === 'EPIPE');
        if (!isConnected) resolve(false);
        else if (wasUnread) resolve(this.forward(host, port, onFull));
        // A dispatcher counts a 502 as a try, and a broken call not.
        else if (this.request.headers[TRIGGER_HEADER] !== undefined) this.request.socket.resetAndDestroy();
        else this.refuse(new Refusal(502, `The function's pod broke the call off: ${error.message}.`));
      });
      void this.ended.then(() => resolve(true));
    });
  }

  private headersToSend(): string[] {
    const { rawHeaders, headers, method = '' } = this.request;
    const lines = without(rawHeaders, OF_REQUESTS_CONNECTION);
    if (this.afterHead) lines.push('connection', 'Upgrade', 'upgrade', 'websocket');
    if (!this.hasBody && headers['content-length'] === undefined && !BODILESS_METHODS.includes(method)) {
      lines.push('content-length', '0');
    }
    const timeLeft = lines.indexOf(TIME_LEFT_HEADER) + 1;
    if (timeLeft % 2 === 1 && /^\d+$/.test(lines[timeLeft])) {
      lines[timeLeft] = String(Math.max(0, Number(lines[timeLeft]) - Math.round(performance.now() - this.arrivedAt)));
    }
    return lines;
  }

  private copySmallBody(): void {
    if (this.copy || !(Number(this.request.headers['content-length']) <= MAX_BUFFERED_BYTES)) return;
    this.copy = [];
    this.request.on('data', (piece: Buffer) => this.copy?.push(piece));
  }

  /** Passes a 429 on, unless the pod was full and the request can be sent again. */
  private takesBack(answer: IncomingMessage, body: Buffer, onFull: () => void): boolean {
    const isFull = FULL_REFUSAL.test(body.toString());
    if (isFull) onFull();
    if (isFull && (!this.hasBody || this.copy)) {
      this.request.unpipe();
      if (!this.outgoing!.writableEnded) this.outgoing!.destroy();
      return true;
    }
    this.writeHead(429, without(answer.rawHeaders, OF_ANSWERS_CONNECTION));
    this.response.end(body);
    return false;
  }

  private relay(answer: IncomingMessage): void {
    const { response } = this;
    this.copy = undefined;
    answer.on('error', () => response.destroy());
    // Node parses a status below 100, and then throws when asked to send it.
    if (answer.statusCode! < 100) return void response.destroy();
    this.writeHead(answer.statusCode!, without(answer.rawHeaders, OF_ANSWERS_CONNECTION));
    // The first piece of a stream may be long in coming.
    if (answer.headers['content-length'] === undefined) response.flushHeaders();
    answer.pipe(response);
  }

  private tunnel(answer: IncomingMessage, pod: Socket, afterHead: Buffer): void {
    const caller = this.request.socket;
    if (this.afterHead === undefined) return void (pod.destroy(), caller.destroy());
    this.response.statusCode = 101;
    tunnel({ socket: caller, afterHead: this.afterHead }, answer, { socket: pod, afterHead });
  }

  private writeHead(status: number, headers: string[]): void {
    // Closing on a caller who is still sending would reset the connection before the answer is read.
    const isReceiving = this.hasBody && !this.request.complete;
    if (!this.keepsAlive() && !isReceiving) this.response.shouldKeepAlive = false;
    this.response.writeHead(status, headers);
  }
}

function mayBeRefusal({ statusCode, headers }: IncomingMessage): boolean {
  return statusCode === 429 && Number(headers['content-length']) <= MAX_REFUSAL_BYTES;
}

function whenConnected(outgoing: ClientRequest, onConnect: () => void): void {
  outgoing.once('socket', (socket) => {
    if (!socket.connecting) return onConnect();
    const timer = setTimeout(() => outgoing.destroy(new Error('no connection')), CONNECT_MS);
    socket.once('close', () => clearTimeout(timer));
    socket.once('connect', () => {
      clearTimeout(timer);
      socket.setNoDelay();
      onConnect();
    });
  });
}

/** @param lines Names and values in turn. */
function without(lines: readonly string[], names: RegExp): string[] {
  const kept: string[] = [];
  for (let index = 0; index < lines.length; index += 2) {
    if (!names.test(lines[index])) kept.push(lines[index], lines[index + 1]);
  }
  return kept;
}
