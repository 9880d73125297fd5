import { HEADER_NAME } from '../../rules/http';
import { Field } from '../input/field';
import { Cors, functionsOf, Route, Target } from '../model';
import { Project } from '../project';
import { readNamespace, readObjectName } from '../settings/names';
import { readSeconds } from '../settings/quantities';
import { readHost, readIngressAnnotations, readMethods, readPath } from '../settings/route';

/** An HTTPTrigger, as a route for each of its hosts. */
export function readRoutes(project: Project, spec: Field, target: Target): Route[] {
  const prefix = spec.get('prefix');
  const path = prefix.isSet ? readPath(prefix, false) : readPath(spec.get('relativeurl'), true);
  // The adapter takes the prefix off, and nothing does for an image.
  const keepsPrefix = spec.get('keepPrefix').flag() === true;
  const kinds = prefix.isSet && path.path !== '/' ? functionsOf(target).map(({ code }) => code.kind) : [];
  if (keepsPrefix && kinds.includes('source')) {
    spec.get('keepPrefix').drop('was left out. The handler finds the whole path in X-Fission-Full-Url.', 'source');
  } else if (!keepsPrefix && kinds.some((kind) => kind !== 'source')) {
    prefix.note('dropped', `Fission took ${path.path} off a request's path. This code gets the whole path.`, 'source');
  }
  const methods = readMethods([...spec.get('methods').items(), spec.get('method')]);
  const route: Route = {
    kind: 'http',
    ...path,
    methods: methods.length > 0 ? methods : ['GET'],
    cors: readCors(spec.get('corsConfig')),
  };

  // `routeConfig` took the place of `ingressconfig`, which the command line fills in even when it asks for no Ingress.
  const [current, older] = [spec.get('routeConfig'), spec.get('ingressconfig')];
  const asksForIngress = spec.get('createingress').flag();
  const config = current.isSet ? current : asksForIngress ? older : undefined;
  if (config !== older) older.ignore();
  if (config === undefined) {
    const privateBecause = "This trigger asks for no Ingress, and Fission's router may have been private";
    return [{ ...route, host: readHost(spec.get('host')), privateBecause }];
  }

  config.ignore('provider');
  config
    .get('path')
    .differsFrom(...[prefix, spec.get('relativeurl')].map((field) => field.peek()?.toLowerCase() ?? '/'));
  readGateway(project, config.get('gateway', 'parentRefs'));
  const settings = {
    ...readIngressAnnotations(config.get('annotations')),
    tlsSecret: readObjectName(config.get('tls')),
  };
  const hosts = [...config.get('hostnames').items(), config.get('host'), spec.get('host')].flatMap(
    (field) => readHost(field) ?? [],
  );
  return [...new Set(hosts.length > 0 ? hosts : [undefined])].map((host) => ({ ...route, ...settings, host }));
}

function readGateway(project: Project, parents: Field): void {
  for (const parent of parents.items()) {
    parent.ignore('group', 'kind');
    const name = readObjectName(parent.get('name'));
    if (name === undefined) continue;
    const gateway = {
      name,
      namespace: readNamespace(parent.get('namespace')),
      listener: readObjectName(parent.get('sectionName')),
    };
    project.gateway ??= gateway;
    if (JSON.stringify(project.gateway) !== JSON.stringify(gateway)) {
      parent.drop(
        `names a second Gateway, and all routes are on "${project.gateway.name}". Give this source a \`gateway\`.`,
        'source',
      );
    }
  }
}

function readCors(config: Field): Cors | undefined {
  const test = (text: string): boolean =>
    text === '*' || (URL.canParse(text) && new URL(text).origin === text && !text.includes('*'));
  const origins = config
    .get('allowOrigins')
    .items()
    .flatMap((item) => item.matching({ test }, 'an origin such as https://example.com') ?? []);
  if (origins.length === 0) return undefined;
  const headersOf = (key: string): string[] | undefined => {
    const names = config
      .get(key)
      .items()
      .flatMap((item) => item.matching(HEADER_NAME, 'the name of a header') ?? []);
    return names.length > 0 ? names : undefined;
  };
  const isOpen = origins.includes('*');
  config.get('allowMethods').drop("was left out: a browser may use each of the route's own methods.", 'source');
  return {
    origins: isOpen ? ['*'] : origins,
    headers: headersOf('allowHeaders'),
    exposeHeaders: headersOf('exposeHeaders'),
    credentials: (!isOpen && config.get('allowCredentials').flag()) || undefined,
    maxAgeSeconds: readSeconds(config.get('maxAge')),
  };
}
