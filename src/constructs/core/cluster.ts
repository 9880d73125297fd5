import { Duration } from 'cdk8s';
import { ISecret } from 'cdk8s-plus-27';
import { IConstruct } from 'constructs';
import { Checker } from './checks/checker';
import { checkOptions } from './checks/options';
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

/**
 * Options for `Cluster.configure`, which describe the cluster that a scope is deployed to.
 */
export interface ClusterOptions {
  /**
   * The cluster's DNS domain.
   *
   * @default "cluster.local"
   */
  readonly domain?: string;

  /**
   * The IngressClass of HTTP triggers. Cannot be combined with `gateway`.
   *
   * @default - the cluster's default class
   */
  readonly ingressClass?: string;

  /**
   * The Gateway that HTTP triggers attach to, as HTTPRoutes. Cannot be combined with `ingressClass`.
   *
   * @default - HTTP triggers are Ingresses
   */
  readonly gateway?: GatewayReference;

  /**
   * The proxy that serves HTTP triggers.
   *
   * Each route then tells that proxy its function's timeout and body size.
   *
   * @default - GKE for one of its classes, such as "gce", and otherwise IngressController.OTHER
   */
  readonly ingressController?: IngressController;

  /**
   * Annotations for every Ingress and HTTPRoute. A trigger's own annotations override them.
   *
   * @default - none
   */
  readonly ingressAnnotations?: Record<string, string>;

  /**
   * Whether routes have HTTPS without a `tlsSecret`, as from a cloud load balancer or a CDN.
   *
   * A route with `auth` then needs no `tlsSecret`. No route redirects plain HTTP, so do that where TLS ends.
   *
   * @default false
   */
  readonly tlsInFront?: boolean;

  /**
   * Whether a chart's HTTP triggers share one Ingress. On GKE and AWS, each Ingress is a load balancer.
   *
   * Changing this replaces the Ingresses. A cloud load balancer then gets a new address.
   *
   * @default false
   */
  readonly sharedIngress?: boolean;

  /**
   * How long a stopping pod goes on taking calls, so that proxies have time to stop sending them. At most 1 hour.
   *
   * It does not apply under Knative Serving.
   *
   * @default - 5 seconds, or what the `ingressController` needs for a function with an HTTP trigger
   */
  readonly drainDelay?: Duration;

  /**
   * How long a function keeps an idle connection open at least, from 1 second to 24 hours.
   *
   * It must be longer than the proxy's own idle timeout. It does not apply under Knative Serving.
   *
   * @default - 2 minutes, or what the `ingressController` needs for a function with an HTTP trigger
   */
  readonly idleTimeout?: Duration;

  /**
   * The namespace of the ingress controller's or gateway's pods.
   *
   * A function's NetworkPolicy then admits the requests of its routes only from there. With `Code.fromImage`,
   * `allowFrom` and an HTTP trigger together require this option.
   *
   * @default - the port for HTTP triggers is open to all pods
   */
  readonly ingressNamespace?: string;

  /**
   * Where events are kept: on JetStream or on Knative.
   *
   * It decides for channels, brokers and sequences that have no class, and for `Source.kafka` and `Source.kubernetes`.
   *
   * @default - each of those is an error
   */
  readonly eventing?: Eventing;

  /**
   * The namespace that Knative Eventing runs in.
   *
   * @default "knative-eventing"
   */
  readonly eventingNamespace?: string;

  /**
   * The default class of channels and sequences.
   *
   * @default - what `eventing` chooses
   */
  readonly channelClass?: ChannelClass;

  /**
   * The default class of brokers.
   *
   * @default - what `eventing` chooses
   */
  readonly brokerClass?: BrokerClass;

  /**
   * The flags enabled in Knative Serving's `config-features`, such as `kubernetes.podspec-nodeselector`.
   *
   * @default - none beyond Serving's defaults
   */
  readonly servingFeatures?: string[];

  /**
   * The image of the pods that run this library's own programs, such as a JetStream's dispatcher. It must have Node 20
   * or later.
   *
   * @default "node:24-slim"
   */
  readonly nodeImage?: string;

  /**
   * The repository that built images are pushed to, such as "ghcr.io/acme/shop".
   *
   * Set it to ship native packages, or code that is too large for a ConfigMap. The nodes must be able to pull from it.
   * All functions share the repository, and each has its own tags.
   *
   * @default - such code is an error
   */
  readonly imageRepository?: string;

  /**
   * The platforms that images are built for: "linux/amd64", "linux/arm64", "linux/ppc64le" or "linux/s390x".
   *
   * @default - "linux/amd64" and "linux/arm64", as far as the runtime's image has them
   */
  readonly platforms?: string[];

  /**
   * Settings for the pods that run this library's own programs. Functions and job functions have props for theirs.
   *
   * @default - none
   */
  readonly libraryPods?: LibraryPodOptions;

  /**
   * How many wakers each chart with `Scaling.onDemand` runs, from 1 to 5.
   *
   * While no waker runs, a sleeping function refuses calls. With two, one can be evicted or lost.
   *
   * @default 1
   */
  readonly wakers?: number;

  /**
   * Whether the cluster chooses each pod's user and groups, as OpenShift does.
   *
   * Pods then name no user, unless their function has a `user`.
   *
   * @default - false: pods run as the user 1000
   */
  readonly assignsUsers?: boolean;

  /**
   * Makes functions, jobs and schedules send spans to an OpenTelemetry collector.
   *
   * @default - no spans are sent
   */
  readonly tracing?: TracingOptions;
}

const configured = new WeakMap<IConstruct, ClusterOptions>();
const consulted = new WeakSet<IConstruct>();
const consultedForCode = new WeakSet<IConstruct>();
const WAKER_COUNTS: readonly unknown[] = Array.from({ length: MAX_WAKERS }, (_, index) => index + 1);
const CODE_OPTIONS = ['imageRepository', 'platforms', 'tracing'] as const;

/**
 * Describes the cluster that an app, a chart or any other scope is deployed to.
 *
 * @see /docs/clusters.md
 * @example
 * const production = new Chart(app, 'production', { namespace: 'production' });
 * Cluster.configure(production, { ingressClass: 'traefik' });
 */
export class Cluster {
  /**
   * Sets options for every construct below `scope`. Call it before you add constructs there.
   *
   * An inner scope overrides an outer one, option by option.
   */
  public static configure(scope: IConstruct, options: ClusterOptions): void {
    const check = new Checker(scope);
    options = checkOptions(check, 'ClusterOptions', options);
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

  private constructor() {}
}

function override<T extends ClusterOptions>(outer: T, inner: ClusterOptions): T {
  const choosesProxy = inner.gateway !== undefined || inner.ingressClass !== undefined;
  return { ...outer, ...(choosesProxy && { gateway: undefined, ingressClass: undefined }), ...inner };
}

const DEFAULTS = { domain: 'cluster.local', eventingNamespace: 'knative-eventing', nodeImage: NODE_24_IMAGE };

export function clusterOf(construct: IConstruct): ClusterOptions & typeof DEFAULTS {
  let options: ClusterOptions & typeof DEFAULTS = DEFAULTS;
  for (const scope of construct.node.scopes) {
    consulted.add(scope);
    const own = configured.get(scope);
    if (own !== undefined) options = override(options, own);
  }
  return options;
}

/** Every function reads these when it is created. That must not make it too late for the other options. */
export function codeOptionsOf(construct: IConstruct): Pick<ClusterOptions, (typeof CODE_OPTIONS)[number]> {
  const { scopes } = construct.node;
  scopes.forEach((scope) => consultedForCode.add(scope));
  return scopes.reduce<ClusterOptions>((options, scope) => ({ ...options, ...configured.get(scope) }), {});
}

/** Always the full host name, as Knative's shared proxies route by it. */
export function serviceUrl(scope: IConstruct, service: string, namespace: string | undefined): string {
  return `http://${service}.${namespace ?? NAMESPACE_PLACEHOLDER}.svc.${clusterOf(scope).domain}`;
}

/** The address of an object behind one of Knative Eventing's shared ingresses. */
export function eventingUrl(scope: IConstruct, ingress: string, name: string, namespace: string | undefined): string {
  return `${serviceUrl(scope, ingress, clusterOf(scope).eventingNamespace)}/${namespace ?? NAMESPACE_PLACEHOLDER}/${name}`;
}
