import { type ClientRequest, type IncomingMessage, request as httpRequest, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { TIME_LEFT_HEADER, TRIGGER_HEADER } from '../../contract/runtime-config';
import { connectionPool } from '../shared/connection-pool';
import { JSON_TYPE, TEXT_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

export const MAX_HEAD_BYTES = 64 * 1024;
export const STREAM_BUFFER_BYTES = 16 * 1024;
/** Node stops reading a body that nobody takes, after one more read of the socket. */
const MAX_BUFFERED_BYTES = STREAM_BUFFER_BYTES + 64 * 1024;
const CONNECT_MS = 2000;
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

  /** Resolves when the call has ended. Resolves with false if it made no connection, and so may be sent elsewhere. */
  public forward(host: string, port: number): Promise<boolean> {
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
        this.request.pipe(outgoing);
      });
      outgoing.on('continue', () => this.response.writeContinue());
      outgoing.on('upgrade', (answer, socket, afterHead) => this.tunnel(answer, socket, afterHead));
      outgoing.on('response', (answer) => {
        isAnswered = true;
        this.relay(answer);
      });
      outgoing.on('error', (error: NodeJS.ErrnoException) => {
        // A pod that refuses a body may answer, and then close while that is still being sent.
        if (isAnswered || this.hasEnded) return;
        // A failed write shows that the pod had closed a pooled connection, and has not read the request.
        const wasUnread =
          outgoing.reusedSocket && !this.hasBody && (error.syscall === 'write' || error.code === 'EPIPE');
        if (!isConnected) resolve(false);
        else if (wasUnread) resolve(this.forward(host, port));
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

  private relay(answer: IncomingMessage): void {
    const { response } = this;
    answer.on('error', () => response.destroy());
    // Node parses a status below 100, and then throws when asked to send it.
    if (answer.statusCode! < 100) return void response.destroy();
    this.writeHead(answer.statusCode!, without(answer.rawHeaders, OF_ANSWERS_CONNECTION));
    // The first piece of a stream may be long in coming.
    if (answer.headers['content-length'] === undefined) response.flushHeaders();
    answer.pipe(response);
  }

  private tunnel({ rawHeaders }: IncomingMessage, pod: Socket, afterHead: Buffer): void {
    const caller = this.request.socket;
    if (this.afterHead === undefined) return void (pod.destroy(), caller.destroy());
    this.response.statusCode = 101;
    const lines = rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
    caller.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
    caller.write(afterHead);
    pod.write(this.afterHead);
    pipeline(caller, pod, caller, () => (pod.destroy(), caller.destroySoon()));
  }

  private writeHead(status: number, headers: string[]): void {
    // Closing on a caller who is still sending would reset the connection before the answer is read.
    const isReceiving = this.hasBody && !this.request.complete;
    if (!this.keepsAlive() && !isReceiving) this.response.shouldKeepAlive = false;
    this.response.writeHead(status, headers);
  }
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
