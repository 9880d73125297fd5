import { addressOf } from './aliases';
import { MAX_ANSWER_BYTES, type RuntimeConfig, TIME_LEFT_HEADER } from '../../contract/runtime-config';
import type { InvokeError, InvokeOptions } from '../shared/handler';
import { decodePayload, encodePayload, type Payload } from '../shared/payload';
import { excerptOf, exchange, isSuccess, type Reply } from '../shared/post';
import { type Trace, traceHeaders } from '../shared/trace';
import { tracer } from '../shared/tracer';

/** The call from which another function is invoked. */
export interface Invoker {
  readonly config: RuntimeConfig;
  readonly callId: string;
  readonly trace?: Trace;
  /** When it times out, by `performance.now()`. A job does not. */
  readonly dueAt?: number;
}

interface Invocation {
  readonly alias: string;
  readonly url: URL;
  readonly payload?: Payload;
  readonly timeoutMs: number;
}

/** No function has a longer timeout. */
const MAX_WAIT_MS = 86_400_000;

/** How long the invoker of an internal request will still wait, if it says so. */
export function timeLeftOf(headers: Readonly<Record<string, unknown>>): number | undefined {
  const value = headers[TIME_LEFT_HEADER];
  return typeof value === 'string' && /^\d{1,8}$/.test(value) ? Number(value) : undefined;
}

export async function invoke(
  invoker: Invoker,
  alias: string,
  data: unknown,
  options?: InvokeOptions,
): Promise<unknown> {
  const { config, dueAt = Infinity } = invoker;
  const url = addressOf(config, 'invoke', alias);
  const payload = encodePayload(data);
  const timeoutMs = Math.ceil(Math.min(dueAt - performance.now(), limitOf(options), MAX_WAIT_MS));
  if (timeoutMs <= 0) throw failure(`"${alias}" was not invoked, as this call's timeout has passed.`);
  return answerOf(alias, await sendInvocation(invoker, { alias, url, payload, timeoutMs }));
}

/** Gives the answer, whatever its status. Rejects if none comes. */
export async function sendInvocation(
  { config, callId, trace }: Invoker,
  { alias, url, payload, timeoutMs }: Invocation,
): Promise<Reply> {
  const span = tracer?.startInvoke(alias, trace);
  const reply = await exchange(url, {
    headers: [['x-request-id', callId], [TIME_LEFT_HEADER, String(timeoutMs)], ...traceHeaders(span ?? trace)],
    payload,
    timeoutMs,
    maxBytes: Math.max(MAX_ANSWER_BYTES, config.maxBodyBytes ?? 0),
  }).catch((cause: Error) => {
    span?.end(undefined, 'no_answer');
    const advice = cause instanceof RangeError ? " Return less, or raise the caller's maxBodySize." : '';
    throw failure(`Invoking "${alias}" failed: ${cause.message}.${advice}`);
  });
  span?.end(reply.status);
  return reply;
}

function limitOf(options: InvokeOptions | undefined): number {
  if (options === undefined) return Infinity;
  const { timeoutSeconds = Infinity, ...unknown } = options;
  if (typeof timeoutSeconds !== 'number' || !(timeoutSeconds > 0) || Object.keys(unknown).length > 0) {
    throw new TypeError('The only option of invoke is "timeoutSeconds", which must be a number above 0.');
  }
  return timeoutSeconds * 1000;
}

function answerOf(alias: string, reply: Reply): unknown {
  const { status, contentType, body } = reply;
  let data: unknown = body;
  try {
    data = decodePayload(body, contentType);
  } catch {
    if (isSuccess(reply)) {
      throw failure(`"${alias}" answered with a body that is not valid ${contentType}.`, status, body);
    }
  }
  if (isSuccess(reply)) return data;
  const { error, message } = Object(data);
  const text = [message, error].find((field) => typeof field === 'string');
  const reason = excerptOf(text === undefined ? body : Buffer.from(text));
  throw failure(`"${alias}" answered ${status}${reason && `: ${reason}`}`, status, data);
}

function failure(message: string, status?: number, data?: unknown): InvokeError {
  return Object.assign(new Error(message), { name: 'InvokeError' as const, status, data });
}
