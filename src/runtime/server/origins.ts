// Which page caused a request. A browser sends its user's cookies whichever did.
import type { RouteConfig } from '../../contract/runtime-config';
import type { HttpRequest } from '../shared/handler';
import { Refusal } from '../shared/refusal';

type Headers = HttpRequest['headers'];

/** Whether the route's own origin or the user caused the request. No page can set the headers that tell. */
export function isOwn({ https }: RouteConfig, headers: Headers): boolean {
  const site = headers['sec-fetch-site'];
  if (site !== undefined) return site === 'same-origin' || site === 'none';
  const page = headers.origin ?? headers.referer;
  if (page === undefined) return true;
  const [, scheme, host] = /^(https?):\/\/([^/]+)/.exec(page) ?? [];
  const isSchemeRight = scheme === 'https' || (scheme === 'http' && !https);
  return isSchemeRight && (host === headers.host || host === headers['x-forwarded-host']);
}

export function isInvited({ cors }: RouteConfig, { origin }: Headers): boolean {
  return cors?.credentials === true && origin !== undefined && cors.origins.includes(origin);
}

/**
 * The headers with which a WebSocket may open. A browser applies no CORS to one, so any page could read and write as
 * its user. This applies the same rules: another origin must be listed, and gets cookies only with `credentials`.
 */
export function webSocketHeaders(route: RouteConfig, headers: Headers): Headers {
  const { origin } = headers;
  if (origin === undefined || isOwn(route, headers) || isInvited(route, headers)) return headers;
  if (!route.cors?.origins.some((listed) => listed === '*' || listed === origin)) {
    throw new Refusal(403, `The origin ${origin} may not open a WebSocket. Add it to the trigger's CORS origins.`);
  }
  return Object.fromEntries(Object.entries(headers).filter(([name]) => name !== 'cookie'));
}
