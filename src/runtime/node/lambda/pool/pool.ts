import type { Invocation, StartProcess } from './link';
import type { MemoryGauge } from './memory';
import { type PendingCall, Worker } from './worker';
import type { Context } from '../../../shared/handler';
import { log } from '../../../shared/log';
import { Refusal } from '../../../shared/refusal';

export interface PoolOptions {
  readonly start: StartProcess;
  readonly size: number;
  /** How long a call may wait behind others. */
  readonly maxWaitMs: number;
  /** If set, the pool grows only while this finds room. */
  readonly memory?: MemoryGauge;
}

const SHRINK_MS = 60_000;
/** After a process could not start, or would not fit. */
const GROWTH_PAUSE_MS = 1000;
/** A process is given up once it takes this long to ask for a call, and several times as long as the first one took. */
const MIN_PATIENCE_MS = 60_000;
const PATIENCE_FACTOR = 5;

/** Gives each call a process of its own. It starts with one, and grows while calls wait. */
export class Pool {
  private readonly workers = new Set<Worker>();
  /** The last one gets the next call, so that those which are not needed stay idle. */
  private idle: Worker[] = [];
  /** The fewest that were idle at once since the pool last shrank. */
  private spare = 0;
  private readonly waiting = new Set<PendingCall>();
  private growthPause?: NodeJS.Timeout;
  private patienceMs?: number;
  private opening?: { resolve(): void; reject(cause: Error): void };
  private isStopping = false;
  private hasWarnedOfMemory = false;

  constructor(private readonly options: PoolOptions) {}

  /** Resolves once the code has loaded, and rejects if it cannot. */
  public async open(): Promise<void> {
    const startedAt = performance.now();
    await new Promise<void>((resolve, reject) => {
      this.opening = { resolve, reject };
      this.add();
    });
    this.opening = undefined;
    this.patienceMs = Math.ceil(Math.max(MIN_PATIENCE_MS, PATIENCE_FACTOR * (performance.now() - startedAt)));
    setInterval(() => this.shrink(), SHRINK_MS).unref();
  }

  /** Once a call runs, it goes on even if its caller hangs up. */
  public run(invocation: Invocation, context: Context): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const call: PendingCall = { invocation, log: context.log, resolve, reject };
      const worker = this.takeIdle();
      if (worker) worker.run(call);
      else this.queue(call, context.signal);
    });
  }

  public async stop(): Promise<void> {
    this.isStopping = true;
    await Promise.all([...this.workers].map((worker) => worker.stop()));
  }

  private takeIdle(): Worker | undefined {
    let worker;
    do worker = this.idle.pop();
    while (worker && !worker.isUsable);
    this.spare = Math.min(this.spare, this.idle.length);
    return worker;
  }

  private queue(call: PendingCall, signal: AbortSignal): void {
    signal.throwIfAborted();
    const leave = (reason: unknown): void => void (this.waiting.delete(call) && call.reject(reason));
    signal.addEventListener('abort', () => leave(signal.reason));
    // A call that began with little of its timeout left would be killed half way. A 429 costs an event no try.
    const timer = setTimeout(() => {
      const [first] = this.waiting;
      if (first === call && this.isStarting) return;
      leave(new Refusal(429, "The function's processes are all busy. Try again shortly.", [['retry-after', '1']]));
    }, this.options.maxWaitMs);
    const { resolve, reject } = call;
    call.resolve = (result) => (clearTimeout(timer), resolve(result));
    call.reject = (error) => (clearTimeout(timer), reject(error));
    this.waiting.add(call);
    this.grow();
  }

  private get isStarting(): boolean {
    return [...this.workers].some(({ hasStarted }) => !hasStarted);
  }

  /** By one at a time, as a start takes the processor from running calls, and shows how much memory the next needs. */
  private grow(): void {
    const { workers, options } = this;
    if (this.waiting.size === 0 || workers.size >= options.size || this.isStarting) return;
    if (workers.size === 0) return this.add();
    if (this.growthPause) return;
    if (options.memory?.hasRoomBeside([...workers].map(({ pid }) => pid)) !== false) return this.add();
    this.pauseGrowth();
    if (this.hasWarnedOfMemory) return;
    this.hasWarnedOfMemory = true;
    log.warn('Calls wait, as another process would not fit the memory limit', { processes: workers.size });
  }

  private pauseGrowth(): void {
    this.growthPause ??= setTimeout(() => {
      this.growthPause = undefined;
      this.grow();
    }, GROWTH_PAUSE_MS);
  }

  private add(): void {
    if (this.isStopping) return;
    const listener = { onReady: this.onReady.bind(this), onEnd: this.onEnd.bind(this) };
    this.workers.add(new Worker(this.options.start, listener, () => this.patienceMs));
  }

  private onReady(worker: Worker): void {
    this.opening?.resolve();
    const [call] = this.waiting;
    if (call === undefined) return void this.idle.push(worker);
    this.waiting.delete(call);
    worker.run(call);
    this.grow();
  }

  private onEnd(worker: Worker, cause: Error): void {
    this.workers.delete(worker);
    this.idle = this.idle.filter((other) => other !== worker);
    if (this.opening) return this.opening.reject(cause);
    if (this.isStopping) return;
    // One that ends with no work done is replaced only for a call, or it would restart without end.
    if (worker.hasStarted) return worker.hasWorked && this.workers.size === 0 ? this.add() : this.grow();
    log.error('A process of the pool could not start', { error: cause });
    this.pauseGrowth();
    if (this.workers.size > 0) return;
    for (const call of this.waiting) call.reject(cause);
    this.waiting.clear();
  }

  private shrink(): void {
    const count = Math.min(this.spare, [...this.workers].filter(({ isUsable }) => isUsable).length - 1);
    for (const worker of this.idle.splice(0, count)) void worker.stop();
    this.spare = this.idle.length;
  }
}
