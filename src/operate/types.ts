import type { BlockedKey } from '../contract/dispatcher';
import type { RuntimeKind } from '../contract/topology';
import type { RunCounts } from '../contract/workflow';
import type { Outcome, ReleaseRef, Revision } from '../release/types';

export type { BlockedKey };

/** One line of a pod's log. */
export interface LogLine {
  /** When the node received it, in ISO 8601 with nine decimals, so that times sort as text. */
  readonly time: string;
  readonly pod: string;
  /** The line, without its line break. */
  readonly text: string;
  /** The function, job function, schedule or dispatcher that wrote it. Set only if no `name` was given. */
  readonly function?: string;
  /** The pod's namespace. Set only if no `name` was given. */
  readonly namespace?: string;
}

/** A release, as `listReleases` returns it. */
export interface ReleaseSummary extends ReleaseRef {
  /** The latest revision. Not set if the record cannot be read, or if a `destroy` was interrupted. */
  readonly latest?: Revision;
}

/** Whether something is ready, and why not. */
export interface Health {
  readonly ready: boolean;
  /** Why it is not ready, for people. The wording is not stable. */
  readonly problems: readonly string[];
}

/** The result of `status`. */
export interface Status {
  /** Whether everything listed is ready. False if nothing was found, as with a misspelt namespace or release. */
  readonly ready: boolean;
  readonly versions: Versions;
  readonly functions: readonly FunctionStatus[];
  /** Channels, brokers and sequences. */
  readonly hubs: readonly HubStatus[];
  readonly triggers: readonly TriggerStatus[];
  /** Their pods are among the `functions`. */
  readonly workflows: readonly WorkflowStatus[];
}

/** The state of a workflow's runs. A paused run does not make it unready. */
export interface WorkflowStatus extends Health {
  readonly name: string;
  readonly namespace: string;
  /** How many runs have each status. Not set if its dispatcher cannot tell. */
  readonly runs?: RunCounts;
}

/**
 * The versions in use. An add-on's field is not set if it is not installed, and is `unknown` if it reports no version.
 */
export interface Versions {
  readonly cdk8sFn: string;
  readonly kubernetes: string;
  readonly knativeServing?: string;
  readonly knativeEventing?: string;
  readonly keda?: string;
}

/** The state of a function or job function. */
export interface FunctionStatus extends Health {
  /** Later versions may add values. */
  readonly kind: 'function' | 'job';
  readonly name: string;
  readonly namespace: string;
  /** The function's release. Not set if another tool applied it. */
  readonly release?: ReleaseRef;
  /** Later versions may add values. */
  readonly runtime: RuntimeKind;
  readonly image: string;
  /** How many pods are ready, and how many are wanted. Not set for a job function. */
  readonly replicas?: { readonly ready: number; readonly wanted: number };
  /** Set under `Scaling.onDemand`: whether it has no pod until the next call. */
  readonly asleep?: boolean;
  /** How often its present pods have been started again. Not set for a job function. */
  readonly restarts?: number;
  readonly lastRestart?: Restart;
  /** The function's autoscaler. Not set for a fixed count. */
  readonly autoscaler?: AutoscalerStatus;
  /** The URLs of the function's HTTP triggers, followed by its address inside the cluster. */
  readonly urls: readonly string[];
  /** The names of the triggers that call it. */
  readonly triggers: readonly string[];
  /** A job function's latest run, for as long as its Job is kept. */
  readonly lastRun?: JobRun;
}

/** Why a function's container ended, before it was started again. */
export interface Restart {
  readonly pod: string;
  /** When it ended, in ISO 8601, if the node says. */
  readonly time?: string;
  /** The reason that the node gave, such as `OOMKilled` or `Error`, or else `LivenessProbeFailed`. */
  readonly reason: string;
  readonly exitCode: number;
  /** What to change, for people. The wording is not stable. */
  readonly advice?: string;
}

/** The kind and range of a function's autoscaler. */
export interface AutoscalerStatus {
  /** Later versions may add values. */
  readonly kind: 'hpa' | 'keda' | 'knative' | 'on-demand';
  readonly min: number;
  /** Not set if there is no limit. */
  readonly max?: number;
}

/** One run of a job function or schedule. */
export interface JobRun {
  /** The Job's name. */
  readonly job: string;
  /** Later versions may add values. */
  readonly status: 'running' | 'succeeded' | 'failed';
  /** When it was created, in ISO 8601. */
  readonly time: string;
  /** Why it failed. */
  readonly reason?: string;
}

/**
 * The events that wait on JetStream for a trigger, or for the steps of a sequence.
 *
 * The fields are not set on Knative, or if the dispatcher cannot be reached.
 */
export interface QueueStatus {
  /** Events that are due, those being handled included. */
  readonly backlog?: number;
  /** How long the oldest of those has been due. Not set if there is none. */
  readonly oldestEventAgeSeconds?: number;
  /** Events that wait for their delay or their next try. */
  readonly delayed?: number;
  readonly deadLetters?: number;
  /** The part of the backlog that an outside source still holds, if that is known. */
  readonly lag?: number;
  /** Set if keys of `delivery.orderBy` wait for the next try of a failed event: how many, and the first few. */
  readonly blocked?: { readonly count: number; readonly keys: readonly BlockedKey[] };
  /** Set while `delivery.rateLimit` holds events back. */
  readonly isRateLimited?: boolean;
}

/** The state of a channel, broker or sequence. */
export interface HubStatus extends Health, QueueStatus {
  /** Later versions may add values. */
  readonly kind: 'channel' | 'broker' | 'sequence';
  readonly name: string;
  readonly namespace: string;
  readonly url?: string;
}

/** The state of a trigger. */
export interface TriggerStatus extends Health, QueueStatus {
  /** Later versions may add values. */
  readonly kind:
    | 'http'
    | 'schedule'
    | 'ping'
    | 'rollout'
    | 'channel'
    | 'broker'
    | 'kafka'
    | 'kubernetes'
    | 'nats'
    | 'sqs'
    | 'rabbitmq'
    | 'bucket'
    | 'custom';
  readonly name: string;
  readonly namespace: string;
  /** Its URL, schedule, channel, broker, topics or kinds, for people. */
  readonly source: string;
  /** The trigger's targets. Only those of a split have a weight. */
  readonly targets: readonly { readonly name: string; readonly weight?: number }[];
  /** A schedule's latest run, for as long as its Job is kept. */
  readonly lastRun?: JobRun;
}

/** The result of `invoke`. Its `kind` says whether a call was made or a Job was run. */
export type InvokeResult = CallResult | JobResult;

/** The status and headers of an answer. */
export interface CallHead {
  /** Whether the status is below 400, or for an event below 300. */
  readonly ok: boolean;
  readonly status: number;
  /** The headers, by lower-case name. */
  readonly headers: Readonly<Record<string, string | readonly string[]>>;
}

/** The answer to a call or an event. */
export interface CallResult extends CallHead {
  readonly kind: 'call';
  readonly body: Uint8Array;
  /** The function's pod that answered, if it is known. */
  readonly pod?: string;
  readonly eventId?: string;
}

/** The Job that `invoke` started. */
export interface JobResult extends JobRun {
  readonly kind: 'job';
  /** True unless the Job has failed. */
  readonly ok: boolean;
  readonly namespace: string;
  readonly eventId: string;
}

/** The result of an operation that changes one object. */
export interface ChangeResult {
  readonly status: Outcome['status'];
  readonly name: string;
  readonly namespace: string;
}

/** The result of `scale`, with the number of pods before and after. */
export interface ScaleResult extends ChangeResult {
  readonly before: number;
  readonly replicas: number;
}

/** A Secret, without its values. */
export interface SecretSummary {
  readonly name: string;
  readonly namespace: string;
  readonly keys: readonly string[];
  /** The functions and job functions that refer to it. */
  readonly usedBy: readonly string[];
}

/**
 * The result of `setSecret` and `deleteSecret`. `keys` are those that the Secret has afterwards.
 *
 * After `setSecret`, `usedBy` lists only the functions that use a changed key. If no key changed, it lists those that
 * use a key that you gave.
 */
export interface SecretResult extends ChangeResult, SecretSummary {}
