import type { Answer } from './answer';
import { noRoute, type RouteMatch, takesMethod } from './router';
import type { CorsConfig } from '../../contract/runtime-config';
import type { HttpRequest } from '../shared/handler';
import { type HeaderList, Refusal } from '../shared/refusal';

/** The headers that let a browser read the response to a request on a route. */
export function corsHeaders(cors: CorsConfig, origin: string | undefined): HeaderList {
  const allowed = allowOrigin(cors, origin);
  return [
    ['vary', 'Origin'],
    ...(allowed ? [...allowed, ...optional('expose-headers', cors.exposeHeaders?.join(', '))] : []),
  ];
}

/** Answers an OPTIONS request if it is a preflight for a route with CORS. Any other is an ordinary request. */
export function preflight(matches: readonly RouteMatch[], headers: HttpRequest['headers']): Answer | undefined {
  const { origin, 'access-control-request-method': method, 'access-control-request-headers': asked } = headers;
  if (origin === undefined || method === undefined) return undefined;
  const match = matches.find(({ route }) => takesMethod(route, method));
  if (!match && matches.some(({ route }) => route.cors)) throw noRoute(matches, method);
  const cors = match?.route.cors;
  if (!cors) return undefined;
  const allowed = allowOrigin(cors, origin);
  if (!allowed) {
    throw new Refusal(403, `The origin ${origin} is not allowed. Add it to the trigger's CORS origins.`, [
      ['vary', 'Origin'],
    ]);
  }
  return {
    status: 204,
    headers: [
      ['vary', 'Origin, Access-Control-Request-Method, Access-Control-Request-Headers'],
      ...allowed,
      ...optional('allow-methods', method),
      ...optional('allow-headers', cors.headers?.join(', ') ?? asked),
      ...optional('max-age', cors.maxAgeSeconds?.toString()),
    ],
  };
}

function allowOrigin({ origins, credentials }: CorsConfig, origin: string | undefined): HeaderList | undefined {
  // Never with credentials: any site could then read a user's private responses.
  if (origins.includes('*')) return optional('allow-origin', '*');
  if (origin === undefined || !origins.includes(origin)) return undefined;
  return [...optional('allow-origin', origin), ...optional('allow-credentials', credentials ? 'true' : undefined)];
}

function optional(name: string, value: string | undefined): HeaderList {
  return value ? [[`access-control-${name}`, value]] : [];
}
