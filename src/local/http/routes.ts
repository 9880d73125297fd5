import type { Endpoint } from '../../contract/topology';
import { coversHost } from '../../rules/hosts';
import { takesMethod } from '../../runtime/server/router';
import { Refusal } from '../../runtime/shared/refusal';
import type { HttpTrigger } from '../../topology';

export interface RouteChoice {
  readonly trigger: HttpTrigger;
  /** The host that the function is told was asked for. */
  readonly host: string;
}

const LOCAL_SUFFIX = '.localhost';

export function isLoopbackHost(host: string): boolean {
  return ['localhost', '127.0.0.1', '[::1]'].includes(host);
}

/** Picks a trigger as the cluster's proxy would: by host, and by the part of the path before any parameter. */
export class Routes {
  private readonly credits = new Map<HttpTrigger, number[]>();

  constructor(private readonly triggers: readonly HttpTrigger[]) {}

  /** `localhost` stands for whichever host has the path, and `HOST.localhost` for that one. */
  public choose(host: string, path: string, method: string): RouteChoice | undefined {
    const matching = this.triggers.filter((trigger) => coversPath(trigger, path));
    if (isLoopbackHost(host)) return chooseAmongHosts(matching, host, method);

    const isNamed = this.triggers.some((trigger) => trigger.host !== undefined && takesHost(trigger, host));
    const wanted = !isNamed && host.endsWith(LOCAL_SUFFIX) ? host.slice(0, -LOCAL_SUFFIX.length) : host;
    const [trigger] = bestFirst(
      matching.filter((candidate) => takesHost(candidate, wanted)),
      (candidate) => [hostRank(candidate), ...pathRank(candidate, method)],
    );
    return trigger && { trigger, host: wanted };
  }

  /** The shortest host name by which a trigger is reached on this machine. */
  public localHostOf(trigger: HttpTrigger): string {
    const path = trigger.path.replace(/\{[^/]*\}/g, 'x');
    const rivals = this.triggers.filter((other) => other.host !== trigger.host && coversPath(other, path));
    const isAlone = rivals.every((other) => prefixOf(other).length < prefixOf(trigger).length);
    return isAlone || trigger.host === undefined ? 'localhost' : ownLocalHost(trigger);
  }

  /** Smooth weighted round robin: exact shares, and the same on every run. */
  public backendOf(trigger: HttpTrigger): Endpoint {
    const weights = trigger.backends.map(({ weight }) => weight);
    const credits = weights.map((weight, index) => weight + (this.credits.get(trigger)?.[index] ?? 0));
    const chosen = credits.indexOf(Math.max(...credits));
    credits[chosen] -= weights.reduce((sum, weight) => sum + weight);
    this.credits.set(trigger, credits);
    return trigger.backends[chosen].target;
  }
}

function chooseAmongHosts(matching: readonly HttpTrigger[], host: string, method: string): RouteChoice | undefined {
  const rankOf = (trigger: HttpTrigger): number[] => [...pathRank(trigger, method), trigger.host ? 0 : 1];
  const [best, ...others] = bestFirst(matching, rankOf);
  if (best === undefined) return undefined;
  const rivals = others.filter((other) => other.host !== best.host && `${rankOf(other)}` === `${rankOf(best)}`);
  if (rivals.length > 0) {
    const hosts = [...new Set([best, ...rivals].map(ownLocalHost))].join(' or ');
    throw new Refusal(404, `Several hosts have this path. In place of ${host}, ask for ${hosts}.`);
  }
  return { trigger: best, host: best.host === undefined ? host : sampleHost(best) };
}

function sampleHost({ host = 'localhost' }: HttpTrigger): string {
  return host.replace('*', 'any');
}

function ownLocalHost(trigger: HttpTrigger): string {
  const host = sampleHost(trigger);
  return host.endsWith(LOCAL_SUFFIX) ? host : host + LOCAL_SUFFIX;
}

function takesHost({ host: pattern }: HttpTrigger, host: string): boolean {
  return pattern === undefined || coversHost(pattern, host);
}

function hostRank({ host }: HttpTrigger): number {
  return host === undefined ? 0 : host.startsWith('*') ? host.length : Infinity;
}

function prefixOf({ path }: HttpTrigger): string[] {
  return path.split('/{')[0].split('/').filter(Boolean);
}

function isExact({ exact, path }: HttpTrigger): boolean {
  return exact && !path.includes('{');
}

function coversPath(trigger: HttpTrigger, path: string): boolean {
  const segments = path.split('/').slice(1);
  return isExact(trigger) ? path === trigger.path : prefixOf(trigger).every((part, index) => segments[index] === part);
}

/** A route that takes the method comes first. Failing that, the closest one's function answers 405. */
function pathRank(trigger: HttpTrigger, method: string): number[] {
  const takesIt = takesMethod({ trigger: trigger.name, ...trigger }, method);
  return [Number(isExact(trigger)), prefixOf(trigger).length, Number(takesIt)];
}

function bestFirst<T>(items: readonly T[], rankOf: (item: T) => readonly number[]): T[] {
  const compare = (a: readonly number[], b: readonly number[]): number => {
    const index = a.findIndex((value, place) => value !== b[place]);
    return index < 0 ? 0 : a[index] > b[index] ? -1 : 1;
  };
  return [...items].sort((a, b) => compare(rankOf(a), rankOf(b)));
}
