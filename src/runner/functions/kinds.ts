import type { Discovery } from '../cluster/discovery';
import type { Resource } from '../cluster/resources';

/** A kind that every cluster serves, or one that this cluster has to be asked about. */
export type KindRef = Resource | Pick<Resource, 'apiVersion' | 'kind'>;

export const Addon = {
  BROKER: { apiVersion: 'eventing.knative.dev/v1', kind: 'Broker' },
  JOB_SINK: { apiVersion: 'sinks.knative.dev/v1alpha1', kind: 'JobSink' },
  KNATIVE_SERVICE: { apiVersion: 'serving.knative.dev/v1', kind: 'Service' },
  SCALED_OBJECT: { apiVersion: 'keda.sh/v1alpha1', kind: 'ScaledObject' },
  SEQUENCE: { apiVersion: 'flows.knative.dev/v1', kind: 'Sequence' },
} as const satisfies Record<string, KindRef>;

export const CHANNELS: readonly KindRef[] = ['Channel', 'InMemoryChannel', 'KafkaChannel'].map((kind) => ({
  apiVersion: 'messaging.knative.dev/v1',
  kind,
}));

/** A request for a kind that is not installed may be forbidden rather than not found, so it is best not sent. */
export async function resourceOf(discovery: Discovery, kind: KindRef): Promise<Resource | undefined> {
  return 'plural' in kind ? kind : discovery.findInGroup(kind.apiVersion, kind.kind);
}
