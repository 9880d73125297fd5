import { memoryProblemOf } from './restarts';
import { CHANNEL_KINDS, Kind, ObjectType, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { Builtin } from '../../kube/client/resources';
import { LiveObject, at, describe } from '../../kube/objects/object';
import { verdictOn } from '../../kube/readiness/rules';
import { symptomOf } from '../../kube/readiness/symptoms';
import { addTo } from '../../rules/grouping';
import { compareText } from '../../rules/text';
import type { Named } from '../../topology';
import { HPAS, SCALED_OBJECTS } from '../autoscaler';
import type { NamespacesContext } from '../context';
import { runOf } from '../job-run';
import { Query, WORKLOADS, listMatching } from '../query';
import type { Health, JobRun } from '../types';

const TRIGGER_KINDS: readonly ObjectType[] = [
  Kind.INGRESS,
  Kind.HTTP_ROUTE,
  Kind.DOMAIN_MAPPING,
  Kind.SUBSCRIPTION,
  Kind.TRIGGER,
  Kind.PING_SOURCE,
  Kind.KAFKA_SOURCE,
  Kind.API_SERVER_SOURCE,
  Kind.CONFIG_MAP,
  Kind.DEPLOYMENT,
];

const POD_OWNERS = [Label.FUNCTION, Label.JOB, Label.TRIGGER, Label.WAKER];

const QUERIES: readonly Query[] = [
  ...WORKLOADS.map((query) => ({ ...query, isRequired: query.kind === Builtin.DEPLOYMENT })),
  ...TRIGGER_KINDS.map((kind) => ({ kind, labelSelector: Label.TRIGGER })),
  ...[...CHANNEL_KINDS, Kind.BROKER, Kind.SEQUENCE].map((kind) => ({ kind })),
  { kind: Kind.CONFIG_MAP, labelSelector: Label.HUB },
  HPAS,
  SCALED_OBJECTS,
  ...POD_OWNERS.map((labelSelector) => ({
    kind: Builtin.POD,
    labelSelector,
    isOutsideRelease: true,
  })),
  ...[Label.JOB, Label.TRIGGER].map((labelSelector) => ({ kind: Builtin.JOB, labelSelector, isOutsideRelease: true })),
  ...['FailedMount', 'Killing'].map((reason) => ({
    kind: Builtin.EVENT,
    fieldSelector: `reason=${reason}`,
    isOutsideRelease: true,
  })),
];

/** All that a status is made from, read at one time. */
export class Observation {
  public static async load(context: NamespacesContext): Promise<Observation> {
    return new Observation(await listMatching(context, QUERIES, 'This status may be incomplete.'));
  }

  public readonly autoscalers: readonly LiveObject[];

  private readonly byLabel = new Map<string, LiveObject[]>();
  /** By the pod's UID. */
  private readonly events = new Map<string | undefined, LiveObject[]>();

  private constructor(public readonly objects: readonly LiveObject[]) {
    this.autoscalers = objects.filter((object) => isKind(object, Kind.HPA, Kind.SCALED_OBJECT));
    for (const object of objects) {
      const { namespace, labels = {} } = object.metadata;
      if (object.kind === 'Event') addTo(this.events, at(object, 'involvedObject', 'uid'), object);
      for (const label of POD_OWNERS.filter((key) => labels[key])) {
        const key = `${namespace}/${label}=${labels[label]}`;
        (this.byLabel.get(key) ?? this.byLabel.set(key, []).get(key)!).push(object);
      }
    }
  }

  /** The objects that have a label whose value is this name. */
  public labelled(label: string, { name, namespace }: Named): LiveObject[] {
    return this.byLabel.get(`${namespace}/${label}=${name}`) ?? [];
  }

  public eventsOf(pod: LiveObject, reason: 'FailedMount' | 'Killing'): LiveObject[] {
    return this.events.get(pod.metadata.uid)?.filter((event) => at(event, 'reason') === reason) ?? [];
  }

  /** What is wrong with the pods among some objects. Replicas tend to fail alike, so each symptom is told once. */
  public symptomsOf(objects: readonly LiveObject[]): string[] {
    const byDescription = new Map<string, string>();
    for (const pod of objects.filter(isLivePod)) {
      const symptom = symptomOf(pod, at(this.eventsOf(pod, 'FailedMount').at(-1), 'message'));
      if (symptom) byDescription.set(symptom.description, `Pod ${pod.metadata.name} ${symptom.description}`);
    }
    return [...byDescription.values()];
  }

  /** The newest of the Jobs among some objects, and what is wrong with it. */
  public lastRunOf(objects: readonly LiveObject[]): { lastRun?: JobRun; problems: string[] } {
    const lastRun = objects
      .filter((object) => isKind(object, Kind.JOB) && !object.metadata.deletionTimestamp)
      .map(runOf)
      .sort((a, b) => compareText(a.time, b.time))
      .at(-1);
    if (!lastRun || lastRun.status === 'succeeded') return { lastRun, problems: [] };
    const failure = lastRun.status === 'failed' ? [`Its last run, Job ${lastRun.job}, failed: ${lastRun.reason}`] : [];
    const pods = objects.filter(({ metadata }) => metadata.labels?.['job-name'] === lastRun.job);
    const ownPods = pods.filter((pod) => isLivePod(pod) && pod.metadata.labels?.[Label.JOB]);
    const advice = new Set(ownPods.flatMap((pod) => memoryProblemOf(pod) ?? []));
    return { lastRun, problems: [...failure, ...this.symptomsOf(pods), ...advice] };
  }
}

export function isLivePod(object: LiveObject): boolean {
  return isKind(object, Kind.POD) && !object.metadata.deletionTimestamp;
}

/** Why those of some objects that are in an app's manifests are not ready. */
export function verdictsOn(objects: readonly LiveObject[]): string[] {
  return objects
    .filter((object) => !object.metadata.ownerReferences?.length && !isKind(object, Kind.POD, Kind.JOB))
    .flatMap((object) => {
      const verdict = verdictOn(object);
      return verdict.state === 'ready' ? [] : `${describe(object)}: ${verdict.reason}`;
    });
}

export function healthOf(problems: readonly string[]): Health {
  return { ready: problems.length === 0, problems };
}
