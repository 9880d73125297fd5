import { BucketTopology } from './inputs/bucket';
import { RolloutPhase } from './rollout';
import { RouteConfig } from './runtime-config';
import type { InputKind } from './runtime-config';

/**
 * The values of `Annotation.TOPOLOGY`. They hold what a manifest's own fields do not say about the flow of events.
 * Fields may be added within a version; a change of meaning needs a new one.
 */
export const TOPOLOGY_VERSION = 1;

/** An object that takes calls, or else a bare address. A function is its Service, and a job function its JobSink. */
export type Endpoint =
  { readonly kind: string; readonly name: string; readonly namespace?: string } | { readonly url: string };

/** The language of a function's code, or `image` for one that is prebuilt. */
export type RuntimeKind = 'node' | 'python' | 'go' | 'server' | 'exec' | 'shell' | 'image';

/** On a function's Deployment or Knative Service, and on a job function's Job template. */
export interface FunctionTopology {
  readonly version: typeof TOPOLOGY_VERSION;
  readonly runtime: RuntimeKind;
  readonly replyType?: string;
  readonly publishes?: readonly { readonly alias: string; readonly to: Endpoint; readonly types?: readonly string[] }[];
  readonly invokes?: readonly { readonly alias: string; readonly to: Endpoint }[];
  /** Set if a waker scales the function, and takes its requests while it has no pod. */
  readonly waker?: WakerTopology;
  /** Set if its pods run the code of a workflow. */
  readonly workflow?: WorkflowTopology;
}

export interface WorkflowTopology {
  readonly dispatcher: DispatcherRef;
  /** Its name to that dispatcher. */
  readonly storedAs: string;
  /** Where its runs are started. May hold `NAMESPACE_PLACEHOLDER`. */
  readonly url: string;
  /** The HTTP triggers whose requests start its runs. */
  readonly routes?: readonly RouteConfig[];
}

export interface WakerTopology {
  /** That of its StatefulSet, in the function's namespace. */
  readonly name: string;
  readonly min: number;
  readonly max: number;
  /** The names of the ports that take the function's calls, on the waker's pods and on its own. */
  readonly ports: { readonly internal: string; readonly public?: string };
}

/** On the CronJob of a schedule or a rollout trigger. */
export interface ScheduleTopology {
  readonly version: typeof TOPOLOGY_VERSION;
  readonly target: Endpoint;
  readonly rollout?: RolloutPhase;
}

/** On the ConfigMap of a trigger whose other objects, if it has any, are of no kind that a reader knows. */
export interface TriggerTopology {
  readonly version: typeof TOPOLOGY_VERSION;
  /** What its source is called, for people. */
  readonly source: string;
  readonly target: Endpoint;
  readonly delivery?: DeliveryTopology;
  /** The channel or broker that it takes events from, if it does. */
  readonly from?: Endpoint;
  readonly filter?: FilterSpec;
  readonly replyTo?: Endpoint;
  /** Set for an outside source on JetStream. */
  readonly input?: InputTopology;
  readonly bucket?: BucketTopology;
  /** The objects that show whether it is ready. */
  readonly objects?: readonly {
    readonly apiVersion: string;
    readonly kind: string;
    readonly name: string;
    readonly namespace?: string;
  }[];
}

export interface InputTopology {
  readonly kind: InputKind;
  /** The attributes that `dev` and `TestApp` give an event that lacks them. */
  readonly sample: Attributes;
}

/** A delivery policy, in the words of no one backend. */
export interface DeliveryTopology {
  readonly retries: number;
  /** With none, retries have no pause. */
  readonly backoff?: { readonly policy: 'linear' | 'exponential'; readonly delayMs: number; readonly maxMs?: number };
  readonly timeoutMs?: number;
  readonly deadLetter?: Endpoint;
  /** Set on JetStream if an event that nothing took is dropped, and not kept as a dead letter. */
  readonly discardFailed?: boolean;
  /** Set on JetStream: the attribute whose value is an event's key. The events of one key are handled in order. */
  readonly orderBy?: string;
  /** Set on JetStream: a call carries up to `maxSize` events, with `maxBytes` of data, collected for up to `maxWaitMs`. */
  readonly batch?: { readonly maxSize: number; readonly maxBytes: number; readonly maxWaitMs: number };
  /** Set on JetStream: how many events may be tried in `perMs`, over all dispatchers. */
  readonly rateLimit?: { readonly events: number; readonly perMs: number };
  /** Set on JetStream: where its events wait. */
  readonly queue?: { readonly name: string; readonly dispatcher: DispatcherRef; readonly maxConcurrency: number };
}

/** A dispatcher, by the name of its `JetStream`. */
export interface DispatcherRef {
  readonly name: string;
  readonly namespace?: string;
}

/** On the ConfigMap of a channel, broker or sequence on JetStream. */
export interface HubTopology {
  readonly version: typeof TOPOLOGY_VERSION;
  readonly kind: 'Channel' | 'Broker' | 'Sequence';
  /** May hold `NAMESPACE_PLACEHOLDER`. */
  readonly url: string;
  readonly dispatcher: DispatcherRef;
  readonly steps?: readonly { readonly target: Endpoint; readonly delivery: DeliveryTopology }[];
  readonly replyTo?: Endpoint;
  /** The HTTP triggers whose requests become its events. */
  readonly routes?: readonly RouteConfig[];
}

export type Attributes = Readonly<Record<string, string>>;

/** A broker's filter, in the form of Knative's `filters`. */
export interface FilterSpec {
  readonly exact?: Attributes;
  readonly prefix?: Attributes;
  readonly suffix?: Attributes;
  readonly all?: readonly FilterSpec[];
  readonly any?: readonly FilterSpec[];
  readonly not?: FilterSpec;
  readonly cesql?: string;
}

/** On an Ingress that a chart's triggers share: whose each of its paths is. */
export interface IngressTopology {
  readonly version: typeof TOPOLOGY_VERSION;
  readonly triggers: readonly {
    readonly name: string;
    readonly host?: string;
    readonly path: string;
    readonly exact: boolean;
  }[];
}
