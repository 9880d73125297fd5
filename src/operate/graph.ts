import { inNamespaces } from './context';
import type { NamespaceOptions } from './options';
import { topologyOf } from './query';
import { Observation } from './status/observation';
import type { Cluster } from '../kube/client/connect';
import { type Flow, flowOf } from '../topology/flow';

export type { Flow, FlowEdge, FlowNode } from '../topology/flow';

/** Returns the app that is in the cluster as boxes and arrows. */
export function graph(cluster: Cluster, options: NamespaceOptions = {}): Promise<Flow> {
  return inNamespaces(cluster, options, async (context) =>
    flowOf(topologyOf((await Observation.load(context)).objects)),
  );
}
