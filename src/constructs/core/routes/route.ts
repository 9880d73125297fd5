import { CorsConfig, RouteConfig } from '../../../contract/runtime-config';
import { HEADER_NAME, isHost, METHODS } from '../../../rules/http';
import { compareText } from '../../../rules/text';
import { Checker, show } from '../checks/checker';
import { unlessEmpty } from '../objects/metadata';
import { CorsOptions, HttpRoute } from '../target';

const PARAMETER = /^\{[A-Za-z_]\w*\}$/;
const LITERAL = /^([-A-Za-z0-9._~!$&'()+,;=:@]|%[0-9A-Fa-f]{2})+$/;

/** The routes whose runtime redirects plain HTTP. A trigger decides that, and this keeps it out of the public API. */
export const httpsRoutes = new WeakSet<HttpRoute>();

/** Likewise, the routes whose proxy adds its own address to `X-Forwarded-For`. */
export const routesWithProxyAddress = new WeakSet<HttpRoute>();

export function segmentsOf(path: string): string[] {
  return path.split('/').filter((segment) => segment !== '');
}

export function isParameter(segment: string): boolean {
  return segment.startsWith('{');
}

/** The segments before the first parameter, which is all that a proxy can match on. */
export function literalPrefix(path: string): string[] {
  const segments = segmentsOf(path);
  const firstParameter = segments.findIndex(isParameter);
  return firstParameter < 0 ? segments : segments.slice(0, firstParameter);
}

/**
 * Checks a route, and gives it in the one form that proxies and the runtime are both configured from.
 *
 * @param namespace That of the pods that enforce it, where the Secret of its `auth` must be.
 */
export function toRouteConfig(check: Checker, trigger: string, route: HttpRoute, namespace?: string): RouteConfig {
  if (route.exact && /.\/$/.test(route.path ?? '')) {
    check.fail(
      `\`path\` is ${show(route.path)}, but an \`exact\` route cannot end in a slash. Remove \`exact\` to take the path with or without it.`,
    );
  }
  const { auth } = route;
  const isAuth = auth !== undefined && check.implements('auth', auth, '_bind', 'an Auth, such as Auth.apiKey(secret)');
  return {
    trigger,
    host: route.host === undefined ? undefined : checkHost(check, route.host),
    path: checkPath(check, route.path ?? '/'),
    exact: route.exact || undefined,
    methods: route.methods === undefined ? undefined : checkMethods(check, route.methods),
    cors: route.cors === undefined ? undefined : checkCors(check, route.cors),
    auth: isAuth ? auth._bind(check, namespace) : undefined,
    events: route.acceptEvents || undefined,
    https: httpsRoutes.has(route) || undefined,
    proxyNamesItself: routesWithProxyAddress.has(route) || undefined,
  };
}

export function withHead(methods: readonly string[] | undefined): readonly string[] | undefined {
  return methods?.includes('GET') && !methods.includes('HEAD') ? [...methods, 'HEAD'] : methods;
}

/** Most specific first, agreeing with how proxies choose: by host, then by the longest literal prefix. */
export function compareRoutes(a: RouteConfig, b: RouteConfig): number {
  const rank = ({ host, path, exact, methods }: RouteConfig): number[] => [
    host === undefined ? 0 : host.startsWith('*') ? 1 : 2,
    host?.length ?? 0,
    literalPrefix(path).length,
    segmentsOf(path).length,
    segmentsOf(path).filter((segment) => !isParameter(segment)).length,
    Number(exact ?? false),
    Number(methods !== undefined),
  ];
  const other = rank(b);
  return (
    rank(a)
      .map((value, index) => other[index] - value)
      .find((difference) => difference !== 0) ?? compareText(a.trigger, b.trigger)
  );
}

function checkHost(check: Checker, host: string): string {
  const lower = String(host).toLowerCase();
  if (!isHost(lower)) {
    check.fail(
      `\`host\` is ${show(host)}, but must be a DNS name such as "shop.example.com" or "*.example.com", ` +
        'with no scheme, port or path. To be reached by IP address, set `anyHost`.',
    );
  }
  return lower;
}

function checkPath(check: Checker, path: string): string {
  if (!check.matches('path', path, /^\/(?!.{1024})/, 'a path that starts with "/", of at most 1024 characters')) {
    return '/';
  }
  const segments = segmentsOf(path);
  const fail = (reason: string): void => check.fail(`\`path\` is ${show(path)}, but ${reason}`);
  if (path.includes('//') || /%2f|%5c/i.test(path) || segments.some((segment) => /^(\.|%2e){1,2}$/i.test(segment))) {
    fail('proxies refuse "//", ".", ".." and an encoded slash. Write the plain path.');
  }
  for (const segment of segments) {
    if (segment.includes('*')) {
      fail('"*" is no wildcard. Leave it out: a path already takes everything below it.');
    } else if (segment.startsWith(':') || (/[{}]/.test(segment) && !PARAMETER.test(segment))) {
      fail('a parameter is a whole segment with a name in braces, as in "/users/{id}".');
    } else if (!PARAMETER.test(segment) && !LITERAL.test(segment)) {
      fail(
        `its segment ${show(segment)} has characters that a path cannot. Leave out any query, and percent-encode the rest.`,
      );
    }
  }
  const parameters = segments.filter(isParameter);
  if (new Set(parameters).size < parameters.length) {
    fail('it has two parameters of one name. Rename one.');
  }
  return `/${segments.join('/')}`;
}

function checkMethods(check: Checker, methods: string[]): string[] {
  const upper = check
    .nonEmpty('methods', methods, 'method, or be left out')
    .map((method) => String(method).toUpperCase());
  for (const method of upper.filter((name) => !METHODS.includes(name))) {
    check.fail(`\`methods\` has ${show(method)}, but may only have ${METHODS.join(', ')}.`);
  }
  return METHODS.filter((method) => upper.includes(method));
}

function checkCors(check: Checker, cors: CorsOptions): CorsConfig {
  const origins = check.nonEmpty('cors.origins', cors.origins, 'origin');
  if (origins.includes('*') && (origins.length > 1 || cors.credentials)) {
    check.fail(
      '`cors.origins` has "*", which must stand alone and cannot be used with `credentials`. List the origins instead.',
    );
  }
  for (const origin of origins.filter((value) => value !== '*')) {
    const url = URL.canParse(origin) ? new URL(origin) : undefined;
    if (!url?.host || url.host.includes('*') || `${url.protocol}//${url.host}` !== origin) {
      check.fail(
        `\`cors.origins\` has ${show(origin)}, which no browser sends. ` +
          'Write a lower-case scheme and host with no path, wildcard or default port, such as "https://shop.example.com".',
      );
    }
  }
  for (const header of [...(cors.headers ?? []), ...(cors.exposeHeaders ?? [])]) {
    check.matches('cors.headers', header, HEADER_NAME, 'a header name');
  }
  return {
    origins,
    headers: cors.headers,
    exposeHeaders: unlessEmpty(cors.exposeHeaders),
    credentials: cors.credentials || undefined,
    maxAgeSeconds: check.seconds('cors.maxAge', cors.maxAge),
  };
}
