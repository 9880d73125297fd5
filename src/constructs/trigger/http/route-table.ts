import { isDeepStrictEqual } from 'node:util';
import { ApiObject, Chart, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { ProxyRule, Routing } from './proxy';
import { compareText } from '../../../rules/text';
import { Checker } from '../../core/checks/checker';
import { isAttached } from '../../core/checks/diagnostics';
import { perApp } from '../../core/checks/per-app';
import { append } from '../../core/events/flow';
import { isParameter, segmentsOf, withHead } from '../../core/routes/route';

export interface RouteClaim extends Routing {
  readonly scope: Construct;
  readonly rule: ProxyRule;
}

/** Every HTTP route of an app, so that none takes another's requests. */
export class RouteTable {
  public static readonly of = perApp(() => new RouteTable());

  private readonly byMatch = new Map<string, RouteClaim[]>();

  /** Adds a route whose object has been created. */
  public add(claim: RouteClaim): void {
    const { match } = claim.rule;
    const key = JSON.stringify([claim.route.host, match.path, match.exact]);
    const others = this.byMatch.get(key)?.filter(({ scope }) => isAttached(scope)) ?? [];
    append(this.byMatch, key, claim);
    const conflict = others.map((other) => conflictOf(claim, other)).find((message) => message !== undefined);
    if (conflict !== undefined) {
      new Checker(claim.scope).fail(conflict);
      return;
    }
    const twins = others.filter((other) => isTwin(claim, other));
    if (twins.length > 0) shareObject([claim, ...twins]);
  }
}

/** Keeps the object of the first trigger in the alphabet, whatever the order of the constructs, and gives it to the others. */
function shareObject(claims: readonly RouteClaim[]): void {
  const [keeper, ...rest] = [...claims].sort((a, b) => compareText(a.route.trigger, b.route.trigger));
  const shared = keeper.scope.node.defaultChild;
  for (const { scope, rule } of rest) {
    const own = scope.node.tryFindChild('Resource') as ApiObject | undefined;
    scope.node.defaultChild = shared;
    if (own === undefined) continue;
    scope.node.tryRemoveChild('Resource');
    const check = new Checker(scope);
    check.atSynth(() => {
      const { metadata, spec } = own.toJson();
      if (
        !isDeepStrictEqual(
          plain([spec, metadata.annotations ?? {}]),
          plain([rule.object.spec, rule.object.annotations ?? {}]),
        )
      ) {
        check.fail(
          `This trigger's ${own.kind} was patched, and is now shared with the trigger ${keeper.scope.node.path}. ` +
            'Patch it after both triggers exist; the patch then holds for both.',
        );
      }
    });
  }
}

/** As a manifest would have it. A backend's port is lazy. */
function plain(object: object): unknown {
  return JSON.parse(JSON.stringify(object, (_key, value) => (value instanceof Lazy ? value.produce() : value)));
}

function conflictOf(claim: RouteClaim, other: RouteClaim): string | undefined {
  const { route, rule } = claim;
  const where = `${route.host ?? 'any host'}${route.path}`;
  const rival = `the trigger ${other.scope.node.path}`;
  const sameProxy = rule.proxy === other.rule.proxy;
  const sameRequests =
    shapeOf(claim) === shapeOf(other) && overlap(withHead(route.methods), withHead(other.route.methods));

  if (!sameProxy) {
    const sharesBackend = backendsOf(claim).some((backend) => backendsOf(other).includes(backend));
    const optionsOf = ({ route: { methods, cors, events, auth, https } }: RouteClaim): string =>
      JSON.stringify([methods, cors, events, auth, https]);
    return sameRequests && sharesBackend && optionsOf(claim) !== optionsOf(other)
      ? `A function cannot tell which proxy a request for ${where} came through, and ${rival} has other options for it. Use another host.`
      : undefined;
  }
  if (sameRequests) {
    return `The route ${where} is also claimed by ${rival}. Change the \`host\`, \`path\` or \`methods\` of one.`;
  }
  if (!overlap(rule.match.methods, other.rule.match.methods)) return undefined;
  if (backendsOf(claim).join() !== backendsOf(other).join() || weightsOf(claim) !== weightsOf(other)) {
    const byMethod =
      rule.object.kind === 'Ingress' && shapeOf(claim) === shapeOf(other) ? ' A `gateway` can route by method.' : '';
    return (
      `The route ${where} and that of ${rival} have different targets, but ${rule.description} sees both as "${rule.match.path}". ` +
      `Give them one target, or paths that differ before any parameter.${byMethod}`
    );
  }
  if (isTwin(claim, other) && JSON.stringify(rule.object) !== JSON.stringify(other.rule.object)) {
    return `The route ${where} shares its ${rule.object.kind} with ${rival}, but their \`tlsSecret\` or \`annotations\` differ. Make them the same.`;
  }
  return undefined;
}

/** Whether two routes that do not conflict must share one object. */
function isTwin(claim: RouteClaim, other: RouteClaim): boolean {
  return (
    claim.rule.exclusive &&
    other.rule.exclusive &&
    claim.rule.proxy === other.rule.proxy &&
    Chart.of(claim.scope) === Chart.of(other.scope)
  );
}

function shapeOf({ route }: RouteClaim): string {
  return JSON.stringify([
    segmentsOf(route.path).map((segment) => (isParameter(segment) ? null : segment)),
    route.exact,
  ]);
}

function backendsOf({ backends }: RouteClaim): string[] {
  return backends.map(({ service, port }) => `${service.namespace}/${service.name}:${port}`);
}

function weightsOf({ backends }: RouteClaim): string {
  return backends.map(({ weight }) => weight).join();
}

function overlap(a: readonly string[] | undefined, b: readonly string[] | undefined): boolean {
  return a === undefined || b === undefined || a.some((method) => b.includes(method));
}
