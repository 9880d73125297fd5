import { LocalError } from './errors';
import type { Endpoint } from '../contract/topology';
import { groupBy } from '../rules/grouping';
import { nearestOf } from '../rules/suggestions';
import {
  type BrokerTrigger,
  type ChannelTrigger,
  endpointsOf,
  fullName,
  type FunctionNode,
  type HubNode,
  keyOf,
  type Named,
  nameOf,
  shortName,
  type Topology,
  type WorkflowNode,
} from '../topology';

type Subscription = ChannelTrigger | BrokerTrigger;

/** Looks up the parts of one version of an app. */
export class Directory {
  /** Its functions, and the outsiders: the Services and addresses that it calls and does not define. */
  public readonly callable: readonly Endpoint[];

  private readonly functions: ReadonlyMap<string, FunctionNode>;
  private readonly hubs: ReadonlyMap<string, HubNode>;
  /** By the hub's key. */
  private readonly subscribers: ReadonlyMap<string, readonly Subscription[]>;
  /** Each is worked out when first asked for, as that looks at every peer. */
  private readonly names = new Map<string, string>();

  constructor(public readonly topology: Topology) {
    this.functions = new Map(topology.functions.map((node) => [keyOf(node.endpoint), node]));
    this.hubs = new Map(topology.hubs.map((node) => [keyOf(node.endpoint), node]));
    const subscriptions = topology.triggers.filter((trigger): trigger is Subscription => 'from' in trigger);
    this.subscribers = groupBy(subscriptions, ({ from }) => keyOf(from));
    const outsiders = endpointsOf(topology).filter(
      (endpoint) => !this.functionAt(endpoint) && !this.hubAt(endpoint) && !this.workflowAt(endpoint),
    );
    this.callable = [...topology.functions.map(({ endpoint }) => endpoint), ...outsiders];
  }

  public functionAt(endpoint: Endpoint): FunctionNode | undefined {
    return this.functions.get(keyOf(endpoint));
  }

  public hubAt(endpoint: Endpoint): HubNode | undefined {
    return this.hubs.get(keyOf(endpoint));
  }

  public workflowAt(endpoint: Endpoint): WorkflowNode | undefined {
    return this.topology.workflows.find((node) => keyOf(node.endpoint) === keyOf(endpoint));
  }

  public subscribersOf(hub: HubNode): readonly Subscription[] {
    return this.subscribers.get(keyOf(hub.endpoint)) ?? [];
  }

  /** What the user calls it. */
  public nameOf(endpoint: Endpoint): string {
    if ('url' in endpoint) return nameOf(endpoint);
    const workflow = endpoint.kind === 'Workflow' ? this.workflowAt(endpoint) : undefined;
    if (workflow) return this.nameOf(workflow.server);
    const key = keyOf(endpoint);
    const name =
      this.names.get(key) ?? shortName(endpoint, this.hubs.has(key) ? this.topology.hubs : this.topology.functions);
    this.names.set(key, name);
    return name;
  }

  /** Every name by which the user may point at it. */
  public aliasesOf(endpoint: Endpoint): string[] {
    return 'url' in endpoint ? [nameOf(endpoint)] : [this.nameOf(endpoint), fullName(endpoint)];
  }

  public clusterUrlOf(endpoint: Endpoint): string {
    if ('url' in endpoint) return endpoint.url;
    return `http://${endpoint.name}.${endpoint.namespace ?? 'default'}.svc.cluster.local`;
  }
}

/** Finds one by its name, or where two share that, by `name.namespace` or `kind/name`. */
export function findNamed<T extends Named & { readonly kind: string }>(
  what: string,
  name: string,
  candidates: readonly T[],
): T {
  const namesOf = (node: T): string[] => [node.name, fullName(node)].flatMap((own) => [own, `${node.kind}/${own}`]);
  const matching = (text: string): T[] => candidates.filter((candidate) => namesOf(candidate).includes(text));
  const listed = (nodes: readonly T[]): string[] =>
    nodes.map((node) => namesOf(node).find((own) => matching(own).length === 1) ?? node.name);
  const found = matching(name);
  if (found.length === 1) return found[0];
  const nearest = nearestOf(name, listed(candidates));
  const hint = nearest === undefined ? '' : ` Did you mean "${nearest}"?`;
  throw new LocalError(
    found.length > 1
      ? `More than one ${what} is named "${name}". Say which: ${listed(found).join(' or ')}.`
      : `The app has no ${what} named "${name}". It has ${listed(candidates).join(', ') || 'none'}.${hint}`,
  );
}
