import { fullName, keyOf } from './endpoints';
import type { FunctionNode, HttpTrigger, HubNode } from './model';
import { type KubeObject, type Objects, topologyOf, triggerName } from './objects';
import { Kind } from '../contract/kinds';
import { Label } from '../contract/labels';
import type { RouteConfig } from '../contract/runtime-config';
import type { IngressTopology } from '../contract/topology';

type ProxyFacts = Pick<HttpTrigger, 'hasTls' | 'backends'>;

interface IngressSpec {
  readonly tls?: readonly { readonly hosts?: readonly string[] }[];
  readonly rules?: readonly {
    readonly host?: string;
    readonly http?: {
      readonly paths: readonly {
        readonly path?: string;
        readonly pathType?: string;
        readonly backend: { readonly service?: { readonly name: string } };
      }[];
    };
  }[];
}

interface HttpRouteSpec {
  readonly hostnames?: readonly string[];
  readonly rules?: readonly {
    readonly matches?: readonly {
      readonly path?: { readonly type?: string; readonly value?: string };
      readonly method?: string;
      readonly headers?: readonly object[];
    }[];
    readonly backendRefs?: readonly { readonly name: string; readonly weight?: number }[];
  }[];
}

interface DomainMappingSpec {
  readonly ref: { readonly name: string };
  readonly tls?: object;
}

/**
 * A proxy's object has a trigger's backends, but only the part of its route that the proxy can see, and several
 * triggers may share one object. A runtime has the whole of each route.
 */
export function readHttpTriggers(
  objects: Objects,
  functions: readonly FunctionNode[],
  hubs: readonly HubNode[],
): HttpTrigger[] {
  const isOurs = ({ metadata }: KubeObject): boolean => metadata.labels?.[Label.TRIGGER] !== undefined;
  const proxied = [
    ...objects.of<IngressSpec>(Kind.INGRESS).filter(isOurs).flatMap(fromIngress),
    ...objects.of<HttpRouteSpec>(Kind.HTTP_ROUTE).filter(isOurs).map(fromHttpRoute),
    ...objects.of<DomainMappingSpec>(Kind.DOMAIN_MAPPING).filter(isOurs).map(fromDomainMapping),
  ];
  const idOf = (trigger: Pick<HttpTrigger, 'name' | 'namespace' | 'host'>): string =>
    `${fullName(trigger)} ${trigger.host ?? ''}`;
  const triggers = new Map(proxied.map((trigger) => [idOf(trigger), trigger]));

  const add = (route: RouteConfig, namespace: string | undefined, { hasTls, backends }: ProxyFacts): void => {
    const { trigger: name, host, path, exact = false, methods, https = false } = route;
    const trigger = { name, namespace, host, path, exact, methods, hasTls: hasTls || https, backends };
    triggers.set(idOf(trigger), { kind: 'http', ...trigger });
  };

  for (const { namespace, endpoint, config } of functions) {
    for (const route of config?.routes ?? []) {
      const { trigger: name, host } = route;
      const facts = triggers.get(idOf({ name, namespace, host })) ?? {
        hasTls: proxied.some((twin) => twin.host === host && twin.hasTls && leadsTo(twin, keyOf(endpoint))),
        backends: [{ target: endpoint, weight: 1 }],
      };
      add(route, namespace, facts);
    }
  }
  // A proxy sends these to the dispatcher, which knows each one's hub or workflow.
  const workflows = functions.flatMap(({ workflow }) => (workflow ? { ...workflow, durable: workflow } : []));
  for (const { endpoint, durable } of [...hubs, ...workflows]) {
    for (const route of durable?.routes ?? []) {
      const { namespace } = durable!.dispatcher;
      const hasTls = proxied.some((twin) => twin.host === route.host && twin.namespace === namespace && twin.hasTls);
      add(route, namespace, { hasTls, backends: [{ target: endpoint, weight: 1 }] });
    }
  }
  return [...triggers.values()];
}

function leadsTo({ backends }: HttpTrigger, key: string): boolean {
  return backends.some(({ target }) => keyOf(target) === key);
}

function fromIngress(ingress: KubeObject<IngressSpec>): HttpTrigger[] {
  const { rules = [], tls = [] } = ingress.spec;
  const paths = rules.flatMap(({ host, http }) =>
    (http?.paths ?? []).map(({ path = '/', pathType, backend: { service } }) => ({
      ...common(ingress, service ? [service] : []),
      host,
      path,
      exact: pathType === 'Exact',
      hasTls: tls.some(({ hosts }) => !hosts || hosts.some((name) => host !== undefined && coversHost(name, host))),
    })),
  );
  const shared = topologyOf<IngressTopology>(ingress, ingress.metadata);
  if (shared === undefined) return paths.slice(0, 1);
  return shared.triggers.flatMap(({ name, host, path, exact }) =>
    paths
      .filter((other) => other.host === host && other.path === path && other.exact === exact)
      .map((trigger) => ({ ...trigger, name })),
  );
}

/** A certificate's wildcard stands for one label. */
function coversHost(name: string, host: string): boolean {
  return name === host || name === host.replace(/^[^.]+/, '*');
}

function fromHttpRoute(route: KubeObject<HttpRouteSpec>): HttpTrigger {
  const [{ matches = [], backendRefs = [] } = {}] = route.spec.rules ?? [];
  // The matches with headers are for CORS preflights.
  const methods = matches.flatMap(({ method, headers }) => (method === undefined || headers ? [] : [method]));
  return {
    ...common(route, backendRefs),
    host: route.spec.hostnames?.[0],
    path: matches[0]?.path?.value ?? '/',
    exact: matches[0]?.path?.type === 'Exact',
    methods: methods.length > 0 ? methods : undefined,
    hasTls: false,
  };
}

function fromDomainMapping(mapping: KubeObject<DomainMappingSpec>): HttpTrigger {
  const { metadata, spec } = mapping;
  return { ...common(mapping, [spec.ref]), host: metadata.name, path: '/', exact: false, hasTls: Boolean(spec.tls) };
}

function common(
  object: KubeObject,
  services: readonly { readonly name: string; readonly weight?: number }[],
): Pick<HttpTrigger, 'kind' | 'name' | 'namespace' | 'backends'> {
  const { namespace } = object.metadata;
  const backends = services.map(({ name, weight = 1 }) => ({ target: { kind: 'Service', name, namespace }, weight }));
  return { kind: 'http', ...triggerName(object), backends };
}
