import { HubModel, Owner, TriggerModel, Version } from './app';
import { Call } from './targets';
import { EVENT_STATES } from '../../../src/contract/dispatcher';
import { Engine } from '../../../src/engine/engine';

/** Ends the text of a fault of an event whose sequence had its steps put in another order on its way. */
export const ACROSS_A_REORDER = ' across a reorder';

/** An event that a dispatcher has accepted. */
export interface Accepted {
  readonly id: string;
  readonly type: string;
  readonly hub: HubModel;
  readonly dueAt: number;
  /** The version of the function that published it. */
  readonly publisher: Version;
  /** The versions that the dispatcher had heard of. */
  readonly known: readonly Version[];
}

interface Debt extends Accepted {
  readonly triggers: readonly TriggerModel[];
  /** The index of the oldest version that may touch it. */
  readonly since: number;
}

/** Knows from the app's model alone what each event is owed, and says where the engines fell short. */
export class Ledger {
  private readonly versions: Version[] = [];
  private readonly appliedAt: number[] = [];
  private readonly debts: Debt[] = [];

  public apply(version: Version, time: number): void {
    this.versions.push(version);
    this.appliedAt.push(time);
  }

  /** @param live The versions of the dispatchers that are there. */
  public accept(event: Accepted, live: readonly Version[]): void {
    const { hub, type, publisher, known } = event;
    const takes = (version: Version, { key }: TriggerModel) =>
      version.takersOf(hub.key, type).some((other) => other.key === key);
    // A trigger that the newest version has taken away is owed nothing more.
    let triggers = publisher.takersOf(hub.key, type).filter((trigger) => takes(this.versions.at(-1)!, trigger));
    // A dispatcher that has not heard of a version keeps for it only what no trigger takes.
    if (!known.includes(publisher) && known.some((version) => version.takersOf(hub.key, type).length > 0)) {
      triggers = triggers.filter((trigger) => known.every((version) => takes(version, trigger)));
    }
    const since = Math.min(...[publisher, ...live].map((version) => this.versions.indexOf(version)));
    this.debts.push({ ...event, triggers, since });
  }

  /** For when all is quiet. `engine` is of the last version. */
  public async faults(calls: readonly Call[], engine: Engine): Promise<string[]> {
    const faults: string[] = [];
    const kept = new Set<string>();
    for (const { storedAs: queue, isDeclared } of await engine.states()) {
      const { key, meaning } = this.ownerOf(queue);
      const isOnlyRenamed = !isDeclared && this.versions.at(-1)!.meaningOf(key) === meaning;
      for (const { id, state } of await eventsIn(engine, queue)) {
        kept.add(`${id} ${key}`);
        if (isOnlyRenamed) faults.push(`${id} did not follow the renamed queue ${queue}`);
        if (isDeclared && state !== 'dead') faults.push(`${id} is stuck in ${queue}`);
      }
    }
    for (const debt of this.debts) {
      const own = calls.filter(({ event }) => event === debt.id);
      const found = this.faultsOf(debt, own, (key) => kept.has(`${debt.id} ${key}`));
      faults.push(...[...found].map((fault) => `${debt.id} ${fault}`));
    }
    return faults;
  }

  private *faultsOf(debt: Debt, calls: readonly Call[], isKeptFor: (key: string) => boolean): Generator<string> {
    const callsOf = (key: string) => calls.filter(({ queue }) => this.ownerOf(queue).key === key);
    if (calls.some(({ startedAt }) => startedAt < debt.dueAt)) yield 'came before its delay had passed';

    const sequences = debt.hub.kind === 'Sequence' ? [debt.hub.key] : [];
    for (const { key, name, target } of debt.triggers) {
      if (isKeptFor(key)) continue;
      if (debt.publisher.hub(target)) sequences.push(target);
      else if (callsOf(key).length === 0) yield `was lost for the trigger ${name}`;
    }
    for (const key of sequences) {
      const steps = callsOf(key);
      if (!steps.some(({ isLastStep }) => isLastStep) && !isKeptFor(key)) yield `was lost in the sequence ${key}`;
      for (const call of steps) yield* this.faultsOfStep(debt, key, call, steps);
    }
  }

  private *faultsOfStep({ hub, since }: Debt, key: string, call: Call, all: readonly Call[]): Generator<string> {
    const { service, trail, endedAt } = call;
    const lists = this.versions
      .filter((_, index) => index >= since && this.appliedAt[index] <= endedAt)
      .flatMap((version) => (version.hub(key) ? [version.hub(key)!.steps] : []));
    const note = lists.every((list) => lists.every((other) => haveSameOrder(list, other))) ? '' : ACROSS_A_REORDER;

    // A trigger may hand an event to a sequence twice, as delivery is at least once.
    const isRepeat =
      hub.key === key ? all.find((other) => other.service === service) !== call : trail.includes(service);
    if (isRepeat) yield `repeated the step ${service}${note}`;
    const lasting = lists[0].filter((step) => lists.every((list) => list.includes(step)));
    const skipped = lasting.filter((step) => step !== service && !trail.includes(step));
    if (call.isLastStep && skipped.length > 0) yield `skipped the step ${skipped[0]}${note}`;
  }

  private ownerOf(queue: string): Owner {
    return this.versions.flatMap((version) => version.ownerOf(queue) ?? []).at(-1)!;
  }
}

/** What `cdk8s-fn queues export` would give. */
async function eventsIn(engine: Engine, trigger: string): Promise<Array<{ id: string; state: string }>> {
  const events = [];
  for (const state of EVENT_STATES) {
    let page = await engine.queues.page({ trigger, state });
    for (; page.length > 0; page = await engine.queues.page({ trigger, state }, page.at(-1)!.id)) {
      events.push(...page.map(({ eventJson }) => ({ id: JSON.parse(eventJson).id, state })));
    }
  }
  return events;
}

function haveSameOrder(a: readonly string[], b: readonly string[]): boolean {
  return a.filter((step) => b.includes(step)).join() === b.filter((step) => a.includes(step)).join();
}
