import { Duration } from 'cdk8s';
import { ISecret } from 'cdk8s-plus-27';
import { IConstruct } from 'constructs';
import { Checker } from './checks/checker';
import { BrokerClass } from './events/broker-class';
import { ChannelClass } from './events/channel-class';
import { Eventing } from './events/eventing';
import { checkAnnotations, checkLabels, checkSelector } from './objects/metadata';
import { checkNamespace, checkObjectName } from './objects/names';
import { checkImage, checkPlatforms, checkRepository, NODE_24_IMAGE } from './pods/images';
import { Toleration } from './pods/toleration';
import { checkTracing, TracingOptions } from './pods/tracing';
import { IngressController } from './routes/ingress-controller';
import { NAMESPACE_PLACEHOLDER } from '../../contract/runtime-config';
import { MAX_WAKERS } from '../../contract/waker';
import { DNS_NAME } from '../../rules/names';

/**
 * An existing Gateway API `Gateway`.
 */
export interface GatewayReference {
  /**
   * The Gateway's name.
   */
  readonly name: string;

  /**
   * The Gateway's namespace. Its listeners must allow routes from the function's namespace.
   *
   * @default - the route's namespace
   */
  readonly namespace?: string;

  /**
   * The name of the listener to attach to.
   *
   * @default - every listener
   */
  readonly listener?: string;
}

/**
 * Settings for the pods that run this library's own programs, such as the one that calls a schedule's target.
 */
export interface LibraryPodOptions {
  /**
   * Labels for the pods. They are never part of a selector.
   *
   * @default - none
   */
  readonly labels?: Record<string, string>;

  /**
   * Annotations for the pods, such as those that a service mesh reads.
   *
   * @default - none
   */
  readonly annotations?: Record<string, string>;

  /**
   * The labels that a node must have to run the pods.
   *
   * @default - any node
   */
  readonly nodeSelector?: Record<string, string>;

  /**
   * The node taints that the pods tolerate.
   *
   * @default - none
   */
  readonly tolerations?: Toleration[];

  /**
   * Credentials for the images' registry. Each namespace that has such a pod needs these Secrets.
   *
   * @default - none
   */
  readonly imagePullSecrets?: ISecret[];
}

/** What constructs read of `ClusterOptions`, which describes each. That interface also names types of higher layers. */
export interface ClusterSettings {
  readonly domain?: string;
  readonly ingressClass?: string;
  readonly gateway?: GatewayReference;
  readonly ingressController?: IngressController;
  readonly ingressAnnotations?: Record<string, string>;
  readonly tlsInFront?: boolean;
  readonly sharedIngress?: boolean;
  readonly drainDelay?: Duration;
  readonly idleTimeout?: Duration;
  readonly ingressNamespace?: string;
  readonly eventing?: Eventing;
  readonly eventingNamespace?: string;
  readonly channelClass?: ChannelClass;
  readonly brokerClass?: BrokerClass;
  readonly servingFeatures?: string[];
  readonly nodeImage?: string;
  readonly imageRepository?: string;
  readonly platforms?: string[];
  readonly libraryPods?: LibraryPodOptions;
  readonly wakers?: number;
  readonly assignsUsers?: boolean;
  readonly tracing?: TracingOptions;
}

const configured = new WeakMap<IConstruct, ClusterSettings>();
const consulted = new WeakSet<IConstruct>();
const consultedForCode = new WeakSet<IConstruct>();
const WAKER_COUNTS: readonly unknown[] = Array.from({ length: MAX_WAKERS }, (_, index) => index + 1);
const CODE_OPTIONS = ['imageRepository', 'platforms', 'tracing'] as const;

export function configureCluster(scope: IConstruct, options: ClusterSettings): void {
  const check = new Checker(scope);
  const setsCodeOption = CODE_OPTIONS.some((name) => options[name] !== undefined);
  if (consulted.has(scope) || (setsCodeOption && consultedForCode.has(scope))) {
    check.fail('Cluster.configure() was called after constructs were added to this scope. Call it before them.');
  }
  if (options.gateway !== undefined && options.ingressClass !== undefined) {
    check.fail(
      'Cluster.configure() has both `gateway` and `ingressClass`. Keep one, and set the other on the triggers that need it.',
    );
  }
  if (options.domain !== undefined) {
    check.matches('domain', options.domain, DNS_NAME, 'a DNS name such as "cluster.local"');
  }
  if (options.ingressClass !== undefined) checkObjectName(check, 'ingressClass', options.ingressClass);
  if (options.nodeImage !== undefined) checkImage(check, 'nodeImage', options.nodeImage);
  if (options.imageRepository !== undefined) checkRepository(check, options.imageRepository);
  checkNamespace(check, 'ingressNamespace', options.ingressNamespace);
  checkNamespace(check, 'eventingNamespace', options.eventingNamespace);
  checkAnnotations(check, 'ingressAnnotations', options.ingressAnnotations);
  checkLabels(check, 'libraryPods.labels', options.libraryPods?.labels);
  checkAnnotations(check, 'libraryPods.annotations', options.libraryPods?.annotations);
  checkSelector(check, 'libraryPods.nodeSelector', options.libraryPods?.nodeSelector);
  // What is wrong is left out, so that it is reported here alone.
  const { ingressController, drainDelay, idleTimeout, tracing, eventing, wakers, ...rest } = options;
  const eventings = 'Eventing.jetStream() or Eventing.KNATIVE';
  const valid = {
    ...rest,
    ...(eventing !== undefined && check.implements('eventing', eventing, '_jetStream', eventings) && { eventing }),
    ...(tracing !== undefined && { tracing: checkTracing(check, tracing) }),
    ...(options.platforms && { platforms: checkPlatforms(check, options.platforms) }),
    ...(check.oneOf('ingressController', ingressController, IngressController, 'IngressController') && {
      ingressController,
    }),
    ...(WAKER_COUNTS.includes(check.integer('wakers', wakers, { min: 1, max: MAX_WAKERS })) && { wakers }),
    ...(check.seconds('drainDelay', drainDelay, { max: 3600 }) !== undefined && { drainDelay }),
    ...(check.seconds('idleTimeout', idleTimeout, { min: 1, max: 86_400 }) !== undefined && { idleTimeout }),
  };
  configured.set(scope, override(configured.get(scope) ?? {}, valid));
}

function override<T extends ClusterSettings>(outer: T, inner: ClusterSettings): T {
  const choosesProxy = inner.gateway !== undefined || inner.ingressClass !== undefined;
  return { ...outer, ...(choosesProxy && { gateway: undefined, ingressClass: undefined }), ...inner };
}

const DEFAULTS = { domain: 'cluster.local', eventingNamespace: 'knative-eventing', nodeImage: NODE_24_IMAGE };

export function clusterOf(construct: IConstruct): ClusterSettings & typeof DEFAULTS {
  let options: ClusterSettings & typeof DEFAULTS = DEFAULTS;
  for (const scope of construct.node.scopes) {
    consulted.add(scope);
    const own = configured.get(scope);
    if (own !== undefined) options = override(options, own);
  }
  return options;
}

/** Every function reads these when it is created. That must not make it too late for the other options. */
export function codeOptionsOf(construct: IConstruct): Pick<ClusterSettings, (typeof CODE_OPTIONS)[number]> {
  const { scopes } = construct.node;
  scopes.forEach((scope) => consultedForCode.add(scope));
  return scopes.reduce<ClusterSettings>((options, scope) => ({ ...options, ...configured.get(scope) }), {});
}

/** Always the full host name, as Knative's shared proxies route by it. */
export function serviceUrl(scope: IConstruct, service: string, namespace: string | undefined): string {
  return `http://${service}.${namespace ?? NAMESPACE_PLACEHOLDER}.svc.${clusterOf(scope).domain}`;
}

/** The address of an object behind one of Knative Eventing's shared ingresses. */
export function eventingUrl(scope: IConstruct, ingress: string, name: string, namespace: string | undefined): string {
  return `${serviceUrl(scope, ingress, clusterOf(scope).eventingNamespace)}/${namespace ?? NAMESPACE_PLACEHOLDER}/${name}`;
}
