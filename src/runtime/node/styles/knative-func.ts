import { parse } from 'node:querystring';
import { checkFinished } from '../../server/mistaken-result';
import { JSON_TYPE, mediaType, parseJson, TEXT_TYPE } from '../../shared/payload';
import { openCodeFolder } from '../code-folder';
import { findHandler, loadEntry } from '../load';
import { CloudEvent, toMessage } from './shared/cloud-event';
import { FORM_TYPE } from './shared/express-request';
import { parseNestedFields } from './shared/nested-fields';
import { pinoLogger } from './shared/pino-logger';
import { isEvent, logFailure, type PlatformCall, toAdapter } from './shared/platform';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';
import { FRAMING_HEADERS } from '../../server/answer';

type FuncHandler = (context: object, bodyOrEvent: unknown) => unknown;
type HealthCheck = (request: object, reply: HealthReply) => unknown;
type Headers = Record<string, unknown>;

interface Hooks {
  readonly handle?: FuncHandler;
  readonly init?: () => unknown;
  readonly shutdown?: () => unknown;
  readonly cors?: () => readonly string[];
  readonly liveness?: HealthCheck;
  readonly readiness?: HealthCheck;
}

const JSON_TEXT_TYPE = `${JSON_TYPE}; charset=utf-8`;

export const adapt: Adapt = async (config) => {
  const exported = await loadEntry(config, await openCodeFolder());
  const hooks = { ...(exported.default as object), ...exported } as Hooks;
  const handler = findHandler<FuncHandler>({ ...exported, default: hooks.handle ?? exported.default }, config);
  await hooks.init?.();
  const level = process.env.FUNC_LOG_LEVEL ?? config.logLevel ?? 'info';
  return {
    ...toAdapter(config, (call) => invoke(handler, hooks, call, level)),
    stop: hooks.shutdown,
    async isHealthy(probe) {
      const reply = new HealthReply();
      const result = await hooks[probe]?.({ headers: {}, query: {} }, reply);
      return reply.statusCode < 400 && !(result instanceof Error);
    },
  };
};

async function invoke(
  handler: FuncHandler,
  { cors }: Hooks,
  call: PlatformCall,
  level: string,
): Promise<AdaptedAnswer> {
  const { origin } = call.headers;
  const headers: Headers = {
    'access-control-allow-methods': 'OPTIONS, GET, DELETE, POST, PUT, HEAD, PATCH',
    'access-control-allow-origin': cors ? cors().find((allowed) => allowed === origin) : '*',
  };
  if (call.method === 'OPTIONS') return toAnswer(204, { ...headers, 'access-control-allow-headers': '*' });

  const cloudevent = isEvent(call.event) ? CloudEvent.of(call.event) : undefined;
  const body = parseBody(call);
  let result: unknown;
  try {
    result = await handler(contextOf(call, level, body, cloudevent), cloudevent ?? body);
    checkFinished(result);
  } catch (error) {
    logFailure(call, { error });
    const { code, message } = Object(error);
    // A code that is no failure, such as a database's, would have an event count as delivered.
    return toAnswer(
      code >= (cloudevent ? 400 : 300) && code < 600 ? Number(code) : 500,
      { 'content-type': TEXT_TYPE },
      message,
    );
  }
  if (!cloudevent || !CloudEvent.is(result)) return fromResult(result, headers);
  const message = toMessage(result);
  return toAnswer(200, { ...headers, ...Object.fromEntries(message.headers) }, message.body);
}

function parseBody({ headers, body }: PlatformCall): unknown {
  const type = mediaType(headers['content-type'] ?? '');
  if (type === 'text/plain') return body.toString();
  if (body.length === 0) return undefined;
  return type === JSON_TYPE ? parseJson(body) : type === FORM_TYPE ? parseNestedFields(body.toString()) : body;
}

function contextOf(
  { method, headers, rawQuery, body: raw, context }: PlatformCall,
  level: string,
  body: unknown,
  cloudevent?: CloudEvent,
): object {
  const query = { ...parse(rawQuery) };
  return {
    // func lets a parameter replace a member, so that `?headers=` or `?cloudevent=` could forge one.
    ...query,
    body,
    rawBody: raw.toString(),
    query,
    headers,
    method,
    httpVersion: '1.1',
    httpVersionMajor: 1,
    httpVersionMinor: 1,
    contentType: headers['content-type'],
    log: pinoLogger(context.log, level),
    cloudevent,
    cloudEventResponse: (data: unknown) => eventBuilder({ data }),
  };
}

function eventBuilder(members: Record<string, unknown>): object {
  const setter = (name: string) => (value: string) => ((members[name] = value), builder);
  const builder: object = {
    version: setter('specversion'),
    id: setter('id'),
    type: setter('type'),
    source: setter('source'),
    response: () => new CloudEvent(members),
  };
  return builder;
}

function fromResult(result: unknown, usual: Headers): AdaptedAnswer {
  if (!result) return toAnswer(204, usual);
  if (typeof result === 'string') return toAnswer(200, { ...usual, 'content-type': TEXT_TYPE }, result);
  const { statusCode, headers, body } = result as { statusCode?: number; headers?: Headers; body?: unknown };
  const given = Object.fromEntries(Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]));
  const status = Number(statusCode || 200);
  if (body !== undefined) return toAnswer(status, { ...usual, 'content-type': JSON_TEXT_TYPE, ...given }, body);
  return toAnswer(
    status,
    { ...usual, ...given, 'content-type': JSON_TEXT_TYPE },
    typeof result === 'object' ? result : '',
  );
}

function toAnswer(status: number, headers: Headers, body: unknown = ''): AdaptedAnswer {
  const isReady = typeof body === 'string' || body instanceof Uint8Array || Symbol.asyncIterator in Object(body);
  const lines = Object.entries(headers)
    .filter(([name, value]) => value != null && !FRAMING_HEADERS.includes(name))
    .flatMap(([name, value]) => [value].flat().map((line) => [name, String(line)] as const));
  // Fastify names the charset of JSON.
  const typed = lines.map(
    ([name, line]) => [name, name === 'content-type' && line === JSON_TYPE ? JSON_TEXT_TYPE : line] as const,
  );
  return { status, headers: typed, body: isReady ? (body as AdaptedAnswer['body']) : JSON.stringify(body) };
}

/** The part of Fastify's reply that a health check uses. */
class HealthReply {
  public statusCode = 200;

  public code(code: number): this {
    this.statusCode = code;
    return this;
  }

  public status(code: number): this {
    return this.code(code);
  }

  public header(): this {
    return this;
  }

  public send(body?: unknown): this {
    return body instanceof Error ? this.code(500) : this;
  }
}
