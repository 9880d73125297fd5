import { ISecret } from 'cdk8s-plus-27';
import { chooseProxy, controllerOf, ProxyChoice } from './choose-proxy';
import { domainMappingRule } from './domain-mapping';
import { checkOneAddress } from './host-addresses';
import { httpRouteRule } from './http-route';
import { ingressRule } from './ingress';
import { ProxyRule, Routing } from './proxy';
import { RouteTable } from './route-table';
import { SharedIngress } from './shared-ingress';
import { checkTls, redirectsToHttps } from './tls';
import { Checker } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { clusterOf, GatewayReference } from '../../core/cluster';
import { bindTarget } from '../../core/destination';
import { checkAnnotations } from '../../core/objects/metadata';
import { checkReachable, namespaceOf } from '../../core/objects/references';
import { createTriggerObject, readableTriggers } from '../../core/objects/trigger-object';
import { functionBackends } from '../../core/routes/function-backend';
import { httpsRoutes, routesWithProxyAddress, toRouteConfig } from '../../core/routes/route';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { CallType, HttpRoute } from '../../core/target';

/**
 * Options for `Source.http`.
 */
export interface HttpSourceOptions extends HttpRoute {
  /**
   * Whether to take requests for every host that no other route names. Cannot be combined with `host`.
   *
   * @default false
   */
  readonly anyHost?: boolean;

  /**
   * The host's certificate, as a Secret of type `kubernetes.io/tls` in the target's namespace.
   *
   * Plain HTTP is then redirected to HTTPS. Not allowed with a gateway, whose listener has the certificate.
   *
   * @default - none. A route with `auth` then needs the cluster's `tlsInFront`, or a host of localhost.
   */
  readonly tlsSecret?: ISecret;

  /**
   * The IngressClass of the route's Ingress. Cannot be combined with `gateway`.
   *
   * @default - as given to `Cluster.configure`
   */
  readonly ingressClass?: string;

  /**
   * The Gateway to attach to. The route is then an HTTPRoute, and not an Ingress.
   *
   * @default - as given to `Cluster.configure`
   */
  readonly gateway?: GatewayReference;

  /**
   * Annotations for the Ingress or HTTPRoute.
   *
   * They must not rewrite the path or host, because the function's runtime checks those again.
   *
   * @default - only the cluster's `ingressAnnotations`
   */
  readonly annotations?: Record<string, string>;
}

export class HttpSource implements ISource {
  constructor(private readonly options: HttpSourceOptions) {}

  public bindSource(context: SourceContext): SourceConfig {
    const config = { description: 'Source.http' };
    const { scope, name } = context;
    const check = new Checker(scope);
    const options = checkOptions(check, 'HttpSourceOptions', this.options);
    if ((options.host === undefined) === !options.anyHost) {
      check.fail(
        'Source.http() needs either a `host`, or `anyHost: true` to take requests for every host of the cluster.',
      );
    }
    checkAnnotations(check, 'annotations', options.annotations);
    const checked = toRouteConfig(check, name, options);
    const https = redirectsToHttps(scope, checked, options.tlsSecret !== undefined) || undefined;
    if (https) httpsRoutes.add(options);
    if (controllerOf(clusterOf(scope), options)?.namesItself) routesWithProxyAddress.add(options);
    const route = { ...checked, https };

    const target = bindTarget('target', context.target, {
      scope,
      callType: CallType.HTTP,
      triggerName: name,
      route: options,
    });
    if (target !== undefined && target.backends === undefined) {
      check.fail(
        `Source.http() cannot reach the ${target.description}: it takes a Function, a Service or a split, or a channel, broker or sequence on JetStream. ` +
          'Target a function that checks each request and passes it on.',
      );
    }
    if (!target?.backends?.length) return config;

    const { backends, description } = target;
    const { namespace } = backends[0].service;
    checkReachable(check, namespaceOf(scope), namespace, description);
    if (backends.some(({ service }) => service.namespace !== namespace)) {
      check.fail(
        'The targets of a split are in different namespaces, and a route only reaches its own. Move them into one.',
      );
    }
    const proxy = chooseProxy(scope, options, backends);
    const routing: Routing = {
      route,
      backends,
      namespace,
      tlsSecret: options.tlsSecret,
      controller: proxy.controller,
      annotations: { ...proxy.annotations, ...options.annotations },
    };
    const rule = createRoute(context, routing, proxy);
    checkEnforced(check, routing, rule, description);
    if (backends.every(({ enforcesRoute }) => enforcesRoute)) checkTls(scope, routing, proxy);
    backends.forEach(({ service }) => functionBackends.get(service)?.expectProxy(proxy.controller.timing ?? {}));
    RouteTable.of(scope).add({ ...routing, scope, rule });
    return config;
  }
}

/** Creates the proxy's object for a route, or adds the route to the one that its chart shares. */
function createRoute(context: SourceContext, routing: Routing, proxy: ProxyChoice): ProxyRule {
  const { scope } = context;
  const check = new Checker(scope);
  const { domain, sharedIngress } = clusterOf(scope);
  const withOwnObject = (rule: ProxyRule): ProxyRule => {
    const object = { annotations: routing.annotations, ...rule.object, namespace: routing.namespace };
    createTriggerObject(context, object);
    return { ...rule, object };
  };
  if (proxy.isServing) return withOwnObject(domainMappingRule(check, routing, domain));
  if (proxy.gateway !== undefined) return withOwnObject(httpRouteRule(check, routing, proxy.gateway));
  const rule = ingressRule(check, routing, proxy.ingressClass);
  checkOneAddress(scope, rule);
  if (!sharedIngress) return withOwnObject(rule);
  readableTriggers.add(scope);
  SharedIngress.add(scope, rule.path);
  return { ...rule, exclusive: false };
}

/** An option that neither the proxy nor a backend would enforce is refused, never dropped. */
function checkEnforced(
  check: Checker,
  { route, backends }: Routing,
  { match, description }: ProxyRule,
  target: string,
): void {
  if (backends.every(({ enforcesRoute }) => enforcesRoute)) return;
  if (route.auth !== undefined) {
    check.fail(
      `The ${target} would get requests that nothing has checked: \`auth\` is enforced by the runtime, ` +
        'which it does not have. An image gets it as a sidecar, but not under Scaling.knative() or with `runtimeSidecar: false`. ' +
        'Run the program with Runtime.server(), or check callers there and remove `auth`.',
    );
  }
  const dropped = [
    ...(match.path !== route.path || match.exact !== (route.exact ?? false) ? [`the path "${route.path}"`] : []),
    ...(route.methods !== undefined && match.methods === undefined ? ['`methods`'] : []),
    ...(route.cors !== undefined ? ['`cors`'] : []),
  ];
  if (dropped.length > 0) {
    check.fail(
      `The ${target} has no cdk8s-fn runtime, and ${description} cannot enforce ${dropped.join(' or ')}. ` +
        "Set an image's `runtimeSidecar`, or use a plain path and leave the rest to the target. A `gateway` can enforce `methods`.",
    );
  }
}
