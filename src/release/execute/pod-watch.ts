import { Kind, groupKindOf, isKind } from '../../contract/kinds';
import { Serving } from '../../contract/pod-layout';
import type { Api } from '../../kube/client/api';
import { Informer } from '../../kube/client/informer';
import { Builtin, Resource } from '../../kube/client/resources';
import { LiveObject, at, controllerOf } from '../../kube/objects/object';
import { newestRevisionOf } from '../../kube/readiness/knative';
import { Symptom, symptomOf } from '../../kube/readiness/symptoms';
import type { KubeObject } from '../../kube/types';

export interface Diagnosis {
  readonly pod: LiveObject;
  readonly symptom: Symptom;
  /** How long the pod has been seen in this trouble. */
  readonly forMs: number;
}

const DEPLOYMENT_REVISION = 'deployment.kubernetes.io/revision';
const LOG_LINES = 20;
const LOG_BYTES = 64 * 1024;
const SEVERITIES: readonly Symptom['severity'][] = ['hopeless', 'stuck', 'unconfigured', 'notable'];

export function hasPods(object: KubeObject): boolean {
  return isKind(
    object,
    Kind.DEPLOYMENT,
    Kind.STATEFUL_SET,
    Kind.DAEMON_SET,
    Kind.REPLICA_SET,
    Kind.JOB,
    Kind.POD,
    Kind.KNATIVE_SERVICE,
  );
}

/** The start of a credential would not be recognized, and so not be hidden. */
function withoutCutLine(log: string): string {
  return Buffer.byteLength(log) < LOG_BYTES ? log : log.slice(0, log.lastIndexOf('\n') + 1);
}

/** Follows the pods of one namespace, to tell why a workload is not ready long before its own status would. */
export class PodWatch {
  private readonly pods: Informer;
  private readonly replicaSets: Informer;
  private readonly mountFailures: Informer;
  private readonly troubledSince = new Map<string, number>();
  private index?: { readonly children: Map<string, LiveObject[]>; readonly mountFailures: Map<string, string> };

  public constructor(
    private readonly api: Api,
    private readonly namespace: string,
    onForbidden: (error: Error) => void,
  ) {
    const follow = (resource: Resource, fieldSelector?: string): Informer => {
      const informer = new Informer(api, { resource, namespace }, { fieldSelector }, () => (this.index = undefined));
      informer.run().catch(onForbidden);
      return informer;
    };
    this.pods = follow(Builtin.POD);
    this.replicaSets = follow(Builtin.REPLICA_SET);
    this.mountFailures = follow(Builtin.EVENT, 'reason=FailedMount');
  }

  /** The worst that is wrong with the pods of a workload's latest template. The pods that it replaces may well be broken. */
  public diagnose(workload: LiveObject): Diagnosis | undefined {
    const now = performance.now();
    const diagnoses = this.newPodsOf(workload)
      .filter((pod) => !pod.metadata.deletionTimestamp)
      .flatMap((pod) => {
        const { uid } = pod.metadata;
        const symptom = symptomOf(pod, this.indexed().mountFailures.get(uid));
        if (symptom === undefined) return [];
        // A crashing container runs now and then, so its trouble dates from its first run. Any other trouble has its own date.
        const trouble = `${uid} ${symptom.log ? 'running' : symptom.severity}`;
        if (!this.troubledSince.has(trouble)) this.troubledSince.set(trouble, now);
        return { pod, symptom, forMs: now - this.troubledSince.get(trouble)! };
      });
    return diagnoses.sort((a, b) => SEVERITIES.indexOf(a.symptom.severity) - SEVERITIES.indexOf(b.symptom.severity))[0];
  }

  /** The end of the log that goes with a diagnosis. It is empty if there is none, or if it cannot be read. */
  public async logOf({ pod, symptom: { log } }: Diagnosis): Promise<string> {
    if (!log) return '';
    const address = { resource: Builtin.POD, namespace: this.namespace, name: pod.metadata.name };
    const read = (previous: boolean): Promise<string> =>
      this.api
        .with({ patienceMs: 0, idleMs: 5000 })
        .logs(address, {
          container: log.container,
          previous: String(previous),
          tailLines: String(LOG_LINES),
          limitBytes: String(LOG_BYTES),
        })
        .then(
          (text) => (text.startsWith('unable to retrieve container logs') ? '' : withoutCutLine(text).trimEnd()),
          () => '',
        );
    // The container may have restarted since it was seen.
    return (await read(log.previous)) || read(!log.previous);
  }

  private newPodsOf(workload: LiveObject): LiveObject[] {
    const { uid, name, generation, annotations } = workload.metadata;
    const childrenOf = (key: string): LiveObject[] => this.indexed().children.get(key) ?? [];
    const labelled = (label: string, value: unknown): LiveObject[] =>
      childrenOf(uid).filter((pod) => pod.metadata.labels?.[label] === value);
    if (isKind(workload, Kind.POD)) return [this.pods.objects?.get(name) ?? workload];
    if (isKind(workload, Kind.JOB)) return childrenOf(uid);
    // Until then, what the status calls the latest is the one before.
    if (at(workload, 'status', 'observedGeneration') !== generation) return [];
    switch (groupKindOf(workload)) {
      case groupKindOf(Kind.DEPLOYMENT):
        return childrenOf(uid)
          .filter((set) => set.metadata.annotations?.[DEPLOYMENT_REVISION] === annotations?.[DEPLOYMENT_REVISION])
          .flatMap((set) => childrenOf(set.metadata.uid));
      case groupKindOf(Kind.STATEFUL_SET):
        return labelled('controller-revision-hash', at(workload, 'status', 'updateRevision'));
      case groupKindOf(Kind.DAEMON_SET):
        return labelled('pod-template-generation', annotations?.['deprecated.daemonset.template.generation']);
      case groupKindOf(Kind.KNATIVE_SERVICE):
        return childrenOf(newestRevisionOf(workload) ?? '').filter((child) => isKind(child, Kind.POD));
      default:
        return childrenOf(uid);
    }
  }

  /** Children by the UID of their controller, and by the name of their Knative revision. */
  private indexed(): NonNullable<PodWatch['index']> {
    if (this.index) return this.index;
    const all = (informer: Informer): LiveObject[] => [...(informer.objects?.values() ?? [])];
    const children = new Map<string, LiveObject[]>();
    for (const child of [...all(this.pods), ...all(this.replicaSets)]) {
      for (const key of [controllerOf(child)?.uid, child.metadata.labels?.[Serving.REVISION_LABEL]]) {
        if (key) (children.get(key) ?? children.set(key, []).get(key)!).push(child);
      }
    }
    const mountFailures = new Map(
      all(this.mountFailures).map((event) => [
        String(at(event, 'involvedObject', 'uid')),
        String(at(event, 'message')),
      ]),
    );
    return (this.index = { children, mountFailures });
  }
}
