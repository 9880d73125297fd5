import type { CallHead, LogLine } from './types';
import type { Manifest, RunnerEvent } from '../kube/types';

/** Where an operation looks for functions. Another tool may have applied them. */
export interface NamespaceOptions {
  /**
   * The namespace to look in.
   *
   * @default - those that `manifests` name, or else the context's
   */
  readonly namespace?: string;
  /** Looks only at the objects of this release of `namespace`, even those that are in other namespaces. */
  readonly release?: string;
  /** The app's manifests, which are used only to find the namespace. */
  readonly manifests?: readonly Manifest[];
  /** Stops the operation. */
  readonly signal?: AbortSignal;
  /** Receives progress and warnings. */
  readonly onEvent?: (event: RunnerEvent) => void;
}

/** The options of an operation on one function, or on another named part of the app. */
export interface FunctionOptions extends NamespaceOptions {
  /** The name of the function or other part. If two share a name, put the kind first, as in `channel/orders`. */
  readonly name: string;
}

/** Options for `logs`. */
export interface LogsOptions extends FunctionOptions {
  /** Whether to keep reading until `signal` is aborted, also from pods and containers that start later. */
  readonly follow?: boolean;
  /** Leaves out the lines before this time. */
  readonly since?: Date;
  /**
   * How many of the existing lines to return, counted from the end of the merged log.
   *
   * @default - all
   */
  readonly tail?: number;
  /** Reads what the containers wrote before their last restart. */
  readonly previous?: boolean;
  /** Keeps only the lines with this `callId` or `eventId`. */
  readonly call?: string;
  /** Keeps only the lines of this trace: its id, or a `traceparent` header. */
  readonly trace?: string;
}

export interface AppLogsOptions extends Omit<LogsOptions, 'name'> {
  /** Merges every function, job function, schedule and dispatcher. `call` and `trace` imply it. */
  readonly all?: boolean;
}

/** Options for `listReleases`. */
export interface ListReleasesOptions extends Omit<NamespaceOptions, 'release'> {
  /** Whether to list the releases of every namespace. */
  readonly allNamespaces?: boolean;
}

/** Options for `status`. */
export interface StatusOptions extends NamespaceOptions {
  /** Reports only this function and its triggers. */
  readonly name?: string;
}

/** Options for `invoke`. */
export interface InvokeOptions extends FunctionOptions {
  /** The body to send. Unless `headers` has a `content-type`, the body itself decides between JSON, text and bytes. */
  readonly body?: string | Uint8Array;
  /**
   * The HTTP method.
   *
   * @default - POST with a body or an event, or else GET
   */
  readonly method?: string;
  /**
   * The path, with its query.
   *
   * @default - that of `trigger`, or else "/"
   */
  readonly path?: string;
  readonly headers?: Readonly<Record<string, string | readonly string[]>>;
  /** Sends the body as a CloudEvent. By default its source is `/cdk8s-fn/invoke` and its id is random. */
  readonly event?: { readonly type: string; readonly source?: string; readonly id?: string };
  /** The name of one of the function's triggers to imitate, so that its route and parameters, or its buckets, apply. */
  readonly trigger?: string;
  /**
   * Whether to wait until a Job has finished.
   * @default true
   */
  readonly wait?: boolean;
  /**
   * How long to wait for the answer or the Job, in milliseconds.
   *
   * @default 300000
   */
  readonly timeoutMs?: number;
  /** Receives the answer's status and headers, before its body. */
  readonly onHead?: (head: CallHead) => void;
  /** Receives the answer's body as it arrives. The result's `body` is then empty. */
  readonly onData?: (chunk: Uint8Array) => void;
  /** Receives what a Job writes. */
  readonly onLog?: (line: LogLine) => void;
}

/** The options of an operation that changes something. */
export interface ChangeOptions {
  /**
   * Approves the change, which it gets in words, before the write. It is not called if there is nothing to do.
   *
   * @default - go ahead
   */
  readonly confirm?: (change: string) => boolean | Promise<boolean>;
}

/** Options for `restart`. */
export interface RestartOptions extends FunctionOptions, ChangeOptions {
  /**
   * Whether to wait until the new pods are ready.
   * @default true
   */
  readonly wait?: boolean;
  /**
   * How long to wait for the pods, in milliseconds.
   *
   * @default 300000
   */
  readonly timeoutMs?: number;
}

/** Options for `scale`. */
export interface ScaleOptions extends RestartOptions {
  /** The number of pods to run. */
  readonly replicas: number;
}

/** Options for `listSecrets`. */
export type ListSecretsOptions = Omit<NamespaceOptions, 'release'>;

/** Options for `setSecret`. */
export interface SetSecretOptions extends ListSecretsOptions, ChangeOptions {
  readonly name: string;
  /** The values to set, by key. The Secret's other keys are kept. */
  readonly values: Readonly<Record<string, string | Uint8Array>>;
  /** Whether to create the namespace if it is missing. */
  readonly createNamespace?: boolean;
  /** The release that a missing namespace is created for, so that its `destroy` with `purge` deletes it. */
  readonly release?: string;
}

/** Options for `deleteSecret`. */
export interface DeleteSecretOptions extends ListSecretsOptions, ChangeOptions {
  readonly name: string;
  /**
   * The one key to delete.
   *
   * @default - the whole Secret
   */
  readonly key?: string;
  /** Whether to delete it even if a function uses it. */
  readonly force?: boolean;
}
