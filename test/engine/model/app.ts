import { Chart, Duration } from 'cdk8s';
import { Broker, Channel, Cluster, Eventing, Filter, JetStream, Sequence, Source, Target, Trigger } from '../../../src';
import { DispatcherConfig, hubPath } from '../../../src/contract/dispatcher';
import { dispatcherConfigOf } from '../../support/dispatcher-config';
import { synth } from '../../support/synth';

// An app as plain data. A `key` is what an author would call the same hub or trigger, whatever is done to it.

export interface HubModel {
  readonly key: string;
  readonly name: string;
  readonly kind: 'Channel' | 'Broker' | 'Sequence';
  /** The Services that a sequence calls. */
  readonly steps: readonly string[];
}

export interface TriggerModel {
  readonly key: string;
  readonly name: string;
  /** The key of a channel or broker. */
  readonly hub: string;
  /** What its filter lets through, on a broker. Not set for all. */
  readonly type?: string;
  /** The key of a sequence, or else the name of a Service. No two triggers share one. */
  readonly target: string;
}

export interface AppModel {
  readonly hubs: readonly HubModel[];
  readonly triggers: readonly TriggerModel[];
}

/** Whose events a queue holds. */
export interface Owner {
  /** That of a trigger or sequence. */
  readonly key: string;
  /** All that the author wrote of it, but its name. */
  readonly meaning: string;
}

/** Few slots and slow retries, so that events are waiting whenever the app changes. */
const DELIVERY = { retries: 2, backoffDelay: Duration.seconds(3), maxConcurrency: 2 };

/** One deployed state of the app. */
export class Version {
  public readonly config: DispatcherConfig;

  constructor(public readonly app: AppModel) {
    this.config = dispatcherConfigOf(synth((chart) => this.define(chart)).objects);
  }

  public hub(key: string): HubModel | undefined {
    return this.app.hubs.find((hub) => hub.key === key);
  }

  public pathOf({ kind, name }: HubModel): string {
    return hubPath(kind, this.config.namespace, name);
  }

  public takersOf(hub: string, type: string): TriggerModel[] {
    const isFiltered = this.hub(hub)?.kind === 'Broker';
    return this.app.triggers.filter((one) => one.hub === hub && (!isFiltered || (one.type ?? type) === type));
  }

  /** Nothing if this version has no such queue. */
  public ownerOf(queue: string): Owner | undefined {
    if (!this.config.queues.some(({ name }) => name === queue)) return undefined;
    const [name] = queue.split('/');
    const { key } = [...this.app.triggers, ...this.app.hubs].find((one) => one.name === name)!;
    return { key, meaning: this.meaningOf(key)! };
  }

  public meaningOf(key: string): string | undefined {
    const trigger = this.app.triggers.find((one) => one.key === key);
    if (trigger === undefined) return this.hub(key)?.steps.join();
    const { name, kind } = this.hub(trigger.hub)!;
    return [name, kind === 'Broker' && trigger.type, this.hub(trigger.target)?.name ?? trigger.target].join();
  }

  private define(chart: Chart): void {
    Cluster.configure(chart, {
      eventing: Eventing.jetStream(JetStream.fromUrl(chart, 'events', { url: 'nats://nats' })),
    });
    const hubs = new Map<string, Channel | Broker | Sequence>();
    for (const { key, name, kind, steps } of this.app.hubs) {
      const props = { steps: steps.map((step) => Target.fromService(step)), delivery: DELIVERY };
      hubs.set(
        key,
        kind === 'Sequence' ? new Sequence(chart, name, props) : new { Channel, Broker }[kind](chart, name),
      );
    }
    for (const { name, type, target, ...trigger } of this.app.triggers) {
      const hub = hubs.get(trigger.hub)!;
      const filter = type === undefined ? undefined : Filter.type(type);
      const source = hub instanceof Broker ? Source.broker(hub, { filter }) : Source.channel(hub);
      new Trigger(chart, name, { source, target: hubs.get(target) ?? Target.fromService(target), delivery: DELIVERY });
    }
  }
}
