import { once } from 'node:events';
import { createServer, IncomingMessage, type ServerResponse } from 'node:http';
import { Server as TcpServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_HEAD_BYTES, Passage, STREAM_BUFFER_BYTES } from './passage';
import { DEFAULT_MEMORY_LIMIT_BYTES, RuntimeEnv } from '../../contract/runtime-config';
import { Connections } from '../server/connections';
import { onHandshake, upgradingOnlyWebSockets } from '../server/web-sockets';
import { log } from '../shared/log';
import { Refusal } from '../shared/refusal';

/** Longer than proxies keep an idle connection, or they would reuse one as it closes and answer 502. */
const IDLE_MS = 120_000;
const BACKLOG = 4096;

/** A proxy's ports, with one bound on their connections. */
export class Listeners {
  public isDraining = false;

  private readonly servers: TcpServer[] = [];
  private readonly connections: Connections;
  private passages = 0;
  private onIdle?: () => void;

  constructor(
    private readonly maxRequests: number,
    private readonly idleMs = IDLE_MS,
  ) {
    this.connections = new Connections(DEFAULT_MEMORY_LIMIT_BYTES, maxRequests);
  }

  /**
   * @param serve May throw a refusal.
   * @param isBounded False for a port with health checks, which must be answered however many calls there are.
   */
  public async listen(
    port: number,
    serve: (passage: Passage) => Promise<void>,
    keepsAlive: boolean,
    isBounded = true,
  ): Promise<void> {
    const onRequest = (request: IncomingMessage, response: ServerResponse, afterHead?: Buffer): void => {
      if (!this.connections.accepts(request.socket, response)) return;
      const passage = new Passage(request, response, () => keepsAlive && !this.isDraining, afterHead);
      this.passages++;
      void passage.ended.then(() => --this.passages === 0 && this.onIdle?.());
      // With a call on every connection, the next connection would displace one.
      if (isBounded && this.passages > this.maxRequests) return passage.postpone('Too many calls are under way.');
      serve(passage).catch((error: unknown) => {
        if (!(error instanceof Refusal)) log.error('A request could not be passed on', { error });
        passage.refuse(error instanceof Refusal ? error : new Refusal(502, 'The request could not be passed on.'));
      });
    };
    const options = {
      IncomingMessage: upgradingOnlyWebSockets(IncomingMessage),
      keepAliveTimeout: this.idleMs,
      // The body of a held request is not read.
      requestTimeout: 0,
      headersTimeout: 60_000,
      maxHeaderSize: MAX_HEAD_BYTES,
      highWaterMark: STREAM_BUFFER_BYTES,
    };
    const server = createServer(options, onRequest);
    server.on('connection', (socket) => this.connections.add(socket));
    // With this listener, Node leaves it to the pod to ask for the body.
    server.on('checkContinue', onRequest);
    onHandshake(server, onRequest);
    this.servers.push(server);
    await once(server.listen({ port, host: process.env[RuntimeEnv.HOST], backlog: BACKLOG }), 'listening');
  }

  /** Keeps accepting for `delayMs`, while other proxies learn that the pod is going, and then finishes what it has. */
  public async drain(delayMs: number): Promise<void> {
    this.isDraining = true;
    await sleep(delayMs);
    // An HTTP server's own `close` also cuts responses that are complete but still on their way out.
    for (const server of this.servers) TcpServer.prototype.close.call(server);
    if (this.passages > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
  }
}
