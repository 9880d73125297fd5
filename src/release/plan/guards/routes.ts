import { Step, located, objectOf } from '../change-set';
import { ownerOf } from './owners';
import { Kind, isKind } from '../../../contract/kinds';
import { tolerate } from '../../../kube/client/api-error';
import { byCollection } from '../../../kube/client/resources';
import { digestOf } from '../../../kube/objects/digest';
import { LiveObject, at, describe, keyOf, listAt, omit } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import { ApplySet, idOf } from '../../store/membership';

interface Route {
  /** A host and a path. */
  readonly url: string;
  /** What else a request must match: a method, headers, query parameters. */
  readonly conditions: string;
  /** The ingress class or the gateway. Not set for the cluster's default class, which may be any. */
  readonly entrance?: string;
}

/** The routes that these steps add and another release already has. Controllers would pick one of the two without a word. */
export async function routeConflicts(context: ReleaseContext, steps: readonly Step[]): Promise<string[]> {
  const adding = steps.filter(
    (step) => step.action !== 'unchanged' && !step.desired.awaitsCrd && addedRoutes(step).length > 0,
  );
  const ours = new Set(steps.map(({ desired }) => desired.key));
  const kinds = byCollection(adding, ({ desired }) => ({ ...desired.address, namespace: undefined }));
  const conflicts = await Promise.all(
    kinds.map(async ({ items }) => {
      const byUrl = new Map<string, LiveObject[]>();
      for (const other of (await othersRoutes(context, items)).filter((object) => !ours.has(keyOf(object)))) {
        for (const { url } of routesOf(other)) byUrl.set(url, [...(byUrl.get(url) ?? []), other]);
      }
      return items.flatMap((step) =>
        addedRoutes(step).flatMap((route) => {
          const rival = byUrl.get(route.url)?.find((other) => routesOf(other).some((theirs) => collide(route, theirs)));
          if (!rival) return [];
          const message = `${describe(objectOf(step))} routes ${route.url}, which ${describe(rival)} of ${ownerOf(rival)} already routes.`;
          return located(step.desired.manifest, `${message} Choose another host or path, or remove it there first.`);
        }),
      );
    }),
  );
  return conflicts.flat();
}

/** A host and path that both objects route. */
export function sharedRoute(left: KubeObject, right: KubeObject): string | undefined {
  return left.kind === right.kind
    ? routesOf(left).find((route) => routesOf(right).some((other) => collide(route, other)))?.url
    : undefined;
}

async function othersRoutes({ api, release }: ReleaseContext, steps: readonly Step[]): Promise<LiveObject[]> {
  const selector = { labelSelector: `${ApplySet.PART_OF},${ApplySet.PART_OF}!=${idOf(release)}` };
  const everywhere = await api.list({ resource: steps[0].desired.address.resource }, selector).catch(tolerate(403));
  if (everywhere) return everywhere.items;
  const nearby = byCollection(steps, ({ desired }) => desired.address).map(({ collection }) =>
    api.list(collection, selector).catch(tolerate(403)),
  );
  return (await Promise.all(nearby)).flatMap((listing) => listing?.items ?? []);
}

function addedRoutes(step: Step): Route[] {
  const existing = step.live ? routesOf(step.live) : [];
  return routesOf(objectOf(step)).filter((route) => !existing.some((old) => collide(route, old)));
}

function collide(left: Route, right: Route): boolean {
  return (
    left.url === right.url &&
    left.conditions === right.conditions &&
    (!left.entrance || !right.entrance || left.entrance === right.entrance)
  );
}

function routesOf(object: KubeObject): Route[] {
  if (isKind(object, Kind.INGRESS)) return ingressRoutes(object);
  return isKind(object, Kind.HTTP_ROUTE) ? gatewayRoutes(object) : [];
}

function ingressRoutes(ingress: KubeObject): Route[] {
  const entrance =
    at<string>(ingress, 'spec', 'ingressClassName') ?? ingress.metadata.annotations?.['kubernetes.io/ingress.class'];
  // An ingress-nginx canary repeats another Ingress's route on purpose.
  const conditions = ingress.metadata.annotations?.['nginx.ingress.kubernetes.io/canary'] === 'true' ? 'canary' : '';
  return listAt(ingress, 'spec', 'rules').flatMap((rule) =>
    listAt(rule, 'http', 'paths').map((path) => {
      return { url: urlOf(at(rule, 'host'), at(path, 'path')), conditions, entrance };
    }),
  );
}

function gatewayRoutes(route: KubeObject): Route[] {
  const orAny = <T>(items: T[]): (T | undefined)[] => (items.length > 0 ? items : [undefined]);
  const hosts = orAny([at<string[]>(route, 'spec', 'hostnames') ?? []].flat());
  const matches = orAny(listAt(route, 'spec', 'rules')).flatMap((rule) => orAny(listAt<object>(rule, 'matches')));
  return listAt(route, 'spec', 'parentRefs').flatMap((parent) => {
    const entrance = `${at(parent, 'namespace') ?? route.metadata.namespace}/${at(parent, 'name')}`;
    return hosts.flatMap((host) =>
      matches.map((match) => {
        const required = (field: string): object[] => listAt<object>(match, field).map((item) => omit(item, ['type']));
        const conditions = digestOf([at(match, 'method'), required('headers'), required('queryParams')]);
        return { url: urlOf(host, at(match, 'path', 'value')), conditions, entrance };
      }),
    );
  });
}

function urlOf(host: string | undefined, path: string | undefined): string {
  return `${host || '*'}${String(path ?? '').replace(/\/$/, '') || '/'}`;
}
