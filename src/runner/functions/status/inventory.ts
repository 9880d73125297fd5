import { Label } from '../../../contract/labels';
import type { Named } from '../../../topology';
import { Builtin } from '../../cluster/resources';
import { Kind, isKind } from '../../kube/kinds';
import { LiveObject, at, describe } from '../../kube/object';
import { verdictOn } from '../../readiness/rules';
import { symptomOf } from '../../readiness/symptoms';
import { HPAS, SCALED_OBJECTS } from '../autoscaler';
import { runOf } from '../job-run';
import { Addon, CHANNELS, KindRef } from '../kinds';
import { compareText } from '../order';
import type { Scope } from '../scope';
import { Query, WORKLOADS, survey } from '../survey';
import type { Health, JobRun } from '../types';

const TRIGGER_KINDS: readonly KindRef[] = [
  { apiVersion: 'networking.k8s.io/v1', kind: 'Ingress' },
  { apiVersion: 'gateway.networking.k8s.io/v1', kind: 'HTTPRoute' },
  { apiVersion: 'serving.knative.dev/v1beta1', kind: 'DomainMapping' },
  { apiVersion: 'messaging.knative.dev/v1', kind: 'Subscription' },
  { apiVersion: 'eventing.knative.dev/v1', kind: 'Trigger' },
  ...['PingSource', 'KafkaSource', 'ApiServerSource'].map((kind) => ({ apiVersion: 'sources.knative.dev/v1', kind })),
];

const QUERIES: readonly Query[] = [
  ...WORKLOADS.map((query) => ({ ...query, isRequired: query.kind === Builtin.DEPLOYMENT })),
  ...TRIGGER_KINDS.map((kind) => ({ kind, labelSelector: Label.TRIGGER })),
  ...[...CHANNELS, Addon.BROKER, Addon.SEQUENCE].map((kind) => ({ kind })),
  HPAS,
  SCALED_OBJECTS,
  ...[Label.FUNCTION, Label.JOB, Label.TRIGGER].map((labelSelector) => ({
    kind: Builtin.POD,
    labelSelector,
    isOutsideRelease: true,
  })),
  ...[Label.JOB, Label.TRIGGER].map((labelSelector) => ({ kind: Builtin.JOB, labelSelector, isOutsideRelease: true })),
  { kind: Builtin.EVENT, fieldSelector: 'reason=FailedMount', isOutsideRelease: true },
];

/** All that a status is made from, read at one time. */
export class Inventory {
  public static async load(scope: Scope): Promise<Inventory> {
    return new Inventory(await survey(scope, QUERIES, 'This status may be incomplete.'));
  }

  public readonly autoscalers: readonly LiveObject[];

  private readonly byLabel = new Map<string, LiveObject[]>();
  /** By the pod's UID. */
  private readonly mountFailures = new Map<string | undefined, string | undefined>();

  private constructor(public readonly objects: readonly LiveObject[]) {
    this.autoscalers = objects.filter((object) => isKind(object, Kind.HPA, Kind.SCALED_OBJECT));
    for (const object of objects) {
      const { namespace, labels = {} } = object.metadata;
      if (object.kind === 'Event') this.mountFailures.set(at(object, 'involvedObject', 'uid'), at(object, 'message'));
      for (const label of [Label.FUNCTION, Label.JOB, Label.TRIGGER].filter((key) => labels[key])) {
        const key = `${namespace}/${label}=${labels[label]}`;
        (this.byLabel.get(key) ?? this.byLabel.set(key, []).get(key)!).push(object);
      }
    }
  }

  /** The objects that have a label whose value is this name. */
  public labelled(label: string, { name, namespace }: Named): LiveObject[] {
    return this.byLabel.get(`${namespace}/${label}=${name}`) ?? [];
  }

  /** What is wrong with the pods among some objects. Replicas tend to fail alike, so each symptom is told once. */
  public symptomsOf(objects: readonly LiveObject[]): string[] {
    const byDescription = new Map<string, string>();
    for (const pod of objects.filter(isLivePod)) {
      const symptom = symptomOf(pod, this.mountFailures.get(pod.metadata.uid));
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
    return { lastRun, problems: [...failure, ...this.symptomsOf(pods)] };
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
