import { matchPath, ProxyRule, Routing } from './proxy';
import { Checker } from '../../core/checker';
import { checkObjectName } from '../../core/names';
import { localName } from '../../core/references';

export function ingressRule(
  check: Checker,
  { route, backends, namespace, tlsSecret }: Routing,
  ingressClass: string | undefined,
): ProxyRule {
  const [{ service, port, weight }] = backends;
  if (weight !== undefined) {
    check.fail('An Ingress cannot split requests by weight. Give Source.http(), or Cluster.configure(), a `gateway`.');
  }
  if (ingressClass !== undefined) checkObjectName(check, 'ingressClass', ingressClass);
  const match = matchPath(route);
  const path = {
    path: match.path,
    pathType: match.exact ? 'Exact' : 'Prefix',
    backend: { service: { name: service.name, port: { number: port } } },
  };
  return {
    proxy: `ingress ${ingressClass ?? ''}`,
    description: 'an Ingress',
    match,
    exclusive: true,
    object: {
      apiVersion: 'networking.k8s.io/v1',
      kind: 'Ingress',
      spec: {
        ingressClassName: ingressClass,
        tls: tlsSecret && [
          { hosts: route.host && [route.host], secretName: localName(check, 'tlsSecret', tlsSecret, namespace) },
        ],
        rules: [{ host: route.host, http: { paths: [path] } }],
      },
    },
  };
}
