import { passesFilters } from './filter';
import { endpointAt, type QueueRoute, type Routing } from '../contract/dispatcher';
import type { Attributes } from '../contract/topology';

export type HubKind = 'Channel' | 'Broker' | 'Sequence';

export function hubKindAt(path: string | undefined): HubKind | undefined {
  const endpoint = endpointAt(path ?? '');
  return 'kind' in endpoint ? (endpoint.kind as HubKind) : undefined;
}

/** What a dispatcher gives to `Hubs.follow`. One that is stopping delivers no more, so the other versions come first. */
export function versionsToRouteBy(own: Routing, others: readonly Routing[], isStopping: boolean): Routing[] {
  if (!isStopping) return [own, ...others];
  // Its own triggers are left only where the newest may lack the hub, so that those events are still kept.
  const isTakenOver = (hub: string): boolean => others.length > 0 && others.every(({ hubs }) => hubs.includes(hub));
  const queues = own.queues.filter(({ hub }) => !isTakenOver(hub!));
  return [...others, { ...own, queues }];
}

/**
 * Decides which queues get an event. During a rollout two versions of the app run at once, and either may publish to
 * either dispatcher. So an event goes to the triggers of every version that is known.
 */
export class Routes {
  private readonly byHub = new Map<string, { readonly kind?: HubKind; readonly queues: QueueRoute[] }>();
  private readonly names = new Set<string>();

  /** @param versions The first is the one whose triggers are delivered here. */
  constructor(versions: readonly Routing[]) {
    for (const { hubs, queues } of versions) {
      // Each version of a sequence leads to the same steps, which would then run twice.
      const settled = new Set(hubs.filter((path) => this.byHub.get(path)?.kind === 'Sequence'));
      const purposes = new Set([...this.byHub.values()].flatMap((hub) => hub.queues.map(placedPurpose)));
      for (const path of hubs) if (!this.byHub.has(path)) this.byHub.set(path, { kind: hubKindAt(path), queues: [] });
      for (const queue of queues) {
        this.names.add(queue.name);
        // A renamed trigger's events follow it, so it needs one copy.
        if (queue.hub !== undefined && !settled.has(queue.hub) && !purposes.has(placedPurpose(queue))) {
          this.byHub.get(queue.hub)?.queues.push(queue);
        }
      }
    }
  }

  /** Nothing if no version has the hub. */
  public kindOf(hub: string): HubKind | undefined {
    return this.byHub.get(hub)?.kind;
  }

  public hasQueue(name: string): boolean {
    return this.names.has(name);
  }

  public takersOf(hub: string, attributes: Attributes): string[] {
    const takers: string[] = [];
    for (const { name, filter } of this.byHub.get(hub)?.queues ?? []) {
      const passes = !filter || passesFilters({ filters: [filter], attributes: {} }, attributes);
      if (passes && !takers.includes(name)) takers.push(name);
    }
    return takers;
  }
}

/** A renamed sequence keeps the purposes of its steps, and each of its two addresses needs a queue. */
function placedPurpose({ hub, purpose }: QueueRoute): string {
  return `${hub} ${purpose}`;
}
