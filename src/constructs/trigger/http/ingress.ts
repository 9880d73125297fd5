import { limitsOf } from './controllers';
import { latestPortOf, matchPath, ProxyMatch, ProxyRule, Routing } from './proxy';
import { Kind } from '../../../contract/kinds';
import { isGkeClass } from '../../../rules/ingress-classes';
import { Checker } from '../../core/checks/checker';
import { StringMap, unlessEmpty } from '../../core/objects/metadata';
import { checkObjectName } from '../../core/objects/names';
import { localName } from '../../core/objects/references';
import { TriggerObject } from '../../core/objects/trigger-object';
import { functionBackends } from '../../core/routes/function-backend';

/** One route of an Ingress. */
export interface IngressPath extends Routing {
  readonly match: ProxyMatch;
  readonly ingressClass: string | undefined;
  readonly secretName: string | undefined;
}

export interface IngressRule extends ProxyRule {
  readonly path: IngressPath;
}

export function ingressRule(check: Checker, routing: Routing, ingressClass: string | undefined): IngressRule {
  const { route, backends, namespace, tlsSecret, controller, annotations } = routing;
  const [{ service, weight }] = backends;
  if (weight !== undefined) {
    check.fail('An Ingress cannot split requests by weight. Give Source.http(), or Cluster.configure(), a `gateway`.');
  }
  if (ingressClass !== undefined) checkObjectName(check, 'ingressClass', ingressClass);
  if (controller.needsHostAndPrefix && route.host === undefined) {
    check.fail("The cluster's `ingressController` ignores a route with `anyHost`. Give it a `host`.");
  }
  const backend = functionBackends.get(service);
  if (backend !== undefined) controller.prepare?.(backend, annotations);

  const match = matchPath({ ...route, exact: route.exact && !controller.needsHostAndPrefix });
  const secretName = tlsSecret && localName(check, 'tlsSecret', tlsSecret, namespace);
  const path = { ...routing, match, ingressClass, secretName };
  return {
    proxy: `ingress ${ingressClass ?? ''}`,
    description: controller.needsHostAndPrefix ? "the cluster's `ingressController`" : 'an Ingress',
    match,
    exclusive: true,
    object: renderIngress([path]),
    path,
  };
}

/** An Ingress for some routes that agree on their class and annotations. It keeps their order. */
export function renderIngress(paths: readonly IngressPath[]): TriggerObject {
  const [{ ingressClass }] = paths;
  // GKE keeps only the last rule of a host (`PutPathRulesForHost` in kubernetes/ingress-gce).
  const hosts = [...new Set(paths.map(({ route }) => route.host))];
  const pathsOf = (host: string | undefined): IngressPath[] => paths.filter(({ route }) => route.host === host);
  const tls = hosts.flatMap((host) => {
    const secretName = pathsOf(host).find((path) => path.secretName !== undefined)?.secretName;
    return secretName === undefined ? [] : { hosts: host && [host], secretName };
  });
  return {
    ...Kind.INGRESS,
    annotations: annotationsOf(paths),
    spec: {
      ingressClassName: isGkeClass(ingressClass) ? undefined : ingressClass,
      tls: unlessEmpty(tls),
      rules: hosts.map((host) => ({ host, http: { paths: pathsOf(host).map(renderPath) } })),
    },
  };
}

export function annotationsOf(paths: readonly IngressPath[]): StringMap {
  const [{ ingressClass, controller, annotations: given }] = paths;
  return {
    ...(isGkeClass(ingressClass) && { 'kubernetes.io/ingress.class': ingressClass }),
    ...(controller.annotate?.(limitsOf(paths.flatMap(({ backends }) => backends)), given) ?? given),
  };
}

function renderPath({ match, backends: [backend] }: IngressPath): object {
  return {
    path: match.path,
    pathType: match.exact ? 'Exact' : 'Prefix',
    backend: { service: { name: backend.service.name, port: { number: latestPortOf(backend) } } },
  };
}
