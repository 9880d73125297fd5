import { setMaxListeners } from 'node:events';
import { Delivery } from './delivery';
import { Hubs } from './hubs';
import type { Ports, StoredQueue } from './ports';
import { Queues } from './queues';
import { Sender } from './sender';
import type { DispatcherConfig, QueueState } from '../contract/dispatcher';
import { heirOf, labelOf } from '../rules/queues';
import { Refusal } from '../runtime/shared/refusal';

export type EngineConfig = Pick<DispatcherConfig, 'name' | 'hubs' | 'queues'>;

/** Runs one version of a JetStream's hubs and triggers. It keeps no event itself, so any number may share a store. */
export class Engine {
  public readonly hubs: Hubs;
  public readonly queues: Queues;

  private readonly stopper = new AbortController();
  private readonly workers: Promise<void>[] = [];

  constructor(
    private readonly config: EngineConfig,
    private readonly ports: Ports,
  ) {
    this.hubs = new Hubs(config, ports);
    this.queues = new Queues(config, ports.store);
  }

  public start(): void {
    const { ports } = this;
    const stopping = this.stopper.signal;
    setMaxListeners(0, stopping);
    const sender = new Sender(ports, this.hubs, stopping);
    for (const queue of this.config.queues) {
      const delivery = new Delivery(queue, ports, sender, stopping);
      this.workers.push(ports.store.consume(queue, delivery.handle.bind(delivery), stopping));
    }
  }

  /** Takes no more events from the queues, hands back those that only wait, and resolves when its calls have ended. */
  public async stop(): Promise<void> {
    this.stopper.abort();
    await Promise.all(this.workers);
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
    return stored.map(({ name, purpose, counts, oldestAgeSeconds }) => ({
      name: labelOf(declared.get(name) ?? { name }),
      storedAs: name,
      purpose,
      isDeclared: declared.has(name),
      backlog: counts.due + this.lagOf(name),
      oldestAgeSeconds,
      delayed: counts.delayed,
      deadLetters: counts.dead,
      ...this.ports.sources?.stateOf(name),
    }));
  }

  /** The events of one trigger that are due or being handled, which is what its function must be scaled for. */
  public async backlogOf(trigger: string): Promise<number> {
    const name = this.config.queues.find((queue) => labelOf(queue) === trigger)?.name;
    if (name === undefined) throw new Refusal(404, 'No trigger has this name.');
    const [stored] = await this.ports.store.queues((other) => other === name);
    return (stored?.counts.due ?? 0) + this.lagOf(name);
  }

  /** A source that cannot be read has a `problem` instead. */
  private lagOf(queue: string): number {
    return this.ports.sources?.stateOf(queue)?.lag ?? 0;
  }
}

function holdsAny({ counts }: StoredQueue): boolean {
  return counts.due + counts.delayed + counts.dead > 0;
}
