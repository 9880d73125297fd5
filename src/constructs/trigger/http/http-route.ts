import { limitsOf, proxyTimeoutOf } from './controllers';
import { latestPortOf, matchPath, ProxyMatch, ProxyRule, Routing } from './proxy';
import { Kind } from '../../../contract/kinds';
import { RouteConfig } from '../../../contract/runtime-config';
import { Checker } from '../../core/checks/checker';
import { GatewayReference } from '../../core/cluster';
import { checkNamespace, checkObjectName } from '../../core/objects/names';
import { withHead } from '../../core/routes/route';

export function httpRouteRule(
  check: Checker,
  { route, backends, namespace, tlsSecret, controller }: Routing,
  gateway: GatewayReference,
): ProxyRule {
  checkObjectName(check, 'gateway.name', gateway.name);
  checkNamespace(check, 'gateway.namespace', gateway.namespace);
  if (gateway.listener !== undefined) checkObjectName(check, 'gateway.listener', gateway.listener);
  if (tlsSecret !== undefined) {
    check.fail(
      'An HTTPRoute has no `tlsSecret`: its Gateway holds the certificates. Remove it, and name an HTTPS listener in `gateway.listener`.',
    );
  }
  const match = { ...matchPath(route), methods: withHead(route.methods) };
  const timeout = controller.takesRouteTimeout ? proxyTimeoutOf(limitsOf(backends)) : undefined;
  return {
    proxy: `gateway ${gateway.namespace ?? namespace ?? ''}/${gateway.name}/${gateway.listener ?? ''}`,
    description: 'a gateway',
    match,
    exclusive: false,
    object: {
      ...Kind.HTTP_ROUTE,
      spec: {
        // The lists are atomic, so defaults that the server fills in would show as drift in other tools.
        parentRefs: [
          {
            group: 'gateway.networking.k8s.io',
            kind: 'Gateway',
            name: gateway.name,
            namespace: gateway.namespace,
            sectionName: gateway.listener,
          },
        ],
        hostnames: route.host && [route.host],
        rules: [
          {
            matches: renderMatches(route, match),
            backendRefs: backends.map((backend) => ({
              group: '',
              kind: 'Service',
              name: backend.service.name,
              port: latestPortOf(backend),
              weight: backend.weight ?? 1,
            })),
            timeouts: timeout && { request: `${timeout}s` },
          },
        ],
      },
    },
  };
}

function renderMatches({ cors }: RouteConfig, match: ProxyMatch): object[] {
  const path = { type: match.exact ? 'Exact' : 'PathPrefix', value: match.path };
  if (match.methods === undefined) return [{ path }];
  // A preflight goes to whichever route has the method that it asks about.
  const preflights =
    cors === undefined
      ? []
      : match.methods.map((value) => ({
          path,
          method: 'OPTIONS',
          headers: [{ type: 'Exact', name: 'Access-Control-Request-Method', value }],
        }));
  return [...match.methods.map((method) => ({ path, method })), ...preflights];
}
