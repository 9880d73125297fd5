import { functionStatusOf } from './function-status';
import { Inventory, healthOf, verdictsOn } from './inventory';
import { triggerStatusOf } from './trigger-status';
import { versionsOf } from './versions';
import { FunctionNode, HubNode, Topology, TriggerNode, keyOf, targetsOf } from '../../../topology';
import type { Cluster } from '../../cluster/connect';
import { at } from '../../kube/object';
import { findTarget } from '../find';
import type { StatusOptions } from '../options';
import { byName } from '../order';
import { Scope, describeScope, inScope } from '../scope';
import { topologyOf } from '../survey';
import type { HubStatus, Status } from '../types';

/** The functions, hubs and triggers that are in the cluster, and for each that is not ready, why. */
export function status(cluster: Cluster, options: StatusOptions = {}): Promise<Status> {
  return inScope(cluster, options, async (scope) => {
    const [inventory, versions] = await Promise.all([Inventory.load(scope), versionsOf(scope)]);
    const whole = topologyOf(inventory.objects);
    const topology = options.name === undefined ? whole : await narrowed(scope, whole, options.name);

    const functions = topology.functions.map((node) => functionStatusOf(inventory, node, triggersOf(topology, node)));
    const hubs = topology.hubs.filter(({ isDeclared }) => isDeclared).map((hub) => hubStatusOf(inventory, hub));
    const triggers = topology.triggers.map((trigger) => triggerStatusOf(inventory, trigger));
    if (functions.length === 0) {
      scope.report({ type: 'info', message: `There are no functions ${describeScope(scope)}.` });
    }
    const all = [...functions, ...hubs, ...triggers];
    return {
      ready: all.length > 0 && all.every(({ ready }) => ready),
      versions,
      functions: functions.sort(byName),
      hubs: hubs.sort(byName),
      triggers: triggers.sort(byName),
    };
  });
}

async function narrowed(scope: Scope, topology: Topology, given: string): Promise<Topology> {
  const { kind, name, namespace } = await findTarget(scope, given, ['function', 'job']);
  const functions = topology.functions.filter(
    (node) => node.kind === kind && node.name === name && node.namespace === namespace,
  );
  return { functions, hubs: [], triggers: functions.flatMap((node) => triggersOf(topology, node)) };
}

function triggersOf({ triggers }: Topology, { endpoint }: FunctionNode): TriggerNode[] {
  const key = keyOf(endpoint);
  return triggers.filter((trigger) => targetsOf(trigger).some((target) => keyOf(target) === key));
}

function hubStatusOf(inventory: Inventory, { kind, name, namespace, endpoint }: HubNode): HubStatus {
  // A Channel's own channel has the same name, and an owner.
  const objects = inventory.objects.filter(
    (object) =>
      !object.metadata.ownerReferences?.length && keyOf({ ...object.metadata, kind: object.kind }) === keyOf(endpoint),
  );
  const url = at<string>(objects[0], 'status', 'address', 'url');
  return { kind, name, namespace: namespace!, url, ...healthOf(verdictsOn(objects)) };
}
