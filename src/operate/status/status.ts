import { functionStatusOf } from './function-status';
import { findGuardProblems } from './guard-problems';
import { JetStreams } from './jetstream-status';
import { Observation, healthOf, verdictsOn } from './observation';
import { findStartProblems } from './start-problems';
import { triggerStatusOf } from './trigger-status';
import { versionsOf } from './versions';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import type { Cluster } from '../../kube/client/connect';
import { mapConcurrently } from '../../kube/concurrency';
import { at } from '../../kube/objects/object';
import { FunctionNode, HubNode, Topology, TriggerNode, keyOf, queuesOf, targetsOf } from '../../topology';
import { NamespacesContext, describeScope, inNamespaces } from '../context';
import { findTarget } from '../find';
import type { StatusOptions } from '../options';
import { byName } from '../order';
import { topologyOf } from '../query';
import type { HubStatus, Status, WorkflowStatus } from '../types';

/** Reports the functions, channels, brokers, sequences and triggers in the cluster, and why any is not ready. */
export function status(cluster: Cluster, options: StatusOptions = {}): Promise<Status> {
  return inNamespaces(cluster, options, async (context) => {
    const [observation, versions] = await Promise.all([Observation.load(context), versionsOf(context)]);
    const whole = topologyOf(observation.objects);
    const topology = options.name === undefined ? whole : await narrowed(context, whole, options.name);

    const jetStreams = await JetStreams.load(context, observation, topology);
    const startProblemsOf = await findStartProblems(context.api, observation.objects);
    const functions = topology.functions.map((node) =>
      functionStatusOf(observation, node, triggersOf(topology, node), startProblemsOf),
    );
    const hubs = topology.hubs
      .filter(({ isDeclared }) => isDeclared)
      .map((hub) => hubStatusOf(observation, jetStreams, hub));
    const guardProblemsOf = await findGuardProblems(
      context.api,
      [...observation.objects, ...jetStreams.objects].filter((object) =>
        isKind(object, Kind.DEPLOYMENT, Kind.KNATIVE_SERVICE),
      ),
    );
    const triggers = await mapConcurrently(topology.triggers, (trigger) =>
      triggerStatusOf(context, observation, jetStreams, trigger, [
        ...guardProblemsOf(trigger),
        ...startProblemsOf(observation.labelled(Label.TRIGGER, trigger)),
      ]),
    );
    const workflows = topology.workflows.map((node): WorkflowStatus => {
      const { name, namespace, dispatcher } = node;
      return {
        name,
        namespace: namespace!,
        runs: jetStreams.runsOf(node),
        ...healthOf(jetStreams.problemsOf(dispatcher)),
      };
    });
    if (functions.length === 0) {
      context.report({ type: 'info', message: `There are no functions ${describeScope(context)}.` });
    }
    const all = [...functions, ...hubs, ...triggers, ...workflows];
    return {
      ready: all.length > 0 && all.every(({ ready }) => ready),
      versions,
      functions: functions.sort(byName),
      hubs: hubs.sort(byName),
      triggers: triggers.sort(byName),
      workflows: workflows.sort(byName),
    };
  });
}

async function narrowed(context: NamespacesContext, topology: Topology, given: string): Promise<Topology> {
  const { kind, name, namespace } = await findTarget(context, given, ['function', 'job']);
  const functions = topology.functions.filter(
    (node) => node.kind === kind && node.name === name && node.namespace === namespace,
  );
  const workflows = functions.flatMap(({ workflow }) => workflow ?? []);
  return { functions, hubs: [], workflows, triggers: functions.flatMap((node) => triggersOf(topology, node)) };
}

function triggersOf({ triggers }: Topology, { endpoint }: FunctionNode): TriggerNode[] {
  const key = keyOf(endpoint);
  return triggers.filter((trigger) => targetsOf(trigger).some((target) => keyOf(target) === key));
}

function hubStatusOf(observation: Observation, jetStreams: JetStreams, hub: HubNode): HubStatus {
  const { kind, name, namespace, endpoint, durable } = hub;
  if (durable) {
    const queues = jetStreams.statusOf(queuesOf({ hubs: [hub], triggers: [] }));
    return {
      kind,
      name,
      namespace: namespace!,
      url: durable.url,
      ...queues,
      ...healthOf(jetStreams.problemsOf(durable.dispatcher)),
    };
  }
  // A Channel's own channel has the same name, and an owner.
  const objects = observation.objects.filter(
    (object) =>
      !object.metadata.ownerReferences?.length && keyOf({ ...object.metadata, kind: object.kind }) === keyOf(endpoint),
  );
  const url = at<string>(objects[0], 'status', 'address', 'url');
  return { kind, name, namespace: namespace!, url, ...healthOf(verdictsOn(objects)) };
}
