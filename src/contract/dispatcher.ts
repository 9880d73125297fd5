import { InputKind, RouteConfig } from './runtime-config';
import { DeliveryTopology, Endpoint, FilterSpec } from './topology';
import { WorkflowConfig } from './workflow';
import { RunAdminApi, WorkflowState } from './workflow-api';

/** Which queues get the events of which hub. It may hold `NAMESPACE_PLACEHOLDER`. */
export interface Routing {
  /** The paths of the channels, brokers and sequences. */
  readonly hubs: readonly string[];
  readonly queues: readonly QueueRoute[];
}

export interface QueueRoute {
  /**
   * What its events are stored under: the trigger's name, or for a step `SEQUENCE/TARGET`. Then `.NAMESPACE`, if that is
   * not the dispatcher's.
   */
  readonly name: string;
  /** What users call a step: `SEQUENCE/N`, by its position. */
  readonly label?: string;
  /** A digest of where its events come from and go to. A trigger that is only renamed keeps it. */
  readonly purpose: string;
  /** The path of the hub that fills it. */
  readonly hub?: string;
  readonly filter?: FilterSpec;
}

/** What the constructs tell the dispatcher of a `JetStream`, as JSON. It may hold `NAMESPACE_PLACEHOLDER` anywhere. */
export interface DispatcherConfig extends Routing {
  /** The name of the `JetStream`. */
  readonly name: string;
  readonly namespace: string;
  readonly servers: readonly string[];
  /** On how many servers each stream is kept. */
  readonly replicas: number;
  /** How much all of its streams may hold together. */
  readonly maxBytes: number;
  /** Set for its own servers: the size of each one's disk. */
  readonly diskBytes?: number;
  /** For an existing server: another cluster, whose streams this one may take over. */
  readonly takeOverFrom?: string;
  readonly queues: readonly QueueConfig[];
  readonly workflows?: readonly WorkflowConfig[];
}

/** The events that wait for one trigger, or for one step of a sequence. */
export interface QueueConfig extends QueueRoute {
  /** Something outside the app that fills it. */
  readonly input?: InputConfig;
  readonly target: Address;
  readonly replyTo?: Address;
  readonly deadLetter?: Address;
  readonly delivery: Omit<DeliveryTopology, 'deadLetter'>;
  readonly maxConcurrency: number;
}

export type InputConfig = NatsInputConfig | ConnectorInputConfig;

/** A connector reads it. Its settings are the connector's alone, so a change to them rolls no dispatcher. */
export interface ConnectorInputConfig {
  readonly kind: 'connector';
  readonly reads: InputKind;
  /** A digest of what it reads. */
  readonly source: string;
  /** Set if it has no pods. */
  readonly isPaused?: boolean;
  /** Set if a new trigger must read all that is there, and so not go on where another has stopped. */
  readonly fromBeginning?: boolean;
}

/** That of an event that wraps a message of someone else's stream. */
export const NATS_EVENT_TYPE = 'cdk8s-fn.nats';

export interface NatsInputConfig {
  readonly kind: 'nats';
  readonly stream: string;
  readonly subjects?: readonly string[];
  readonly fromBeginning?: boolean;
  readonly contentType?: string;
}

export type Address = UrlAddress | JobAddress | HubAddress | QueueAddress | WorkflowAddress;

export interface UrlAddress {
  readonly kind: 'url';
  readonly url: string;
  readonly timeoutMs: number;
  /** Set for an address inside the cluster, which may be waiting for a pod. */
  readonly isService?: boolean;
}

/** A suspended CronJob, which holds the template of the Jobs to run. */
export interface JobAddress {
  readonly kind: 'job';
  readonly cronJob: string;
  readonly namespace: string;
}

/** One of the dispatcher's own hubs. */
export interface HubAddress {
  readonly kind: 'hub';
  readonly hub: string;
}

/** The next step of a sequence. */
export interface QueueAddress {
  readonly kind: 'queue';
  readonly queue: string;
}

/** One of the dispatcher's own workflows. Each event starts a run. */
export interface WorkflowAddress {
  readonly kind: 'workflow';
  readonly workflow: string;
}

/** An HTTP trigger whose requests start runs. */
export interface WorkflowRoute extends RouteConfig {
  readonly workflow: string;
}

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
  /** Default `CONNECTOR_PORT`. */
  CONNECTOR_PORT: 'CDK8S_FN_CONNECTOR_PORT',
} as const;

/** Served beside the metrics, before a queue's name: `{ "backlog": N }`, the calls that its function is scaled for. */
export const BACKLOG_PATH = '/_fn/backlog/';

/** The key of the ConfigMap `routingName()`, which holds the newest `Routing`. */
export const ROUTING_KEY = 'routing.json';
/** Where each of a JetStream's own servers says how full its disk is: `SERVER USED_KIB FREE_KIB`. */
export const DISK_SUBJECT = 'cdk8s-fn.disk';

export const MAX_EVENT_BYTES = 1024 * 1024;
/** For how long a repeat of an event is recognised. */
export const DUPLICATE_WINDOW_MS = 120_000;
/** While so many keys of one trigger have events set aside, it reads no more of its queue. */
export const MAX_BLOCKED_KEYS = 20_000;
/** For how long an event that no trigger took waits for one that is being rolled out. */
export const UNROUTED_MS = 300_000;

/** What one queue holds. */
export interface QueueState {
  /** What users call it. */
  readonly name: string;
  /** Its `QueueRoute.name`. */
  readonly storedAs: string;
  /** Not set if no dispatcher of this format has read it. */
  readonly purpose?: string;
  /** False for the queue of a trigger that has left the app. */
  readonly isDeclared: boolean;
  /** Events that are due, those being handled included. */
  readonly backlog: number;
  readonly oldestAgeSeconds?: number;
  /** Events that wait for their delay or their next try. */
  readonly delayed: number;
  readonly deadLetters: number;
  /** Set if keys wait behind a failed event: how many, and the first few. */
  readonly blocked?: { readonly count: number; readonly keys: readonly BlockedKey[] };
  /** Set while its `rateLimit` holds events back. */
  readonly isRateLimited?: boolean;
  /** The part of the backlog that its source still holds, if that is known. */
  readonly lag?: number;
  /** Why its source cannot be read. */
  readonly problem?: string;
}

export interface BlockedKey {
  readonly key: string;
  /** The tries of its oldest event that have failed, and why the last one did. */
  readonly attempts: number;
  readonly reason?: string;
  /** When that event's next try is due, or was if it is under way, in ISO 8601. */
  readonly due: string;
}

/** `delayed` also covers an event that waits for its next try. */
export const EVENT_STATES = ['due', 'delayed', 'dead'] as const;
export type EventState = (typeof EVENT_STATES)[number];

/** One stored event, as the dispatcher lists it and takes it back. */
export interface QueuedEvent {
  /** The name of the `JetStream`, then a number. Only that of a dead letter is unique among all queues. */
  readonly id: string;
  readonly trigger: string;
  readonly state: EventState;
  /** When it was stored, or for a dead letter given up on, in ISO 8601. */
  readonly time: string;
  /** When a delayed event is due, in ISO 8601. */
  readonly due?: string;
  /** The tries that have failed. */
  readonly attempts: number;
  /** Of a dead letter. */
  readonly status?: number;
  readonly reason?: string;
  /** The CloudEvent, in its JSON format. It is text, as parsing would round large numbers. */
  readonly eventJson: string;
}

/** The events in one state. Only dead letters can be listed by `ids`, or over all triggers. */
export interface EventSelection extends DeadLetterSelection {
  readonly state: EventState;
}

/** What a dispatcher serves on `ADMIN_PORT`. Each is a POST of the `request` as JSON. */
export interface AdminApi extends RunAdminApi {
  '/queues': { request: object; answer: { queues: QueueState[]; workflows?: WorkflowState[] } };
  /** A page, oldest first, from the event after the id `after`. An empty page is the last. */
  '/queues/list': { request: EventSelection & { after?: string }; answer: { events: QueuedEvent[] } };
  /** Gives all of a queue's events to a trigger of the app, each in the state that it has. */
  '/queues/move': { request: { from: string; to: string }; answer: { count: number } };
  '/queues/purge': { request: { trigger: string; states?: readonly EventState[] }; answer: { count: number } };
  /** An event that was imported within `DUPLICATE_WINDOW_MS` is not stored again, and not counted. */
  '/queues/import': { request: { events: readonly QueuedEvent[] }; answer: { count: number } };
  '/dead-letters/redrive': { request: DeadLetterSelection; answer: { count: number; skipped: number } };
  '/dead-letters/purge': { request: DeadLetterSelection; answer: { count: number } };
}

/** What `cdk8s-fn dev` puts before those paths. */
export const DEV_ADMIN_PATH = '/_fn/admin';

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

/** The ConfigMap from which a running dispatcher learns of the routing that is being rolled out. */
export function routingName(jetStream: string): string {
  return `${jetStream}-routing`;
}

const HUB_PATH = /^(?:http:\/\/[^/]+)?\/cdk8s-fn\/(Channel|Broker|Sequence)\/([^/]+)\/([^/?]+)$/;

/** A workflow's path has its namespace only if that is not the one in the host. */
const WORKFLOW_URL = /^http:\/\/[^./]+\.([^./]+)\.svc[^/]*\/cdk8s-fn\/Workflow\/([^./?]+)(?:\.([^/?]+))?$/;

export function hubPath(kind: string, namespace: string, name: string): string {
  return `/cdk8s-fn/${kind}/${namespace}/${name}`;
}

/** Others know such a hub or a workflow only by its address, which therefore says what it is. */
export function endpointAt(url: string): Endpoint {
  const [, home, workflow, own = home] = WORKFLOW_URL.exec(url) ?? [];
  const parts: readonly string[] = workflow ? [url, 'Workflow', own!, workflow] : (HUB_PATH.exec(url) ?? []);
  const [, kind, namespace, name] = parts;
  return kind === undefined ? { url } : { kind, name, namespace: namespace.startsWith('{') ? undefined : namespace };
}
