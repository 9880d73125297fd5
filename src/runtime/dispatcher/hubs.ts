import type { Enqueueing, Store } from './store';
import { type DispatcherConfig, endpointAt, type QueueConfig } from '../../contract/dispatcher';
import type { CloudEvent } from '../shared/cloud-event';
import { enterBroker, TOO_MANY_HOPS } from '../../engine/delivery-rules';
import { passesFilters } from '../../engine/filter';
import { Refusal } from '../shared/refusal';

interface Hub {
  readonly isBroker: boolean;
  readonly queues: readonly QueueConfig[];
}

/** Channels, brokers and sequences. They hold nothing: each gives a copy of an event to the queues that take it. */
export class Hubs {
  private readonly byPath: ReadonlyMap<string, Hub>;

  constructor(
    private readonly store: Store,
    { hubs, queues }: DispatcherConfig,
  ) {
    const hubAt = (path: string): Hub => ({
      isBroker: isBroker(path),
      queues: queues.filter(({ hub }) => hub === path),
    });
    this.byPath = new Map(hubs.map((path) => [path, hubAt(path)]));
  }

  public publish(path: string, arrived: CloudEvent, options: Enqueueing): Promise<void> {
    const hub = this.byPath.get(path);
    if (hub === undefined) {
      throw new Refusal(
        404,
        'No channel, broker or sequence has this address. If it is new, its dispatcher is still rolling out.',
      );
    }
    const event = hub.isBroker ? enterBroker(arrived) : { attributes: arrived.attributes, body: arrived.body };
    if (event === undefined) throw new Refusal(400, TOO_MANY_HOPS.problem!);
    const takers = hub.queues.filter(
      ({ filter }) => !filter || passesFilters({ filters: [filter], attributes: {} }, event.attributes),
    );
    return this.store.enqueue(
      takers.map(({ name }) => name),
      event,
      options,
    );
  }
}

export function isBroker(path: string | undefined): boolean {
  const endpoint = endpointAt(path ?? '');
  return 'kind' in endpoint && endpoint.kind === 'Broker';
}
