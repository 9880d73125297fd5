import { nameUnknownMembers } from './core/unknown-members';

export * from './core/auth';
export { BrokerClass, type KafkaBrokerOptions } from './core/broker-class';
export { ChannelClass, type KafkaChannelOptions, type KafkaTopicOptions } from './core/channel-class';
export { Cluster, type ClusterOptions, type GatewayReference, type LibraryPodOptions } from './core/cluster';
export { Backoff, type DeliveryOptions } from './core/delivery';
export type { IJetStream } from './core/event-backend';
export * from './core/eventing';
export * from './core/ingress-controller';
export * from './core/publisher';
export * from './core/source';
export * from './core/target';
export type { Toleration } from './core/toleration';
export type { TracingOptions } from './core/tracing';
export * from './core/warnings';

export * from './eventing/broker';
export { Channel, type ChannelProps, type ExistingChannelOptions, type IChannel } from './eventing/channel';
export * from './eventing/event-hub';
export { Filter } from './eventing/filter';
export * from './eventing/sequence';

export * from './function/code';
export * from './function/common-props';
export * from './function/function';
export * from './function/function-base';
export * from './function/handler-style';
export * from './function/job-function';
export * from './function/log-level';
export * from './function/network-peer';
export * from './function/packaging/asset-options';
export type { InvokeOptions } from './function/pod/callees';
export { EnvSource, type EnvSourceOptions } from './function/pod/env';
export type { ImageOptions } from './function/pod/image-program';
export { type ClaimMountOptions, type EmptyDirMountOptions, type FilesMountOptions, Mount } from './function/pod/mount';
export type { Spread } from './function/pod/placement';
export type { ProbeOptions } from './function/pod/probes';
export type { GpuOptions } from './function/pod/resources';
export type { RecordingOptions } from './function/recording';
export { Runtime, type RuntimeOptions, type ShellRuntimeOptions } from './function/runtime';
export type { BacklogOptions } from './function/scaling/backlog';
export type { ReplicaScalingOptions, ScalingRate } from './function/scaling/behavior';
export type { AutoscaledOptions, ScalingMetric } from './function/scaling/hpa';
export type { KedaOptions, KedaScaler } from './function/scaling/keda';
export type { KnativeOptions } from './function/scaling/knative';
export * from './function/scaling/scaling';

export * from './jetstream/jetstream';

export type { BrokerSourceOptions } from './trigger/broker-source';
export type { HttpSourceOptions } from './trigger/http/http-source';
export type { KafkaSaslOptions, KafkaSourceOptions, KafkaTlsOptions } from './trigger/kafka-source';
export type { KubernetesSourceOptions, WatchedResource } from './trigger/kubernetes-source';
export type { NatsSourceOptions } from './trigger/nats-source';
export type { KnativeSink } from './trigger/own-source';
export { Overlap, type ScheduleOptions } from './trigger/schedule-source';
export * from './trigger/source';
export * from './trigger/target';
export type { TimerOptions } from './trigger/timer';
export * from './trigger/trigger';

nameUnknownMembers(module.exports);
