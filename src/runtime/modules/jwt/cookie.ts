import type { RouteConfig } from '../../../contract/runtime-config';
import type { Denial } from '../../server/guard';
import { isInvited, isOwn } from '../../server/origins';
import type { HttpRequest } from '../../shared/handler';
import { INVALID_TOKEN, unauthorized } from '../auth/denials';

type Headers = HttpRequest['headers'];

const FOREIGN: Denial = {
  status: 403,
  message:
    "The token is in a cookie, and the request comes from another origin. Add that to the route's CORS origins, with credentials.",
  headers: [],
};
/** A sibling domain can set a cookie of the same name, to make the user act as someone else. */
const AMBIGUOUS = unauthorized("The request has the token's cookie twice, with different values.", INVALID_TOKEN);

/** The token in a cookie, if there is one. A browser also sends cookies with requests that another site has caused. */
export function cookieToken(name: string, route: RouteConfig, headers: Headers): string | Denial | undefined {
  const values = (headers.cookie ?? '')
    .split(';')
    .map((pair) => pair.trim())
    .filter((pair) => pair.startsWith(`${name}=`))
    .map((pair) => pair.slice(name.length + 1).replace(/^"(.*)"$/, '$1'))
    .filter((value) => value !== '');
  if (values.length === 0) return undefined;
  if (!isOwn(route, headers) && !isInvited(route, headers) && !isLinkToRead(route, headers)) return FOREIGN;
  return values.every((value) => value === values[0]) ? values[0] : AMBIGUOUS;
}

/** A link may lead to a route that only reads. The other site sees nothing of the answer. */
function isLinkToRead({ methods }: RouteConfig, headers: Headers): boolean {
  const onlyReads = methods?.every((method) => method === 'GET' || method === 'HEAD') ?? false;
  return onlyReads && headers['sec-fetch-mode'] === 'navigate' && headers['sec-fetch-dest'] === 'document';
}
