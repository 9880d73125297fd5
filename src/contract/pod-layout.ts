export const INTERNAL_PORT = 8080;
export const PUBLIC_PORT = 8081;
/** Listens on the pod's loopback, so only whoever may port-forward reaches it. */
export const ADMIN_PORT = 8082;
/** Serves no calls, so a NetworkPolicy leaves it open to Prometheus and KEDA. */
export const METRICS_PORT = 8083;
/** Where a dispatcher takes the records of connectors. */
export const CONNECTOR_PORT = 8084;

/** The names of those ports, in a pod and in its Service. */
export const PortName = {
  INTERNAL: 'http',
  PUBLIC: 'http-public',
  METRICS: 'http-metrics',
  CONNECTORS: 'http-connectors',
  /** A waker's own. Under the name for metrics, it would join that port of each function's Service. */
  WAKER: 'http-waker',
} as const;

/** The container with the user's code. */
export const FUNCTION_CONTAINER = 'function';

/** What Knative Serving adds to a pod and its calls. */
export const Serving = {
  /** Its proxy in each pod, which counts a call towards scaling and holds it while the function is busy. */
  QUEUE_PROXY_PORT: 8012,
  /** A DomainMapping names its host here, and the queue-proxy moves that into `Host`. */
  MAPPED_HOST_HEADER: 'k-original-host',
  /** What it calls the container's port. */
  PORT_NAME: 'user-port',
  REVISION_LABEL: 'serving.knative.dev/revision',
} as const;

/** Served on the internal port and on the port for metrics. */
export const RuntimePath = {
  LIVE: '/_fn/live',
  READY: '/_fn/ready',
  METRICS: '/_fn/metrics',
} as const;

export const RUNTIME_DIR = '/var/cdk8s-fn/runtime';
export const CODE_DIR = '/var/cdk8s-fn/code';
/** Where a JobSink mounts the event of a Job. */
export const EVENT_DIR = '/etc/jobsink-event';

/** The folder of a Python function's code that holds its vendored packages. */
export const PYTHON_PACKAGES_DIR = 'site-packages';

/** When the code folder holds this file, it holds nothing else, and the file is a gzipped `CodeArchive` in JSON. */
export const CODE_ARCHIVE_FILE = 'cdk8s-fn-code.json.gz';

/** Files by their relative path, with `/` between folders. */
export type CodeArchive = Readonly<Record<string, { readonly text: string } | { readonly base64: string }>>;

/**
 * The programs that run in pods. Each is every file of its folder in dist/pod/, mounted flat at `RUNTIME_DIR`.
 * A runtime's `main` serves HTTP, or with the argument `job` handles one event and exits.
 */
export const PodProgram = {
  node: { folder: 'node', main: 'runtime.cjs' },
  python: { folder: 'python', main: 'fn_main.py' },
  caller: { folder: 'caller', main: 'caller.cjs' },
  dispatcher: { folder: 'dispatcher', main: 'dispatcher.cjs' },
  connector: { folder: 'connector', main: 'connector.cjs' },
  transfer: { folder: 'transfer', main: 'transfer.cjs' },
  passwords: { folder: 'passwords', main: 'passwords.cjs' },
  networkWait: { folder: 'network-wait', main: 'network-wait.cjs' },
  opener: { folder: 'opener', main: 'opener.cjs' },
  waker: { folder: 'waker', main: 'waker.cjs' },
  copyNode: { folder: 'copy-node', main: 'copy-node.cjs' },
  relay: { folder: 'relay', main: 'relay.cjs' },
} as const;

/** One of our two runtimes. */
export type Host = 'node' | 'python';

/** The NATS client, which is mounted beside the dispatcher. */
export const NATS_CLIENT = { folder: 'nats-client', main: 'nats.cjs' } as const;

/** The folder in dist/pod/ with the adapter for a `HandlerStyle`. Its files are mounted among the runtime's own. */
export function adapterFolder(host: Host, style: string): string {
  return `${PodProgram[host].folder}-${style}`;
}

export const NODE_ADAPTER_FILE = 'adapter.cjs';

/** A part of a runtime that only the functions that use it mount, among the runtime's own files. */
export type RuntimeModule = 'announce' | 'auth' | 'jwt' | 'tracing';

/** Its folder in dist/pod/. */
export function moduleFolder(host: Host, name: RuntimeModule): string {
  return `${PodProgram[host].folder}-${name}`;
}

export function nodeModuleFile(name: RuntimeModule): string {
  return `${name}.cjs`;
}
