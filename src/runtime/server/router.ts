import type { RouteConfig } from '../../contract/runtime-config';
import { coversHost } from '../../rules/hosts';
import { Refusal } from '../shared/refusal';

export interface RouteMatch {
  readonly route: RouteConfig;
  readonly params: Readonly<Record<string, string>>;
  /** Set for an internal request that asks to be routed. */
  readonly isReplay?: boolean;
}

type Segment = { readonly literal: string } | { readonly parameter: string };

const IP_ADDRESS = /^[\d.]+$|:/;
/** Frameworks build a URL from the host, where anything else could change the path. */
export const HOST = /^(?:(?:[\w.-]+|\[[\da-f:.]+\])(?::\d{0,5})?)?$/i;
const NEEDS_CHECK = /[%\\]|\/[./]/;

export class Router {
  private readonly patterns: readonly { readonly route: RouteConfig; readonly segments: readonly Segment[] }[];

  constructor(routes: readonly RouteConfig[]) {
    this.patterns = routes.map((route) => ({ route, segments: parsePattern(route) }));
  }

  /** The routes that cover a host and path, whatever their methods, most specific first. */
  public match(hostHeader: string, path: string): RouteMatch[] {
    checkHost(hostHeader);
    let host: string | undefined;
    const parts = splitPath(path);
    const matches: RouteMatch[] = [];
    for (const { route, segments } of this.patterns) {
      const lengthFits = route.exact ? parts.length === segments.length : parts.length >= segments.length;
      if (!lengthFits || (route.host !== undefined && !coversHost(route.host, (host ??= hostName(hostHeader))))) {
        continue;
      }
      const params = bind(segments, parts);
      if (params) matches.push({ route, params });
    }
    return matches;
  }
}

export function takesMethod({ methods }: RouteConfig, method: string): boolean {
  return !methods || methods.includes(method) || (method === 'HEAD' && methods.includes('GET'));
}

/** Why a request that none of `matches` takes is turned down. */
export function noRoute(matches: readonly RouteMatch[], method: string): Refusal {
  if (matches.length === 0) return new Refusal(404, 'No route has this host and path.');
  const methods = new Set(matches.flatMap(({ route }) => route.methods ?? []));
  if (methods.has('GET')) methods.add('HEAD');
  const allow = [...methods].sort().join(', ');
  return new Refusal(405, `This path does not take ${method}. Use ${allow}.`, [['allow', allow]]);
}

/** The path that the OpenFaaS styles give a handler: only what follows the function's own address. */
export function pathBehindGateway(path: string): string {
  return path.replace(/^\/function\/[^/]+\/?/, '/');
}

/** Sends a request that reached the proxy over plain HTTP to the same address with TLS. 308 keeps its method and body. */
export function httpsRedirect(host: string, target: string): Refusal {
  const message =
    'This route takes only HTTPS. If TLS ends before the ingress controller, set the Cluster option tlsInFront.';
  return new Refusal(308, message, [['location', `https://${hostName(host)}${target}`]]);
}

/**
 * The load balancers of GKE and AWS check a pod with `GET /` on the route's port, and its address as the host.
 * What they pass on from a client has `X-Forwarded-For`.
 */
export function isHealthCheck(method: string, path: string, host: string, forwardedFor: string | undefined): boolean {
  return method === 'GET' && path === '/' && forwardedFor === undefined && IP_ADDRESS.test(hostName(host));
}

function parsePattern({ path, exact }: RouteConfig): Segment[] {
  const parts = (exact ? path : path.replace(/\/$/, '')).split('/').slice(1);
  return parts.map((part) =>
    /^\{.+\}$/.test(part) ? { parameter: part.slice(1, -1) } : { literal: decodeSegment(part) ?? part },
  );
}

/** A proxy may read `..`, `//` or an encoded slash otherwise than the runtime, and apply another route's protection. */
function splitPath(path: string): string[] {
  const parts = segmentsOf(path);
  if (!NEEDS_CHECK.test(path)) return parts;
  return parts.map((part, index) => {
    const segment = decodeSegment(part);
    if (segment === undefined || /^\.\.?$|[/\\\0]/.test(segment) || (segment === '' && index < parts.length - 1)) {
      throw new Refusal(
        400,
        'The path has an empty, "." or ".." segment, an encoded slash or a bad escape. Send it in its plain form.',
      );
    }
    return segment;
  });
}

/** `split` calls into V8's runtime, which for a short text costs several times this loop. */
function segmentsOf(path: string): string[] {
  const parts: string[] = [];
  let start = 1;
  for (let end; (end = path.indexOf('/', start)) >= 0; start = end + 1) parts.push(path.slice(start, end));
  parts.push(path.slice(start));
  return parts;
}

function decodeSegment(part: string): string | undefined {
  try {
    return part.includes('%') ? decodeURIComponent(part) : part;
  } catch {
    return undefined;
  }
}

export function hostName(header: string): string {
  return header.toLowerCase().replace(/\.?(:\d*)?$/, '');
}

/** As `hostName`, and throws a refusal for what is no host. */
export function checkedHostName(header: string): string {
  checkHost(header);
  return hostName(header);
}

function checkHost(header: string): void {
  if (!HOST.test(header)) throw badHost();
}

export function badHost(): Refusal {
  return new Refusal(400, 'The Host header must be a name or an address, and perhaps a port.');
}

function bind(segments: readonly Segment[], parts: readonly string[]): Record<string, string> | undefined {
  const params: Record<string, string> = Object.create(null);
  for (const [index, segment] of segments.entries()) {
    if ('literal' in segment ? parts[index] !== segment.literal : parts[index] === '') return undefined;
    if ('parameter' in segment) params[segment.parameter] = parts[index];
  }
  return params;
}
