import { IConstruct } from 'constructs';
import { BrokerClass } from './broker-class';
import { ChannelClass } from './channel-class';
import { Checker } from './checker';
import { checkImage, NODE_24_IMAGE } from './images';
import { checkNamespace, checkObjectName, DNS_SUBDOMAIN } from './names';
import { checkOptions } from './options';
import { NAMESPACE_PLACEHOLDER } from '../contract/runtime-config';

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
   * The one listener to attach to.
   *
   * @default - every listener
   */
  readonly listener?: string;
}

/**
 * What is true of the cluster that a scope is deployed to.
 */
export interface ClusterOptions {
  /**
   * The cluster's DNS domain.
   *
   * @default "cluster.local"
   */
  readonly domain?: string;

  /**
   * The IngressClass of HTTP triggers. Excludes `gateway`.
   *
   * @default - the cluster's default class
   */
  readonly ingressClass?: string;

  /**
   * Makes HTTP triggers HTTPRoutes on this gateway. Excludes `ingressClass`.
   *
   * @default - HTTP triggers are Ingresses
   */
  readonly gateway?: GatewayReference;

  /**
   * The namespace of the ingress controller's or gateway's pods, which `allowFrom` lets in.
   *
   * @default - the port for HTTP triggers is open to all; an image, which has no such port, needs this set
   */
  readonly ingressNamespace?: string;

  /**
   * The namespace that Knative Eventing runs in.
   *
   * @default "knative-eventing"
   */
  readonly eventingNamespace?: string;

  /**
   * The class of channels and sequences that name none.
   *
   * @default - the cluster's default channel
   */
  readonly channelClass?: ChannelClass;

  /**
   * The class of brokers that name none.
   *
   * @default - the cluster's default class
   */
  readonly brokerClass?: BrokerClass;

  /**
   * The flags enabled in Knative Serving's `config-features`, such as `kubernetes.podspec-nodeselector`.
   *
   * @default - none beyond Serving's defaults
   */
  readonly servingFeatures?: string[];

  /**
   * The image that calls a schedule's target: any with Node 20 or later.
   *
   * @default "node:24-slim"
   */
  readonly scheduleImage?: string;
}

const configured = new WeakMap<IConstruct, ClusterOptions>();
const consulted = new WeakSet<IConstruct>();

/**
 * Says once, for an app, a chart or any other scope, what its cluster is like.
 */
export class Cluster {
  /**
   * Sets options for everything below `scope`, over those of outer scopes. Call it before adding constructs there.
   */
  public static configure(scope: IConstruct, options: ClusterOptions): void {
    const check = new Checker(scope);
    options = checkOptions(check, 'ClusterOptions', options);
    if (consulted.has(scope)) {
      check.fail('Cluster.configure() was called after constructs were added to this scope. Call it before them.');
    }
    if (options.gateway !== undefined && options.ingressClass !== undefined) {
      check.fail(
        'Cluster.configure() has both `gateway` and `ingressClass`. Keep one, and set the other on the triggers that need it.',
      );
    }
    if (options.domain !== undefined) {
      check.matches('domain', options.domain, DNS_SUBDOMAIN, 'a DNS name such as "cluster.local"');
    }
    if (options.ingressClass !== undefined) checkObjectName(check, 'ingressClass', options.ingressClass);
    if (options.scheduleImage !== undefined) checkImage(check, 'scheduleImage', options.scheduleImage);
    checkNamespace(check, 'ingressNamespace', options.ingressNamespace);
    checkNamespace(check, 'eventingNamespace', options.eventingNamespace);
    configured.set(scope, override(configured.get(scope) ?? {}, options));
  }

  private constructor() {}
}

function override<T extends ClusterOptions>(outer: T, inner: ClusterOptions): T {
  const choosesProxy = inner.gateway !== undefined || inner.ingressClass !== undefined;
  return { ...outer, ...(choosesProxy && { gateway: undefined, ingressClass: undefined }), ...inner };
}

const DEFAULTS = { domain: 'cluster.local', eventingNamespace: 'knative-eventing', scheduleImage: NODE_24_IMAGE };

export function clusterOf(construct: IConstruct): ClusterOptions & typeof DEFAULTS {
  let options: ClusterOptions & typeof DEFAULTS = DEFAULTS;
  for (const scope of construct.node.scopes) {
    consulted.add(scope);
    const own = configured.get(scope);
    if (own !== undefined) options = override(options, own);
  }
  return options;
}

/** Always the full host name, as Knative's shared proxies route by it. */
export function serviceUrl(scope: IConstruct, service: string, namespace: string | undefined): string {
  return `http://${service}.${namespace ?? NAMESPACE_PLACEHOLDER}.svc.${clusterOf(scope).domain}`;
}

/** The address of an object behind one of Knative Eventing's shared ingresses. */
export function eventingUrl(scope: IConstruct, ingress: string, name: string, namespace: string | undefined): string {
  return `${serviceUrl(scope, ingress, clusterOf(scope).eventingNamespace)}/${namespace ?? NAMESPACE_PLACEHOLDER}/${name}`;
}
