import { existsSync, readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { hostName } from './router';
import { type RouteConfig, RuntimeEnv } from '../../contract/runtime-config';

const RESOLVER_FILE = '/etc/resolv.conf';
/** The kubelet starts a pod's search path with `NAMESPACE.svc.DOMAIN`. Serving learns the domain there too. */
const SEARCH_PATH = /^search\s+([^.\s]+)\.svc\.(\S+?)\.?(?:\s|$)/m;

/** Under Knative Serving a pod has one port, so only the host tells a public request from an internal one. */
export class ServingHosts {
  private readonly routeHosts: ReadonlySet<string | undefined>;
  private readonly namespace?: string;
  private readonly domain: string;

  /** @param mappingHeader The header in which a DomainMapping names the host that was asked for. */
  constructor(
    private readonly mappingHeader: string,
    routes: readonly RouteConfig[],
  ) {
    const resolver = existsSync(RESOLVER_FILE) ? readFileSync(RESOLVER_FILE, 'utf8') : '';
    const [, searched, domain = 'cluster.local'] = SEARCH_PATH.exec(resolver) ?? [];
    this.namespace = process.env[RuntimeEnv.NAMESPACE] || searched;
    this.domain = domain;
    this.routeHosts = new Set(routes.map(({ host }) => host));
  }

  /** The host that a public request asked for. A request is public unless its host exists only inside the cluster. */
  public publicHostOf(headers: Readonly<Record<string, string | undefined>>): string | undefined {
    // Serving's queue-proxy moves this header into Host, unless the caller sends K-Kubelet-Probe (pkg/queue/handler.go).
    const mapped = headers[this.mappingHeader];
    if (mapped !== undefined) return mapped;
    const { host = '', 'x-forwarded-host': forwarded } = headers;
    const name = hostName(host);
    if (this.routeHosts.has(name) || !this.isClusterName(name)) return host;
    // A gateway that was talked into dropping or keeping the mapping's header still says where the request came in.
    return forwarded?.split(/\s*,\s*/).find((other) => this.routeHosts.has(hostName(other)));
  }

  private isClusterName(name: string): boolean {
    // Probes and scrapers call the pod by its address. No domain can be mapped to an address or to a single label.
    if (isIP(name.replace(/^\[|\]$/g, '')) || /^[-a-z0-9]+$/.test(name)) return true;
    const [, namespace = '', ...rest] = name.split('.');
    return rest.length === 0 ? namespace === this.namespace : ['svc', `svc.${this.domain}`].includes(rest.join('.'));
  }
}
