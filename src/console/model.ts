// What the page is told. A namespace is empty where the app names none, as it may under `dev`.
import type {
  EventState,
  Flow,
  FunctionStatus,
  Health,
  HubStatus,
  QueueSummary,
  QueuedEvent,
  Revision,
  TriggerStatus,
  WorkflowStatus,
} from '../runner';

export interface Ref {
  readonly name: string;
  readonly namespace: string;
}

export interface QueueRef extends Ref {
  readonly jetStream: string;
}

export interface RunRef {
  /** As its JetStream knows it. */
  readonly workflow: Ref;
  readonly id: string;
}

/** Where the console looks. */
export interface Session {
  readonly mode: 'cluster' | 'dev';
  /** The kubeconfig's context, or the project's folder. */
  readonly name: string;
  readonly server?: string;
  /** Why it calls and changes nothing. */
  readonly readOnly?: string;
}

export interface Overview {
  readonly flow: Flow;
  readonly functions: readonly FunctionView[];
  readonly hubs: readonly HubStatus[];
  readonly triggers: readonly TriggerStatus[];
  readonly workflows: readonly WorkflowStatus[];
  /** Those of triggers. A workflow's own show as its runs. */
  readonly queues: readonly QueueSummary[];
  readonly warnings: readonly string[];
}

type Shown = 'kind' | 'runtime' | 'replicas' | 'asleep' | 'restarts' | 'lastRestart' | 'autoscaler' | 'lastRun';

export interface FunctionView extends Ref, Health, Pick<FunctionStatus, Shown | 'urls' | 'triggers'> {
  readonly image?: string;
  readonly traffic?: Traffic;
}

/** The calls of one function. */
export interface Traffic {
  /** Over the last minute, or as much of it as was watched. Not set until some of it was. */
  readonly recent?: {
    readonly callsPerSecond: number;
    readonly calls: number;
    readonly errors: number;
    readonly meanMs?: number;
  };
  /** Since its pods, or `dev`, started. */
  readonly total: { readonly calls: number; readonly errors: number };
  /** The calls and the errors of each equal part of the last minutes, oldest first. Empty if there were none. */
  readonly history: readonly (readonly [calls: number, errors: number])[];
}

export interface LogRow {
  readonly time: string;
  readonly level: string;
  readonly message: string;
  readonly fields: Readonly<Record<string, string>>;
  readonly stack?: string;
  /** The pod, or on a journey the function. */
  readonly origin?: string;
}

export interface LogQuery extends Ref {
  readonly kind: 'function' | 'job';
  /** What was written before the last restart. It ends, where the present log goes on. */
  readonly previous?: boolean;
  /** Only the lines that the call or the event of this id has written. It ends too. */
  readonly call?: string;
}

/** A stored event. */
export interface EventRow extends Omit<QueuedEvent, 'eventJson'> {
  readonly type: string;
  readonly eventId: string;
  /** A list of dead letters leaves it out, and any list cuts it short. */
  readonly eventJson?: string;
  readonly isCut?: boolean;
}

export interface EventsQuery {
  readonly queue: QueueRef;
  readonly state: EventState;
  readonly after?: string;
}

export interface EventPage {
  readonly events: readonly EventRow[];
  /** The `after` of the next page, if there is one. */
  readonly next?: string;
}

export interface Invocation extends Ref {
  readonly kind: 'function' | 'job' | 'schedule' | 'channel' | 'broker' | 'sequence';
  readonly body: string;
  readonly headers: Readonly<Record<string, readonly string[]>>;
  readonly method?: string;
  readonly path?: string;
  /** The HTTP trigger whose route it takes. */
  readonly trigger?: string;
  readonly event?: { readonly type: string; readonly source?: string };
}

export interface InvocationResult {
  readonly ok: boolean;
  readonly durationMs: number;
  /** Not set for a Job. */
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string | readonly string[]>>;
  /** Not set unless it is text. */
  readonly text?: string;
  readonly bytes?: number;
  /** Set if the answer went on, and was not read to its end. */
  readonly isCut?: boolean;
  readonly job?: string;
  readonly eventId?: string;
  readonly journey?: string;
}

export interface Change {
  readonly status: 'changed' | 'unchanged' | 'declined';
  readonly count?: number;
  readonly warnings?: readonly string[];
}

export interface ReleaseHistory extends Ref {
  /** Oldest first. */
  readonly revisions: readonly Revision[];
}

/** All that one request from outside, or one event, has set going under `dev`. Times are in milliseconds since 1970. */
export interface JourneySummary {
  readonly id: string;
  readonly title: string;
  readonly startedAt: number;
  readonly durationMs: number;
  readonly status?: number;
  /** What it has reached, in order. */
  readonly stops: readonly string[];
  readonly outcome: Outcome;
}

export interface Journey extends JourneySummary {
  /** Each comes after its cause. */
  readonly legs: readonly Leg[];
  readonly logs: readonly LogRow[];
  /** How many more legs there were than are kept. */
  readonly dropped: number;
}

export type Outcome = 'running' | 'succeeded' | 'failed';

/** One request, or one event's way to one receiver. */
export interface Leg {
  readonly depth: number;
  readonly from?: string;
  readonly to?: string;
  /** A method and a path, or an event's type. */
  readonly what: string;
  readonly role: 'request' | 'event' | 'reply' | 'dead-letter' | 'job' | 'call' | 'run' | 'step';
  readonly run?: { readonly workflow: string; readonly id: string };
  readonly trigger?: string;
  readonly eventId?: string;
  readonly startedAt: number;
  readonly outcome: Outcome;
  readonly tries: readonly LegTry[];
}

export interface LegTry {
  readonly startedAt: number;
  readonly endedAt: number;
  readonly isFailed: boolean;
  readonly status?: number;
  readonly problem?: string;
}
