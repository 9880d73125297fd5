import { Chunks } from './chunks';
import { isDecodedByFetch } from './fetched-encoding';
import { checkDroppedResult, checkSentResult } from './mistaken-result';
import { type RuntimeConfig, RuntimeEnv } from '../../contract/runtime-config';
import type { HandlerEvent, JobEvent } from '../shared/handler';
import { derivedId } from '../shared/ids';
import { eventHeaders, functionSource } from '../shared/outgoing-event';
import { BINARY_TYPE, encodePayload, JSON_TYPE, TEXT_TYPE } from '../shared/payload';
import type { HeaderList, Refusal } from '../shared/refusal';
import { readTrace, traceHeaders } from '../shared/trace';

/** A response that is ready to send. */
export interface Answer {
  readonly status: number;
  readonly headers: HeaderList;
  readonly body?: string | Uint8Array | Chunks;
}

const NO_CONTENT: Answer = { status: 204, headers: [] };
export const ACCEPTED: Answer = { status: 202, headers: [] };

/** These describe one connection, so the runtime sets them. */
export const FRAMING_HEADERS = ['connection', 'content-length', 'keep-alive', 'transfer-encoding'];

/** Turns what a handler returned into the response to its call. Only a stream makes it wait. */
export function answerFor(result: unknown, event: JobEvent, config: RuntimeConfig): Answer | Promise<Answer> {
  if (isResponse(result)) return fromResponse(result);
  const chunks = Chunks.of(result);
  // Behind a broker, any body that is not an event counts as a failure.
  if (event.type !== undefined && config.replyType === undefined) {
    checkDroppedResult(result);
    return chunks?.discard().then(() => ACCEPTED) ?? ACCEPTED;
  }
  if (isBlob(result)) return asReply(fromBlob(result), event, config);
  if (chunks) return fromChunks(chunks).then((answer) => asReply(answer, event, config));
  checkSentResult(result);
  return asReply(fromValue(result), event, config);
}

export function refusalAnswer({ status, headers, message }: Refusal, callId?: string): Answer {
  return {
    status,
    headers: [...headers, ['content-type', JSON_TYPE]],
    body: JSON.stringify({ error: message, callId }),
  };
}

export function textAnswer(status: number, body: string, contentType = TEXT_TYPE): Answer {
  return { status, headers: [['content-type', contentType]], body };
}

/** Merely naming the global `Response` would load all of `fetch`, which costs megabytes. */
export function isResponse(value: unknown): value is Response {
  return (value as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag] === 'Response';
}

function isBlob(value: unknown): value is Blob {
  const tag = (value as { [Symbol.toStringTag]?: string } | undefined)?.[Symbol.toStringTag];
  return tag === 'Blob' || tag === 'File';
}

function fromBlob(blob: Blob): Answer {
  return { status: 200, headers: [['content-type', blob.type || BINARY_TYPE]], body: Chunks.of(blob.stream()) };
}

function fromValue(value: unknown): Answer {
  const payload = encodePayload(value);
  return payload ? { status: 200, headers: [['content-type', payload.contentType]], body: payload.body } : NO_CONTENT;
}

/** Waits for the first piece, so that a generator that throws at once still gives 500. */
async function fromChunks(body: Chunks): Promise<Answer> {
  const first = await body.peek();
  if (first === undefined) return NO_CONTENT;
  return { status: 200, headers: [['content-type', typeof first === 'string' ? TEXT_TYPE : BINARY_TYPE]], body };
}

function fromResponse(response: Response): Answer {
  const headers = headersToSend(response, [...response.headers]);
  return { status: response.status, headers, body: Chunks.of(response.body) };
}

/** A response with a `url` was fetched, perhaps by another `fetch` than the global one, whose headers are corrected. */
export function headersToSend({ url }: Response, headers: HeaderList): HeaderList {
  return headers.filter(
    ([name, value]) =>
      !FRAMING_HEADERS.includes(name) && !(url && name === 'content-encoding' && isDecodedByFetch(value)),
  );
}

function asReply(answer: Answer, event: JobEvent, config: RuntimeConfig): Answer {
  if (event.type === undefined) return answer;
  return answer === NO_CONTENT ? ACCEPTED : { ...answer, headers: [...answer.headers, ...replyHeaders(event, config)] };
}

export function replyHeaders(event: JobEvent, { name, replyType }: RuntimeConfig): HeaderList {
  // The same for each delivery of one event to one function.
  const id = derivedId([process.env[RuntimeEnv.NAMESPACE] ?? '', name, event.source, event.id]);
  // Under tracing, the request's header names the call's span. An adapter's bundle cannot ask the tracer.
  const trace = process.env[RuntimeEnv.TRACING]
    ? readTrace((event as Partial<HandlerEvent>).http?.headers ?? {})
    : undefined;
  return [...eventHeaders({ id, source: functionSource(name), type: replyType }), ...traceHeaders(trace, 'ce-')];
}
