import type { AnnouncementConfig, RouteConfig } from './runtime-config';

/** What the constructs tell a waker, as JSON in `WAKER_VARIABLE`. */
export interface WakerConfig {
  readonly name: string;
  /** For announcements, and for its own health checks and metrics. */
  readonly port: number;
  /** How long to keep accepting requests after SIGTERM. */
  readonly drainDelayMs: number;
  /** How long an idle connection is kept at least. Two minutes when not set. */
  readonly idleTimeoutMs?: number;
  /** Holds a `WokenFunction` for each function, as JSON in a file of its name. */
  readonly functionsDir: string;
}

/** What decides the number of a function's pods. */
export interface DemandRules {
  readonly min: number;
  readonly max: number;
  readonly callsPerPod: number;
  /** How long the last pod stays after the last call. */
  readonly idleMs: number;
  /** How long a pod may take to start, which is also how long a request is held. */
  readonly startMs: number;
  /** How long a stopping pod's calls may go on. Set only for an image, as a runtime ends every call within that time. */
  readonly finishMs?: number;
  /** Whether the waker stays in the Service while pods are ready, as a cloud load balancer takes minutes to switch. */
  readonly staysInService?: boolean;
}

export interface WokenFunction extends DemandRules {
  readonly name: string;
  /** For calls from inside the cluster. An image has only this one. */
  readonly internal: PortPair;
  /** For HTTP triggers. */
  readonly public?: PortPair & { readonly routes: readonly Pick<RouteConfig, 'host' | 'path' | 'exact' | 'methods'>[] };
  readonly metricsPort: number;
  /** Where a pod says whether it takes calls. */
  readonly readiness: { readonly port: number; readonly path: string };
  /** How many calls one waker may have in flight at one pod. */
  readonly maxConcurrency?: number;
  /** The most calls that each of its queues makes at once, by where its length is served. That may hold `NAMESPACE_PLACEHOLDER`. */
  readonly backlogs?: Readonly<Record<string, number>>;
}

/** One port of a function's Service, by its number on the waker and on the function's pods. */
export interface PortPair {
  readonly waker: number;
  readonly pod: number;
}

/** What the relay beside an image is told, as JSON in `RELAY_VARIABLE`. */
export interface RelayConfig {
  readonly name: string;
  readonly port: number;
  readonly metricsPort: number;
  readonly image: { readonly port: number; readonly readinessPath?: string };
  readonly drainDelayMs: number;
  readonly idleTimeoutMs?: number;
  readonly waker: AnnouncementConfig;
}

/** How long proxies take to learn of a change to a Service. kube-proxy takes up to a second, and Traefik two. */
export const SETTLE_MS = 3000;

export const MAX_WAKERS = 5;
export const WAKER_PORT = 8090;
export const WAKER_VARIABLE = 'CDK8S_FN_WAKER';
export const POD_NAME_VARIABLE = 'CDK8S_FN_POD_NAME';
/** Writes the counts of pods, and its own labels. */
export const WAKER_MANAGER = 'cdk8s-fn-waker';

export const RELAY_PORT = 18080;
export const RELAY_METRICS_PORT = 18083;
export const RELAY_VARIABLE = 'CDK8S_FN_RELAY';
export const POD_ADDRESS_VARIABLE = 'CDK8S_FN_POD_ADDRESS';

/** On the waker's own port. The function's name follows. */
export const ANNOUNCEMENT_PATH = '/_fn/announce/';
/** On the relay's port for metrics. It answers once a stopping pod has finished its calls. */
export const DRAINED_PATH = '/_fn/drained';

/** Only the pods of this function get tokens for it, and the Kubernetes API takes none of them. */
export function announcementAudience(functionName: string): string {
  return `cdk8s-fn/waker/${functionName}`;
}

/** A function's Service selects this label. Its pods always have it, and a waker gives it to itself to get the requests. */
export function servingLabel(functionName: string): string {
  return `serves.cdk8s-fn/${functionName}`;
}

/** On a waker's pod for life. Its value says which function this port stands for there. */
export function portLabel(port: number): string {
  return `port.cdk8s-fn/${port}`;
}

/** How the `User-Agent` of a health check or a scrape starts. Such a request is no reason to be awake. */
export const CHECKER_AGENTS = ['kube-probe/', 'GoogleHC/', 'ELB-HealthChecker/', 'Prometheus/'] as const;
