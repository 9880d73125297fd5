import { loadContext } from './kubeconfig';
import { agentFactory } from './proxy';
import { Transport } from './transport';
import { proxyFor } from '../../rules/proxy';
import { RunnerError } from '../errors';

/** Options for `connect`. */
export interface ConnectOptions {
  /**
   * The path of a kubeconfig.
   * @default - the files in KUBECONFIG, or else ~/.kube/config, or else the pod's service account
   */
  readonly kubeconfig?: string;
  /**
   * The kubeconfig context to use.
   *
   * @default - the current context
   */
  readonly context?: string;
}

/** A connection to a cluster. The operations that you run on it share its sockets and credentials. */
export interface Cluster {
  readonly context: string;
  readonly server: string;
  /** The context's namespace. */
  readonly namespace: string;
  /** Closes the connections. Idle ones do not keep the process alive. */
  close(): void;
}

/** @internal */
export class Connection implements Cluster {
  public constructor(
    public readonly context: string,
    public readonly server: string,
    public readonly namespace: string,
    public readonly userName: string,
    // A function, so that logging a cluster shows no credentials.
    public readonly transport: () => Transport,
  ) {}

  public close(): void {
    this.transport().close();
  }
}

/** Reads the kubeconfig, and returns a cluster to run operations on. Nothing is sent until an operation runs. */
export async function connect(options: ConnectOptions = {}): Promise<Cluster> {
  const context = loadContext(options.kubeconfig, options.context, process.env);
  const { server, 'proxy-url': proxy } = context.cluster;
  const address = server.includes('://') ? server : `https://${server}`;
  if (!URL.canParse(address) || !/^https?:/.test(address)) {
    throw new RunnerError(
      'kubeconfig',
      // A URL may hold a password.
      `The server of the context "${context.name}" is not an http or https URL: ${server.replace(/[^/]*@/, '')}`,
    );
  }
  const url = new URL(address);
  // Like kubectl, send no credentials in the clear.
  const usable = url.protocol === 'https:' ? context : { ...context, user: {} };
  const transport = new Transport(url, usable, await agentFactory(url, proxy || proxyFor(url, process.env)));
  return new Connection(
    context.name,
    url.origin + url.pathname.replace(/\/$/, ''),
    context.namespace,
    context.userName,
    () => transport,
  );
}
