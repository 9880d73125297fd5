// How the Node runtime runs another program. The adapter of `RuntimeConfig.style` decides how it speaks to that.

/** The program behind the runtime. */
export interface ChildConfig {
  /**
   * The program and its arguments. It runs in the code folder, and a word that starts with `CODE_DIR` leads there too.
   * Empty if the program runs in another container of the pod.
   */
  readonly command: readonly string[];
  /** A command that runs once, at the start. It prints the words that go before `command`, one on each line. */
  readonly interpreterFrom?: readonly string[];
  /** Where a server in another container listens. One that the runtime starts is given a port. */
  readonly port?: number;
  /** A path that a server answers while it is healthy. Otherwise it only has to take connections. */
  readonly healthPath?: string;
  /** Whether it is given Node's root certificates, in an image that has none of its own. */
  readonly needsRoots?: boolean;
}

/** The style whose adapter passes calls on to an HTTP server. */
export const SERVER_STYLE = 'server';

/** The style whose adapter starts the program for each call. */
export const EXEC_STYLE = 'exec';

/** The style whose adapter runs the program of a job to its end. */
export const JOB_STYLE = 'program-job';

/** The runtime beside an image of the user's own. Its ports keep clear of those that servers like. */
export const SIDECAR = { container: 'cdk8s-fn', port: 18080, publicPort: 18081, metricsPort: 18083 } as const;

/** The part of the container's memory limit by which the runtime bounds its calls. The rest is the program's. */
export const RUNTIME_MEMORY_SHARE = 1 / 4;

/** For the runtime, where a program does the work. */
export const HEAP_FLAGS: readonly string[] = [
  // Node's default young generation would grow to take memory that the program needs, and slow each start of a process.
  '--max-semi-space-size=4',
  // V8 would take the objects of calls in flight for long-lived ones, which costs a fifth of the calls.
  '--no-allocation-site-pretenuring',
];

/** Where an init container puts Node, for an image that has none. Its libraries are in the same folder. */
export const NODE_COPY = {
  container: 'copy-node',
  folder: '/var/cdk8s-fn/node',
  /** The dynamic loader, whose own name depends on the platform. */
  loader: 'loader',
  node: 'node',
} as const;

/** The words that start that copy. `LD_LIBRARY_PATH` would reach the program too. */
export const COPIED_NODE: readonly string[] = [
  `${NODE_COPY.folder}/${NODE_COPY.loader}`,
  '--library-path',
  NODE_COPY.folder,
  `${NODE_COPY.folder}/${NODE_COPY.node}`,
];

/**
 * Set outside a pod: a file descriptor to which the runtime writes `+PID` and `-PID` for each process group. Whoever
 * kills the runtime can then kill those too, as the end of a container would.
 */
export const GROUPS_FD_VARIABLE = 'CDK8S_FN_GROUPS_FD';

/** What a server learns of a call. The runtime removes these from each request that arrives. */
export const CallerHeader = {
  /** `Caller.subject`, percent-encoded where it is not printable ASCII. */
  SUBJECT: 'cdk8s-fn-subject',
  /** `Caller.claims`, as JSON in ASCII. Set on every call that has passed `auth`. */
  CLAIMS: 'cdk8s-fn-claims',
} as const;
