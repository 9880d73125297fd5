import { setMaxListeners } from 'node:events';
import { Api } from './cluster/api';
import type { Cluster, Connection } from './cluster/connect';
import { Discovery } from './cluster/discovery';
import { RunnerError, interrupted } from './errors';
import { DNS_LABEL } from './input/shape';
import { Redactor } from './kube/secrets';
import type { ReleaseOptions, WriteOptions } from './options';
import type { ReleaseRef, RunnerEvent } from './types';

const DEFAULT_TIMEOUT_MS = 300_000;

/** What every part of one operation on one release needs. */
export interface Session {
  readonly cluster: Connection;
  readonly release: ReleaseRef;
  readonly api: Api;
  readonly discovery: Discovery;
  readonly redactor: Redactor;
  readonly wait: boolean;
  readonly timeoutMs: number;
  report(event: RunnerEvent): void;
}

/** Runs an operation. No message leaves it, as an event or as an error, with the value of a Secret in it. */
export async function inSession<T>(
  cluster: Cluster,
  options: ReleaseOptions & WriteOptions,
  operation: (session: Session) => Promise<T>,
): Promise<T> {
  const release = identify(cluster, options);
  const redactor = new Redactor(release);
  const warnings = new Set<string>();
  const report = (event: RunnerEvent): void => {
    if (event.type === 'progress') {
      return options.onEvent?.({ ...event, detail: event.detail && redactor.redact(event.detail) });
    }
    if (event.type === 'warning' && warnings.size === warnings.add(event.message).size) return;
    options.onEvent?.({ ...event, message: redactor.redact(event.message) });
  };

  if (options.namespace === undefined && namespacesOf(options).length > 1) {
    report({
      type: 'info',
      message: `The objects name several namespaces, so the release's is the context's, "${release.namespace}". Pass -n to choose another.`,
    });
  }

  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const interrupt = (): void => controller.abort(interrupted());
  if (options.signal?.aborted) interrupt();
  options.signal?.addEventListener('abort', interrupt);

  const connection = cluster as Connection;
  const api = new Api(connection.transport(), {
    signal: controller.signal,
    onWarning: (message) => report({ type: 'warning', message }),
  });
  const { wait = true, timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  try {
    return await operation({
      cluster: connection,
      release,
      api,
      discovery: new Discovery(api),
      redactor,
      wait,
      timeoutMs,
      report,
    });
  } catch (error) {
    throw error instanceof RunnerError ? new RunnerError(error.code, redactor.redact(error.message)) : error;
  } finally {
    options.signal?.removeEventListener('abort', interrupt);
    // Ends whatever was running beside the step that failed.
    interrupt();
  }
}

/** An API whose requests also stop when the returned function is called. */
export function stoppable(api: Api): [Api, (reason?: Error) => void] {
  const controller = new AbortController();
  const signal = AbortSignal.any([controller.signal, ...(api.signal ? [api.signal] : [])]);
  setMaxListeners(0, signal);
  return [api.with({ signal }), (reason) => controller.abort(reason)];
}

/** Counts the steps of a phase. */
export function progressOf(session: Session, phase: 'validate' | 'write' | 'delete', total: number): () => void {
  let done = 0;
  if (total > 0) session.report({ type: 'progress', phase, done, total });
  return () => session.report({ type: 'progress', phase, done: ++done, total });
}

function namespacesOf({ manifests = [] }: ReleaseOptions): string[] {
  return [...new Set(manifests.flatMap(({ object }) => object.metadata?.namespace || []))];
}

/** The release that options name. */
export function identify(cluster: Cluster, options: ReleaseOptions): ReleaseRef {
  const named = namespacesOf(options);
  const release = {
    name: options.release,
    namespace: options.namespace ?? (named.length === 1 ? named[0] : cluster.namespace),
  };
  for (const [part, value] of Object.entries(release)) {
    if (typeof value !== 'string' || !DNS_LABEL.test(value)) {
      throw new RunnerError(
        'input',
        `"${value}" cannot be the ${part} of a release: use up to 63 lower-case letters, digits and hyphens.`,
      );
    }
  }
  return release;
}
