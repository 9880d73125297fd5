import type { AuthConfig } from './auth';
import type { ChildConfig } from './child';
import type { LambdaConfig } from './lambda';
import type { WorkflowRuntimeConfig } from './workflow';

/** What the constructs tell a runtime about its function, as JSON in the variable `RuntimeEnv.CONFIG`. */
export interface RuntimeConfig {
  /** The function's name. */
  readonly name: string;
  /** The file to load, relative to the code folder. */
  readonly entry: string;
  /** The export of that file to call. */
  readonly handler: string;
  /** A value of `HandlerStyle`: the adapter that calls the handler. */
  readonly style?: string;
  /** Set if that adapter runs another program, in place of loading `entry`. */
  readonly child?: ChildConfig;
  /** Set under `HandlerStyle.LAMBDA`. */
  readonly lambda?: LambdaConfig;
  /** The version of Node or Python that the image is said to have, if its tag does not give it. Only `dev` reads it. */
  readonly languageVersion?: string;
  /** How long one call may take. A job has none: its Job's deadline ends it. */
  readonly timeoutMs?: number;
  /** Larger request bodies get 413. Not set for a job. */
  readonly maxBodyBytes?: number;
  /** Calls beyond this many at once get 429. Not set for a job. */
  readonly maxConcurrency?: number;
  /** The container's memory limit, which bounds calls and queued logs. Not set if it is `DEFAULT_MEMORY_LIMIT_BYTES`. */
  readonly memoryLimitBytes?: number;
  /** How long to keep accepting calls after SIGTERM. Not set for a job. */
  readonly drainDelayMs?: number;
  /** How long an idle connection is kept at least. Two minutes when not set. */
  readonly idleTimeoutMs?: number;
  /** When set, the value returned for an event is sent back as an event of this type. */
  readonly replyType?: string;
  /** The address of each alias that `context.publish` takes. May hold `NAMESPACE_PLACEHOLDER`. */
  readonly publish?: Readonly<Record<string, string>>;
  /** Those of the aliases that are on JetStream. They take batches, and hold an event back as `DELAY_HEADER` asks. */
  readonly delays?: readonly string[];
  /** The address of each alias that `context.invoke` takes. May hold `NAMESPACE_PLACEHOLDER`. */
  readonly invoke?: Readonly<Record<string, string>>;
  /** The address of each alias that `context.workflow` takes. May hold `NAMESPACE_PLACEHOLDER`. */
  readonly workflows?: Readonly<Record<string, string>>;
  /** Set if the handler is a workflow's. It then takes only turns. */
  readonly workflow?: WorkflowRuntimeConfig;
  /** The HTTP triggers. A public request that matches none gets 404, unless it is a load balancer's health check. */
  readonly routes?: readonly RouteConfig[];
  /**
   * Set under Knative Serving, where a pod has one port: the header in which a DomainMapping names its host.
   * A request is then public unless its host exists only inside the cluster.
   */
  readonly publicHostHeader?: string;
  /**
   * Set under Knative Serving if a route has `auth`. Any pod can call through Serving's proxies, so calls from inside
   * the cluster are refused. The runner's go to `ADMIN_PORT`.
   */
  readonly refusesClusterCalls?: boolean;
  /** When set, calls are written to the log, as `RecordingLine` describes. */
  readonly recording?: RecordingConfig;
  /** Set under `Scaling.onDemand`. */
  readonly waker?: AnnouncementConfig;
  /** The lowest level of the lines that the code and its calls write. When not set, none is left out. */
  readonly logLevel?: LogLevelName;
}

/** How a new pod tells the wakers that it takes calls, about a second before Kubernetes does. */
export interface AnnouncementConfig {
  /** A name that resolves to every waker. */
  readonly host: string;
  readonly port: number;
  /** Holds a token for `announcementAudience`. A pod with no such file, as under `dev`, announces nothing. */
  readonly tokenFile: string;
}

/** The levels of a log line, from the lowest. */
export const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;
export type LogLevelName = (typeof LOG_LEVELS)[number];

/** Names the trigger that delivers an event, for the line that the function writes if the call fails. */
export const TRIGGER_HEADER = 'cdk8s-fn-trigger';

/** The sources outside the app that fill a queue. */
export type InputKind = 'bucket' | 'kafka' | 'kubernetes' | 'nats' | 'rabbitmq' | 'sqs';

/**
 * The `InputKind` of the trigger that delivers an event, or `schedule`. Not set for a hub. An event's own attributes could
 * not say so, as whoever publishes it chooses them.
 */
export const INPUT_HEADER = 'cdk8s-fn-input';

/** How many milliseconds the caller of `context.invoke` will still wait. A runtime reads it on internal requests only. */
export const TIME_LEFT_HEADER = 'cdk8s-fn-time-left-ms';

/** The largest answer that `context.invoke` takes, unless the caller's `maxBodyBytes` is larger. */
export const MAX_ANSWER_BYTES = 6 * 1024 * 1024;

export const DEFAULT_MEMORY_LIMIT_BYTES = 512 * 1024 * 1024;

export interface RecordingConfig {
  /** Above 0, and at most 100. */
  readonly samplePercent: number;
  /** How much of each body is kept. */
  readonly maxBodyBytes: number;
  /** More headers and query parameters to leave out, in lower case. */
  readonly redact?: readonly string[];
}

/** One HTTP trigger, as the runtime enforces it. Routes are listed most specific first, and the first match wins. */
export interface RouteConfig {
  /** The trigger's name. */
  readonly trigger: string;
  /** A lower-case host, perhaps with a leading `*.` that stands for one or more labels. Any host when not set. */
  readonly host?: string;
  /** Starts with `/`. Each segment is a literal (percent-encoded or not) or a whole `{parameter}`. */
  readonly path: string;
  /** Whether longer paths are refused. Otherwise `path` is a prefix, by whole segments. */
  readonly exact?: boolean;
  /** Upper case. Any method when not set. */
  readonly methods?: readonly string[];
  readonly cors?: CorsConfig;
  readonly auth?: AuthConfig;
  /** Whether a request on this route may be a CloudEvent. */
  readonly events?: boolean;
  /** Whether a request that reached the proxy over plain HTTP is redirected to HTTPS. */
  readonly https?: boolean;
  /** Whether the proxy ends `X-Forwarded-For` with its own address, after the client's. */
  readonly proxyNamesItself?: boolean;
}

export interface CorsConfig {
  /** Exact origins, or `*` alone. */
  readonly origins: readonly string[];
  /** Request headers to allow. Whichever are asked for, when not set. */
  readonly headers?: readonly string[];
  readonly exposeHeaders?: readonly string[];
  readonly credentials?: boolean;
  readonly maxAgeSeconds?: number;
}

/** A CloudEvent in the structured JSON format, less the `id` and `time` that each run of a schedule adds. */
export interface ScheduledEvent {
  readonly specversion: '1.0';
  readonly type: string;
  readonly source: string;
  readonly datacontenttype?: string;
  readonly data?: unknown;
}

/** What the `source` of a `ScheduledEvent` starts with. Its last segment is the trigger's name. */
export const SCHEDULE_SOURCE = '/cdk8s-fn/schedules';

export const RuntimeEnv = {
  /** A `RuntimeConfig`. */
  CONFIG: 'CDK8S_FN_CONFIG',
  /** The port for calls from inside the cluster, health checks and metrics. Default `INTERNAL_PORT`; 0 picks a free one. */
  PORT: 'PORT',
  /** The port for HTTP triggers. Default `PUBLIC_PORT`; 0 picks a free one. */
  PUBLIC_PORT: 'CDK8S_FN_PUBLIC_PORT',
  /** The address to listen on. Default: every IPv4 and IPv6 address. */
  HOST: 'CDK8S_FN_HOST',
  /** Where the code is. Default `CODE_DIR`. */
  CODE_DIR: 'CDK8S_FN_CODE_DIR',
  /** Where the Secrets of routes are. Default `AUTH_DIR`. */
  AUTH_DIR: 'CDK8S_FN_AUTH_DIR',
  /** A `TracingConfig`. Tracing is off when it is not set. */
  TRACING: 'CDK8S_FN_TRACING',
  /** Headers for the collector, in the form of `OTEL_EXPORTER_OTLP_HEADERS`. */
  TRACING_HEADERS: 'CDK8S_FN_TRACING_HEADERS',
  /** The pod's namespace, which replaces `NAMESPACE_PLACEHOLDER` in an address. */
  NAMESPACE: 'CDK8S_FN_NAMESPACE',
  /** A folder with the files of the pod's ServiceAccount. Default: where Kubernetes mounts those. */
  ACCOUNT_DIR: 'CDK8S_FN_ACCOUNT_DIR',
  /** Under a schedule: a `ScheduledEvent`. */
  EVENT: 'CDK8S_FN_EVENT',
  /** Under a schedule: the event's id, which is the Job's name and so the same on each retry. */
  EVENT_ID: 'CDK8S_FN_EVENT_ID',
  /** For the schedule caller: where to send the event. May hold `NAMESPACE_PLACEHOLDER`. */
  TARGET_URL: 'CDK8S_FN_TARGET_URL',
  /** For the schedule caller: how long to wait for the answer. */
  TARGET_TIMEOUT_MS: 'CDK8S_FN_TARGET_TIMEOUT_MS',
} as const;

/** Stands for the pod's own namespace in the addresses of a chart that names none. */
export const NAMESPACE_PLACEHOLDER = '{namespace}';

/** Asks a channel, broker or sequence on JetStream to hold an event back for so many seconds. */
export const DELAY_HEADER = 'cdk8s-fn-delay-seconds';
export const MAX_DELAY_SECONDS = 30 * 86_400;
