// What every server of ours needs to pass a WebSocket on.
import { type IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';

/** A connection that has left HTTP. */
export interface Upgraded {
  readonly socket: Socket;
  /** What had been read beyond the head. */
  readonly afterHead: Buffer;
}

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- TypeScript demands this of a mixin.
type RequestClass = new (...args: any[]) => IncomingMessage;

/** Only a WebSocket leaves HTTP. Java offers `h2c` with ordinary requests, whose bodies Node would then not parse. */
export function upgradingOnlyWebSockets<Base extends RequestClass>(base: Base): Base {
  return class extends base {
    declare private asksToUpgrade: boolean;

    public get upgrade(): boolean {
      return this.asksToUpgrade && isHandshake(this);
    }

    public set upgrade(asksToUpgrade: boolean) {
      this.asksToUpgrade = asksToUpgrade;
    }
  };
}

function isHandshake({ method, headers }: IncomingMessage): boolean {
  const hasBody = (headers['content-length'] ?? '0') !== '0' || headers['transfer-encoding'] !== undefined;
  return method === 'GET' && headers.upgrade?.toLowerCase() === 'websocket' && !hasBody;
}

/** Gives each request for a WebSocket a response, so that it can get an ordinary answer, as when it is refused. */
export function onHandshake<Request extends IncomingMessage>(
  server: Pick<Server, 'on'>,
  listener: (request: Request, response: ServerResponse<Request>, afterHead: Buffer) => void,
): void {
  server.on('upgrade', (request: IncomingMessage, socket: Socket, afterHead: Buffer) => {
    const response = new ServerResponse(request as Request);
    response.shouldKeepAlive = false;
    try {
      response.assignSocket(socket.on('error', () => socket.destroy()));
    } catch {
      // It was sent before the answer to an earlier request, which still has the connection.
      return void socket.destroy();
    }
    socket.on('drain', () => response.emit('drain'));
    response.on('finish', () => socket.destroySoon());
    listener(request as Request, response, afterHead);
  });
}

/** Gives the caller the server's 101, and then joins the two until either closes. */
export function tunnel(caller: Upgraded, { rawHeaders }: IncomingMessage, server: Upgraded): void {
  const lines = rawHeaders.map((text, index) => (index % 2 === 0 ? `${text}: ` : `${text}\r\n`));
  caller.socket.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  caller.socket.write(server.afterHead);
  server.socket.setNoDelay().write(caller.afterHead);
  pipeline(caller.socket, server.socket, caller.socket, () => {
    server.socket.destroy();
    caller.socket.destroySoon();
  });
  // The caller need never close its half, and would keep its slot.
  server.socket.once('end', () => caller.socket.destroySoon());
}
