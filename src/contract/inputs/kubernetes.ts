/** The objects of one kind, in one namespace or in none. */
export interface WatchedCollection {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly clusterScoped?: boolean;
  /** By default the connector's own. */
  readonly namespace?: string;
  readonly labelSelector?: string;
}

export interface KubernetesSettings {
  readonly collections: readonly WatchedCollection[];
  readonly wholeObjects?: boolean;
}

export type ObjectChange = 'add' | 'update' | 'delete';

/** The types of Knative's ApiServerSource, so that a handler runs on either backend. */
export function watchEventType(change: ObjectChange, wholeObjects: boolean = false): string {
  return `dev.knative.apiserver.${wholeObjects ? 'resource' : 'ref'}.${change}`;
}
