import type { KubeObject } from '../types';

/** A kind, and the place where the API server serves it. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly namespaced: boolean;
}

/** The objects of one kind in one namespace, or in the whole cluster. */
export interface Collection {
  readonly resource: Resource;
  readonly namespace?: string;
}

/** The place of one object. */
export interface Address extends Collection {
  readonly name: string;
}

/** What every supported cluster serves, and so needs no discovery. */
export const Builtin = {
  CRON_JOB: { apiVersion: 'batch/v1', kind: 'CronJob', plural: 'cronjobs', namespaced: true },
  DEPLOYMENT: { apiVersion: 'apps/v1', kind: 'Deployment', plural: 'deployments', namespaced: true },
  ENDPOINT_SLICE: {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    plural: 'endpointslices',
    namespaced: true,
  },
  EVENT: { apiVersion: 'v1', kind: 'Event', plural: 'events', namespaced: true },
  HPA: {
    apiVersion: 'autoscaling/v2',
    kind: 'HorizontalPodAutoscaler',
    plural: 'horizontalpodautoscalers',
    namespaced: true,
  },
  JOB: { apiVersion: 'batch/v1', kind: 'Job', plural: 'jobs', namespaced: true },
  LEASE: { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases', namespaced: true },
  NAMESPACE: { apiVersion: 'v1', kind: 'Namespace', plural: 'namespaces', namespaced: false },
  POD: { apiVersion: 'v1', kind: 'Pod', plural: 'pods', namespaced: true },
  REPLICA_SET: { apiVersion: 'apps/v1', kind: 'ReplicaSet', plural: 'replicasets', namespaced: true },
  SECRET: { apiVersion: 'v1', kind: 'Secret', plural: 'secrets', namespaced: true },
  SERVICE: { apiVersion: 'v1', kind: 'Service', plural: 'services', namespaced: true },
} as const satisfies Record<string, Resource>;

export function versionPath(apiVersion: string): string {
  return `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion}`;
}

export function pathOf({ resource, namespace, name }: Collection & { readonly name?: string }): string {
  const segments = [...(namespace ? ['namespaces', namespace] : []), resource.plural, ...(name ? [name] : [])];
  return `${versionPath(resource.apiVersion)}/${segments.map(encodeURIComponent).join('/')}`;
}

/** The place of an object that has been read. */
export function addressOf(resource: Resource, { metadata: { namespace, name } }: KubeObject): Address {
  return { resource, namespace, name };
}

/** Groups objects by the list request that returns them. */
export function byCollection<T>(
  items: Iterable<T>,
  locate: (item: T) => Address,
): { collection: Collection; items: T[] }[] {
  const groups = new Map<string, { collection: Collection; items: T[] }>();
  for (const item of items) {
    const { resource, namespace } = locate(item);
    const key = `${resource.apiVersion}/${resource.plural}/${namespace}`;
    if (!groups.has(key)) groups.set(key, { collection: { resource, namespace }, items: [] });
    groups.get(key)!.items.push(item);
  }
  return [...groups.values()];
}
