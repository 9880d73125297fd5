// Names and attributes follow OpenTelemetry's semantic conventions for HTTP, messaging, CloudEvents and FaaS.
import { Exporter } from './exporter';
import { firstText, integer, quote, SpanKind, text } from './otlp';
import { OpenSpan, type SpanStart } from './span';
import { type RouteConfig, SCHEDULE_SOURCE } from '../../../contract/runtime-config';
import type { TracingConfig } from '../../../contract/tracing';
import { Redaction } from '../../../rules/redaction';
import type { JobEvent } from '../../shared/handler';
import { derivedId } from '../../shared/ids';
import { readTrace, type Trace } from '../../shared/trace';
import type { EventIds, IncomingCall, Tracer } from '../../shared/tracer';

const METHODS = new Set(['CONNECT', 'DELETE', 'GET', 'HEAD', 'OPTIONS', 'PATCH', 'POST', 'PUT', 'TRACE']);
const MESSAGING_SYSTEM = firstText('messaging.system', 'cloudevents');
const BATCH_SIZE = 'messaging.batch.message_count';
/** The default limit of OpenTelemetry's SDKs. */
const MAX_LINKS = 128;
const [HTTP, HTTPS] = ['http', 'https'].map((scheme) => text('url.scheme', scheme));

/** What all calls of one route and method share. It is written once, as it is much of a span. */
type Operation = Pick<SpanStart, 'quotedName' | 'attributes'> & { readonly redaction: Redaction };
const operations = new Map<RouteConfig | undefined, Map<string, Operation>>();
const withNoRoute = new Redaction();

export function createTracer(config: TracingConfig): Tracer {
  const exporter = new Exporter(config);
  const open = (start: SpanStart): OpenSpan => new OpenSpan(start, exporter, config.samplePercent);
  return {
    startCall(call) {
      const { callId, event, request, startedAt } = call;
      return open(
        event?.type === undefined ? serving(call) : processing(callId, event, startedAt, readTrace(request.headers)),
      );
    },
    startJob: (callId, event) => open(processing(callId, event, performance.now())),
    startSend: (operation, destination, event, parent) =>
      open({
        quotedName: quote(`${operation} ${destination}`),
        kind: operation === 'publish' ? SpanKind.PRODUCER : SpanKind.CLIENT,
        attributes: messaging(operation, 'send', event) + text('messaging.destination.name', destination),
        startedAt: performance.now(),
        parent,
        traceId: scheduleTraceId(event),
      }),
    startPublishMany: (destination, count, parent) =>
      open({
        quotedName: quote(`publish ${destination}`),
        kind: SpanKind.PRODUCER,
        attributes:
          messaging('publish', 'send', {}) +
          text('messaging.destination.name', destination) +
          integer(BATCH_SIZE, count),
        startedAt: performance.now(),
        parent,
      }),
    startInvoke: (alias, parent) =>
      open({
        quotedName: quote(`invoke ${alias}`),
        kind: SpanKind.CLIENT,
        attributes: firstText('http.request.method', 'POST') + text('faas.invoked_name', alias),
        startedAt: performance.now(),
        parent,
      }),
    startStep: (runId, step, attempt, parent) =>
      open({
        quotedName: quote(`step ${step}`),
        kind: SpanKind.INTERNAL,
        attributes: firstText('cdk8s_fn.run.id', runId) + integer('cdk8s_fn.step.attempt', attempt),
        startedAt: performance.now(),
        parent,
      }),
    flush: () => exporter.flush(),
  };
}

function serving({ callId, request: { method, path, headers }, route, startedAt }: IncomingCall): SpanStart {
  const { quotedName, attributes, redaction } = operationOf(route, METHODS.has(method) ? method : '_OTHER');
  return {
    quotedName,
    kind: SpanKind.SERVER,
    // The query is left out, as it may hold credentials.
    attributes:
      attributes +
      text('url.path', redaction.ofPath(path)) +
      (headers['x-forwarded-proto'] === 'https' ? HTTPS : HTTP) +
      text('faas.invocation_id', callId),
    startedAt,
    parent: readTrace(headers),
  };
}

function operationOf(route: RouteConfig | undefined, method: string): Operation {
  const byMethod = operations.get(route) ?? operations.set(route, new Map()).get(route)!;
  let operation = byMethod.get(method);
  if (operation === undefined) {
    const verb = method === '_OTHER' ? 'HTTP' : method;
    const attributes = [firstText('http.request.method', method), text('http.route', route?.path)].join('');
    const quotedName = quote(route ? `${verb} ${route.path}` : verb);
    const redaction = new Redaction({ routes: route && [route] });
    byMethod.set(method, (operation = { quotedName, attributes, redaction }));
  }
  return operation;
}

function processing(callId: string, event: JobEvent, startedAt: number, ofRequest?: Trace): SpanStart {
  const traceId = scheduleTraceId(event);
  return {
    quotedName: quote(`process ${event.type}`),
    kind: SpanKind.CONSUMER,
    attributes:
      messaging('process', 'process', event) +
      text('faas.trigger', traceId === undefined ? 'pubsub' : 'timer') +
      text('faas.invocation_id', callId) +
      integer(BATCH_SIZE, event.batch?.length),
    links: event.batch && linksOf(event.batch),
    startedAt,
    // A channel stores the event's own context. The request's may be that of a hop which reports no spans.
    parent: readTrace(event.extensions) ?? ofRequest,
    traceId,
  };
}

/** The contexts in which the events of a batch were published. */
function linksOf(events: readonly JobEvent[]): string[] {
  const parents = events.flatMap(({ extensions }) => readTrace(extensions)?.traceparent ?? []);
  return [...new Set(parents)].slice(0, MAX_LINKS);
}

function messaging(name: string, type: string, event: EventIds): string {
  return (
    MESSAGING_SYSTEM +
    text('messaging.operation.name', name) +
    text('messaging.operation.type', type) +
    text('messaging.message.id', event.id) +
    text('cloudevents.event_id', event.id) +
    text('cloudevents.event_source', event.source && withNoRoute.ofText(event.source)) +
    text('cloudevents.event_type', event.type)
  );
}

/** Each try of a schedule's run is a pod of its own. They share the event's id, and so one trace. */
function scheduleTraceId({ source, id }: EventIds): string | undefined {
  return source?.startsWith(`${SCHEDULE_SOURCE}/`) ? derivedId([source, id]) : undefined;
}
