/* eslint-disable no-bitwise -- A frame's head has fields of a few bits. */
import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Upgraded } from './web-sockets';

/** A frame that closes with 1001, "going away", upon which a client may connect again. */
const GOING_AWAY = Buffer.from([0x88, 2, 0x03, 0xe9]);
const CLOSE_OPCODE = 8;
const LINGER_MS = 1000;

/**
 * The connection of a call that asks for a WebSocket. Whoever takes it writes the answer, so this reads along: for the
 * status, and for a gap between frames in which to close it.
 */
export class WebSocketCall {
  public isTaken = false;
  /** Set once an answer has begun. */
  public status?: number;
  /** What has been written of the answer's head, until that is whole. */
  private head?: string = '';
  private frameHead: number[] = [];
  private payloadLeft = 0;
  private hasSentClose = false;
  private isClosing = false;
  private readonly socket: Socket;

  constructor(
    private readonly response: ServerResponse,
    private readonly afterHead: Buffer,
  ) {
    this.socket = response.socket!;
  }

  /** From now on, the call lasts until the connection closes. */
  public take(): Upgraded {
    const { response, socket, afterHead } = this;
    this.isTaken = true;
    // Fastify gives the connection a response of its own.
    response.detachSocket(socket);
    socket.setTimeout(0).once('close', () => response.emit('close'));
    const write = socket.write.bind(socket) as (...args: unknown[]) => boolean;
    socket.write = (piece: string | Uint8Array, ...rest: unknown[]) => {
      if (this.isClosing) return true;
      this.see(piece, typeof rest[0] === 'string' ? (rest[0] as BufferEncoding) : undefined);
      return write(piece, ...rest);
    };
    // `ws` refuses a handshake with `end(text)`, which does not go through `write`.
    const end = socket.end.bind(socket) as (...args: unknown[]) => Socket;
    socket.end = (...args: unknown[]) => {
      if (this.isClosing) return socket;
      if (typeof args[0] === 'string') this.see(args[0]);
      return end(...args);
    };
    return { socket, afterHead };
  }

  public close(): void {
    const { socket } = this;
    if (this.isClosing) return;
    const isInGap = this.head === undefined && this.frameHead.length === 0 && this.payloadLeft === 0;
    if (this.status !== 101 || !isInGap || !socket.writable) return void socket.destroy();
    socket.end(this.hasSentClose ? '' : GOING_AWAY);
    this.isClosing = true;
    setTimeout(() => socket.destroy(), LINGER_MS).unref();
  }

  private see(piece: string | Uint8Array, encoding?: BufferEncoding): void {
    const bytes = typeof piece === 'string' ? Buffer.from(piece, encoding) : piece;
    let at = this.head === undefined ? 0 : this.seeHead(this.head, bytes);
    while (this.status === 101 && at < bytes.length) {
      const skipped = Math.min(this.payloadLeft, bytes.length - at);
      this.payloadLeft -= skipped;
      at += skipped;
      if (at < bytes.length) this.seeFrameHead(bytes[at++]);
    }
  }

  /** Gives how many of the bytes belong to the head. */
  private seeHead(before: string, bytes: Uint8Array): number {
    const text = before + Buffer.from(bytes).toString('latin1');
    const end = text.indexOf('\r\n\r\n');
    this.status ??= Number(/^HTTP\/1\.\d (\d{3})/.exec(text)?.[1]) || undefined;
    this.head = end < 0 ? text : undefined;
    return end < 0 ? bytes.length : end + 4 - before.length;
  }

  /** RFC 6455, section 5.2. A server's frames have no mask. */
  private seeFrameHead(byte: number): void {
    if (this.frameHead.push(byte) < 2) return;
    const [first, second, ...extended] = this.frameHead;
    const length = second & 0x7f;
    if (extended.length < (length === 127 ? 8 : length === 126 ? 2 : 0)) return;
    this.payloadLeft = length < 126 ? length : extended.reduce((sum, next) => sum * 256 + next, 0);
    this.hasSentClose ||= (first & 0x0f) === CLOSE_OPCODE;
    this.frameHead = [];
  }
}
