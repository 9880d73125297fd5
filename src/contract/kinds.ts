/** What an object is. */
export interface ObjectType {
  readonly apiVersion: string;
  readonly kind: string;
}

const type = (apiVersion: string, kind: string): ObjectType => ({ apiVersion, kind });

const EVENTING = 'eventing.knative.dev/v1';
const FLOWS = 'flows.knative.dev/v1';
const GATEWAY = 'gateway.networking.k8s.io/v1';
const KEDA = 'keda.sh/v1alpha1';
const MESSAGING = 'messaging.knative.dev/v1';
const MONITORING = 'monitoring.coreos.com/v1';
const NETWORKING = 'networking.k8s.io/v1';
const RBAC = 'rbac.authorization.k8s.io/v1';
const SERVING = 'serving.knative.dev/v1';
const SOURCES = 'sources.knative.dev/v1';

/** The kinds that the constructs write or that other code treats specially, each at the version that we write. */
export const Kind = {
  API_SERVICE: type('apiregistration.k8s.io/v1', 'APIService'),
  CLAIM: type('v1', 'PersistentVolumeClaim'),
  CLUSTER_ROLE: type(RBAC, 'ClusterRole'),
  CLUSTER_ROLE_BINDING: type(RBAC, 'ClusterRoleBinding'),
  CONFIG_MAP: type('v1', 'ConfigMap'),
  CRD: type('apiextensions.k8s.io/v1', 'CustomResourceDefinition'),
  CRON_JOB: type('batch/v1', 'CronJob'),
  DAEMON_SET: type('apps/v1', 'DaemonSet'),
  DEPLOYMENT: type('apps/v1', 'Deployment'),
  DISRUPTION_BUDGET: type('policy/v1', 'PodDisruptionBudget'),
  ENDPOINT_SLICE: type('discovery.k8s.io/v1', 'EndpointSlice'),
  EVENT: type('v1', 'Event'),
  HPA: type('autoscaling/v2', 'HorizontalPodAutoscaler'),
  INGRESS: type(NETWORKING, 'Ingress'),
  JOB: type('batch/v1', 'Job'),
  LEASE: type('coordination.k8s.io/v1', 'Lease'),
  LIMIT_RANGE: type('v1', 'LimitRange'),
  NAMESPACE: type('v1', 'Namespace'),
  NETWORK_POLICY: type(NETWORKING, 'NetworkPolicy'),
  POD: type('v1', 'Pod'),
  REPLICA_SET: type('apps/v1', 'ReplicaSet'),
  REPLICATION_CONTROLLER: type('v1', 'ReplicationController'),
  RESOURCE_QUOTA: type('v1', 'ResourceQuota'),
  ROLE: type(RBAC, 'Role'),
  ROLE_BINDING: type(RBAC, 'RoleBinding'),
  SECRET: type('v1', 'Secret'),
  SERVICE: type('v1', 'Service'),
  SERVICE_ACCOUNT: type('v1', 'ServiceAccount'),
  STATEFUL_SET: type('apps/v1', 'StatefulSet'),
  VOLUME: type('v1', 'PersistentVolume'),

  GATEWAY: type(GATEWAY, 'Gateway'),
  HTTP_ROUTE: type(GATEWAY, 'HTTPRoute'),

  POD_MONITOR: type(MONITORING, 'PodMonitor'),
  PROMETHEUS_RULE: type(MONITORING, 'PrometheusRule'),

  SCALED_JOB: type(KEDA, 'ScaledJob'),
  SCALED_OBJECT: type(KEDA, 'ScaledObject'),

  DOMAIN_MAPPING: type('serving.knative.dev/v1beta1', 'DomainMapping'),
  KNATIVE_CONFIGURATION: type(SERVING, 'Configuration'),
  KNATIVE_ROUTE: type(SERVING, 'Route'),
  KNATIVE_SERVICE: type(SERVING, 'Service'),

  API_SERVER_SOURCE: type(SOURCES, 'ApiServerSource'),
  BROKER: type(EVENTING, 'Broker'),
  CHANNEL: type(MESSAGING, 'Channel'),
  CONTAINER_SOURCE: type(SOURCES, 'ContainerSource'),
  IN_MEMORY_CHANNEL: type(MESSAGING, 'InMemoryChannel'),
  JOB_SINK: type('sinks.knative.dev/v1alpha1', 'JobSink'),
  KAFKA_CHANNEL: type(MESSAGING, 'KafkaChannel'),
  KAFKA_SINK: type('eventing.knative.dev/v1alpha1', 'KafkaSink'),
  KAFKA_SOURCE: type('sources.knative.dev/v1beta1', 'KafkaSource'),
  PARALLEL: type(FLOWS, 'Parallel'),
  PING_SOURCE: type(SOURCES, 'PingSource'),
  SEQUENCE: type(FLOWS, 'Sequence'),
  SINK_BINDING: type(SOURCES, 'SinkBinding'),
  SUBSCRIPTION: type(MESSAGING, 'Subscription'),
  TRIGGER: type(EVENTING, 'Trigger'),
} as const;

export const CHANNEL_KINDS: readonly ObjectType[] = [Kind.CHANNEL, Kind.IN_MEMORY_CHANNEL, Kind.KAFKA_CHANNEL];

/** Versions do not count, as every version of a kind shows the same objects. */
export function isKind(subject: ObjectType, ...types: readonly ObjectType[]): boolean {
  return types.some(
    ({ apiVersion, kind }) => kind === subject.kind && groupOf(apiVersion) === groupOf(subject.apiVersion),
  );
}

/** Accounts, rules and classes, which refer to nothing of a release. */
export function isPolicy(subject: ObjectType): boolean {
  return (
    subject.kind.endsWith('Class') ||
    isKind(
      subject,
      Kind.SERVICE_ACCOUNT,
      Kind.RESOURCE_QUOTA,
      Kind.LIMIT_RANGE,
      Kind.VOLUME,
      Kind.NETWORK_POLICY,
      Kind.ROLE,
      Kind.CLUSTER_ROLE,
    )
  );
}

/** What pods use, and what starts none. It includes the policies. */
export function isConfiguration(subject: ObjectType): boolean {
  return (
    isPolicy(subject) ||
    isKind(
      subject,
      Kind.CONFIG_MAP,
      Kind.SECRET,
      Kind.SERVICE,
      Kind.CLAIM,
      Kind.ROLE_BINDING,
      Kind.CLUSTER_ROLE_BINDING,
    )
  );
}

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(apiVersion.indexOf('/'), 0));
}

/** `ConfigMap`, `Deployment.apps`. */
export function groupKindOf({ apiVersion, kind }: ObjectType): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}
