import { keyOf, nameOf, shortName } from './endpoints';
import { describeFilters } from './filter-text';
import type { DeliveryPolicy, HubNode, Subscriber, Topology, TriggerNode } from './model';
import type { Endpoint } from '../contract/topology';

const SHAPES = {
  source: ['([', '])'],
  function: ['[', ']'],
  job: ['[[', ']]'],
  workflow: ['{{', '}}'],
  hub: ['[(', ')]'],
  outsider: ['[/', '/]'],
} as const;
const ARROWS = { solid: '-->', dotted: '-.->' } as const;
const FEED_TITLES: Readonly<Record<string, string>> = {
  kafka: 'Kafka',
  kubernetes: 'Kubernetes',
  nats: 'NATS',
  sqs: 'SQS',
  rabbitmq: 'RabbitMQ',
  bucket: 'Bucket',
};

type Lines = readonly (string | undefined)[];

/** The flow of an app as a Mermaid flowchart. */
export function toMermaid(topology: Topology): string {
  return new Flowchart(topology).draw();
}

/** Mermaid reads quotes, HTML, Markdown, icons and directives in a label. A character by its number is only text. */
function labelOf(lines: Lines): string {
  const escape = (line: string): string =>
    line.replace(
      /[^\p{L}\p{N} ,./=?(){}-]|(?<=^\d*)\.|^-/gu,
      (char) => `#${/\p{C}|\s/u.test(char) ? 32 : char.codePointAt(0)};`,
    );
  return `"${lines.flatMap((line) => (line ? [escape(line)] : [])).join('<br>')}"`;
}

function describePace({ orderBy, batch, rateLimit }: DeliveryPolicy): Lines {
  return [
    orderBy && `in order by ${orderBy}`,
    batch && `batches of ${batch.maxSize}`,
    rateLimit && `${rateLimit.events} every ${rateLimit.perMs / 1000} s`,
  ];
}

class Flowchart {
  private readonly ids = new Map<string, string>();
  private readonly nodes: string[] = [];
  private readonly edges = new Set<string>();

  constructor(private readonly topology: Topology) {}

  public draw(): string {
    const { functions, hubs, triggers } = this.topology;
    for (const node of functions) {
      const { workflow } = node;
      const id = this.node(keyOf(node.endpoint), (workflow ?? node).kind, [shortName(node, functions), workflow?.kind]);
      if (workflow) this.ids.set(keyOf(workflow.endpoint), id);
    }
    for (const hub of hubs) this.node(keyOf(hub.endpoint), 'hub', [shortName(hub, hubs), hub.kind]);
    triggers.forEach((trigger, index) => this.drawTrigger(trigger, `trigger ${index}`));
    hubs.forEach((hub) => this.drawSteps(hub));
    for (const { endpoint, publishes, invokes } of functions) {
      for (const { to, types = [] } of publishes) this.edge(this.idOf(endpoint), to, types);
      for (const { to } of invokes) this.edge(this.idOf(endpoint), to, ['invokes']);
    }
    return ['flowchart LR', ...this.nodes, ...this.edges].join('\n  ');
  }

  private drawTrigger(trigger: TriggerNode, key: string): void {
    switch (trigger.kind) {
      case 'http': {
        const { methods = [], host = '', path, backends } = trigger;
        const source = this.node(key, 'source', [methods.join(', ') || 'HTTP', host + path]);
        const total = backends.reduce((sum, { weight }) => sum + weight, 0);
        const shareOf = (weight: number): Lines =>
          backends.length > 1 ? [`${Math.round((100 * weight) / total)}%`] : [];
        return backends.forEach(({ target, weight }) => this.edge(source, target, shareOf(weight)));
      }
      case 'schedule':
      case 'ping':
        return this.drawDelivery(this.node(key, 'source', [trigger.name, trigger.cron]), trigger, []);
      case 'rollout':
        return this.drawDelivery(this.node(key, 'source', [trigger.name, `${trigger.phase} a rollout`]), trigger, []);
      case 'channel':
        return this.drawDelivery(this.idOf(trigger.from), trigger, [], trigger.replyTo);
      case 'broker':
        return this.drawDelivery(this.idOf(trigger.from), trigger, [describeFilters(trigger)], trigger.from);
      default: {
        const lines = [FEED_TITLES[trigger.kind] ?? trigger.name, trigger.subjects.join(', ')];
        return this.drawDelivery(this.node(key, 'source', lines), trigger, [], trigger.replyTo);
      }
    }
  }

  private drawSteps({ endpoint, steps, replyTo }: HubNode): void {
    steps.forEach((step, index) => {
      const before = index === 0 ? endpoint : steps[index - 1].target;
      const label = [`step ${index + 1}`, this.replyTypeOf(before)];
      this.drawDelivery(this.idOf(before), step, label, index === steps.length - 1 ? replyTo : undefined);
    });
  }

  private drawDelivery(from: string, { target, delivery }: Subscriber, label: Lines, replyTo?: Endpoint): void {
    this.edge(from, target, [...label, ...describePace(delivery)]);
    const replyType = this.replyTypeOf(target);
    // A broker would take a reply from any subscriber, but only those that declare one are known to give it.
    const isBack = replyTo !== undefined && this.idOf(replyTo) === from;
    if (replyTo && (replyType || !isBack)) this.edge(this.idOf(target), replyTo, ['reply', replyType]);
    if (delivery.deadLetter) this.edge(this.idOf(target), delivery.deadLetter, ['dead letter'], 'dotted');
  }

  private replyTypeOf(endpoint: Endpoint): string | undefined {
    return this.topology.functions.find((node) => keyOf(node.endpoint) === keyOf(endpoint))?.replyType;
  }

  private idOf(endpoint: Endpoint): string {
    return this.ids.get(keyOf(endpoint)) ?? this.node(keyOf(endpoint), 'outsider', [nameOf(endpoint)]);
  }

  /** Ids are numbers, as a name could be one of Mermaid's own words, such as `end`. */
  private node(key: string, shape: keyof typeof SHAPES, lines: Lines): string {
    const id = `n${this.nodes.length + 1}`;
    this.ids.set(key, id);
    this.nodes.push(id + SHAPES[shape].join(labelOf(lines)));
    return id;
  }

  private edge(from: string, to: Endpoint, lines: Lines, style: keyof typeof ARROWS = 'solid'): void {
    this.edges.add(`${from} ${ARROWS[style]}${lines.some(Boolean) ? `|${labelOf(lines)}|` : ''} ${this.idOf(to)}`);
  }
}
