import { type DispatcherConfig, DispatcherEnv, type QueueConfig } from '../../contract/dispatcher';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import type { DispatcherRef } from '../../contract/topology';
import { type LiveObject, at, isMapping, keyOf, listAt, parseJson } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import { expandVariables } from '../../topology';

/** One queue of one version of the app. */
export interface VersionQueue {
  /** What its events are stored under. */
  readonly name: string;
  /** What users call it. */
  readonly label: string;
  /** Not set in format 1. */
  readonly purpose?: string;
  /** Tells its target from all others. */
  readonly target: string;
  readonly isOrdered?: boolean;
}

/** What one dispatcher, of either format, is told to do. */
export interface Version extends Pick<DispatcherConfig, 'servers' | 'maxBytes'> {
  readonly queues: readonly VersionQueue[];
  /** What their runs are stored under. */
  readonly workflows: readonly string[];
}

/** What a plan does to one JetStream that runs. */
export interface Edit {
  readonly dispatcher: DispatcherRef;
  readonly live: LiveObject;
  readonly before: Version;
  /** Not set if the dispatcher is deleted. */
  readonly after?: Version;
  /** Set if the whole store is left behind. It says why, and follows the JetStream's name in a sentence. */
  readonly departure?: string;
  /** Set if the store's claims are deleted too. */
  readonly isPurged?: boolean;
  /** The keys of the objects whose write makes the edit. */
  readonly keys: readonly string[];
  /** The release's objects as they are now, by key. */
  readonly liveObjects: ReadonlyMap<string, KubeObject>;
}

interface Container {
  readonly env?: readonly { readonly name: string; readonly value?: string }[];
}

/** The name of the JetStream whose dispatcher an object is, if it is one. */
export function dispatcherNameOf(object: KubeObject): string | undefined {
  return isKind(object, Kind.DEPLOYMENT) ? object.metadata.labels?.[Label.DISPATCHER] : undefined;
}

/** The name of the JetStream whose servers an object is, if it is those. */
export function serverNameOf(object: KubeObject): string | undefined {
  return isKind(object, Kind.STATEFUL_SET) ? object.metadata.labels?.[Label.JETSTREAM] : undefined;
}

/**
 * Reads the settings of a dispatcher's Deployment or pod.
 *
 * @param objects The app's objects of the same time, by key.
 */
export function versionOf(workload: KubeObject, objects: ReadonlyMap<string, KubeObject>): Version | undefined {
  const pod = at(workload, 'spec', 'template') ?? workload;
  const text = listAt<Container>(pod, 'spec', 'containers')
    .flatMap(({ env = [] }) => env)
    .find(({ name }) => name === DispatcherEnv.CONFIG)?.value;
  const config = parseJson(expandVariables(text ?? '', {}));
  if (!isMapping(config) || !Array.isArray(config.queues)) return undefined;
  const { servers, maxBytes, queues, workflows = [] } = config as unknown as DispatcherConfig;
  const queueOf = ({ name, label = name, purpose, target, delivery }: QueueConfig): VersionQueue => {
    return {
      name,
      label,
      purpose,
      target: identify(target, workload, objects),
      isOrdered: delivery?.orderBy !== undefined,
    };
  };
  return { servers, maxBytes, queues: queues.map(queueOf), workflows: workflows.map(({ name }) => name) };
}

/** An address of format 1 has no `kind`. The name of a CronJob does not say which job it runs. */
function identify(
  address: QueueConfig['target'],
  workload: KubeObject,
  objects: ReadonlyMap<string, KubeObject>,
): string {
  if (!('cronJob' in address)) return 'url' in address ? address.url : at<string>(address, 'hub')!;
  const namespace = address.namespace.startsWith('{') ? workload.metadata.namespace : address.namespace;
  const cronJob = objects.get(keyOf({ ...Kind.CRON_JOB, namespace, name: address.cronJob }));
  const job = at<string>(cronJob, 'spec', 'jobTemplate', 'spec', 'template', 'metadata', 'labels', Label.JOB);
  return `${namespace}/${job ?? address.cronJob}`;
}

export function isClaimOfJetStream(object: KubeObject, { name, namespace }: DispatcherRef): boolean {
  const { metadata } = object;
  return isKind(object, Kind.CLAIM) && metadata.namespace === namespace && metadata.labels?.[Label.JETSTREAM] === name;
}
