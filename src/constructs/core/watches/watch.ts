import { resolveKind, WatchedKind } from './kinds';
import { Checker } from '../checks/checker';
import { checkOptions } from '../checks/options';
import { checkSelector } from '../objects/metadata';
import { checkNamespace } from '../objects/names';

/**
 * A kind of object to watch.
 */
export interface WatchedResource {
  /**
   * The API group and version, such as `v1` or `apps/v1`.
   */
  readonly apiVersion: string;

  /**
   * The kind, such as `Pod`.
   */
  readonly kind: string;

  /**
   * The labels that an object must have to be watched.
   *
   * @default - every object
   */
  readonly labels?: Record<string, string>;

  /**
   * Whether the kind has no namespace. Watching such a kind needs a ClusterRole.
   *
   * @default - known for Kubernetes' own kinds, and false for others
   */
  readonly clusterScoped?: boolean;

  /**
   * The kind's name in the API's paths, such as `pods`. Knative can use no other than the one that it guesses.
   *
   * @default - the kind in lower case, as an English plural
   */
  readonly plural?: string;
}

/**
 * Options for `Source.kubernetes`.
 */
export interface KubernetesSourceOptions {
  /**
   * The kinds to watch.
   */
  readonly resources: WatchedResource[];

  /**
   * The namespaces to watch.
   *
   * @default - the chart's
   */
  readonly namespaces?: string[];

  /**
   * Whether an event holds the whole object. Otherwise it holds its kind, namespace and name.
   *
   * @default false
   */
  readonly wholeObjects?: boolean;
}

/** What `Source.kubernetes` watches, on either backend. */
export interface Watch {
  readonly resources: ReadonlyArray<WatchedResource & WatchedKind>;
  readonly namespaces?: readonly string[];
  readonly wholeObjects?: boolean;
}

/** @param home The namespace of the trigger's chart. */
export function resolveWatch(check: Checker, given: KubernetesSourceOptions, home: string | undefined): Watch {
  const options = checkOptions(check, 'KubernetesSourceOptions', given);
  const resources = check
    .nonEmpty('resources', options.resources, 'kind')
    .map((resource) => ({ ...resource, ...resolveKind(check, resource) }));
  resources.forEach(({ labels }) => checkSelector(check, 'resources.labels', labels));
  const namespaces =
    options.namespaces && [...new Set(check.nonEmpty('namespaces', options.namespaces, 'namespace'))].sort();
  namespaces?.forEach((watched) => checkNamespace(check, 'namespaces', watched));
  if (home === undefined && (namespaces !== undefined || resources.some(({ clusterScoped }) => clusterScoped))) {
    check.fail(
      "To watch beyond its own namespace, a trigger's ServiceAccount must be named in full. Give the chart a `namespace`.",
    );
  }
  return { resources, namespaces, wholeObjects: options.wholeObjects };
}
