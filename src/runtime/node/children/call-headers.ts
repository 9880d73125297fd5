import { CallerHeader } from '../../../contract/child';
import { percentEncode } from '../../../contract/event-attributes';
import { TIME_LEFT_HEADER } from '../../../contract/runtime-config';
import type { Wire } from '../../server/adapter';
import type { Context, HandlerEvent, HttpRequest } from '../../shared/handler';

/** Servers that follow CGI read `_`, and some also `.`, as `-`. */
const RUNTIMES_OWN = /^(?:cdk8s\Wfn\W(?:subject|claims|time\Wleft\Wms)|x\Wrequest\Wid)$/;

/**
 * The headers that a program gets: the request's own, and what a handler would find in its event and its context.
 * Only the runtime can set those.
 */
export function callHeaders(
  { http }: HandlerEvent,
  { traceparent }: Context,
  { call }: Pick<Wire, 'call'>,
  headers: HttpRequest['headers'] = http.headers,
): Record<string, string> {
  const all: Record<string, string> = {};
  for (const name in headers) {
    const mayBeOwn = name.startsWith('cdk8s') || name.startsWith('x');
    if (!mayBeOwn || !RUNTIMES_OWN.test(name.replaceAll('_', '-'))) all[name] = headers[name]!;
  }
  all['x-request-id'] = call.id;
  if (call.dueAt < Infinity) all[TIME_LEFT_HEADER] = String(Math.max(0, Math.round(call.dueAt - performance.now())));
  if (traceparent) all.traceparent = traceparent;
  if (http.auth === undefined) return all;
  const { subject, claims } = http.auth;
  if (subject !== undefined) all[CallerHeader.SUBJECT] = percentEncode(subject, /[^!-$&-~]+/g);
  all[CallerHeader.CLAIMS] = JSON.stringify(claims).replace(/[^ -~]/g, jsonEscape);
  return all;
}

function jsonEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
