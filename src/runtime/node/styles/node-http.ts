import { type IncomingMessage, Server, type ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import type { Adapt } from '../../server/adapter';
import type { HandlerEvent } from '../../shared/handler';
import { refuseMadeApp } from '../web-app';
import { loadApp } from './shared/load-app';
import { inBinaryMode, isEvent } from './shared/platform';
import { serversOnRuntimePorts } from './shared/skip-listen';
import { watchResponse } from './shared/watch-response';

type Listener = (request: IncomingMessage, response: ServerResponse) => unknown;

interface NodeApp {
  readonly listener: Listener;
  /** Where a WebSocket library would listen. */
  readonly server?: Server;
  readonly stop?: () => unknown;
}

interface Fastify {
  readonly routing: Listener;
  readonly server: Server;
  ready(): Promise<unknown>;
  close(): Promise<unknown>;
}

interface Nest {
  init(): Promise<unknown>;
  close(): Promise<unknown>;
  getHttpServer(): Server;
  getHttpAdapter?(): { getInstance(): Partial<Fastify> };
}

export const adapt: Adapt = async (config) => {
  const { listener, server, stop } = await start((await loadApp(config)).app);
  return {
    takesWebSockets: true,
    call(event, context, _route, wire) {
      const { response, webSocket } = wire;
      const request = Object.assign(wire.request, { cdk8sFn: { event, context } });
      const upgrader = webSocket && [server, ...serversOnRuntimePorts].find((it) => it?.listenerCount('upgrade'));
      if (upgrader) {
        const { socket, afterHead } = webSocket.take();
        refill(request, event);
        return void upgrader.emit('upgrade', request, socket, afterHead);
      }
      wire.handOver();
      refill(request, event);
      if (wire.isDraining) response.shouldKeepAlive = false;
      watchResponse(wire, event, config);
      const result = listener(request, response);
      const finish = (given: unknown): undefined => void (response.headersSent || refuseMadeApp(given));
      return result instanceof Promise ? result.then(finish) : finish(result);
    },
    stop,
  };
};

async function start(app: object): Promise<NodeApp> {
  if (typeof app === 'function') return { listener: app as Listener };
  if (app instanceof Server) {
    return { listener: (request, response) => app.emit('request', request, response), server: app };
  }
  if ('getHttpServer' in app) {
    const nest = app as Nest;
    await nest.init();
    await nest.getHttpAdapter?.().getInstance().ready?.();
    const server = nest.getHttpServer();
    return {
      listener: (request, response) => server.emit('request', request, response),
      server,
      stop: () => nest.close(),
    };
  }
  if ('routing' in app) {
    const fastify = app as Fastify;
    await fastify.ready();
    return {
      listener: (request, response) => fastify.routing(request, response),
      server: fastify.server,
      stop: () => fastify.close(),
    };
  }
  return { listener: (app as { callback(): Listener }).callback() };
}

/** The runtime has read the body, to hold it to its limits and check its signature. This puts it back in the stream. */
function refill(request: IncomingMessage, event: HandlerEvent): void {
  let body = event.http.rawBody;
  if (isEvent(event)) {
    const binary = inBinaryMode(event);
    request.headers = binary.headers;
    body = binary.body;
  }
  if (body.length > 0) Readable.prototype.push.call(request, body);
  Readable.prototype.push.call(request, null);
}
