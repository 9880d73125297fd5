import { once, setMaxListeners } from 'node:events';
import { Hubs } from './hubs';
import type { Ports, StoredQueue } from './ports';
import { Queues } from './queues';
import { repeatUntil } from './repeat';
import { Scheduler } from './scheduler';
import type { DispatcherConfig, QueueConfig, QueueState } from '../contract/dispatcher';
import { heirOf, labelOf } from '../rules/queues';
import { Workflows } from './workflows/workflows';
import { Refusal } from '../runtime/shared/refusal';

export type EngineConfig = Pick<DispatcherConfig, 'name' | 'hubs' | 'queues' | 'workflows'>;

/** Runs one version of a JetStream's hubs and triggers. It keeps no event itself, so any number may share a store. */
export class Engine {
  public readonly hubs: Hubs;
  public readonly queues: Queues;
  public readonly workflows: Workflows;

  private readonly stopper = new AbortController();
  private readonly workers: Promise<void>[] = [];
  /** Of the leads that have ended, until their calls have too. */
  private readonly draining = new Set<Promise<void>>();

  constructor(
    private readonly config: EngineConfig,
    private readonly ports: Ports,
  ) {
    this.hubs = new Hubs(config, ports);
    this.queues = new Queues(config, ports.store);
    this.workflows = new Workflows(config.workflows ?? [], ports, this.stopper.signal);
  }

  public start(): void {
    const stopping = this.stopper.signal;
    setMaxListeners(0, stopping);
    for (const queue of this.config.queues) {
      const failure = `Cannot read the queue "${queue.name}"`;
      this.workers.push(repeatUntil(this.ports, stopping, failure, () => this.deliver(queue, stopping)));
    }
  }

  /** Takes no more events from the queues, hands back those that only wait, and resolves when its calls have ended. */
  public async stop(): Promise<void> {
    this.stopper.abort();
    await Promise.all(this.workers);
    await Promise.all(this.draining);
  }

  /** Gives each renamed trigger the events that were stored under its old name, once nothing reads that. */
  public async inherit(): Promise<void> {
    if (this.stopper.signal.aborted) return;
    for (const left of await this.ports.store.queues((name) => !this.hubs.routes.hasQueue(name))) {
      const heir = heirOf(left, this.config.queues);
      if (heir !== undefined && !left.isRead && holdsAny(left)) await this.queues.moveAll(left.name, heir.name);
    }
  }

  /** What each queue holds now. That of a trigger that is gone is left out once it is empty. */
  public async states(): Promise<QueueState[]> {
    const declared = new Map(this.config.queues.map((queue) => [queue.name, queue]));
    const stored = (await this.ports.store.queues()).filter((queue) => declared.has(queue.name) || holdsAny(queue));
    return stored.map(({ name, purpose, counts, oldestAgeSeconds, pressure }) => ({
      name: labelOf(declared.get(name) ?? { name }),
      storedAs: name,
      purpose,
      isDeclared: declared.has(name),
      backlog: counts.due + this.lagOf(name),
      oldestAgeSeconds,
      delayed: counts.delayed,
      deadLetters: counts.dead,
      blocked: pressure?.blocked,
      isRateLimited: pressure?.isRateLimited,
      ...this.ports.sources?.stateOf(name),
    }));
  }

  /** The calls that one trigger's function must be scaled for. Events that a key or the rate holds back add none. */
  public async backlogOf(trigger: string): Promise<number> {
    const queue = this.config.queues.find((one) => labelOf(one) === trigger);
    if (queue === undefined) throw new Refusal(404, 'No trigger has this name.');
    const { name, delivery } = queue;
    const [stored] = await this.ports.store.queues((other) => other === name);
    const callsFor = (events: number): number => Math.ceil(events / (delivery.batch?.maxSize ?? 1));
    const { pressure, counts } = stored ?? {};
    if (pressure !== undefined) return pressure.calls + (pressure.isRateLimited ? 0 : callsFor(this.lagOf(name)));
    // Between two leaders, nothing tells what is held back.
    const calls = callsFor((counts?.due ?? 0) + this.lagOf(name));
    return delivery.rateLimit || delivery.orderBy ? Math.min(calls, 1) : calls;
  }

  /** Waits to lead a queue, and delivers its events for as long as it does. */
  private async deliver(queue: QueueConfig, stopping: AbortSignal): Promise<void> {
    const lead = await this.ports.store.lead(queue, stopping);
    const release = (): void => void lead.release();
    let failure: unknown;
    const fail = (error: unknown): undefined => {
      if (!lead.ended.aborted) failure = error;
      return void release();
    };
    const caller = await this.workflows.callerFor(queue, lead, fail).catch(fail);
    const scheduler = new Scheduler(queue, lead, this.ports, this, caller);
    stopping.addEventListener('abort', release);
    if (!stopping.aborted && !lead.ended.aborted) await once(lead.ended, 'abort');
    stopping.removeEventListener('abort', release);
    const drained: Promise<void> = scheduler.idle().finally(() => this.draining.delete(drained));
    this.draining.add(drained);
    await lead.release();
    if (failure !== undefined) throw failure;
  }

  /** A source that cannot be read has a `problem` instead. */
  private lagOf(queue: string): number {
    return this.ports.sources?.stateOf(queue)?.lag ?? 0;
  }
}

function holdsAny({ counts }: StoredQueue): boolean {
  return counts.due + counts.delayed + counts.dead > 0;
}
