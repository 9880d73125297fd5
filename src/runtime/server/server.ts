import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { type AddressInfo, Server as TcpServer } from 'node:net';
import type { Adapter, Probe } from './adapter';
import { Admission } from './admission';
import { type Answer, refusalAnswer, textAnswer } from './answer';
import { Call } from './call';
import { Connections } from './connections';
import { Deadlines } from './deadlines';
import { DirectRequest } from './direct-request';
import { DrainNotice } from './drain-notice';
import { Exchange } from './exchange';
import { Metrics } from './metrics';
import type { Service } from './service';
import { ServingHosts } from './serving-hosts';
import { runShutdownWork } from './shutdown';
import { WebSocketCall } from './web-socket-call';
import { onHandshake, upgradingOnlyWebSockets } from './web-sockets';
import { REPLAY_HOST_HEADER } from '../../contract/auth';
import { SIDECAR } from '../../contract/child';
import { ADMIN_PORT, INTERNAL_PORT, METRICS_PORT, PUBLIC_PORT, RuntimePath } from '../../contract/pod-layout';
import { DEFAULT_MEMORY_LIMIT_BYTES, type RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import { DRAINED_PATH } from '../../contract/waker';
import { integerEnv } from '../shared/environment';
import type { Handler } from '../shared/handler';
import { log } from '../shared/log';
import { METRICS_TYPE } from '../shared/metric-family';
import { JSON_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

/** Longer than proxies keep an idle connection, or they would reuse one as it closes and answer 502. */
const IDLE_MS = 120_000;
/** A WebSocket has no end to wait for. With a timeout of hours, it would hold up a node's drain for that long. */
export const WEB_SOCKET_DRAIN_MS = 30_000;
const OWN_PORTS = { port: INTERNAL_PORT, publicPort: PUBLIC_PORT, metricsPort: METRICS_PORT };
const HEAD_MS = 60_000;
const MAX_HEAD_BYTES = 64 * 1024;
const STUCK = textAnswer(503, 'calls that are stuck past their timeout keep others out');
const NO_CALLS = refusalAnswer(new Refusal(403, 'This address serves only health checks and metrics. Call a route.'));

const UpgradableRequest = upgradingOnlyWebSockets(DirectRequest);

/** Decides what a request to one port is. */
type Dispatch = (exchange: Exchange) => Answer | Promise<Answer> | Call;

/** Listens on the function's ports and decides what each request is. */
export class FunctionServer {
  public isDraining = false;
  private readonly service: Service;
  private readonly connections: Connections;
  private readonly listeners: TcpServer[] = [];
  private readonly drainNotice = new DrainNotice();
  private readonly webSockets = new Set<WebSocketCall>();

  constructor(
    private readonly config: RuntimeConfig,
    handler: Handler | Adapter,
  ) {
    const { name, maxConcurrency = Infinity, memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES, timeoutMs } = config;
    this.service = {
      config,
      handler,
      admission: new Admission(config, typeof handler !== 'function' && config.style === undefined),
      deadlines: new Deadlines(timeoutMs),
      metrics: new Metrics(name),
    };
    this.connections = new Connections(memoryLimitBytes, maxConcurrency);
  }

  public async start(): Promise<void> {
    const { name, publicHostHeader, refusesClusterCalls, routes = [], child } = this.config;
    const usual = child?.port === undefined ? OWN_PORTS : SIDECAR;
    const port = integerEnv(RuntimeEnv.PORT, usual.port);
    const internal: Dispatch = (exchange) => this.report(exchange) ?? this.dispatchCall(exchange);
    const reportsOnly: Dispatch = (exchange) => this.report(exchange) ?? NO_CALLS;
    const ports: Record<string, number> = {};
    // `port` opens last, as it is the one that says the pod is ready.
    if (publicHostHeader) {
      const hosts = new ServingHosts(publicHostHeader.toLowerCase(), routes);
      const fromCluster = refusesClusterCalls ? reportsOnly : internal;
      if (refusesClusterCalls) ports.port = await this.listen(inPod(ADMIN_PORT), internal, '127.0.0.1');
      ports[refusesClusterCalls ? 'publicPort' : 'port'] = await this.listen(port, (exchange) => {
        const host = hosts.publicHostOf(exchange.headers);
        return host === undefined ? fromCluster(exchange) : this.dispatchPublic(exchange, host);
      });
    } else {
      ports.metricsPort = await this.listen(inPod(usual.metricsPort), reportsOnly);
      ports.publicPort = await this.listen(integerEnv(RuntimeEnv.PUBLIC_PORT, usual.publicPort), (exchange) =>
        this.dispatchPublic(exchange, exchange.headers.host ?? ''),
      );
      ports.port = await this.listen(port, internal);
    }
    log.info('Listening', { function: name, ...ports });
  }

  /** Keeps accepting for `delayMs`, while proxies learn that the pod is going, and then finishes what is running. */
  public async drain(delayMs: number, signal?: NodeJS.Signals): Promise<void> {
    this.isDraining = true;
    this.drainNotice.begin();
    log.info('Draining', { delayMs, inFlight: this.service.admission.slots.taken });
    await new Promise((resolve) => setTimeout(resolve, delayMs));
    // An HTTP server's own `close` also cuts responses that are complete but still on their way out.
    for (const listener of this.listeners) TcpServer.prototype.close.call(listener);
    const timer = setTimeout(() => this.webSockets.forEach((webSocket) => webSocket.close()), WEB_SOCKET_DRAIN_MS);
    await this.service.admission.slots.idle();
    clearTimeout(timer);
    this.drainNotice.end();
    try {
      if (typeof this.service.handler !== 'function') await this.service.handler.stop?.(signal);
    } finally {
      await runShutdownWork();
    }
    log.info('Stopped');
  }

  private async listen(
    port: number,
    dispatch: Dispatch,
    host = process.env[RuntimeEnv.HOST] || undefined,
  ): Promise<number> {
    const { takesWebSockets } = this.service.handler as Partial<Adapter>;
    const onRequest = (request: DirectRequest, response: ServerResponse, afterHead?: Buffer): void => {
      if (!this.connections.accepts(request.socket, response)) return;
      const exchange = new Exchange(request, response, this, afterHead && this.addWebSocket(response, afterHead));
      const answer = answerTo(exchange, dispatch);
      if (answer instanceof Call) answer.start();
      else if (answer instanceof Promise) void answer.then((ready) => exchange.send(ready));
      else void exchange.send(answer);
    };
    const listener = createServer(
      {
        IncomingMessage: takesWebSockets ? UpgradableRequest : DirectRequest,
        keepAliveTimeout: 0,
        headersTimeout: HEAD_MS,
        requestTimeout: HEAD_MS + (this.config.timeoutMs ?? 0),
        maxHeaderSize: MAX_HEAD_BYTES,
        joinDuplicateHeaders: true,
      },
      onRequest,
    );
    // One timer for the life of a connection, where `keepAliveTimeout` would make one for each request.
    listener.timeout = (this.config.idleTimeoutMs ?? IDLE_MS) + (this.config.timeoutMs ?? 0);
    listener.on('connection', (socket) => this.connections.add(socket));
    // With this listener, Node leaves it to the call to ask for the body.
    listener.on('checkContinue', onRequest);
    if (takesWebSockets) onHandshake(listener, onRequest);
    this.listeners.push(listener);
    // The `listen` of an HTTP server is replaced, to keep a web app off the runtime's ports.
    TcpServer.prototype.listen.call(listener, { port, host });
    await once(listener, 'listening').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'EADDRINUSE') throw error;
      throw new Error(
        `The runtime needs port ${port}, which is in use. If the code took it, remove its call to \`listen\`.`,
      );
    });
    return (listener.address() as AddressInfo).port;
  }

  private addWebSocket(response: ServerResponse, afterHead: Buffer): WebSocketCall {
    const webSocket = new WebSocketCall(response, afterHead);
    this.webSockets.add(webSocket);
    response.once('close', () => this.webSockets.delete(webSocket));
    return webSocket;
  }

  /** Answers health checks and scrapes. */
  private report(exchange: Exchange): Answer | Promise<Answer> | undefined {
    const { admission, metrics, handler } = this.service;
    switch (exchange.path) {
      case RuntimePath.LIVE:
        return admission.isStuck ? STUCK : this.askCode('liveness');
      case RuntimePath.READY:
        return this.readiness();
      case RuntimePath.METRICS:
        return this.withOwnMetrics(metrics.render(admission.slots.taken, admission.budget.usedBytes));
      default:
        if (exchange.path === DRAINED_PATH && this.config.child?.port !== undefined) {
          return this.drainNotice.wait().then(() => textAnswer(200, 'ok'));
        }
        if (typeof handler === 'function') return undefined;
        return handler.measure?.(exchange.path)?.then(
          (measured) => textAnswer(200, JSON.stringify(measured), JSON_TYPE),
          (error: Error) => refusalAnswer(error instanceof Refusal ? error : new Refusal(503, error.message)),
        );
    }
  }

  private withOwnMetrics(text: string): Answer | Promise<Answer> {
    const { handler } = this.service;
    if (typeof handler === 'function' || !handler.metrics) return textAnswer(200, text, METRICS_TYPE);
    return handler.metrics().then((own) => textAnswer(200, text + own, METRICS_TYPE));
  }

  private dispatchCall(exchange: Exchange): Answer | Call {
    const host = exchange.headers[REPLAY_HOST_HEADER];
    const routed = host === undefined ? undefined : this.service.admission.route(exchange, host, true);
    if (typeof routed !== 'object') return new Call(this.service, exchange);
    return 'route' in routed ? new Call(this.service, exchange, { ...routed, isReplay: true }) : routed;
  }

  private readiness(): Answer | Promise<Answer> {
    if (this.isDraining) return textAnswer(503, 'draining');
    return this.service.admission.isStuck ? STUCK : this.askCode('readiness');
  }

  /** Some handler styles have health checks of their own. */
  private askCode(probe: Probe): Answer | Promise<Answer> {
    const { handler } = this.service;
    if (typeof handler === 'function' || !handler.isHealthy) return textAnswer(200, 'ok');
    return handler
      .isHealthy(probe)
      .catch((error) => log.error('A health check failed', { probe, error }))
      .then((isHealthy) => (isHealthy ? textAnswer(200, 'ok') : textAnswer(503, `the code's ${probe} check failed`)));
  }

  private dispatchPublic(exchange: Exchange, host: string): Answer | Promise<Answer> | Call {
    const routed = this.service.admission.route(exchange, host);
    if (routed === 'health check') return this.readiness();
    return 'route' in routed ? new Call(this.service, exchange, routed) : routed;
  }
}

function answerTo(exchange: Exchange, dispatch: Dispatch): ReturnType<Dispatch> {
  try {
    exchange.checkHead();
    return dispatch(exchange);
  } catch (error) {
    if (error instanceof Refusal) return refusalAnswer(error);
    throw error;
  }
}

/** A runtime that is told its public port shares a machine with others, so it takes any free port for the rest. */
function inPod(port: number): number {
  return process.env[RuntimeEnv.PUBLIC_PORT] ? 0 : port;
}
