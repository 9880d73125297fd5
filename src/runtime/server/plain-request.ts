import type { RouteConfig } from '../../contract/runtime-config';
import type { HttpRequest } from '../shared/handler';
import { BINARY_TYPE, JSON_TYPE, mediaType } from '../shared/payload';

type Headers = HttpRequest['headers'];

/** The headers that only a sender of events may set. Some frameworks read `_` as `-`. */
const RESERVED = /^(?:ce|(?:x[-_])?cdk8s[-_]fn|x[-_]fission)[-_]/;
const EVENT_TYPE = /^\s*application\/cloudevents/i;

/**
 * The headers that code gets on a route. Unless that accepts events, they have nothing by which code or an SDK would
 * take the request for one. It is the same object if nothing had to go.
 */
export function headersOn(route: RouteConfig, headers: Headers): Headers {
  if (route.events) return headers;
  const type = headers['content-type'];
  const isStructured = type !== undefined && EVENT_TYPE.test(type);
  if (!isStructured && !hasReserved(headers)) return headers;
  const plain = Object.fromEntries(Object.entries(headers).filter(([name]) => !RESERVED.test(name)));
  if (isStructured) plain['content-type'] = mediaType(type).endsWith('+json') ? JSON_TYPE : BINARY_TYPE;
  return plain;
}

function hasReserved(headers: Headers): boolean {
  for (const name in headers) if (RESERVED.test(name)) return true;
  return false;
}
