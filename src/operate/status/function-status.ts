import { Observation, healthOf, isLivePod, verdictsOn } from './observation';
import { restartsOf } from './restarts';
import type { StartProblems } from './start-problems';
import { urlOf } from './trigger-text';
import { wakerProblemOf } from './waker-problem';
import { isWaking } from './waking';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { LiveObject, at } from '../../kube/objects/object';
import { replicasOf } from '../../release/plan/autoscalers';
import { releaseOf } from '../../release/store/membership';
import type { FunctionNode, Named, TriggerNode } from '../../topology';
import { autoscalerOf } from '../autoscaler';
import { isServing, podsOfRevision } from '../pods';
import type { FunctionStatus } from '../types';

type Details = Pick<
  FunctionStatus,
  'release' | 'replicas' | 'asleep' | 'restarts' | 'lastRestart' | 'autoscaler' | 'lastRun' | 'problems'
> & {
  readonly address?: string;
};

/** @param triggers Those that call it. */
export function functionStatusOf(
  observation: Observation,
  node: FunctionNode,
  triggers: readonly TriggerNode[],
  startProblemsOf: StartProblems,
): FunctionStatus {
  const { kind, name, runtime, pod } = node;
  const { address, problems, ...details } =
    kind === 'job' ? jobDetails(observation, node, triggers) : serverDetails(observation, node);
  const urls = triggers.flatMap((trigger) => (trigger.kind === 'http' ? urlOf(trigger) : []));
  const objects = [
    ...observation.labelled(kind === 'job' ? Label.JOB : Label.FUNCTION, node),
    // The template of a job function is in the objects of its triggers.
    ...(kind === 'job' ? triggers.flatMap((trigger) => observation.labelled(Label.TRIGGER, trigger)) : []),
  ];
  return {
    kind,
    name,
    namespace: node.namespace!,
    runtime,
    image: pod.containers[0].image,
    ...details,
    urls: [...new Set([...urls, ...(address ? [address] : [])])],
    triggers: [...new Set(triggers.map((trigger) => trigger.name))].sort(),
    ...healthOf([...problems, ...startProblemsOf(objects)]),
  };
}

function serverDetails(observation: Observation, node: FunctionNode): Details {
  const objects = observation.labelled(Label.FUNCTION, node);
  const workload = objects.find(
    (object) => isKind(object, Kind.DEPLOYMENT, Kind.KNATIVE_SERVICE) && !object.metadata.ownerReferences?.length,
  )!;
  const scaler = autoscalerOf(workload, observation.autoscalers);
  const isKnative = scaler?.kind === 'knative';
  const pods = objects.filter(isLivePod);
  const routed = isKnative ? podsOfRevision(pods, workload, 'latestReadyRevisionName') : [];
  const newest = isKnative ? podsOfRevision(pods, workload, 'latestCreatedRevisionName') : pods;
  const replicas = isKnative
    ? { ready: routed.filter(isServing).length, wanted: (routed.length > 0 ? routed : newest).length }
    : { ready: at<number>(workload, 'status', 'readyReplicas') ?? 0, wanted: replicasOf(workload) ?? 1 };

  const isWakingUp = node.waker !== undefined && isWaking(workload, pods);
  const problems = verdictsOn(isWakingUp ? objects.filter((object) => object !== workload) : objects);
  if (problems.length > 0) problems.push(...observation.symptomsOf(newest));
  if (scaler?.kind === 'hpa' && replicas.wanted === 0) {
    problems.push(
      `It was scaled to zero, where its autoscaler does nothing. Run "cdk8s-fn scale ${node.name} ${scaler.min}".`,
    );
  }
  if (node.waker) problems.push(...wakerProblems(observation, { ...node, name: node.waker.name }));
  return {
    release: releaseOf(workload),
    replicas,
    ...(node.waker && { asleep: replicas.wanted === 0 }),
    ...restartsOf(isKnative ? [...new Set([...routed, ...newest])] : pods, node.runtime, (pod) =>
      observation.eventsOf(pod, 'Killing'),
    ),
    autoscaler: scaler && { kind: scaler.kind, min: scaler.min, max: scaler.max },
    address: isKnative ? addressOf(workload) : `http://${node.name}.${node.namespace}.svc`,
    problems,
  };
}

function wakerProblems(observation: Observation, waker: Named): string[] {
  const pods = observation.labelled(Label.WAKER, waker);
  const problem = wakerProblemOf(waker.name, pods);
  return problem ? [problem, ...observation.symptomsOf(pods)] : [];
}

function jobDetails(observation: Observation, node: FunctionNode, triggers: readonly TriggerNode[]): Details {
  const objects = observation.labelled(Label.JOB, node);
  const sink = objects.find((object) => isKind(object, Kind.JOB_SINK));
  const holder =
    sink ??
    triggers.flatMap((trigger) => observation.labelled(Label.TRIGGER, trigger)).at(0) ??
    objects.find((object) => isKind(object, Kind.CRON_JOB));
  const { lastRun, problems } = observation.lastRunOf(objects);
  return {
    release: holder && releaseOf(holder),
    lastRun,
    address: addressOf(sink),
    problems: [...verdictsOn(objects), ...problems],
  };
}

function addressOf(object: LiveObject | undefined): string | undefined {
  return at<string>(object, 'status', 'address', 'url');
}
