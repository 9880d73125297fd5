import { ProxyRule, Routing } from './proxy';
import { Kind } from '../../../contract/kinds';
import { Checker } from '../../core/checks/checker';
import { localName } from '../../core/objects/references';

/** Knative Serving routes by host name through its own gateway, so its Services are no backends for another proxy. */
export function domainMappingRule(
  check: Checker,
  { route: { host, https }, backends, namespace, tlsSecret, annotations }: Routing,
  domain: string,
): ProxyRule {
  if (host === undefined || host.startsWith('*') || !host.includes('.') || host.endsWith(`.${domain}`)) {
    check.fail(
      "A function under Scaling.knative() is published by a DomainMapping, which needs one full `host` outside the cluster's domain. " +
        'Set one such as "shop.example.com".',
    );
  }
  return {
    proxy: 'knative',
    description: 'Knative Serving, which routes by host alone,',
    match: { path: '/', exact: false },
    exclusive: true,
    object: {
      ...Kind.DOMAIN_MAPPING,
      name: host,
      annotations: { ...(https && { 'networking.knative.dev/http-protocol': 'redirected' }), ...annotations },
      spec: {
        ref: { ...backends[0].service },
        tls: tlsSecret && { secretName: localName(check, 'tlsSecret', tlsSecret, namespace) },
      },
    },
  };
}
