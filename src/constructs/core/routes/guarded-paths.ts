import { isDeepStrictEqual } from 'node:util';
import { Construct } from 'constructs';
import { compareRoutes } from './route';
import {
  ANY,
  commonRequests,
  coversPaths,
  isPartOf,
  Pattern,
  patternOf,
  SampleRequest,
  Segments,
  takes,
} from './route-patterns';
import { AuthConfig } from '../../../contract/auth';
import { RouteConfig } from '../../../contract/runtime-config';
import { groupBy } from '../../../rules/grouping';
import { coversHost } from '../../../rules/hosts';
import { Checker } from '../checks/checker';
import { isAttached } from '../checks/diagnostics';
import { HttpRoute } from '../target';

/** One way into the code. */
interface Entrance {
  readonly scope: Construct;
  readonly route: RouteConfig;
  /** It has `Auth.none()`. */
  readonly isOpenOnPurpose: boolean;
  readonly pattern: Pattern;
  /** The segments that the handler style takes off a path. */
  readonly prefix: Segments;
  /** The requests as the handler gets them. */
  readonly handled: Pattern;
}

/** The routes of one function or hub. None may reach what another guards, unless it says so. */
export class GuardedPaths {
  private readonly entrances: Entrance[] = [];
  /** Under an OpenFaaS style, a first parameter also takes `/function`. The runtime guards all but prefixed routes from that. */
  private readonly byParameter: Entrance[] = [];

  /** @param style The `HandlerStyle` of a function. */
  constructor(
    owner: Construct,
    private readonly style: string = '',
  ) {
    new Checker(owner).atSynth(() => this.check());
  }

  public add(scope: Construct, route: RouteConfig, { auth }: HttpRoute = {}): void {
    const pattern = patternOf(route);
    const isOpenOnPurpose = auth !== undefined && route.auth === undefined;
    const entranceBy = (prefix: Segments): Entrance => {
      const handled = { ...pattern, segments: pattern.segments.slice(prefix.length) };
      return { scope, route, isOpenOnPurpose, pattern, prefix, handled };
    };
    const [first, name = ANY] = pattern.segments;
    const isBehindGateway =
      String(this.style).startsWith('openfaas') && (pattern.segments.length > 1 || !pattern.exact);
    if (isBehindGateway && first === 'function') this.entrances.push(entranceBy([first, name]));
    else this.entrances.push(entranceBy(this.style === 'fission' ? pattern.segments : []));
    if (isBehindGateway && first === ANY) this.byParameter.push(entranceBy(['function', name]));
  }

  private check(): void {
    const all = this.entrances.filter(({ scope }) => isAttached(scope)).sort((a, b) => compareRoutes(a.route, b.route));
    const guarded = all.filter(({ route }) => route.auth !== undefined);
    if (guarded.length === 0 || all.every(({ route }) => isDeepStrictEqual(route.auth, all[0].route.auth))) return;
    const router = new SampleRouter(all);
    const maxLength = Math.max(...all.map(({ pattern }) => pattern.segments.length)) + 1;
    // Many hosts often have the same paths.
    const groups = [...groupBy(guarded, ({ handled }) => JSON.stringify(handled)).values()];

    const bypassedBy = (entrance: Entrance, among: readonly Entrance[][]): Entrance | undefined => {
      for (const group of among) {
        const requests = commonRequests(entrance.handled, group[0].handled, maxLength).filter(
          (request) => router.choose(entrance, request)?.route === entrance.route,
        );
        const isGuardedBy = (other: Entrance): boolean =>
          !isDuplicate(entrance.route, other.route) &&
          requests.some((request) => !isExceptionTo(other, router.choose(other, request)));
        const found = requests.length > 0 && group.find((other) => undercuts(entrance, other) && isGuardedBy(other));
        if (found) return found;
      }
      return undefined;
    };
    const report = (entrance: Entrance, among: readonly Entrance[][]): void => {
      const bypassed = entrance.isOpenOnPurpose ? undefined : bypassedBy(entrance, among);
      if (bypassed !== undefined) new Checker(entrance.scope).fail(describeBypass(entrance, bypassed));
    };
    const prefixed = guarded.filter(({ prefix }) => prefix.length > 0).map((entrance) => [entrance]);
    all.forEach((entrance) => report(entrance, groups));
    this.byParameter.forEach((entrance) => report(entrance, prefixed));
  }
}

/** Chooses among routes as the runtime does. */
class SampleRouter {
  private readonly byHost = new Map<string | undefined, Entrance[]>();

  /** @param entrances Most specific first. */
  constructor(private readonly entrances: readonly Entrance[]) {}

  /** The route that gets a request which is sent to the host and prefix of `via`. */
  public choose(via: Entrance, { segments, method }: SampleRequest): Entrance | undefined {
    const { host } = via.route;
    if (!this.byHost.has(host)) {
      const serves = ({ route }: Entrance): boolean => route.host === undefined || coversHost(route.host, host ?? '');
      this.byHost.set(host, this.entrances.filter(serves));
    }
    const request = { segments: [...via.prefix, ...segments], method };
    return this.byHost.get(host)!.find(({ pattern }) => takes(pattern, request));
  }
}

/** Two triggers that claim one route get an error of their own. */
function isDuplicate(a: RouteConfig, b: RouteConfig): boolean {
  return a.host === b.host && a.path === b.path && a.exact === b.exact;
}

/** As an open `/admin/login` is to a guarded `/admin`: the user has taken those paths out of its care. */
function isExceptionTo(guarded: Entrance, chosen: Entrance | undefined): boolean {
  return (
    chosen !== undefined &&
    chosen.route.host === guarded.route.host &&
    isDeepStrictEqual(chosen.prefix, guarded.prefix) &&
    coversPaths(guarded.pattern, chosen.pattern) &&
    !coversPaths(chosen.pattern, guarded.pattern)
  );
}

/** Whether an entrance lets in callers whom `guarded` would refuse, with no sign that the user meant it. */
function undercuts({ route: { auth }, handled }: Entrance, guarded: Entrance): boolean {
  if (auth === undefined) return true;
  const other = guarded.route.auth!;
  if (isAsStrict(auth, other)) return false;
  if (!isPartOf(handled, guarded.handled)) return true;
  // A route that names the paths may have another kind of guard. A plainly weaker one would make the first pointless.
  return coversPaths(handled, guarded.handled) && isAsStrict(other, auth);
}

/** Whether every caller that `a` lets in would also pass `b`. */
function isAsStrict(a: AuthConfig, b: AuthConfig): boolean {
  if (a.kind !== 'jwt' || b.kind !== 'jwt') return isDeepStrictEqual(a, b);
  const isAmong = (some: readonly string[] | undefined, all: readonly string[] | undefined): boolean =>
    all === undefined || (some?.every((value) => all.includes(value)) ?? false);
  return (
    a.issuer === b.issuer &&
    a.audience === b.audience &&
    a.jwksUrl === b.jwksUrl &&
    isAmong(b.scopes ?? [], a.scopes ?? []) &&
    isAmong(a.subjects, b.subjects) &&
    Object.entries(b.claims ?? {}).every(([name, values]) => isAmong(a.claims?.[name], values))
  );
}

function describeBypass(entrance: Entrance, guarded: Entrance): string {
  const where = ({ route }: Entrance): string => `${route.host ?? 'any host'}${route.path}`;
  const guards = `paths that the trigger ${guarded.scope.node.path} guards at ${where(guarded)}`;
  const cause = isDeepStrictEqual(entrance.prefix, guarded.prefix)
    ? ''
    : ", because the handler style takes a route's prefix off the path";
  if (entrance.route.auth === undefined) {
    return (
      `The open route ${where(entrance)} reaches ${guards}${cause}. Give it \`auth\`, another \`path\` or a function of its own. ` +
      'If the code checks `event.http.auth` itself, say `auth: Auth.none()`.'
    );
  }
  const ownRoute = isPartOf(entrance.handled, guarded.handled)
    ? ''
    : ` To let these callers in too, add a route for ${guarded.route.path} on this host.`;
  return (
    `The route ${where(entrance)} reaches ${guards}${cause}, and its \`auth\` lets other callers in. ` +
    `Give it the same \`auth\`, another \`path\` or a function of its own.${ownRoute}`
  );
}
