import { isUtf8 } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import type { RouteConfig, RuntimeConfig } from '../../../../contract/runtime-config';
import { hostName } from '../../../server/router';
import type { HttpRequest } from '../../../shared/handler';
import { isJsonType, isTextType, mediaType } from '../../../shared/payload';
import { ACCOUNT } from '../identity';

export interface RoutedRequest {
  readonly http: HttpRequest;
  readonly route: RouteConfig;
  readonly incoming: IncomingMessage;
  readonly requestId: string;
  readonly config: RuntimeConfig;
}

type Lists = Map<string, string[]>;

/** The event of an HTTP API, and of a function URL. */
export function eventV2(request: RoutedRequest): object {
  const { http, route } = request;
  const { method, path, rawQuery } = http;
  const { cookie, ...headers } = http.headers;
  const { resource, params } = resourceOf(request);
  const routeKey = route.path === '/' && !route.exact && !route.methods ? '$default' : `${verbOf(request)} ${resource}`;
  const { protocol, time, timeEpoch, ...common } = commonContext(request);
  return {
    version: '2.0',
    routeKey,
    rawPath: path,
    rawQueryString: rawQuery,
    cookies: cookie?.split(/; */).filter(Boolean),
    headers,
    queryStringParameters: fieldsOf(queryOf(http), (values) => values.join(',')),
    pathParameters: routeKey === '$default' ? undefined : params,
    requestContext: {
      ...common,
      authorizer: authorizerV2(request),
      http: { method, path, protocol, sourceIp: sourceIpOf(request), userAgent: headers['user-agent'] ?? '' },
      routeKey,
      time,
      timeEpoch,
    },
    ...bodyOf(http, isText(headers['content-type'])),
  };
}

/** The event of a REST API. */
export function eventV1(request: RoutedRequest): object {
  const { http, route, incoming } = request;
  const { method: httpMethod, path } = http;
  const { resource, params } = resourceOf(request);
  const { time, timeEpoch, ...common } = commonContext(request);
  const query = queryOf(http);
  const headers = headersAsSent(http, incoming.rawHeaders);
  const { body = null, isBase64Encoded } = bodyOf(http, true);
  return {
    resource,
    path,
    httpMethod,
    // A guard has judged all the values of a repeated header, and not only the last.
    headers: fieldsOf(headers, (values, name) => http.headers[name.toLowerCase()] ?? values[0]) ?? null,
    multiValueHeaders: fieldsOf(headers, (values) => values) ?? null,
    queryStringParameters: fieldsOf(query, (values) => values.at(-1)) ?? null,
    multiValueQueryStringParameters: fieldsOf(query, (values) => values) ?? null,
    pathParameters: params ?? null,
    stageVariables: null,
    requestContext: {
      ...common,
      authorizer: authorizerV1(request),
      httpMethod,
      identity: { sourceIp: sourceIpOf(request), userAgent: http.headers['user-agent'] ?? null },
      path,
      requestTime: time,
      requestTimeEpoch: timeEpoch,
      resourceId: route.trigger,
      resourcePath: resource,
    },
    body,
    isBase64Encoded,
  };
}

function commonContext({ http, incoming, requestId, config }: RoutedRequest): Record<string, string | number> {
  const domainName = hostName(http.headers.host ?? '');
  const now = new Date();
  const [, day, month, year, clock] = now.toUTCString().split(' ');
  return {
    accountId: ACCOUNT,
    apiId: config.name,
    domainName,
    domainPrefix: domainName.split('.')[0],
    requestId,
    stage: '$default',
    protocol: `HTTP/${incoming.httpVersion}`,
    time: `${day}/${month}/${year}:${clock} +0000`,
    timeEpoch: now.getTime(),
  };
}

function verbOf({ route, http }: RoutedRequest): string {
  return route.methods === undefined ? 'ANY' : http.method;
}

/** What follows a route's prefix is its parameter `proxy`. */
function resourceOf({ http, route, config }: RoutedRequest): { resource: string; params?: object } {
  const prefix = route.path.replace(/\/$/, '');
  const rest = route.exact ? '' : http.path.split('/').slice(prefix.split('/').length).join('/');
  // Some libraries route by `proxy` alone, and would take /open/admin past the guard of /admin.
  const guard = JSON.stringify(route.auth);
  const couldPassGuard = (): boolean =>
    prefix !== '' && config.routes!.some(({ auth }) => auth && JSON.stringify(auth) !== guard);
  const params = { ...(rest !== '' && !couldPassGuard() && { proxy: unescape(rest) }), ...http.params };
  return {
    resource: rest === '' ? route.path : `${prefix}/{proxy+}`,
    params: Object.keys(params).length > 0 ? params : undefined,
  };
}

/** The caller may have written every address of `X-Forwarded-For` but those that the proxy has added. */
function sourceIpOf({ http, route, incoming, config }: RoutedRequest): string {
  // Knative Serving has a gateway of its own, whatever the cluster's controller is.
  const added = route.proxyNamesItself && !config.publicHostHeader ? 2 : 1;
  const forwarded = (http.headers['x-forwarded-for'] ?? '').split(',').slice(-added)[0].trim();
  const address = isIP(forwarded) ? forwarded : (incoming.socket.remoteAddress ?? '0.0.0.0');
  return address.replace(/^::ffff:(?=\d+\.)/, '');
}

function authorizerV2({ http: { auth }, route }: RoutedRequest): object | undefined {
  if (!auth) return undefined;
  if (route.auth?.kind !== 'jwt') return { lambda: { principalId: auth.subject } };
  const { scope, scp } = auth.claims;
  const granted = [scope ?? scp ?? []].flat().flatMap((text) => String(text).split(' '));
  const claims = claimsAsText(auth.claims, (items) => `[${items.join(' ')}]`);
  return { jwt: { claims, scopes: granted.length > 0 ? granted : null } };
}

function authorizerV1({ http: { auth }, route }: RoutedRequest): object | undefined {
  if (!auth) return undefined;
  if (route.auth?.kind !== 'jwt') return { principalId: auth.subject, integrationLatency: 0 };
  return { claims: claimsAsText(auth.claims, (items) => items.join(',')) };
}

/** API Gateway gives every claim as text, and Go's types take nothing else. */
function claimsAsText(claims: Readonly<Record<string, unknown>>, ofList: (items: string[]) => string): object {
  const text = (value: unknown): string =>
    Array.isArray(value) ? ofList(value.map(text)) : typeof value === 'string' ? value : JSON.stringify(value);
  return Object.fromEntries(Object.entries(claims).map(([name, value]) => [name, text(value)]));
}

function bodyOf({ rawBody }: HttpRequest, mayBeText: boolean): { body?: string; isBase64Encoded: boolean } {
  if (rawBody.length === 0) return { isBase64Encoded: false };
  const isBase64Encoded = !mayBeText || !isUtf8(rawBody);
  return { body: (rawBody as Buffer).toString(isBase64Encoded ? 'base64' : 'utf8'), isBase64Encoded };
}

function isText(contentType: string = ''): boolean {
  const type = mediaType(contentType);
  return isJsonType(type) || isTextType(type) || type === 'application/javascript';
}

function queryOf({ rawQuery }: HttpRequest): Lists {
  // The `&` stops URLSearchParams from dropping a leading `?`.
  return listsOf(rawQuery === '' ? [] : new URLSearchParams(`&${rawQuery}`));
}

/** A REST API keeps the case of a name, and handlers look for `Content-Type`. */
function headersAsSent({ headers }: HttpRequest, raw: readonly string[]): Lists {
  const spellings = new Map<string, string>();
  const pairs: [string, string][] = [];
  for (let index = 0; index < raw.length; index += 2) {
    const name = raw[index].toLowerCase();
    if (!spellings.has(name)) spellings.set(name, raw[index]);
    if (headers[name] !== undefined) pairs.push([spellings.get(name)!, raw[index + 1]]);
  }
  return listsOf(pairs);
}

function listsOf(pairs: Iterable<[string, string]>): Lists {
  const lists: Lists = new Map();
  for (const [name, value] of pairs) {
    if (lists.has(name)) lists.get(name)!.push(value);
    else lists.set(name, [value]);
  }
  return lists;
}

function fieldsOf(lists: Lists, pick: (values: string[], name: string) => unknown): object | undefined {
  if (lists.size === 0) return undefined;
  return Object.fromEntries([...lists].map(([name, values]) => [name, pick(values, name)]));
}
