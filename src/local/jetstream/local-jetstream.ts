import { setTimeout as sleep } from 'node:timers/promises';
import { LocalObserver } from './observer';
import type { JetStreamPlan } from './plan';
import { LocalTransport, type TransportOptions } from './transport';
import type { QueuedEvent } from '../../contract/dispatcher';
import { Engine } from '../../engine/engine';
import { identityOf } from '../../engine/identity';
import { MemoryStore } from '../../engine/memory/memory-store';
import type { Clock, Leg } from '../../engine/ports';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import type { Reporter } from '../reports';
import type { ReportDesk } from './report-desk';
import { MemoryRunStore } from '../../engine/memory/memory-run-store';

export interface JetStreamOptions extends TransportOptions {
  readonly clock: Clock;
  readonly report: Reporter;
  readonly onError: (error: unknown) => void;
  readonly desk: ReportDesk;
  /** Whether a workflow is replayed after each step. */
  readonly replaysEachStep?: boolean;
}

/** One JetStream: a store in memory, and the engine of the version that is loaded. */
export class LocalJetStream {
  public engine: Engine;

  private readonly store: MemoryStore;
  private readonly runStore = new MemoryRunStore();
  private readonly leaveDesk = new WeakMap<Engine, () => void>();
  /** Those of earlier versions, until their calls have ended. */
  private readonly draining = new Set<Engine>();

  constructor(
    public plan: JetStreamPlan,
    private readonly options: JetStreamOptions,
  ) {
    this.store = new MemoryStore(options.clock);
    this.engine = this.startEngine();
  }

  /** Oldest first. */
  public get deadLetters(): QueuedEvent[] {
    return this.store.deadLetters.map((stored) => this.engine.queues.present(stored));
  }

  /** As in a rollout, a plan that has not changed keeps its engine. Resolves when the last engine's calls have ended. */
  public async switchTo(plan: JetStreamPlan): Promise<void> {
    if (JSON.stringify(plan) === JSON.stringify(this.plan)) return;
    const last = this.engine;
    const stopped = last.stop().then(this.leaveDesk.get(last));
    this.plan = plan;
    this.engine = this.startEngine();
    for (const engine of this.draining.add(last)) engine.hubs.follow([plan.config]);
    await this.engine.hubs.rescue(0);
    // A long call of one trigger must not hold back the events of another.
    await this.engine.inherit();
    await stopped;
    this.draining.delete(last);
    await this.engine.inherit();
    if (this.draining.size === 0) await this.reportStranded();
  }

  /** Stores a record of a trigger's outside source. Gives false for a repeat. */
  public async feed(trigger: string, event: CloudEvent): Promise<boolean> {
    const [isNew] = await this.store.add([{ queue: trigger, shelf: 'due', event, id: identityOf(trigger, event) }]);
    return isNew;
  }

  /** Drops all but the dead letters, once the engine's calls have ended. */
  public async stop(): Promise<void> {
    await this.engine.stop().then(this.leaveDesk.get(this.engine));
    // An open run cannot go on without its events.
    for (const { name } of await this.runStore.workflows()) await this.runStore.drop(name);
    for (const { name } of await this.store.queues()) {
      for (const state of ['delayed', 'due'] as const) await this.store.purge(state, name);
    }
  }

  public resume(): void {
    this.engine = this.startEngine();
  }

  private startEngine(): Engine {
    const { store, options } = this;
    const { config, courses } = this.plan;
    const { urlOf, remove } = options.desk.add(() => engine.workflows);
    const engine: Engine = new Engine(config, {
      store,
      runs: {
        store: this.runStore,
        reportsUrl: ({ name }) => urlOf(name),
        wait: (ms, signal) => sleep(ms, undefined, { signal }),
        isLocal: true,
        replaysEachStep: options.replaysEachStep,
      },
      clock: options.clock,
      transport: new LocalTransport(courses, options),
      observer: new LocalObserver(courses, { ...options, deadLetterIdOf: (leg) => this.deadLetterIdOf(leg) }),
    });
    this.leaveDesk.set(engine, remove);
    engine.start();
    return engine;
  }

  private deadLetterIdOf(leg: Leg): string | undefined {
    const stored = this.store.deadLetters.findLast(
      ({ queue, event }) => event === leg.event && queue === leg.queue.name,
    );
    return stored && this.engine.queues.present(stored).id;
  }

  private async reportStranded(): Promise<void> {
    for (const { name, isDeclared, backlog, delayed } of await this.engine.states()) {
      if (isDeclared || backlog + delayed === 0) continue;
      const message = `"${name}" has left the app. Its waiting events (${backlog + delayed}) are kept until it is back.`;
      this.options.report({ type: 'notice', level: 'info', message });
    }
  }
}
