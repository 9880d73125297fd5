import { setImmediate } from 'node:timers/promises';
import { Version } from './app';
import { Dispatchers } from './dispatchers';
import { Author, Edit, FIRST_APP } from './edits';
import { Ledger } from './ledger';
import { Random } from './random';
import { Targets } from './targets';
import { MemoryStore } from '../../../src/engine/memory/memory-store';
import { Refusal } from '../../../src/runtime/shared/refusal';
import { VirtualClock } from '../../../src/testing/virtual-clock';

/** Each time is in milliseconds. */
export interface Deploy {
  readonly change: readonly Edit[] | 'rollBack';
  /** From the apply, until running dispatchers see the new routing. */
  readonly watchLag: number;
  /** From the apply, until the new functions publish. */
  readonly functionsLag: number;
  /** From the apply, until the new dispatchers run. */
  readonly dispatchersLag: number;
  /** For how long old pods run beside the new ones. */
  readonly overlap: number;
  /** Until the next apply. */
  readonly rest: number;
}

export interface Scenario {
  /** Decides what each edit applies to, the traffic, and how the targets fail. */
  readonly seed: number;
  readonly canWatch: boolean;
  readonly replicas: number;
  readonly deploys: readonly Deploy[];
}

export interface Outcome {
  readonly faults: readonly string[];
  readonly accepted: number;
  readonly handled: number;
}

const PUBLISH_EVERY_MS = 250;
const MAX_DELAY_MS = 40_000;
const WARM_UP_MS = 8000;
const DRAIN_ROUND_MS = 10_000;
const MAX_DRAIN_ROUNDS = 60;

/** Deploys one version of an app after another while events flow, and then lets the queues drain. */
export class Simulation {
  private readonly clock = new VirtualClock();
  private readonly ledger = new Ledger();
  private readonly errors: string[] = [];
  private readonly random: Random;
  private readonly author: Author;
  private readonly targets: Targets;
  private readonly dispatchers: Dispatchers;
  private readonly history = [new Version(FIRST_APP)];
  private readonly publishers = new Set(this.history);
  private accepted = 0;

  constructor(private readonly scenario: Scenario) {
    const { clock, errors } = this;
    this.random = new Random(scenario.seed);
    // With a generator of its own, the edits stay the same when fast-check shrinks the times.
    this.author = new Author(FIRST_APP, new Random(scenario.seed));
    this.targets = new Targets(clock, this.random);
    const store = new MemoryStore(clock);
    const warn = (message: string, fields: object) => errors.push(`${message} ${JSON.stringify(fields)}`);
    const observer = { tried() {}, settled() {}, warn };
    this.dispatchers = new Dispatchers({ store, clock, observer, transport: this.targets }, scenario.canWatch);
  }

  public async run(): Promise<Outcome> {
    const { clock, dispatchers, ledger, targets } = this;
    const [first] = this.history;
    ledger.apply(first, clock.now());
    dispatchers.announce(first);
    dispatchers.start(first, this.scenario.replicas);
    const traffic = this.keepPublishing();
    await this.advance(WARM_UP_MS);
    for (const deploy of this.scenario.deploys) await this.deploy(deploy);

    this.publishers.clear();
    targets.areWell = true;
    const { engine } = dispatchers.pods.at(-1)!;
    for (let round = 0; round < MAX_DRAIN_ROUNDS; round++) {
      await this.advance(DRAIN_ROUND_MS);
      const states = await engine.states();
      if (!states.some(({ isDeclared, backlog, delayed }) => isDeclared && backlog + delayed > 0)) break;
    }
    await traffic;
    const faults = [...this.errors, ...(await ledger.faults(targets.calls, engine))];
    return { faults, accepted: this.accepted, handled: targets.calls.length };
  }

  private async deploy({ change, watchLag, functionsLag, dispatchersLag, overlap, rest }: Deploy): Promise<void> {
    const { author, clock, dispatchers, history, publishers } = this;
    const old = history.at(-1)!;
    if (change === 'rollBack') author.app = (history.at(-2) ?? old).app;
    else change.forEach((edit) => author[edit]());
    const next = new Version(author.app);
    history.push(next);
    this.ledger.apply(next, clock.now());

    const after = (ms: number, action: () => unknown) => void clock.sleep(ms).then(action);
    // A dispatcher's own watch starts with the current ConfigMap.
    after(Math.min(watchLag, dispatchersLag), () => dispatchers.announce(next));
    after(functionsLag, () => publishers.add(next));
    after(functionsLag + overlap, () => publishers.delete(old));
    after(dispatchersLag, () => dispatchers.start(next, this.scenario.replicas));
    after(dispatchersLag + overlap, () => dispatchers.stop(old));
    await this.advance(Math.max(functionsLag, dispatchersLag) + overlap + rest);
  }

  private async advance(ms: number): Promise<void> {
    const end = this.clock.now() + ms;
    do await setImmediate();
    while (this.clock.fireNext(end));
    this.clock.passTo(end);
  }

  private async keepPublishing(): Promise<void> {
    for (let count = 1; this.publishers.size > 0; count++) {
      await this.publish(`event-${count}`, this.random.pick([...this.publishers])!);
      await this.clock.sleep(PUBLISH_EVERY_MS);
    }
  }

  private async publish(id: string, publisher: Version): Promise<void> {
    const { random, clock } = this;
    const { hubs, triggers } = publisher.app;
    const hub = random.pick(hubs);
    if (hub === undefined) return;
    const wanted = triggers.flatMap((trigger) => (trigger.hub === hub.key && trigger.type) || []);
    const type = random.pick([...wanted, 'other'])!;
    const delayMs = random.percent(15) ? random.below(MAX_DELAY_MS) : 0;
    const { pods } = this.dispatchers;
    const { engine, known } = random.pick(pods)!;
    const event = { attributes: { specversion: '1.0', source: '/model', id, type }, body: Buffer.alloc(0) };
    try {
      await engine.hubs.publish(publisher.pathOf(hub), event, delayMs);
    } catch (error) {
      // The publisher is told that this dispatcher lacks the hub.
      if (error instanceof Refusal && error.status === 404) return;
      throw error;
    }
    this.accepted++;
    const live = pods.map(({ version }) => version);
    this.ledger.accept({ id, type, hub, dueAt: clock.now() + delayMs, publisher, known }, live);
  }
}
