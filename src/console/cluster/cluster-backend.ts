import { ClusterQueues, type Scope } from './cluster-queues';
import { SharedReading } from './shared-reading';
import { TrafficWatch } from './traffic-watch';
import { parseLogEntry, withOwnFrames } from '../../rules/log-entry';
import type * as Runner from '../../runner';
import { type Asker, type Backend, ConsoleError, type QueueOperations, type RunOperations } from '../backend';
import type { Invocation, InvocationResult, LogQuery, LogRow, Overview, Ref, ReleaseHistory, Session } from '../model';
import { CALL_TIMEOUT_MS, LOG_TAIL, MAX_ANSWER_BYTES, bodyOf, logRowOf } from '../rows';
import { runOperations } from '../run-operations';

export interface ClusterOptions {
  readonly runner: typeof Runner;
  readonly cluster: Runner.Cluster;
  readonly where: Runner.NamespaceOptions;
  readonly readOnly?: string;
}

const STATUS_REST_MS = 1500;
/** A route may change while no name does. */
const FLOW_REST_MS = 30_000;

/** Shows a cluster. Each operation is one of the runner's, with the user's own permissions. */
export class ClusterBackend implements Backend {
  public readonly queues: QueueOperations;
  public readonly runs: RunOperations;

  private readonly runner: typeof Runner;
  private readonly cluster: Runner.Cluster;
  private readonly status = new SharedReading(() => this.readStatus(), STATUS_REST_MS);
  private readonly flow = new SharedReading(() => this.runner.graph(this.cluster, this.options.where), FLOW_REST_MS);
  private readonly traffic: TrafficWatch;
  /** Those that the app has been seen in. No request reaches another. */
  private readonly namespaces = new Set<string>();
  private names?: string;

  constructor(private readonly options: ClusterOptions) {
    const { runner, cluster, where } = options;
    [this.runner, this.cluster] = [runner, cluster];
    this.traffic = new TrafficWatch(() => runner.traffic(cluster, { ...where, intervalMs: 0 }));
    const onChange = (): void => this.status.forget();
    this.queues = new ClusterQueues(runner, cluster, (...given) => this.scopeOf(...given), onChange);
    this.runs = runOperations(async (namespace, asker) => {
      return [runner, cluster, namespace === undefined ? { ...where, ...asker } : this.scopeOf({ namespace }, asker)];
    }, onChange);
  }

  public async session(): Promise<Session> {
    return {
      mode: 'cluster',
      name: this.cluster.context,
      server: this.cluster.server,
      readOnly: this.options.readOnly,
    };
  }

  public async overview(): Promise<Overview> {
    const status = await this.status.get();
    // Many pods take long to read, and the page need not wait for that.
    void this.traffic.refresh();
    return {
      ...status,
      functions: status.functions.map((one) => ({ ...one, traffic: this.traffic.of(one) })),
      warnings: [...status.warnings, ...this.traffic.problems],
    };
  }

  public async *logs({ kind, previous, call, ...ref }: LogQuery, signal: AbortSignal): AsyncIterable<LogRow> {
    const window = { previous, call, follow: !previous && call === undefined, tail: LOG_TAIL };
    const options = { ...this.scopeOf(ref, { signal }), ...window, name: `${kind}/${ref.name}` };
    for await (const { time, pod, text } of this.runner.logs(this.cluster, options)) {
      yield logRowOf(parseLogEntry(text, withOwnFrames) ?? { level: 'info', message: text, fields: {} }, time, pod);
    }
  }

  public async invoke({ kind, ...request }: Invocation, { signal }: Asker): Promise<InvocationResult> {
    const startedAt = performance.now();
    const isFull = new AbortController();
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    let head: Runner.CallHead | undefined;
    const result = await this.runner
      .invoke(this.cluster, {
        ...request,
        ...this.scopeOf(request, { signal: AbortSignal.any([signal, isFull.signal]) }),
        name: `${kind}/${request.name}`,
        wait: false,
        timeoutMs: CALL_TIMEOUT_MS,
        onHead: (arrived) => (head = arrived),
        onData: (chunk) => {
          chunks.push(chunk);
          if ((bytes += chunk.length) > MAX_ANSWER_BYTES) isFull.abort();
        },
      })
      .catch((error: unknown) => (isFull.signal.aborted ? undefined : Promise.reject(error)));
    const common = { durationMs: performance.now() - startedAt, eventId: result?.eventId };
    if (result?.kind === 'job') return { ...common, ok: result.ok, job: result.job };
    return { ...common, ...head!, ...bodyOf(chunks) };
  }

  public async history(_request: object, { signal }: Asker): Promise<ReleaseHistory[]> {
    const { where } = this.options;
    const releases = await this.runner.listReleases(this.cluster, { ...where, signal });
    const read = async ({ name, namespace }: Ref): Promise<ReleaseHistory> => ({
      name,
      namespace,
      revisions: await this.runner.history(this.cluster, { release: name, namespace, signal }),
    });
    return Promise.all(releases.filter(({ name, latest }) => latest && name === (where.release ?? name)).map(read));
  }

  public async journeys(): Promise<never> {
    throw new ConsoleError('Only "cdk8s-fn dev" sees each request. In a cluster, use `tracing`.', 404);
  }

  public journey(): Promise<never> {
    return this.journeys();
  }

  private async readStatus(): Promise<Overview> {
    const warnings = new Set<string>();
    const onEvent = (event: Runner.RunnerEvent): void => void (event.type === 'warning' && warnings.add(event.message));
    const where = { ...this.options.where, onEvent };
    const [{ ready, versions, ...status }, queues] = await Promise.all([
      this.runner.status(this.cluster, where),
      // The status says why a dispatcher cannot be read, and an app need not have one.
      this.runner.listQueues(this.cluster, where).catch((error: unknown) => {
        if (error instanceof this.runner.RunnerError) return [];
        throw error;
      }),
    ]);
    const parts = [...status.functions, ...status.hubs, ...status.triggers, ...queues];
    for (const { namespace } of parts) this.namespaces.add(namespace);
    const names = parts.map(({ namespace, name }) => `${namespace}/${name}`).join();
    if (names !== this.names) this.flow.forget();
    this.names = names;
    const flow = await this.flow.get();
    for (const { runs } of flow.nodes) if (runs) this.namespaces.add(runs.namespace!);
    return {
      ...status,
      queues: queues.filter(({ workflow }) => workflow === undefined),
      flow,
      warnings: [...warnings],
    };
  }

  private scopeOf({ namespace }: Pick<Ref, 'namespace'>, asker: Pick<Asker, 'signal'> & Partial<Asker>): Scope {
    if (this.namespaces.has(namespace)) return { namespace, ...asker };
    throw new ConsoleError(`This console does not show the namespace "${namespace}". Start one with -n.`, 403);
  }
}
