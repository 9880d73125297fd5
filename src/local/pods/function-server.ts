import { setTimeout as sleep } from 'node:timers/promises';
import { type Pod, PodProcess } from './pod-process';
import type { Workspace } from './workspace';
import { RuntimePath } from '../../contract/pod-layout';
import { RuntimeEnv } from '../../contract/runtime-config';
import type { Backend, Side } from '../backend';
import { Unavailable } from '../errors';
import { exchange, LOOPBACK, originAt } from '../http/message';
import type { LogLine, Reporter } from '../reports';
import { reportOf } from '../tracing';

type Ports = Readonly<Record<Side, number>>;

const ON_FREE_PORTS = { [RuntimeEnv.PORT]: '0', [RuntimeEnv.PUBLIC_PORT]: '0', [RuntimeEnv.HOST]: LOOPBACK };
/** What a runtime says of its own start and end, which here would be noise. */
const LIFECYCLE_MESSAGES = ['Listening', 'Draining', 'Stopped'];
const SLOW_START_MS = 3000;
const START_TIMEOUT_MS = 60_000;
const EXIT_NOTICE_MS = 1000;
/** A handler that has timed out may still be keeping its runtime busy. */
const FLUSH_MS = 1000;
const DRAIN_MS = 30_000;

/** One version of a function, run by its own runtime. It starts when first needed, and again after a crash or a failed start. */
export class FunctionServer implements Backend {
  private ports?: Promise<Ports>;
  private process?: PodProcess;
  private doubt?: Promise<unknown>;
  private isStopping = false;
  /** Set from a call until the next `flushLog`. */
  private calledPort?: number;

  constructor(
    private readonly pod: Pod,
    private readonly workspace: Workspace,
    private readonly report: Reporter,
  ) {}

  public async origin(side: Side): Promise<URL> {
    await this.doubt;
    if (this.isStopping) throw new Error(`${this.pod.name} is stopping`);
    const ports = await (this.ports ??= this.start());
    this.calledPort = ports.internal;
    return originAt(ports[side]);
  }

  /** A runtime has finished with a call that it has answered before it reads another request. */
  public async flushLog(): Promise<void> {
    const port = this.calledPort;
    this.calledPort = undefined;
    if (port === undefined || this.ports === undefined) return;
    const request = { method: 'GET', target: RuntimePath.METRICS, headers: {}, body: Buffer.alloc(0) };
    await exchange(originAt(port), request, AbortSignal.timeout(FLUSH_MS)).catch(() => undefined);
  }

  /** Its sockets close before its exit is seen, and the next call must not go to their ports. */
  public onBrokenCall(): void {
    this.doubt = Promise.race([this.process?.ended, sleep(EXIT_NOTICE_MS)]);
  }

  public async stop(isUrgent: boolean): Promise<void> {
    this.isStopping = true;
    if (isUrgent) this.process?.kill();
    await this.process?.stop(DRAIN_MS);
  }

  private start(): Promise<Ports> {
    const { name, plan } = this.pod;
    return new Promise((resolve, reject) => {
      const earlyErrors: LogLine[] = [];
      let isListening = false;
      const onLog = (line: LogLine): void => {
        const isOwn = line.fields.callId === undefined && LIFECYCLE_MESSAGES.includes(line.message);
        if (!isOwn) this.report(reportOf(line));
        if (isListening) return;
        if (line.level === 'error') earlyErrors.push(line);
        const { port, publicPort } = line.fields as { port?: number; publicPort?: number };
        // A program behind the runtime may log the same of its own port.
        if (!isOwn || port === undefined || line.fields.function !== this.pod.node.name) return;
        isListening = true;
        clearTimeout(timer);
        resolve({ internal: port, public: publicPort ?? port });
      };
      const pod = { ...this.pod, plan: { ...plan, env: { ...plan.env, ...ON_FREE_PORTS } } };
      const process = (this.process = new PodProcess(pod, this.workspace, onLog));
      let timer = setTimeout(() => {
        this.report({ type: 'notice', level: 'info', message: `${name} is still loading its code.` });
        timer = setTimeout(() => process.kill(), START_TIMEOUT_MS - SLOW_START_MS);
      }, SLOW_START_MS);
      if (pod.debug) clearTimeout(timer);

      void process.ended.then((ending = 'exit code 0') => {
        clearTimeout(timer);
        this.ports = undefined;
        if (!isListening) return reject(new Unavailable(`${name} could not start: ${causeOf(earlyErrors) ?? ending}`));
        if (this.isStopping) return undefined;
        return this.report({
          type: 'notice',
          level: 'error',
          message: `${name} ended (${ending}). A call starts it again.`,
        });
      });
    });
  }
}

function causeOf(errors: readonly LogLine[]): string | undefined {
  const last = errors.at(-1);
  return (last?.fields.error as Partial<Error> | undefined)?.message ?? last?.message;
}
