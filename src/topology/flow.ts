import { keyOf, nameOf, shortName } from './endpoints';
import { describeFilters } from './filter-text';
import type { DeliveryPolicy, HubNode, Named, Subscriber, Topology, TriggerNode } from './model';
import type { Endpoint } from '../contract/topology';

/** An app as boxes and arrows, from its sources to its dead letters. */
export interface Flow {
  readonly nodes: readonly FlowNode[];
  readonly edges: readonly FlowEdge[];
}

export interface FlowNode {
  /** Edges refer to it by this. It may change when the app does. */
  readonly id: string;
  /** A `source` has the name of its trigger. An `outsider` is called, and is not in the app. Later versions may add values. */
  readonly kind: 'source' | 'function' | 'job' | 'workflow' | 'channel' | 'broker' | 'sequence' | 'outsider';
  readonly name: string;
  readonly namespace?: string;
  /** Its label, for people. */
  readonly lines: readonly string[];
  /** For a workflow: the name and the namespace by which the operations on runs know it. */
  readonly runs?: { readonly workflow: string; readonly namespace?: string };
}

export interface FlowEdge {
  readonly from: string;
  readonly to: string;
  /** Its label, for people. */
  readonly lines: readonly string[];
  /** Set if a trigger delivers along it. */
  readonly trigger?: { readonly name: string; readonly namespace?: string };
  /** Set if its events wait on JetStream. */
  readonly queue?: { readonly name: string; readonly jetStream: string; readonly namespace?: string };
  readonly isDeadLetter?: boolean;
}

const FEED_TITLES: Readonly<Record<string, string>> = {
  kafka: 'Kafka',
  kubernetes: 'Kubernetes',
  nats: 'NATS',
  sqs: 'SQS',
  rabbitmq: 'RabbitMQ',
  bucket: 'Bucket',
};

type Lines = readonly (string | undefined)[];

export function flowOf(topology: Topology): Flow {
  return new FlowReader(topology).read();
}

function namedOf({ name, namespace }: Named): Named {
  return { name, namespace };
}

function present(lines: Lines): string[] {
  return lines.flatMap((line) => line || []);
}

function describePace({ orderBy, batch, rateLimit }: DeliveryPolicy): Lines {
  return [
    orderBy && `in order by ${orderBy}`,
    batch && `batches of ${batch.maxSize}`,
    rateLimit && `${rateLimit.events} every ${rateLimit.perMs / 1000} s`,
  ];
}

class FlowReader {
  private readonly ids = new Map<string, string>();
  private readonly nodes: FlowNode[] = [];
  private readonly edges = new Map<string, FlowEdge>();

  constructor(private readonly topology: Topology) {}

  public read(): Flow {
    const { functions, hubs, triggers } = this.topology;
    for (const node of functions) {
      const { workflow } = node;
      const id = this.node(
        keyOf(node.endpoint),
        (workflow ?? node).kind,
        node,
        [shortName(node, functions), workflow?.kind],
        workflow && { workflow: workflow.storedAs, namespace: workflow.dispatcher.namespace },
      );
      if (workflow) this.ids.set(keyOf(workflow.endpoint), id);
    }
    for (const hub of hubs) this.node(keyOf(hub.endpoint), hub.kind, hub, [shortName(hub, hubs), hub.kind]);
    triggers.forEach((trigger, index) => this.addTrigger(trigger, `trigger ${index}`));
    hubs.forEach((hub) => this.addSteps(hub));
    for (const { endpoint, publishes, invokes } of functions) {
      for (const { to, types = [] } of publishes) this.edge(this.idOf(endpoint), to, types);
      for (const { to } of invokes) this.edge(this.idOf(endpoint), to, ['invokes']);
    }
    return { nodes: this.nodes, edges: [...this.edges.values()] };
  }

  private addTrigger(trigger: TriggerNode, key: string): void {
    switch (trigger.kind) {
      case 'http': {
        const { methods = [], host = '', path, backends } = trigger;
        const source = this.node(key, 'source', trigger, [methods.join(', ') || 'HTTP', host + path]);
        const total = backends.reduce((sum, { weight }) => sum + weight, 0);
        const shareOf = (weight: number): Lines =>
          backends.length > 1 ? [`${Math.round((100 * weight) / total)}%`] : [];
        return backends.forEach(({ target, weight }) =>
          this.edge(source, target, shareOf(weight), { trigger: namedOf(trigger) }),
        );
      }
      case 'schedule':
      case 'ping':
        return this.addDelivery(this.node(key, 'source', trigger, [trigger.name, trigger.cron]), trigger, []);
      case 'rollout':
        return this.addDelivery(
          this.node(key, 'source', trigger, [trigger.name, `${trigger.phase} a rollout`]),
          trigger,
          [],
        );
      case 'channel':
        return this.addDelivery(this.idOf(trigger.from), trigger, [], trigger.replyTo);
      case 'broker':
        return this.addDelivery(this.idOf(trigger.from), trigger, [describeFilters(trigger)], trigger.from);
      default: {
        const lines = [FEED_TITLES[trigger.kind] ?? trigger.name, trigger.subjects.join(', ')];
        return this.addDelivery(this.node(key, 'source', trigger, lines), trigger, [], trigger.replyTo);
      }
    }
  }

  private addSteps({ endpoint, steps, replyTo }: HubNode): void {
    steps.forEach((step, index) => {
      const before = index === 0 ? endpoint : steps[index - 1].target;
      const label = [`step ${index + 1}`, this.replyTypeOf(before)];
      this.addDelivery(this.idOf(before), step, label, index === steps.length - 1 ? replyTo : undefined);
    });
  }

  private addDelivery(from: string, subscriber: Subscriber & Partial<Named>, label: Lines, replyTo?: Endpoint): void {
    const { target, delivery, name, namespace } = subscriber;
    const { queue } = delivery;
    this.edge(from, target, [...label, ...describePace(delivery)], {
      trigger: name === undefined ? undefined : { name, namespace },
      queue: queue && { name: queue.name, jetStream: queue.dispatcher.name, namespace: queue.dispatcher.namespace },
    });
    const replyType = this.replyTypeOf(target);
    // A broker would take a reply from any subscriber, but only those that declare one are known to give it.
    const isBack = replyTo !== undefined && this.idOf(replyTo) === from;
    if (replyTo && (replyType || !isBack)) this.edge(this.idOf(target), replyTo, ['reply', replyType]);
    if (delivery.deadLetter) this.edge(this.idOf(target), delivery.deadLetter, ['dead letter'], { isDeadLetter: true });
  }

  private replyTypeOf(endpoint: Endpoint): string | undefined {
    return this.topology.functions.find((node) => keyOf(node.endpoint) === keyOf(endpoint))?.replyType;
  }

  private idOf(endpoint: Endpoint): string {
    const name = nameOf(endpoint);
    return this.ids.get(keyOf(endpoint)) ?? this.node(keyOf(endpoint), 'outsider', { name }, [name]);
  }

  /** Ids are numbers, as an address may hold a credential, and a name could be one of Mermaid's own words. */
  private node(key: string, kind: FlowNode['kind'], named: Named, lines: Lines, runs?: FlowNode['runs']): string {
    const id = `n${this.nodes.length + 1}`;
    this.ids.set(key, id);
    this.nodes.push({ id, kind, ...namedOf(named), lines: present(lines), runs });
    return id;
  }

  private edge(from: string, to: Endpoint, lines: Lines, facts: Omit<FlowEdge, 'from' | 'to' | 'lines'> = {}): void {
    const edge = { from, to: this.idOf(to), lines: present(lines), ...facts };
    this.edges.set(JSON.stringify(edge), edge);
  }
}
