import type { OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { answerKindForEvent, isEvent } from './platform';
import type { RuntimeConfig } from '../../../../contract/runtime-config';
import type { Wire } from '../../../server/adapter';
import { replyHeaders } from '../../../server/answer';
import type { HandlerEvent } from '../../../shared/handler';
import type { HeaderList } from '../../../shared/refusal';

type GivenHeaders = OutgoingHttpHeaders | OutgoingHttpHeader[];
type Write = (...args: unknown[]) => unknown;

/** Applies CORS, recording and the rules for events to a response that an app writes by itself. */
export function watchResponse(wire: Wire, event: HandlerEvent, config: RuntimeConfig): void {
  const { request, response, corsHeaders, tap } = wire;
  const answersEvent = isEvent(event);
  if (!answersEvent && !tap && corsHeaders.length === 0) return;
  const writeHead = response.writeHead.bind(response) as (status: number, reason?: string) => ServerResponse;
  let dropsBody = false;

  response.writeHead = (given: number, second?: string | GivenHeaders, third?: GivenHeaders) => {
    setHeaders(response, typeof second === 'string' ? third : (third ?? second));
    const isEmpty = String(response.getHeader('content-length')) === '0';
    const kind = answersEvent ? answerKindForEvent(given, headersOf(response), isEmpty, config) : 'own';
    if (kind === 'reply') for (const [name, value] of replyHeaders(event, config)) response.setHeader(name, value);
    if (kind === 'accepted') {
      for (const name of response.getHeaderNames()) response.removeHeader(name);
      response.setHeader('content-length', 0);
      dropsBody = true;
    }
    if (corsHeaders.length > 0) replaceCors(response, corsHeaders);
    tap?.onHeaders(headersOf(response).filter(([name]) => name !== 'content-length'));
    if (kind !== 'own') return writeHead(kind === 'reply' ? 200 : 202);
    return writeHead(given, typeof second === 'string' ? second : undefined);
  };
  if (!answersEvent && !tap) return;

  for (const method of ['write', 'end'] as const) {
    const original = response[method].bind(response) as Write;
    (response[method] as Write) = (...args) => {
      const [chunk, encoding] = args;
      const piece =
        typeof chunk === 'string'
          ? Buffer.from(chunk, typeof encoding === 'string' ? (encoding as BufferEncoding) : undefined)
          : chunk instanceof Uint8Array
            ? chunk
            : undefined;
      if (answersEvent && !response.headersSent) {
        if (method === 'end' && !piece?.length) response.setHeader('content-length', 0);
        response.writeHead(response.statusCode);
      }
      if (!dropsBody) {
        if (piece && request.method !== 'HEAD') tap?.onPiece(piece);
        return original(...args);
      }
      // The sender takes the head for success, so that waits for the end too.
      const callback = args.find((arg): arg is () => void => typeof arg === 'function');
      if (method === 'end') return original(callback);
      if (callback) process.nextTick(callback);
      return true;
    };
  }
}

function setHeaders(response: ServerResponse, given: GivenHeaders = {}): void {
  const pairs = !Array.isArray(given)
    ? Object.entries(given)
    : Array.isArray(given[0])
      ? (given as string[][])
      : given.flatMap((name, index) => (index % 2 === 0 ? [[name, given[index + 1]]] : []));
  for (const [name] of pairs) response.removeHeader(String(name));
  for (const [name, value] of pairs) response.appendHeader(String(name), value as string | string[]);
}

function headersOf(response: ServerResponse): HeaderList {
  return Object.entries(response.getHeaders()).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, String(value)] as const),
  );
}

function replaceCors(response: ServerResponse, corsHeaders: HeaderList): void {
  for (const name of response.getHeaderNames()) if (name.startsWith('access-control-')) response.removeHeader(name);
  for (const [name, value] of corsHeaders) response.appendHeader(name, value);
}
