// The old routers could tell any two routes apart. An Ingress or a gateway cannot, and the constructs refuse what it would get wrong.
import { REPLACE_ME } from './input/variables';
import { functionsOf, isBareImage, namespaceOf, Route, TriggerModel } from './model';
import { Project } from './project';
import { addTo, groupBy } from '../rules/grouping';
import { isGkeClass } from '../rules/ingress-classes';

type HttpTrigger = TriggerModel<Route>;

/** Chooses between an Ingress and a gateway, and fits each route to it or leaves it out. */
export function settleRoutes(project: Project): void {
  const all = project.triggers.filter((trigger): trigger is HttpTrigger => trigger.source.kind === 'http');
  const unpublished = all.filter(({ source }) => source.privateBecause !== undefined);
  unpublished.forEach(notePrivate);
  const leftOut = new Set<TriggerModel>(unpublished);
  const routes = all.filter((route) => !leftOut.has(route));
  routes.filter((route) => !hasRuntime(route)).forEach(fitToImage);
  keepEventsOfImages(project, routes);

  const lookalikes = groupBy(routes, matchOf);
  const demanding = routes.find(
    (route) =>
      route.target.kind === 'split' ||
      lookalikes
        .get(matchOf(route))!
        .some((other) => other !== route && collide(route, other, false) && !collide(route, other, true)),
  );
  if (demanding !== undefined && project.gateway === undefined) {
    project.gateway = { name: REPLACE_ME };
    const need = demanding.target.kind === 'split' ? 'split requests by weight' : 'choose a function by method';
    demanding.origin.supply(`An Ingress cannot ${need}, so routes use Gateway API. Name your Gateway here.`, 'gateway');
  }

  const hasGateway = project.gateway !== undefined;
  const kept = new Map<string, HttpTrigger[]>();
  const balanced = new Map<string, HttpTrigger>();
  for (const route of routes) {
    if (hasGateway && !isUnderServing(route) && isProtectedByIngress(route)) {
      leftOut.add(route);
      route.origin.supply(
        `The route ${route.source.path} was left out, as its Ingress kept strangers out, and a Gateway ignores that class and those annotations. ` +
          'Add it with Source.http(), and give it `auth` or its `ingressClass`.',
      );
      continue;
    }
    if (!isUnderServing(route)) (hasGateway ? fitToGateway : fitToIngress)(route);
    const rival = kept
      .get(matchOf(route))
      ?.find((other) => collide(route, other, hasGateway) || differInSharedIngress(route, other, hasGateway));
    if (rival === undefined && splitsHost(route, balanced)) {
      leftOut.add(route);
      route.origin.supply(
        `The route ${route.source.path} was left out, as GKE would give its host a second load balancer. ` +
          'Set `sharedIngress` in Cluster.configure(), and add it again.',
      );
      continue;
    }
    if (rival === undefined) {
      addTo(kept, matchOf(route), route);
      continue;
    }
    leftOut.add(route);
    route.origin.supply(
      `The route ${route.source.path} was left out, as a proxy cannot tell it from that of "${rival.name}". ` +
        'Give it a host of its own, or a path that differs before any parameter.',
    );
  }
  project.triggers = project.triggers.filter((trigger) => !leftOut.has(trigger));
  routes
    .find((route) => route.source.host === undefined && !leftOut.has(route))
    ?.origin.guess(
      'Each route with `anyHost` is open to anyone who can reach the ingress controller. Give it a `host`, or remove it if only the cluster calls the function.',
      'chart',
    );
}

function notePrivate({ source, origin }: HttpTrigger): void {
  const { host = 'HOST', path, exact, methods } = source;
  const options = [
    `host: '${host}'`,
    `path: '${path.replaceAll("'", "\\'")}'`,
    ...(exact ? ['exact: true'] : []),
    ...(methods ? [`methods: ['${methods.join("', '")}']`] : []),
  ];
  origin.guess(
    `${source.privateBecause}, so there is no route to ${path}. ` +
      `To publish it, add a trigger with Source.http({ ${options.join(', ')} }), and \`auth\` unless anyone may call.`,
  );
}

/** An image has one port for its requests and its events, as it had before. The constructs want that said. */
function keepEventsOfImages(project: Project, routes: readonly HttpTrigger[]): void {
  const takers = new Set(
    project.triggers.flatMap(({ source, target }) => (source.kind === 'http' ? [] : functionsOf(target))),
  );
  for (const { source, target, origin } of routes) {
    if (!functionsOf(target).some((fn) => isBareImage(fn) && takers.has(fn))) continue;
    source.acceptEvents = true;
    origin.guess(
      "This image also takes events, and cannot tell them from a stranger's request. Check callers there, or remove the route.",
      'source',
    );
  }
}

/** On GKE each Ingress is a load balancer. `firsts` has the first such route of each class and host. */
function splitsHost(route: HttpTrigger, firsts: Map<string, HttpTrigger>): boolean {
  const { host, ingressClass } = route.source;
  if (host === undefined || !isGkeClass(ingressClass)) return false;
  const key = `${ingressClass} ${host}`;
  if (!firsts.has(key)) firsts.set(key, route);
  return matchOf(firsts.get(key)!) !== matchOf(route);
}

function isProtectedByIngress({ source: { ingressClass = '', annotations } }: HttpTrigger): boolean {
  const settings = [ingressClass, ...(annotations ?? [])].flat();
  return settings.some((text) =>
    /auth|(white|allow)list|source-range|cidr|middleware|plugin|internal|private/i.test(text),
  );
}

function hasRuntime({ target }: HttpTrigger): boolean {
  return target.kind !== 'service' && !functionsOf(target).some(isBareImage);
}

function isUnderServing({ target }: HttpTrigger): boolean {
  return functionsOf(target).some(({ scaling }) => scaling?.kind === 'knative');
}

function fitToImage({ source, origin }: HttpTrigger): void {
  if (source.path.includes('{')) {
    Object.assign(source, { path: plainPrefix(source), exact: undefined });
    origin.guess(`A route to an image has no parameters, so this one takes all of ${source.path}.`, 'source');
  }
  if (source.cors !== undefined) {
    source.cors = undefined;
    origin.note('dropped', 'CORS was left out, as only the runtime answers it, and this target has none.', 'source');
  }
}

function fitToIngress(route: HttpTrigger): void {
  const { source, origin } = route;
  if (source.methods === undefined || hasRuntime(route)) return;
  origin.note(
    'dropped',
    `An Ingress cannot limit an image to ${source.methods.join(', ')}, so it gets every method. A \`gateway\` can.`,
    'source',
  );
  source.methods = undefined;
}

function fitToGateway({ source, origin }: HttpTrigger): void {
  if (source.tlsSecret !== undefined) {
    origin.supply(`A Gateway holds its own certificates. Give it the Secret "${source.tlsSecret}".`, 'source');
  }
  if (source.ingressClass !== undefined || source.annotations?.size) {
    origin.supply(
      "This route is on the Gateway now, which does not act on an ingress controller's class or annotations.",
      'source',
    );
  }
  Object.assign(source, { tlsSecret: undefined, ingressClass: undefined });
}

function plainPrefix({ path }: Route): string {
  return path.split('/{')[0] || '/';
}

/** What a proxy sees of a route. Only routes that look alike to it can collide. */
function matchOf({ source }: HttpTrigger): string {
  return [source.host, plainPrefix(source), !!source.exact && !source.path.includes('{')].join();
}

function collide(a: HttpTrigger, b: HttpTrigger, seesMethods: boolean): boolean {
  const methodsOf = ({ source }: HttpTrigger): string[] | undefined =>
    source.methods?.map((method) => method.replace('HEAD', 'GET'));
  const shapeOf = ({ source }: HttpTrigger): string => [source.path.replace(/\{\w+\}/g, '{}'), !!source.exact].join();
  const shareMethod = methodsOf(a)?.some((method) => methodsOf(b)?.includes(method) ?? true) ?? true;
  const isSameTarget = destinationOf(a) === destinationOf(b);
  if (shareMethod) return !isSameTarget || shapeOf(a) === shapeOf(b);
  return !seesMethods && !(isSameTarget && hasRuntime(a));
}

function differInSharedIngress(a: HttpTrigger, b: HttpTrigger, hasGateway: boolean): boolean {
  const settingsOf = ({ source }: HttpTrigger): string =>
    JSON.stringify([source.tlsSecret, [...(source.annotations ?? [])]]);
  return !hasGateway && settingsOf(a) !== settingsOf(b);
}

function destinationOf({ target }: HttpTrigger): string {
  const names =
    target.kind === 'split'
      ? target.parts.map(({ fn, weight }) => [fn.name, weight])
      : target.kind === 'service'
        ? target.name
        : functionsOf(target).map(({ name }) => name);
  return JSON.stringify([namespaceOf(target), names]);
}
