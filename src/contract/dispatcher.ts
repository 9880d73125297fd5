import { RouteConfig } from './runtime-config';
import { DeliveryTopology, Endpoint, FilterSpec } from './topology';

/** What the constructs tell the dispatcher of a `JetStream`, as JSON. It may hold `NAMESPACE_PLACEHOLDER` anywhere. */
export interface DispatcherConfig {
  /** The name of the `JetStream`. */
  readonly name: string;
  readonly namespace: string;
  readonly servers: readonly string[];
  /** On how many servers each stream is kept. */
  readonly replicas: number;
  /** How much all of its streams may hold together. */
  readonly maxBytes: number;
  /** The paths of its channels, brokers and sequences. */
  readonly hubs: readonly string[];
  readonly queues: readonly QueueConfig[];
}

/** The events that wait for one trigger, or for one step of a sequence. */
export interface QueueConfig {
  /** The trigger's name, then `/N` for a step, and then `.NAMESPACE` if that is not the dispatcher's. */
  readonly name: string;
  /** The path of the hub that fills it. */
  readonly hub?: string;
  readonly filter?: FilterSpec;
  /** Someone else's stream that fills it. */
  readonly source?: StreamSource;
  readonly target: Address;
  readonly replyTo?: Address;
  readonly deadLetter?: Address;
  readonly delivery: Omit<DeliveryTopology, 'deadLetter'>;
  readonly maxConcurrency: number;
}

export interface StreamSource {
  readonly stream: string;
  readonly subjects?: readonly string[];
  readonly fromBeginning?: boolean;
}

export type Address =
  /** `isService` is set for an address inside the cluster, which may be waiting for a pod. */
  | { readonly url: string; readonly timeoutMs: number; readonly isService?: boolean }
  /** The path of one of the dispatcher's own hubs. */
  | { readonly hub: string }
  | { readonly queue: string }
  /** A suspended CronJob, which holds the template of the Jobs to run. */
  | { readonly cronJob: string; readonly namespace: string };

/** An HTTP trigger whose requests become events. */
export interface HubRoute extends RouteConfig {
  /** The hub's path. */
  readonly hub: string;
}

export const DispatcherEnv = {
  /** A `DispatcherConfig`. */
  CONFIG: 'CDK8S_FN_DISPATCHER',
  /** A folder with the keys of an existing server's `credentials`. */
  CREDENTIALS_DIR: 'CDK8S_FN_CREDENTIALS_DIR',
  /** Default `ADMIN_PORT`; 0 picks a free one. */
  ADMIN_PORT: 'CDK8S_FN_ADMIN_PORT',
} as const;

/** Served beside the metrics, before a queue's name: `{ "backlog": N }`, for KEDA. */
export const BACKLOG_PATH = '/_fn/backlog/';

export const MAX_EVENT_BYTES = 1024 * 1024;
/** For how long a repeat of an event's `source` and `id` is recognised. */
export const DUPLICATE_WINDOW_MS = 120_000;

/** What one queue holds. */
export interface QueueState {
  readonly name: string;
  /** False for the queue of a trigger that has left the app. */
  readonly isDeclared: boolean;
  /** Events that are due, those being handled included. */
  readonly backlog: number;
  readonly oldestAgeSeconds?: number;
  /** Events that wait for their delay or their next try. */
  readonly delayed: number;
  readonly deadLetters: number;
}

/** An event that its trigger gave up on. */
export interface DeadLetter {
  readonly id: string;
  readonly trigger: string;
  /** When it was given up on, in ISO 8601. */
  readonly time: string;
  readonly attempts: number;
  /** That of the last answer. Not set if nothing answered, or for a Job. */
  readonly status?: number;
  /** What went wrong, for people. */
  readonly reason: string;
  /** The CloudEvent, in its JSON format. */
  readonly event: Readonly<Record<string, unknown>>;
}

/** Some dead letters: all of them, unless a field narrows that. */
export interface DeadLetterSelection {
  readonly ids?: readonly string[];
  readonly trigger?: string;
}

const HUB_PATH = /^(?:http:\/\/[^/]+)?\/cdk8s-fn\/(Channel|Broker|Sequence)\/([^/]+)\/([^/?]+)$/;

export function hubPath(kind: string, namespace: string, name: string): string {
  return `/cdk8s-fn/${kind}/${namespace}/${name}`;
}

/** Others know such a hub only by its address, which therefore says what it is. */
export function endpointAt(url: string): Endpoint {
  const [, kind, namespace, name] = HUB_PATH.exec(url) ?? [];
  return kind === undefined ? { url } : { kind, name, namespace: namespace.startsWith('{') ? undefined : namespace };
}
