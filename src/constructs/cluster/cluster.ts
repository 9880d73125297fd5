import { Duration } from 'cdk8s';
import { IConstruct } from 'constructs';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { configureCluster, GatewayReference, LibraryPodOptions } from '../core/cluster';
import { BrokerClass } from '../core/events/broker-class';
import { ChannelClass } from '../core/events/channel-class';
import { Eventing } from '../core/events/eventing';
import { TracingOptions } from '../core/pods/tracing';
import { IngressController } from '../core/routes/ingress-controller';
import { FunctionDefaults } from '../function/defaults/function-defaults';
import { addFunctionDefaults } from '../function/defaults/resolve-props';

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
   * Props for every function, job function and workflow, such as the runtime. A function's own props win.
   *
   * @default - none
   */
  readonly functionDefaults?: FunctionDefaults;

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
   * An inner scope overrides an outer one, option by option. `functionDefaults` are merged, prop by prop.
   */
  public static configure(scope: IConstruct, options: ClusterOptions): void {
    const { functionDefaults, ...settings } = checkOptions(new Checker(scope), 'ClusterOptions', options);
    configureCluster(scope, settings);
    if (functionDefaults !== undefined) addFunctionDefaults(scope, functionDefaults);
  }

  private constructor() {}
}
