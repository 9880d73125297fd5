import { groupBy } from '../../rules/grouping';
import type { FlowEdge, FlowNode, HubStatus, QueueSummary, TriggerStatus, WorkflowStatus } from '../../runner';
import type { FunctionView, Overview, Ref } from '../model';

interface Named {
  readonly name: string;
  readonly namespace?: string;
}

/** Looks up the parts of one reading of the app. */
export class AppIndex {
  public readonly hasNamespaces: boolean;
  /** Whether the app has queues that could not be read, and that must not pass for empty. */
  public readonly hasUnreadQueues: boolean;

  private readonly functions: ReadonlyMap<string, FunctionView>;
  private readonly hubs: ReadonlyMap<string, HubStatus>;
  private readonly triggers: ReadonlyMap<string, TriggerStatus>;
  private readonly queues: ReadonlyMap<string, QueueSummary>;
  private readonly nodes: ReadonlyMap<string, FlowNode>;
  private readonly edgesByTarget: ReadonlyMap<string, readonly FlowEdge[]>;
  private readonly edgesByTrigger: ReadonlyMap<string | undefined, readonly FlowEdge[]>;
  private readonly edgesByQueue: ReadonlyMap<QueueSummary | undefined, readonly FlowEdge[]>;

  constructor(public readonly overview: Overview) {
    const { functions, hubs, triggers, queues, flow } = overview;
    this.functions = new Map(functions.map((one) => [keyOf(one.kind, one), one]));
    this.hubs = new Map(hubs.map((one) => [keyOf(one.kind, one), one]));
    this.triggers = new Map(triggers.map((one) => [keyOf('', one), one]));
    this.queues = new Map(queues.map((one) => [keyOf(one.jetStream, one), one]));
    this.nodes = new Map(flow.nodes.map((node) => [node.id, node]));
    this.edgesByTarget = groupBy(flow.edges, (edge) => keyOfNode(this.node(edge.to)));
    this.edgesByTrigger = groupBy(flow.edges, ({ trigger }) => trigger && keyOf('', trigger));
    this.edgesByQueue = groupBy(flow.edges, ({ queue }) => this.queue(queue));
    this.hasUnreadQueues = flow.edges.some(({ queue }) => queue && !this.queue(queue));
    this.hasNamespaces = new Set([...functions, ...hubs].map(({ namespace }) => namespace)).size > 1;
  }

  public node(id: string): FlowNode {
    return this.nodes.get(id)!;
  }

  public function(named: Named & { kind?: string }): FunctionView | undefined {
    return this.functions.get(keyOf(named.kind === 'job' ? 'job' : 'function', named));
  }

  /** Set if the function runs a workflow's code. */
  public workflow({ name, namespace = '', kind }: Named & { kind?: string }): WorkflowStatus | undefined {
    return this.overview.workflows.find((one) => kind !== 'job' && one.name === name && one.namespace === namespace);
  }

  /** What a workflow's JetStream knows it by. */
  public storeOf(named: Named): Ref {
    const { runs } = this.overview.flow.nodes.find((node) => node.runs && keyOf('', node) === keyOf('', named)) ?? {};
    return { name: runs?.workflow ?? named.name, namespace: (runs ?? named).namespace ?? '' };
  }

  /** Under `dev`, a run has no namespace. */
  public workflowStoredAs({ name, namespace }: Ref): FlowNode | undefined {
    return this.overview.flow.nodes.find(
      ({ runs }) => runs?.workflow === name && (!namespace || runs.namespace === namespace),
    );
  }

  public hub(named: Named & { kind: string }): HubStatus | undefined {
    return this.hubs.get(keyOf(named.kind, named));
  }

  public trigger(named: Named | undefined): TriggerStatus | undefined {
    return named && this.triggers.get(keyOf('', named));
  }

  public queue(named: FlowEdge['queue']): QueueSummary | undefined {
    return named && this.queues.get(keyOf(named.jetStream, named));
  }

  /** The arrows that end at a function or a hub. */
  public edgesTo(named: Named & { kind: string }): readonly FlowEdge[] {
    return this.edgesByTarget.get(keyOfNode(named)) ?? [];
  }

  public edgesFrom(named: Named & { kind: string }): readonly FlowEdge[] {
    return this.overview.flow.edges.filter(({ from }) => keyOfNode(this.node(from)) === keyOfNode(named));
  }

  /** The arrows along which a trigger delivers. */
  public edgesOf(trigger: Named): readonly FlowEdge[] {
    return this.edgesByTrigger.get(keyOf('', trigger)) ?? [];
  }

  /** The queues whose events wait for a function. */
  public queuesOf(named: Named & { kind: string }): QueueSummary[] {
    return this.edgesTo(named).flatMap(({ queue }) => this.queue(queue) ?? []);
  }

  public targetOf(queue: QueueSummary): FlowNode | undefined {
    const [edge] = this.edgesByQueue.get(queue) ?? [];
    return edge && this.node(edge.to);
  }

  /** With its namespace, if the app has several. */
  public labelOf({ name, namespace }: Named): string {
    return this.hasNamespaces && namespace ? `${namespace}/${name}` : name;
  }
}

function keyOfNode(named: Named & { kind: string }): string {
  return keyOf(named.kind === 'workflow' ? 'function' : named.kind, named);
}

function keyOf(kind: string, { name, namespace = '' }: Named): string {
  return `${kind}/${namespace}/${name}`;
}
