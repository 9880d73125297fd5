import { CallCounter } from './call-counter';
import { invokeLocally } from './invoke';
import { JourneyRecorder } from './journey-recorder';
import { LogBook } from './log-book';
import { overviewOf } from './overview';
import { DevQueues } from './queues';
import { RuntimeEnv } from '../../contract/runtime-config';
import type { LocalApp, Report } from '../../local';
import { type Asker, type Backend, ConsoleError } from '../backend';
import type {
  Invocation,
  InvocationResult,
  Journey,
  JourneySummary,
  LogQuery,
  LogRow,
  Overview,
  Session,
} from '../model';
import { logRowOf } from '../rows';
import { runOperations } from '../run-operations';

export interface DevOptions {
  readonly app: () => LocalApp;
  /** That of the gateway. */
  readonly port: () => Promise<number>;
  /** What to call the project. */
  readonly name: string;
  /** Why the last edit could not be loaded. */
  readonly problem: () => string | undefined;
}

/** Shows an app under `dev`, from its engines and from what it reports. */
export class DevBackend implements Backend {
  public readonly recorder = new JourneyRecorder(() => this.isTraced());
  public readonly queues = new DevQueues(() => this.options.app().jetStreams.engines);
  /** The runner is large, so it is loaded only for an app with runs. */
  public readonly runs = runOperations(async (_namespace, asker) => [
    await import('../../runner'),
    undefined,
    { ...asker, url: `http://127.0.0.1:${await this.options.port()}` },
  ]);

  private readonly calls = new CallCounter();
  private readonly logBook = new LogBook();

  constructor(private readonly options: DevOptions) {}

  public report(report: Report): void {
    if (report.type === 'log') {
      const row = logRowOf(report, new Date().toISOString());
      this.logBook.add(report.function, row);
      this.recorder.addLog({ ...row, origin: report.function });
    } else {
      this.calls.count(report);
      this.recorder.report(report);
    }
  }

  public async session(): Promise<Session> {
    return { mode: 'dev', name: this.options.name };
  }

  public async overview(): Promise<Overview> {
    const { app, port, problem } = this.options;
    const overview = await overviewOf(app(), await port(), this.calls);
    const warning = problem() ?? app().closedBecause;
    return { ...overview, queues: await this.queues.listQueues(), warnings: warning === undefined ? [] : [warning] };
  }

  public async *logs({ name, namespace, kind, call }: LogQuery, signal: AbortSignal): AsyncIterable<LogRow> {
    const { directory } = this.options.app();
    const node = directory.topology.functions.find(
      (one) => one.kind === kind && one.name === name && (one.namespace ?? '') === namespace,
    );
    if (node === undefined) throw new ConsoleError(`The app has no function named "${name}".`, 404);
    const logged = directory.nameOf(node.endpoint);
    yield* call === undefined ? this.logBook.follow(logged, signal) : this.logBook.ofCall(logged, call);
  }

  public async invoke(request: Invocation, { signal }: Asker): Promise<InvocationResult> {
    return invokeLocally(this.options.app(), await this.options.port(), request, signal);
  }

  public async history(): Promise<never> {
    throw new ConsoleError('An app under "cdk8s-fn dev" has no releases.', 404);
  }

  public async journeys(): Promise<JourneySummary[]> {
    return this.recorder.list();
  }

  public async journey({ id }: { id: string }): Promise<Journey> {
    const journey = this.recorder.get(id);
    if (journey) return journey;
    throw new ConsoleError('This request is no longer kept. Only the latest are, and only while dev runs.', 404);
  }

  private isTraced(): boolean {
    const { functions } = this.options.app().directory.topology;
    return functions.some(({ pod }) => pod.containers[0].env?.some(({ name }) => name === RuntimeEnv.TRACING));
  }
}
