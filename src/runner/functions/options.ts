import type { Manifest, RunnerEvent } from '../types';

/** Where to look for functions. They need not have been applied by this tool. */
export interface NamespaceOptions {
  /**
   * @default - those that `manifests` name, or else the context's
   */
  readonly namespace?: string;
  /** Looks only at what belongs to this release of that namespace, in whichever namespaces its objects are. */
  readonly release?: string;
  /** Used only to find the namespace. */
  readonly manifests?: readonly Manifest[];
  readonly signal?: AbortSignal;
  readonly onEvent?: (event: RunnerEvent) => void;
}

export interface FunctionOptions extends NamespaceOptions {
  /** The name in the app. Where two things share it, put the kind first, as in `channel/orders`. */
  readonly name: string;
}

export interface LogWindow {
  /** Goes on until `signal` is aborted, with the pods and containers that start later too. */
  readonly follow?: boolean;
  /** Leaves out older lines. */
  readonly sinceMs?: number;
  /**
   * How many of the existing lines to give, from the end of the merged log.
   * @default - all
   */
  readonly tail?: number;
  /** Reads what the containers wrote before their last restart. */
  readonly previous?: boolean;
}

export interface LogsOptions extends FunctionOptions, LogWindow {}
