import { enterBroker, TOO_MANY_HOPS } from './delivery-rules';
import { identityOf } from './identity';
import { sizeRefusal } from './intake';
import type { Acceptance, Admission, Entry, Ports } from './ports';
import { Routes } from './routes';
import type { Routing } from '../contract/dispatcher';
import type { CloudEvent } from '../runtime/shared/cloud-event';
import { derivedId } from '../runtime/shared/ids';
import { Refusal } from '../runtime/shared/refusal';

/** Channels, brokers and sequences. Each gives a copy of an event to the queues that take it. */
export class Hubs {
  public routes: Routes;

  constructor(
    private readonly own: Routing,
    private readonly ports: Pick<Ports, 'store' | 'observer'>,
  ) {
    this.routes = new Routes([own]);
    ports.store.declare(own.queues);
  }

  /** From now on, routes by these versions of the app. */
  public follow(versions: readonly Routing[]): void {
    this.ports.store.declare(versions.flatMap(({ queues }) => queues));
    this.routes = new Routes(versions);
  }

  /** Stores an event from outside. Rejects with a `Refusal`. */
  public publish(hub: string, event: CloudEvent, delayMs: number = 0): Promise<Acceptance> {
    return this.accept(hub, event, identityOf(hub, event, delayMs), 'new', delayMs);
  }

  /** Stores events from outside in their order. Gives for each what `publish` would give, or reject with. */
  public publishAll(
    hub: string,
    events: readonly CloudEvent[],
    delayMs: number = 0,
  ): Promise<(Acceptance | Refusal)[]> {
    const arrivals = events.map((event) => ({ event, id: identityOf(hub, event, delayMs) }));
    return this.acceptAll(hub, arrivals, 'new', delayMs);
  }

  public async accept(
    hub: string,
    event: CloudEvent,
    id: string,
    admission: Admission,
    delayMs: number = 0,
  ): Promise<Acceptance> {
    const [acceptance] = await this.acceptAll(hub, [{ event, id }], admission, delayMs);
    if (acceptance instanceof Refusal) throw acceptance;
    return acceptance;
  }

  /**
   * Gives the events that no trigger took to the triggers of this version that want them.
   *
   * @returns The position to go on from.
   */
  public async rescue(after: number): Promise<number> {
    const { store } = this.ports;
    const routes = new Routes([this.own]);
    for await (const stored of store.list('unrouted', undefined, after)) {
      const { queue: hub, event, key, due } = stored;
      const copies = copiesFor(routes.takersOf(hub, event.attributes), { event, id: derivedId(key), due });
      if (copies.length > 0) {
        await store.add(copies, 'move');
        await store.remove(stored);
      }
      after = stored.position;
    }
    return after;
  }

  private async acceptAll(
    hub: string,
    arrivals: readonly Pick<Entry, 'event' | 'id'>[],
    admission: Admission,
    delayMs: number,
  ): Promise<(Acceptance | Refusal)[]> {
    const { store, observer } = this.ports;
    const kind = this.routes.kindOf(hub);
    if (kind === undefined) {
      const message =
        'No channel, broker or sequence has this address. If it is new, its dispatcher is still rolling out.';
      throw new Refusal(404, message);
    }
    const due = delayMs > 0 ? store.now() + delayMs : undefined;
    const entries: Entry[] = [];
    const plans = arrivals.map(({ event: arrived, id }) => {
      const event = kind === 'Broker' ? enterBroker(arrived) : { attributes: arrived.attributes, body: arrived.body };
      const refusal =
        sizeRefusal(arrived) ?? (event ? store.refusalOf?.(event) : new Refusal(400, TOO_MANY_HOPS.problem!));
      if (refusal || !event) return refusal!;
      const copies = copiesFor(this.routes.takersOf(hub, event.attributes), { event, id, due });
      const from = entries.length;
      // Its trigger may be part of a version that nothing here has heard of yet.
      entries.push(...(copies.length > 0 ? copies : [{ queue: hub, shelf: 'unrouted', event, id, due } as const]));
      return { takers: copies.length, from, to: entries.length };
    });

    const written = entries.length === 0 ? [] : await store.add(entries, admission).catch(onlyRefusals);
    return plans.map((plan) => {
      if (plan instanceof Refusal) return plan;
      if (written instanceof Refusal) return written;
      const acceptance = { takers: plan.takers, isRepeat: !written.slice(plan.from, plan.to).includes(true) };
      observer.accepted?.(hub, acceptance);
      return acceptance;
    });
  }
}

function onlyRefusals(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  throw error;
}

function copiesFor(queues: readonly string[], { event, id, due }: Pick<Entry, 'event' | 'id' | 'due'>): Entry[] {
  return queues.map((queue) => ({ queue, shelf: due === undefined ? 'due' : 'delayed', event, id, due }));
}
