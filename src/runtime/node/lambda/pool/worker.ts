import { setTimeout as sleep } from 'node:timers/promises';
import type { Invocation, Link, StartProcess } from './link';
import { ProcessLog } from './process-log';
import type { Logger } from '../../../shared/handler';
import { log } from '../../../shared/log';

/** Lets the runtime answer 504 first. */
const KILL_DELAY_MS = 100;
/** Something that has left the process group may keep its pipes open. */
const OUTPUT_WAIT_MS = 500;
const STOP_GRACE_MS = 2000;

export interface PendingCall {
  readonly invocation: Invocation;
  readonly log: Logger;
  resolve(result: Buffer): void;
  reject(error: unknown): void;
}

export interface WorkerListener {
  onReady(worker: Worker): void;
  /** `cause` is for a process that never became ready. */
  onEnd(worker: Worker, cause: Error): void;
}

/** One process of the pool. It runs one call at a time, and is killed if that passes its deadline. */
export class Worker {
  public hasStarted = false;
  public hasWorked = false;
  public pid?: number;
  private readonly output = new ProcessLog();
  private readonly ended: Promise<void>;
  private link?: Link;
  private call?: PendingCall;
  private timer?: NodeJS.Timeout;
  /** What it has reported outside a call, which is why it is about to end. */
  private lastError?: Error;
  private isDoomed = false;

  /** @param patienceMs How long it may take to ask for a call. */
  constructor(
    start: StartProcess,
    private readonly listener: WorkerListener,
    private readonly patienceMs: () => number | undefined,
  ) {
    this.ended = this.live(start)
      .catch((error: Error) => error)
      .then((cause) => this.end(cause));
  }

  public run(call: PendingCall): void {
    const { invocation } = (this.call = call);
    this.hasWorked = true;
    this.output.switchTo({ log: call.log, requestId: invocation.requestId });
    this.killAfter(invocation.deadline - Date.now() + KILL_DELAY_MS);
    this.link!.send(invocation);
  }

  public async stop(): Promise<void> {
    this.isDoomed = true;
    await this.link?.group.stop(STOP_GRACE_MS);
    await this.ended;
  }

  private async live(start: StartProcess): Promise<Error> {
    // What it printed before it spoke is in a pipe by then, and this turn of the loop reads it.
    const { group } = (this.link = await start({
      onReady: () => setImmediate(() => this.onReady()),
      onResult: (json) => setImmediate(() => this.finish()?.resolve(json)),
      onError: (error) => setImmediate(() => this.onError(error)),
    }));
    const { pid, stdout, stderr } = group.process;
    this.pid = pid;
    for (const stream of [stdout, stderr]) if (stream) this.output.read(stream);
    const closed = new Promise((resolve) => group.process.once('close', resolve));
    if (this.isDoomed) group.kill();
    this.killAfter(this.patienceMs());

    const { reason } = await group.ended;
    const wasExpected = this.isDoomed;
    this.isDoomed = true;
    await Promise.race([closed, sleep(OUTPUT_WAIT_MS)]);
    await new Promise(setImmediate);
    if (wasExpected && this.hasStarted) return new DOMException('The process was stopped.', 'AbortError');
    return this.lastError ?? new Error(`The handler's process ${reason}.`);
  }

  /** False from the moment that it is known to end, which is a little before `onEnd`. */
  public get isUsable(): boolean {
    return !this.isDoomed && this.lastError === undefined;
  }

  private onReady(): void {
    if (!this.isUsable) return;
    clearTimeout(this.timer);
    this.hasStarted = true;
    this.listener.onReady(this);
  }

  private onError(error: Error): void {
    if (this.call) this.finish()!.reject(error);
    else this.lastError = error;
  }

  private finish(): PendingCall | undefined {
    const { call } = this;
    this.call = undefined;
    this.output.switchTo();
    this.killAfter(this.patienceMs());
    return call;
  }

  private killAfter(ms: number | undefined): void {
    clearTimeout(this.timer);
    if (ms === undefined) return;
    this.timer = setTimeout(() => {
      if (!this.call) this.lastError = new Error(`The handler's process asked for no call within ${ms} ms.`);
      this.isDoomed = this.call !== undefined;
      this.link!.group.kill();
    }, ms);
  }

  private end(cause: Error): void {
    const call = this.finish();
    clearTimeout(this.timer);
    if (call) call.reject(cause);
    else if (this.hasStarted && cause.name !== 'AbortError') log.warn('A process of the pool ended', { error: cause });
    this.listener.onEnd(this, cause);
  }
}
