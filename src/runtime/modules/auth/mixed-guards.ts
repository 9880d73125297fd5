import { hasOneReading, loosen, methodsOf, otherHostsOf, pathsOf } from './readings';
import type { RouteConfig } from '../../../contract/runtime-config';
import { coversHost } from '../../../rules/hosts';
import type { RequestHead } from '../../server/guard';
import { checkedHostName, pathBehindGateway, type RouteMatch, Router, takesMethod } from '../../server/router';

/** Bounds the work that one request can ask for. */
const MAX_READINGS = 32;

/** For a function whose routes differ in their guards. No request may pass one guard, and reach the code behind another. */
export class MixedGuards {
  public static isNeededFor(routes: readonly RouteConfig[]): boolean {
    return new Set(routes.map(guardOf)).size > 1;
  }

  private readonly router: Router;
  private readonly looseRouter: Router;
  private readonly hosts: readonly string[];
  private readonly arePathsPlain: boolean;
  private readonly isBehindGateway: boolean;

  constructor(routes: readonly RouteConfig[], style: string = '') {
    this.router = new Router(routes);
    this.looseRouter = new Router(routes.map((route) => ({ ...route, path: loosen(route.path, true) })));
    this.hosts = [...new Set(routes.flatMap(({ host }) => host ?? []))];
    this.arePathsPlain = routes.every(({ path }) => loosen(path, true) === path);
    this.isBehindGateway = style.startsWith('openfaas');
  }

  /** The route that guards the path that the handler gets. Nothing if the code could take the request for another's. */
  public confirm(match: RouteMatch, host: string, request: RequestHead): RouteMatch | undefined {
    // Synth has compared a route that names the gateway's prefix with the others.
    const losesPrefix = this.isBehindGateway && pathBehindGateway(match.route.path) === match.route.path;
    const handlerPath = losesPrefix ? pathBehindGateway(request.path) : request.path;
    if (handlerPath === request.path && this.arePathsPlain && hasOneReading(request, host)) return match;
    try {
      const inner =
        handlerPath === request.path ? undefined : firstMatch(this.router, host, handlerPath, request.method);
      const chosen = inner?.route.auth && !match.route.auth ? inner : match;
      return this.isAmbiguous(chosen.route, host, request, handlerPath) ? undefined : chosen;
    } catch {
      // As for `/a/..;/admin`.
      return undefined;
    }
  }

  private isAmbiguous(route: RouteConfig, routedBy: string, request: RequestHead, handlerPath: string): boolean {
    const named = otherHostsOf(request, routedBy)
      .map(checkedHostName)
      .filter((name) => this.hosts.some((pattern) => coversHost(pattern, name)));
    const [hosts, paths, methods] = [new Set([routedBy, ...named]), pathsOf(request, handlerPath), methodsOf(request)];
    if (hosts.size * paths.size * methods.size > MAX_READINGS) return true;
    for (const host of hosts) {
      for (const path of paths) {
        for (const method of methods) {
          const other = firstMatch(this.looseRouter, host, path, method)?.route;
          if (other?.auth && other.auth !== route.auth && guardOf(other) !== guardOf(route)) return true;
        }
      }
    }
    return false;
  }
}

function firstMatch(router: Router, host: string, path: string, method: string): RouteMatch | undefined {
  return router.match(host, path).find(({ route }) => takesMethod(route, method));
}

function guardOf({ auth }: RouteConfig): string | undefined {
  return JSON.stringify(auth);
}
