import type { Answer } from './answer';
import { BodyReader, NO_BODY, type OnBody, tooLarge } from './body-reader';
import { BodyStream, STREAM_BYTES } from './body-stream';
import { type Claim, MemoryBudget } from './budget';
import { corsHeaders, preflight } from './cors';
import type { Exchange } from './exchange';
import { type AuthModule, confirmRoute, type Guard, type Guards } from './guard';
import { isBatch } from './incoming-batch';
import { webSocketHeaders } from './origins';
import { parsingCost } from './parsing-cost';
import { headersOn } from './plain-request';
import { httpsRedirect, isHealthCheck, noRoute, type RouteMatch, Router, takesMethod } from './router';
import { Slots } from './slots';
import { UnsentResponses } from './unsent';
import { DEFAULT_MEMORY_LIMIT_BYTES, type RuntimeConfig } from '../../contract/runtime-config';
import { loadModule } from '../shared/optional-module';
import { Refusal } from '../shared/refusal';

const MAX_WAIT_MS = 5000;

/** What an admitted call holds until it ends: a slot, and memory. */
export interface Ticket extends Claim {
  isOverdue: boolean;
}

/** Decides whether a request reaches the handler. Its steps are route and CORS, then a slot, then auth and memory. */
export class Admission {
  public readonly slots: Slots;
  public readonly budget: MemoryBudget;
  public readonly unsent: UnsentResponses;
  private readonly router: Router;
  private readonly guards?: Guards;

  /** @param isHub Whether it admits to a dispatcher, which parses the events of a batch one at a time. */
  constructor(
    private readonly config: RuntimeConfig,
    private readonly isHub = false,
  ) {
    const { maxConcurrency = Infinity, memoryLimitBytes = DEFAULT_MEMORY_LIMIT_BYTES, timeoutMs = Infinity } = config;
    this.slots = new Slots(maxConcurrency);
    this.budget = new MemoryBudget(memoryLimitBytes, Math.min(MAX_WAIT_MS, timeoutMs / 4));
    this.unsent = new UnsentResponses(this.budget);
    this.router = new Router(config.routes ?? []);
    if (config.routes?.some(({ auth }) => auth)) {
      this.guards = loadModule<AuthModule>('auth').createGuards(config);
    }
  }

  /** Handlers that have ignored their timeout keep other calls out, which only a restart is sure to cure. */
  public get isStuck(): boolean {
    return this.slots.areStuck || this.budget.isStuck;
  }

  /** The route of a public request, or the answer to a preflight. Throws a refusal if no route takes it. */
  public route(exchange: Exchange, host: string, isReplay = false): RouteMatch | Answer | 'health check' {
    const { method, path, headers } = exchange;
    const matches = this.router.match(host, path);
    const permission = method === 'OPTIONS' && preflight(matches, headers);
    if (permission) return permission;
    const found = matches.find(({ route }) => takesMethod(route, method));
    if (!found && isHealthCheck(method, path, host, headers['x-forwarded-for'])) return 'health check';
    if (!found) throw noRoute(matches, method);
    const match = this.guards ? confirmRoute(this.guards, found, host, exchange) : found;
    // Traefik says "ws" of a WebSocket.
    const scheme = headers['x-forwarded-proto'];
    if (match.route.https && (scheme === 'http' || scheme === 'ws') && !isReplay) {
      throw httpsRedirect(host, exchange.request.url!);
    }
    exchange.replaceHeaders(
      headersOn(match.route, exchange.webSocket ? webSocketHeaders(match.route, headers) : headers),
    );
    if (match.route.cors) exchange.corsHeaders = corsHeaders(match.route.cors, headers.origin);
    return match;
  }

  /** Nothing for an open route, or for a request from inside the cluster. */
  public guardOf(match: RouteMatch | undefined): Guard | undefined {
    return match?.route.auth && !match.isReplay ? this.guards!.of(match.route) : undefined;
  }

  public takeSlot(): Ticket | Refusal {
    if (this.slots.take()) return { bytes: 0, isOverdue: false };
    const message = `The function is at its limit of ${this.slots.limit} calls at once. Try again shortly.`;
    return new Refusal(429, message, [['retry-after', '1']]);
  }

  /** Reads the body, and calls back when there is memory to parse it. */
  public receive(exchange: Exchange, ticket: Ticket, onBody: OnBody): void {
    const onRead: OnBody = (body) => {
      if (body instanceof Refusal) return onBody(body);
      // An adapter may copy or decode a body of any type.
      const copies = this.config.style ? 2 * body.length : 0;
      const { headers } = exchange;
      const parsing = this.isHub && isBatch(headers) ? 2 * body.length : parsingCost(body, headers['content-type']);
      const bytes = exchange.headCost + copies + parsing;
      this.budget.take(ticket, { bytes }, (refusal) => onBody(refusal ?? body));
    };
    if (!exchange.hasBody) onRead(NO_BODY);
    else new BodyReader(exchange, this.config.maxBodyBytes ?? Infinity, this.budget, ticket, onRead).start();
  }

  /** Calls back with no body once there is memory to pass it on, and again if it then grows too large. */
  public stream(exchange: Exchange, ticket: Ticket, onBody: OnBody): void {
    const { maxBodyBytes = Infinity } = this.config;
    if (Number(exchange.headers['content-length']) > maxBodyBytes) return onBody(tooLarge(maxBodyBytes));
    exchange.body = new BodyStream(exchange, maxBodyBytes, onBody);
    this.budget.take(ticket, { bytes: exchange.headCost + STREAM_BYTES }, (refusal) => {
      if (!exchange.isAnswered) onBody(refusal ?? NO_BODY);
    });
  }

  /** For a payload inside a body, whose cost shows only once the body is parsed. Throws a refusal. */
  public admitPayload(ticket: Ticket, payload: Buffer, contentType: string | undefined): void {
    const refusal = this.budget.takeNow(ticket, { bytes: parsingCost(payload, contentType) });
    if (refusal) throw refusal;
  }

  public markOverdue(ticket: Ticket): void {
    ticket.isOverdue = true;
    this.slots.markOverdue();
    this.budget.markOverdue(ticket);
  }

  public release(ticket: Ticket): void {
    this.slots.release(ticket.isOverdue);
    this.budget.release(ticket, ticket.isOverdue);
  }
}
