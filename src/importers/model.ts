// What every format is read into, and the generated code is printed from. All values in it are valid for the constructs.
import { Field, Json } from './input/field';
import { Template } from './input/variables';

export type StringMap = Map<string, string>;
export type Language = 'node' | 'python';
export type HandlerStyle =
  'OPENFAAS' | 'OPENFAAS_CLASSIC' | 'OPENFAAS_FLASK' | 'FISSION' | 'KUBELESS' | 'JS_FUNCTION' | 'KNATIVE_FUNC';

export interface SourceCode {
  readonly kind: 'source';
  readonly folder: string;
  readonly runtime: 'NODE_22' | 'NODE_24' | 'PYTHON_3_13';
  readonly style: HandlerStyle;
  readonly entry?: string;
  readonly handler?: string;
  readonly exclude?: readonly string[];
  readonly external?: readonly string[];
  /** Whether it is too large for a ConfigMap, or has native packages. */
  readonly needsImage?: boolean;
}

export interface ImageCode {
  readonly kind: 'image';
  readonly image: Template;
  readonly port?: number;
  readonly healthPath?: string;
  /** Whether it is a function, whose platform had a gateway or a watchdog do what the runtime does. */
  readonly isFunction?: boolean;
  readonly command?: readonly string[];
  readonly args?: readonly string[];
  /** A file of the project, which a shell runs in place of the entry point. */
  readonly script?: { readonly path: string; readonly shell: string };
}

export interface ScriptCode {
  readonly kind: 'script';
  readonly path: string;
  /** Set if `path` is a folder. */
  readonly entry?: string;
  readonly image: string;
  readonly shell: string;
}

export interface GoCode {
  readonly kind: 'go';
  readonly folder: string;
  readonly handler?: string;
}

/** `unported` stands in for code that nothing here can run. */
export type Code = SourceCode | ImageCode | ScriptCode | GoCode | { readonly kind: 'unported' };

export interface DataReference {
  readonly kind: 'secret' | 'configMap';
  readonly name: string;
  readonly optional?: boolean;
}

export type EnvValue =
  // `file` is the name of a file of variables, which other functions may share.
  | { readonly kind: 'text'; readonly text: Template; readonly file?: string }
  | { readonly kind: 'expanded'; readonly text: string }
  | { readonly kind: 'field'; readonly member: string }
  | (DataReference & { readonly key: string });

export type Mount =
  | (DataReference & { readonly file?: string; readonly keys?: readonly string[] })
  | { readonly kind: 'emptyDir'; readonly inMemory?: boolean; readonly sizeLimit?: number }
  | {
      readonly kind: 'claim';
      readonly name: string;
      readonly readOnly?: boolean;
      readonly subPath?: string;
      /** The size of a claim to create. Without one, it exists. */
      readonly bytes?: number;
    };

/** In millicores or bytes. */
export interface Bounds {
  readonly request?: number;
  readonly limit?: number;
}

export interface Resources {
  readonly cpu?: Bounds;
  readonly memory?: Bounds;
  readonly ephemeralStorage?: Bounds;
}

export interface Metric {
  readonly name: string;
  readonly perPod: number;
  readonly external?: boolean;
  readonly labels?: StringMap;
}

export interface ScalingRate {
  readonly stabilizationSeconds?: number;
  readonly pods?: number;
  readonly percent?: number;
  readonly periodSeconds?: number;
}

export interface Autoscaling {
  readonly min?: number;
  readonly max?: number;
  readonly cpuPercent?: number;
  readonly memoryPercent?: number;
  readonly metrics?: readonly Metric[];
  readonly scaleUp?: ScalingRate;
  readonly scaleDown?: ScalingRate;
}

export interface KnativeScaling {
  readonly min?: number;
  readonly max?: number;
  readonly concurrency?: number;
  readonly requestsPerSecond?: number;
  readonly utilizationPercent?: number;
}

export interface OnDemandScaling {
  readonly min?: number;
  readonly max?: number;
  readonly callsPerPod?: number;
  readonly idleSeconds?: number;
}

export type Scaling =
  | { readonly kind: 'fixed'; readonly replicas: number }
  | ({ readonly kind: 'autoscaled' } & Autoscaling)
  | ({ readonly kind: 'on-demand' } & OnDemandScaling)
  | ({ readonly kind: 'knative' } & KnativeScaling);

export interface Probes {
  readinessPath?: string;
  livenessPath?: string;
  periodSeconds?: number;
  timeoutSeconds?: number;
  failureThreshold?: number;
  startupSeconds?: number;
}

export interface Toleration {
  readonly key?: string;
  readonly value?: string;
  readonly effect?: 'NO_SCHEDULE' | 'PREFER_NO_SCHEDULE' | 'NO_EXECUTE';
  readonly seconds?: number;
}

/** What becomes a construct. The notes on its `inputs` are marked on it. */
export interface Subject {
  readonly name: string;
  readonly inputs: Field[];
}

export interface FunctionModel extends Subject {
  readonly namespace?: string;
  /** Where it is named in the input. */
  readonly origin: Field;
  readonly env: Map<string, EnvValue>;
  readonly envFrom: Array<DataReference & { readonly prefix?: string }>;
  readonly mounts: Map<string, Mount>;
  readonly probes: Probes;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly podAnnotations: StringMap;
  readonly nodeSelector: StringMap;
  readonly tolerations: Toleration[];
  readonly pullSecrets: Set<string>;
  /** Fields of the pod spec that no prop covers. */
  readonly podFields: Map<string, Json>;
  code: Code;
  isJob?: boolean;
  scaling?: Scaling;
  resources?: Resources;
  gpu?: { readonly count: number; readonly resource?: string };
  timeoutSeconds?: number;
  maxConcurrency?: number;
  maxBodyBytes?: number;
  serviceAccount?: string;
  user?: number;
  hasWritableRoot?: boolean;
  pullPolicy?: 'ALWAYS' | 'IF_NOT_PRESENT' | 'NEVER';
}

export interface Cors {
  readonly origins: readonly string[];
  readonly headers?: readonly string[];
  readonly exposeHeaders?: readonly string[];
  readonly credentials?: boolean;
  readonly maxAgeSeconds?: number;
}

export interface Route {
  readonly kind: 'http';
  host?: string;
  path: string;
  exact?: boolean;
  methods?: readonly string[];
  cors?: Cors;
  tlsSecret?: string;
  ingressClass?: string;
  annotations?: StringMap;
  acceptEvents?: boolean;
  /** Why the input does not show that it was public. Such a route is only reported. */
  readonly privateBecause?: string;
}

export interface Schedule {
  readonly kind: 'schedule' | 'ping';
  readonly cron: string;
  readonly timeZone?: string;
  readonly payload?: Json;
}

export interface ChannelModel {
  readonly name: string;
  readonly inMemory?: boolean;
}

export interface SecretKey {
  readonly secret: string;
  readonly key: string;
}

export interface Tls {
  readonly caCert?: SecretKey;
  readonly cert?: SecretKey;
  readonly key?: SecretKey;
}

/** A source whose records may not say what they hold. */
export interface Messages {
  /** What the old platform told the handler that they hold. */
  readonly contentType?: string;
}

export interface KafkaTopics extends Messages {
  readonly kind: 'kafka';
  readonly servers: readonly string[];
  readonly topics: readonly string[];
  readonly consumerGroup?: string;
  readonly fromBeginning?: boolean;
  readonly sasl?: { readonly user: SecretKey; readonly password: SecretKey };
  readonly tls?: Tls;
  readonly allowPlaintext?: boolean;
}

export interface SqsQueue extends Messages {
  readonly kind: 'sqs';
  readonly queueUrl: string;
  readonly region?: string;
  /** The name of a Secret. */
  readonly credentials?: string;
  readonly serviceAccount?: string;
  readonly allowPlaintext?: boolean;
}

export interface RabbitMqQueue extends Messages {
  readonly kind: 'rabbitmq';
  readonly url: SecretKey;
  readonly queue: string;
  readonly tls?: Tls;
  readonly allowPlaintext?: boolean;
}

export interface NatsStream extends Messages {
  readonly kind: 'nats';
  readonly url: string;
  readonly stream: string;
  readonly subject?: string;
}

export interface BucketModel {
  readonly name: string;
  readonly endpoint?: string;
  readonly region?: string;
  /** The name of the Secret with its keys. */
  readonly secret: string;
}

export interface BucketFolder {
  readonly bucket: BucketModel;
  readonly prefix: string;
}

export interface BucketObjects extends BucketFolder {
  readonly kind: 'bucket';
  readonly output?: BucketFolder & { readonly suffixes?: readonly string[] };
}

export type Source =
  | BucketObjects
  | Route
  | Schedule
  | KafkaTopics
  | NatsStream
  | SqsQueue
  | RabbitMqQueue
  | { readonly kind: 'channel'; readonly channel: ChannelModel }
  | { readonly kind: 'broker'; readonly broker: string; readonly filter: StringMap }
  | {
      readonly kind: 'kubernetes';
      readonly apiVersion: string;
      readonly objectKind: string;
      readonly labels: StringMap;
      readonly namespace?: string;
    };

export type Target =
  | { readonly kind: 'function'; readonly fn: FunctionModel }
  | { readonly kind: 'split'; readonly parts: ReadonlyArray<{ readonly fn: FunctionModel; readonly weight: number }> }
  | { readonly kind: 'channel'; readonly channel: ChannelModel; readonly namespace?: string }
  | { readonly kind: 'service'; readonly name: string; readonly port: number; readonly namespace?: string };

export interface TriggerModel<S extends Source = Source> extends Subject {
  /** Where it is defined in the input. */
  readonly origin: Field;
  readonly source: S;
  readonly target: Target;
  readonly retries?: number;
}

export interface Gateway {
  readonly name: string;
  readonly namespace?: string;
  readonly listener?: string;
}

export function functionsOf(target: Target): FunctionModel[] {
  if (target.kind === 'service' || target.kind === 'channel') return [];
  return target.kind === 'function' ? [target.fn] : target.parts.map(({ fn }) => fn);
}

/** A trigger goes in the chart of its target. */
export function namespaceOf(target: Target): string | undefined {
  return target.kind === 'service' || target.kind === 'channel' ? target.namespace : functionsOf(target)[0].namespace;
}

/** Under Knative Serving, an image cannot have one. */
export function hasSidecar({ code, scaling }: FunctionModel): boolean {
  return code.kind === 'image' && code.isFunction === true && scaling?.kind !== 'knative';
}

export function isBareImage(fn: FunctionModel): boolean {
  return fn.code.kind === 'image' && !hasSidecar(fn);
}
