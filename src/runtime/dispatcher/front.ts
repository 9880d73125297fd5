import type { Dispatcher } from './dispatcher';
import { renderStoreUp } from './metrics';
import { PARTIAL_STATUS, type PartialAnswer } from '../../contract/batch';
import { BACKLOG_PATH, type HubRoute, type WorkflowRoute } from '../../contract/dispatcher';
import type { RouteConfig } from '../../contract/runtime-config';
import { delayMsOf, eventOfRequest } from '../../engine/intake';
import type { AdaptedAnswer, Adapter, Probe } from '../server/adapter';
import { isBatch } from '../server/incoming-batch';
import { eventsInBatch } from '../shared/batch';
import { type CloudEvent, eventIn, type Message } from '../shared/cloud-event';
import type { Context, HandlerEvent } from '../shared/handler';
import { JSON_TYPE } from '../shared/payload';
import { Refusal } from '../shared/refusal';

const STORED: AdaptedAnswer = { status: 202, headers: [] };

/** The handler that the Node runtime serves in a dispatcher. It answers 202 once an event is stored. */
export class Front implements Adapter {
  /** A publish has its publisher's span. */
  public readonly tracesOnlyRoutes = true;
  /** Set once the streams exist. It stays ready when NATS goes away, so that publishers get an error that says so. */
  public dispatcher?: Dispatcher;

  public get current(): Dispatcher {
    if (this.dispatcher !== undefined) return this.dispatcher;
    throw new Refusal(503, 'The dispatcher has not reached NATS yet. Its log says why.', [['retry-after', '1']]);
  }

  public async call(parsed: HandlerEvent, _context: Context, route?: RouteConfig): Promise<AdaptedAnswer> {
    const { http } = parsed;
    const { method, path, rawQuery, headers } = http;
    const message = { headers, body: http.rawBody as Buffer };
    if (route !== undefined) {
      const event = eventOfRequest(route, { ...message, path, query: rawQuery, caller: http.auth });
      const { hubs, workflows } = this.current.engine;
      const target = route as HubRoute | WorkflowRoute;
      if ('workflow' in target) {
        return json(202, { id: (await workflows.start(target.workflow, withTrace(event, headers))).id });
      }
      await hubs.publish(target.hub, withTrace(event, headers));
      return json(202, { id: event.attributes.id });
    }
    if (method !== 'POST') throw new Refusal(405, 'This takes only POST.', [['allow', 'POST']]);
    const event = parsed.type === undefined ? undefined : eventIn(message, parsed);
    if (event === undefined) {
      if (isBatch(headers)) return this.publishBatch(path, message);
      throw new Refusal(400, 'This takes a CloudEvent. Send ce-specversion, ce-id, ce-source and ce-type.');
    }
    await this.current.engine.hubs.publish(path, withTrace(event, headers), delayMsOf(headers));
    return STORED;
  }

  public async isHealthy(probe: Probe): Promise<boolean> {
    return probe === 'liveness' || this.dispatcher !== undefined;
  }

  public async metrics(): Promise<string> {
    return this.dispatcher?.metrics() ?? renderStoreUp(false);
  }

  public measure(path: string): Promise<object> | undefined {
    if (!path.startsWith(BACKLOG_PATH)) return undefined;
    return this.current.engine.backlogOf(path.slice(BACKLOG_PATH.length)).then((backlog) => ({ backlog }));
  }

  private async publishBatch(hub: string, { headers, body }: Message): Promise<AdaptedAnswer> {
    const given = eventsInBatch(body);
    const events = given.flatMap((event) => (event instanceof Refusal ? [] : withTrace(event, headers)));
    const results = (await this.current.engine.hubs.publishAll(hub, events, delayMsOf(headers))).values();
    const failed = given.flatMap((event, index) => {
      const result = event instanceof Refusal ? event : results.next().value;
      return result instanceof Refusal ? { index, status: result.status, reason: result.message } : [];
    });
    return failed.length === 0 ? STORED : json(PARTIAL_STATUS, { failed } satisfies PartialAnswer);
  }
}

/** A trace outlives the request only as part of the event. */
function withTrace(event: CloudEvent, { traceparent, tracestate }: Message['headers']): CloudEvent {
  const trace = traceparent && { traceparent, ...(tracestate && { tracestate }) };
  return trace ? { ...event, attributes: { ...trace, ...event.attributes } } : event;
}

function json(status: number, body: object): AdaptedAnswer {
  return { status, headers: [['content-type', JSON_TYPE]], body: JSON.stringify(body) };
}
