import type { RouteConfig, RuntimeConfig } from '../../../../contract/runtime-config';
import type { AdaptedAnswer, Adapter, Wire } from '../../../server/adapter';
import { refusalAnswer, replyHeaders } from '../../../server/answer';
import { Chunks } from '../../../server/chunks';
import { describeCall } from '../../../server/describe-call';
import { checkAcknowledgement } from '../../../server/mistaken-result';
import type { Context, HandlerEvent, HttpRequest } from '../../../shared/handler';
import { eventHeaders } from '../../../shared/outgoing-event';
import { encodePayload, isJsonType, JSON_TYPE, mediaType } from '../../../shared/payload';
import { type HeaderList, Refusal } from '../../../shared/refusal';

/** A call as an HTTP request, which is all that most platforms know. An event is always in binary mode. */
export interface PlatformCall {
  readonly method: string;
  readonly path: string;
  readonly rawQuery: string;
  /** The call's own copy. */
  readonly headers: Record<string, string | undefined>;
  readonly body: Buffer;
  readonly event: HandlerEvent;
  readonly context: Context;
  readonly route?: RouteConfig;
  readonly wire: Pick<Wire, 'isFailureLogged'>;
}

export type Platform = (call: PlatformCall) => Promise<AdaptedAnswer>;

/** Gives a plain request the platform's answer, and an event one that Knative understands. */
export function toAdapter(config: RuntimeConfig, platform: Platform): Adapter {
  return {
    async call(event, context, route, wire) {
      const { method, path, rawQuery } = event.http;
      try {
        const answer = await platform({ method, path, rawQuery, ...inBinaryMode(event), event, context, route, wire });
        if (!isEvent(event)) return answer;
        if (answer.status < 300) checkAcknowledgement(answer.body);
        return await answerToEvent(answer, event, config);
      } catch (error) {
        // The runtime would not know this bundle's class.
        if (!(error instanceof Refusal)) throw error;
        const request = describeCall(event.http, route);
        context.log.warn('Refused a request', { ...request, status: error.status, reason: error.message });
        return refusalAnswer(error) as AdaptedAnswer;
      }
    },
  };
}

export function isEvent({ type }: HandlerEvent): boolean {
  return type !== undefined;
}

/** For a failure that the platform answers in its own way, and that the runtime therefore never sees. */
export function logFailure(call: PlatformCall, fields: Record<string, unknown>): void {
  call.wire.isFailureLogged = true;
  call.context.log.error('The handler failed', { ...describeCall(call.event.http, call.route), ...fields });
}

/** Not an instance of a class, such as a stream or a date. */
export function isPlainData(value: unknown): boolean {
  return Array.isArray(value) || (value as object | undefined)?.constructor === Object;
}

export function withQuery(path: string, rawQuery: string): string {
  return rawQuery === '' ? path : `${path}?${rawQuery}`;
}

export function attributesOf(event: HandlerEvent): Record<string, string | undefined> {
  const { id, type, source, subject, time, dataSchema, extensions } = event;
  return { specversion: '1.0', id, type, source, subject, time, dataschema: dataSchema, ...extensions };
}

export function inBinaryMode(event: HandlerEvent): Pick<PlatformCall, 'headers' | 'body'> {
  const { headers, rawBody } = event.http;
  if (!isEvent(event) || !isStructured(headers['content-type'])) {
    return { headers: { ...headers }, body: Buffer.from(rawBody.buffer, rawBody.byteOffset, rawBody.length) };
  }
  const type = event.dataContentType ?? JSON_TYPE;
  const body = encodeData(event.data, mediaType(type));
  const described: HttpRequest['headers'] = {
    ...Object.fromEntries(eventHeaders(attributesOf(event))),
    'content-type': type,
    'content-length': String(body.length),
  };
  return { headers: { ...headers, ...described }, body };
}

function encodeData(data: unknown, type: string): Buffer {
  if (typeof data === 'string' && isJsonType(type)) return Buffer.from(JSON.stringify(data));
  if (data && type === 'application/x-www-form-urlencoded') {
    return Buffer.from(String(new URLSearchParams(data as Record<string, string>)));
  }
  return Buffer.from(encodePayload(data)?.body ?? '');
}

function isStructured(contentType = ''): boolean {
  return mediaType(contentType).startsWith('application/cloudevents');
}

/** Behind a broker, a 2xx body that is not an event counts as a failure, and the handler would run again. */
export function answerKindForEvent(
  status: number,
  headers: HeaderList,
  isEmpty: boolean,
  config: RuntimeConfig,
): 'own' | 'reply' | 'accepted' {
  const isReply = headers.some(
    ([name, value]) => name === 'ce-type' || (name === 'content-type' && isStructured(value)),
  );
  if (status >= 300 || isReply) return 'own';
  return config.replyType !== undefined && !isEmpty && status !== 204 ? 'reply' : 'accepted';
}

export async function answerToEvent(
  answer: AdaptedAnswer,
  event: HandlerEvent,
  config: RuntimeConfig,
): Promise<AdaptedAnswer> {
  const { status, headers, body } = answer;
  const isEmpty = !body || (body instanceof Uint8Array && body.length === 0);
  const kind = answerKindForEvent(status, headers, isEmpty, config);
  if (kind === 'own') return answer;
  if (kind === 'reply') return { status: 200, headers: [...headers, ...replyHeaders(event, config)], body };
  await Chunks.of(body)?.discard();
  return { status: 202, headers: [] };
}
