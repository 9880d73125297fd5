import { nameUnknownMembers } from './constructs/core/checks/unknown-members';

export * from './constructs/core/routes/auth';
export { BrokerClass, type KafkaBrokerOptions } from './constructs/core/events/broker-class';
export { ChannelClass, type KafkaChannelOptions, type KafkaTopicOptions } from './constructs/core/events/channel-class';
export type { GatewayReference, LibraryPodOptions } from './constructs/core/cluster';
export {
  Backoff,
  type BatchOptions,
  type DeliveryOptions,
  type RateLimitOptions,
} from './constructs/core/events/delivery';
export type { IJetStream } from './constructs/core/events/event-backend';
export * from './constructs/core/events/eventing';
export * from './constructs/core/routes/ingress-controller';
export * from './constructs/core/events/publisher';
export * from './constructs/core/source';
export * from './constructs/core/target';
export type { Toleration } from './constructs/core/pods/toleration';
export type { TracingOptions } from './constructs/core/pods/tracing';
export * from './constructs/core/checks/warnings';

export * from './constructs/cluster/cluster';
export * from './constructs/monitoring/monitoring';

export * from './constructs/eventing/broker';
export { Channel, type ChannelProps, type ExistingChannelOptions, type IChannel } from './constructs/eventing/channel';
export * from './constructs/eventing/event-hub';
export { Filter } from './constructs/eventing/filter';
export * from './constructs/eventing/sequence';

export * from './constructs/function/code';
export * from './constructs/function/common-props';
export * from './constructs/function/defaults/function-defaults';
export * from './constructs/function/function';
export * from './constructs/function/function-base';
export * from './constructs/function/handler-style';
export { type LambdaOptions, PayloadFormat } from './constructs/function/lambda-options';
export * from './constructs/function/job-function';
export * from './constructs/function/log-level';
export * from './constructs/function/network-peer';
export * from './constructs/function/packaging/asset-options';
export type { InvokeOptions } from './constructs/function/pod/callees';
export { EnvSource, type EnvSourceOptions } from './constructs/function/pod/env';
export type { ImageOptions } from './constructs/function/pod/image-program';
export {
  type ClaimMountOptions,
  type EmptyDirMountOptions,
  type FilesMountOptions,
  Mount,
} from './constructs/function/pod/mount';
export type { Spread } from './constructs/function/pod/placement';
export type { ProbeOptions } from './constructs/function/pod/probes';
export type { GpuOptions } from './constructs/function/pod/resources';
export type { RecordingOptions } from './constructs/function/recording';
export {
  type ExecRuntimeOptions,
  type GoRuntimeOptions,
  Runtime,
  type RuntimeOptions,
  type ServerRuntimeOptions,
  type ShellRuntimeOptions,
} from './constructs/function/runtime';
export type { BacklogOptions } from './constructs/function/scaling/backlog';
export type { ReplicaScalingOptions, ScalingRate } from './constructs/function/scaling/behavior';
export type { AutoscaledOptions, ScalingMetric } from './constructs/function/scaling/hpa';
export type { KedaOptions, KedaScaler } from './constructs/function/scaling/keda';
export type { KnativeOptions } from './constructs/function/scaling/knative';
export type { OnDemandOptions } from './constructs/function/scaling/on-demand/on-demand';
export * from './constructs/function/scaling/scaling';

export * from './constructs/jetstream/jetstream';
export { Bucket, type BucketAttributes } from './constructs/jetstream/sources/bucket/bucket';
export {
  BucketNotifications,
  type SqsNotificationOptions,
  type WebhookNotificationOptions,
} from './constructs/jetstream/sources/bucket/notifications';
export type { BucketOutput, BucketSourceOptions } from './constructs/jetstream/sources/bucket-source';

export type { BrokerSourceOptions } from './constructs/trigger/broker-source';
export type { HttpSourceOptions } from './constructs/trigger/http/http-source';
export type { KafkaSaslOptions, KafkaSourceOptions, KafkaTlsOptions } from './constructs/core/events/kafka-options';
export type { KubernetesSourceOptions, WatchedResource } from './constructs/core/watches/watch';
export type { NatsSourceOptions } from './constructs/jetstream/nats-source';
export type { RabbitMqSourceOptions } from './constructs/jetstream/sources/rabbitmq-source';
export type { SqsSourceOptions } from './constructs/jetstream/sources/sqs-source';
export type { ClientTlsOptions } from './constructs/core/client-tls';
export type { KnativeSink } from './constructs/trigger/own-source';
export { Overlap, type ScheduleOptions } from './constructs/trigger/schedule-source';
export * from './constructs/trigger/source';
export * from './constructs/trigger/target';
export type { TimerOptions } from './constructs/core/events/timer';
export * from './constructs/trigger/trigger';
export { Workflow } from './constructs/workflow/workflow';
export type { WorkflowProps } from './constructs/workflow/workflow-props';

nameUnknownMembers(module.exports);
