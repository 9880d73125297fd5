import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** A connection may hold 64 KiB of an unfinished head, which no call answers for. */
const LIMIT_BYTES_PER_CONNECTION = 512 * 1024;
/** Node parses all the requests that a client sends ahead, and each costs kilobytes until its turn. */
const MAX_PIPELINED = 1000;

interface Connection {
  lastResponse?: ServerResponse;
  pipelined: number;
}

/** Bounds the open connections. A new one displaces the oldest that has no call, so a health check always gets in. */
export class Connections {
  private readonly open = new Map<Socket, Connection>();
  private readonly limit: number;
  private pipelined = 0;

  constructor(memoryLimitBytes: number, maxConcurrency: number) {
    this.limit = maxConcurrency + memoryLimitBytes / LIMIT_BYTES_PER_CONNECTION;
  }

  public add(socket: Socket): void {
    if (this.open.size >= this.limit) this.close(this.leastNeeded());
    this.open.set(socket, { pipelined: 0 });
    socket.on('close', () => this.close(socket));
  }

  /** Whether a request can be answered. A connection that is closing is still read. */
  public accepts(socket: Socket, response: ServerResponse): boolean {
    const connection = this.open.get(socket);
    if (connection === undefined || socket.writableEnded) return false;
    connection.lastResponse = response;
    if (response.socket) return true;
    if (this.pipelined >= MAX_PIPELINED) {
      this.close(socket);
      return false;
    }
    this.countPipelined(connection, 1);
    response.once('socket', () => this.open.has(socket) && this.countPipelined(connection, -1));
    return true;
  }

  private countPipelined(connection: Connection, change: number): void {
    connection.pipelined += change;
    this.pipelined += change;
  }

  /** There are more connections than calls, so if none is idle, some have only refusals that nobody reads. */
  private leastNeeded(): Socket {
    let refused: Socket | undefined;
    for (const [socket, { lastResponse }] of this.open) {
      if (!lastResponse || lastResponse.writableFinished) return socket;
      if (lastResponse.writableEnded) refused ??= socket;
    }
    return refused ?? this.open.keys().next().value!;
  }

  private close(socket: Socket): void {
    this.pipelined -= this.open.get(socket)?.pipelined ?? 0;
    this.open.delete(socket);
    socket.destroy();
  }
}
