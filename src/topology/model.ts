import type { RolloutPhase } from '../contract/rollout';
import type { RouteConfig, RuntimeConfig, ScheduledEvent } from '../contract/runtime-config';
import type {
  Attributes,
  DeliveryTopology,
  DispatcherRef,
  Endpoint,
  FilterSpec,
  FunctionTopology,
  TriggerTopology,
  WakerTopology,
} from '../contract/topology';

/** The functions of an app, and the routes between them. */
export interface Topology {
  readonly functions: readonly FunctionNode[];
  readonly hubs: readonly HubNode[];
  readonly workflows: readonly WorkflowNode[];
  readonly triggers: readonly TriggerNode[];
}

export interface Named {
  readonly name: string;
  readonly namespace?: string;
}

export interface FunctionNode extends Named {
  readonly kind: 'function' | 'job';
  /** How other objects refer to it. */
  readonly endpoint: Endpoint;
  readonly runtime: FunctionTopology['runtime'];
  readonly replyType?: string;
  readonly publishes: NonNullable<FunctionTopology['publishes']>;
  readonly invokes: NonNullable<FunctionTopology['invokes']>;
  /** Set when one of our runtimes runs it. */
  readonly config?: RuntimeConfig;
  /** Set if a waker scales it, and takes its calls while it sleeps. */
  readonly waker?: WakerTopology;
  readonly pod: PodSpec;
  /** Set for a job function. */
  readonly job?: JobLimits;
  /** Set if it runs the code of a workflow. Only that one's dispatcher calls it. */
  readonly workflow?: WorkflowNode;
}

/** The runs of a workflow. Triggers and grants lead here, and not to the function that runs its code. */
export interface WorkflowNode extends Named {
  readonly kind: 'workflow';
  readonly endpoint: Endpoint;
  /** The `endpoint` of its function. */
  readonly server: Endpoint;
  readonly dispatcher: DispatcherRef;
  /** Its name to that dispatcher. */
  readonly storedAs: string;
  readonly url: string;
  readonly routes: readonly RouteConfig[];
}

export interface JobLimits {
  readonly retries: number;
  readonly deadlineMs?: number;
}

export interface HubNode extends Named {
  readonly kind: 'channel' | 'broker' | 'sequence';
  readonly endpoint: Endpoint;
  /** False for one that the app only refers to. */
  readonly isDeclared: boolean;
  /** A sequence's steps, in order. */
  readonly steps: readonly Subscriber[];
  /** Where a sequence's last reply goes. */
  readonly replyTo?: Endpoint;
  /** Set on JetStream. */
  readonly durable?: {
    readonly dispatcher: DispatcherRef;
    readonly url: string;
    readonly routes: readonly RouteConfig[];
  };
}

export interface Subscriber {
  readonly target: Endpoint;
  readonly delivery: DeliveryPolicy;
}

/** What Knative makes of an object's `delivery` and that of its channel or broker. */
export interface DeliveryPolicy extends DeliveryTopology {
  /** Whether events are sent in structured mode. */
  readonly isStructured?: boolean;
  /** Set when Knative's Kafka dispatcher delivers, which has rules of its own. */
  readonly kafka?: KafkaDelivery;
}

export type Queue = NonNullable<DeliveryTopology['queue']>;

export interface KafkaDelivery {
  /** Set for a channel, which delivers each of its partitions in order. */
  readonly orderedPartitions?: number;
}

export type TriggerNode = HttpTrigger | TimerTrigger | ChannelTrigger | BrokerTrigger | FeedTrigger;

export interface HttpTrigger extends Named {
  readonly kind: 'http';
  /** Any host, when not set. */
  readonly host?: string;
  /** May hold `{parameters}`. */
  readonly path: string;
  readonly exact: boolean;
  readonly methods?: readonly string[];
  /** Whether its own object names a certificate. A gateway's listener may have one all the same. */
  readonly hasTls: boolean;
  readonly backends: readonly { readonly target: Endpoint; readonly weight: number }[];
}

export interface TimerTrigger extends Named {
  readonly kind: 'schedule' | 'ping' | 'rollout';
  /** Set for a rollout trigger, whose schedule is always suspended. */
  readonly phase?: RolloutPhase;
  readonly cron: string;
  readonly timeZone?: string;
  readonly isSuspended: boolean;
  readonly overlap: 'Allow' | 'Forbid' | 'Replace';
  readonly event: ScheduledEvent;
  readonly target: Endpoint;
  readonly delivery: DeliveryPolicy;
}

export interface ChannelTrigger extends Named, Subscriber {
  readonly kind: 'channel';
  readonly from: Endpoint;
  readonly replyTo?: Endpoint;
}

export interface BrokerTrigger extends Named, Subscriber {
  readonly kind: 'broker';
  readonly from: Endpoint;
  /** All must pass. When there is one, `attributes` does not count. */
  readonly filters: readonly FilterSpec[];
  readonly attributes: Attributes;
}

/** Brings in events from outside the app. */
export interface FeedTrigger extends Named, Subscriber {
  readonly kind: NonNullable<TriggerTopology['input']>['kind'] | 'custom';
  /** The attributes that its source gives an event, such as `type`. */
  readonly sample?: Attributes;
  readonly bucket?: TriggerTopology['bucket'];
  readonly replyTo?: Endpoint;
  /** The topics, the kinds that are watched, or what a user's own source calls itself. */
  readonly subjects: readonly string[];
  readonly objects?: TriggerTopology['objects'];
}

export type { Attributes, FilterSpec };

export interface PodSpec {
  readonly initContainers?: readonly Container[];
  readonly containers: readonly Container[];
  readonly volumes?: readonly Volume[];
  readonly serviceAccountName?: string;
}

export interface Container {
  readonly name?: string;
  readonly image: string;
  readonly command?: readonly string[];
  readonly env?: readonly EnvVar[];
  readonly envFrom?: readonly {
    readonly prefix?: string;
    readonly secretRef?: DataRef;
    readonly configMapRef?: DataRef;
  }[];
  readonly volumeMounts?: readonly { readonly name: string; readonly mountPath: string; readonly subPath?: string }[];
}

export interface EnvVar {
  readonly name: string;
  readonly value?: string;
  readonly valueFrom?: {
    readonly secretKeyRef?: DataRef & { readonly key: string };
    readonly configMapKeyRef?: DataRef & { readonly key: string };
    readonly fieldRef?: { readonly fieldPath: string };
  };
}

/** A Secret or ConfigMap, and for a volume, which of its keys go where. */
export interface DataRef {
  readonly name: string;
  readonly optional?: boolean;
  readonly items?: readonly { readonly key: string; readonly path: string }[];
}

export interface Volume {
  readonly name: string;
  readonly configMap?: DataRef;
  readonly secret?: Omit<DataRef, 'name'> & { readonly secretName: string };
  readonly projected?: { readonly sources: readonly { readonly configMap?: DataRef; readonly secret?: DataRef }[] };
}
