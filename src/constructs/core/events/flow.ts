import { IConstruct } from 'constructs';
import { findCycles, Step } from './find-cycles';
import { Endpoint } from '../../../contract/topology';
import { Checker } from '../checks/checker';
import { isAttached } from '../checks/diagnostics';
import { perApp } from '../checks/per-app';

/** Something of this app that takes events. */
export interface FlowNode {
  readonly description: string;
  /** The type that it replies with; `false` if it is known never to reply. */
  readonly replyType?: string | false;
  /** Whether it can be at zero pods with nothing to wake it for a call. */
  readonly sleeps?: boolean;
  /** The largest request that it takes, if that is known. */
  readonly maxBodyBytes?: number;
  /** Set if its handler's style has no way to read a batch. */
  readonly refusesBatches?: boolean;
}

/** `true` or `false` when the type alone decides, and otherwise undefined. */
export type TypeTest = (type: string) => boolean | undefined;

/** A way by which events go from a channel, broker or sequence step to a target. */
export interface FlowLink {
  readonly scope: IConstruct;
  readonly from: Endpoint;
  readonly to: Endpoint;
  readonly filter?: { readonly passes: TypeTest; readonly mentionedTypes: readonly string[] };
  readonly replyTo?: Endpoint;
  readonly deadLetter?: Endpoint;
  readonly allowLoop?: boolean;
}

/** A queue whose events may reach a function. */
export interface Backlog {
  readonly scope: IConstruct;
  /** False if only the replies or the dead letters of those events do. */
  readonly isTarget: boolean;
  /** The most calls that the queue makes at once. */
  readonly maxConcurrency: number;
  /** Where its length is served, as JSON. */
  readonly url: string;
}

interface Publication {
  readonly scope: IConstruct;
  readonly from: Endpoint;
  readonly to: Endpoint;
  readonly types?: readonly string[];
}

/** A function may invoke another, and so cause what that one publishes. */
interface Invocation {
  readonly scope: IConstruct;
  readonly from: Endpoint;
  readonly to: Endpoint;
}

/** An event of some type, or of an unknown one, arriving somewhere. */
interface Arrival {
  readonly at: string;
  readonly type?: string;
}

interface Hop extends Step<Arrival> {
  readonly scope: IConstruct;
  readonly text: string;
  /** False when the hop depends on more than the declared types. */
  readonly certain: boolean;
  readonly isInvocation?: boolean;
}

export function keyOf(endpoint: Endpoint): string {
  return 'url' in endpoint ? endpoint.url : [endpoint.kind, endpoint.namespace, endpoint.name].join('/');
}

/** The paths that events take through an app, kept apart from cdk8s's dependencies, which it walks in exponential time. */
export class Flow {
  public static readonly of = perApp((app) => new Flow(app));

  private readonly nodes = new Map<string, FlowNode>();
  private readonly links = new Map<string, FlowLink[]>();
  private readonly publications = new Map<string, Publication[]>();
  private readonly invocations = new Map<string, Invocation[]>();

  private readonly backlogs = new Map<string, Backlog[]>();

  private constructor(app: IConstruct) {
    new Checker(app).atSynth(() => this.checkLoops());
  }

  public addNode(endpoint: Endpoint, node: FlowNode): void {
    this.nodes.set(keyOf(endpoint), node);
  }

  public node(endpoint: Endpoint): FlowNode | undefined {
    return this.nodes.get(keyOf(endpoint));
  }

  public addLink(link: FlowLink): void {
    append(this.links, keyOf(link.from), link);
  }

  public addPublication(publication: Publication): void {
    append(this.publications, keyOf(publication.from), publication);
  }

  public addInvocation(invocation: Invocation): void {
    append(this.invocations, keyOf(invocation.from), invocation);
  }

  public addBacklog(endpoint: Endpoint, backlog: Backlog): void {
    append(this.backlogs, keyOf(endpoint), backlog);
  }

  public backlogsOf(endpoint: Endpoint): Backlog[] {
    return this.backlogs.get(keyOf(endpoint))?.filter(({ scope }) => isAttached(scope)) ?? [];
  }

  public hasSubscriber(endpoint: Endpoint): boolean {
    return this.links.get(keyOf(endpoint))?.some(({ scope }) => isAttached(scope)) ?? false;
  }

  private checkLoops(): void {
    const starts = this.startingPoints();
    const identify = ({ at, type }: Arrival): string => `${at} ${type ?? ''}`;
    const reported = new Set<IConstruct>();

    for (const certainOnly of [true, false]) {
      const hopsFrom = (arrival: Arrival): Hop[] => this.hopsFrom(arrival).filter((hop) => hop.certain || !certainOnly);
      for (const cycle of findCycles(starts, identify, hopsFrom)) {
        // Functions may invoke each other: the first caller's timeout ends that.
        if (cycle.every(({ isInvocation }) => isInvocation)) continue;
        if (cycle.some(({ scope }) => reported.has(scope))) continue;
        cycle.forEach(({ scope }) => reported.add(scope));
        const check = new Checker(cycle[0].scope);
        const path = cycle.map(({ text }) => `\n  ${text}`).join('');
        if (certainOnly) {
          check.fail(
            `Events go round in a loop:${path}\nFilter the type out, or set \`allowLoop\` on one of these triggers if a handler ends it.`,
          );
        } else {
          check.warn(
            'possible-loop',
            `Events may go round in a loop:${path}\nDeclare and filter their types so that they cannot.`,
          );
        }
      }
    }
  }

  /** A loop has a type that is replied or published, or else only forwards: then one that its filters mention, or any. */
  private startingPoints(): Arrival[] {
    const links = [...this.links.values()].flat();
    return [
      ...[...this.links.keys(), ...this.publications.keys()].map((at) => ({ at })),
      ...links.flatMap(({ from, filter }) => filter?.mentionedTypes.map((type) => ({ at: keyOf(from), type })) ?? []),
      ...links.flatMap(({ to, replyTo }) => {
        const type = this.node(to)?.replyType;
        return replyTo && type ? [{ at: keyOf(replyTo), type }] : [];
      }),
    ];
  }

  private hopsFrom({ at, type }: Arrival): Hop[] {
    const hops: Hop[] = [];
    const here = this.describe(at);
    const add = (scope: IConstruct, certain: boolean, to: Endpoint, sent: string | undefined, action: string): void => {
      const key = keyOf(to);
      const text = `${action} ${sent === undefined ? 'events' : `"${sent}"`} to ${this.describe(key)} (${scope.node.path})`;
      // What a function publishes does not depend on what it got, so one state stands for all types.
      hops.push({ scope, certain, text, next: { at: key, type: this.links.has(key) ? sent : undefined } });
    };

    for (const { scope, to, filter, replyTo, deadLetter, allowLoop } of this.links.get(at) ?? []) {
      const passes = filter === undefined || (type !== undefined && filter.passes(type));
      if (passes === false || allowLoop || !isAttached(scope)) continue;
      add(scope, passes === true, to, type, `${here} delivers`);
      const replyType = this.node(to)?.replyType;
      if (replyTo && replyType) {
        add(
          scope,
          passes === true,
          replyTo,
          replyType,
          `${here} delivers to ${this.describe(keyOf(to))}, which replies`,
        );
      }
      if (deadLetter) add(scope, false, deadLetter, type, `${here} sends failed`);
    }
    for (const { scope, to, types } of this.publications.get(at) ?? []) {
      for (const published of isAttached(scope) ? (types ?? [undefined]) : []) {
        add(scope, published !== undefined, to, published, `${here} publishes`);
      }
    }
    for (const { scope, to } of this.invocations.get(at) ?? []) {
      const text = `${here} invokes ${this.describe(keyOf(to))} (${scope.node.path})`;
      if (isAttached(scope)) hops.push({ scope, certain: true, isInvocation: true, text, next: { at: keyOf(to) } });
    }
    return hops;
  }

  private describe(key: string): string {
    return this.nodes.get(key)?.description ?? key;
  }
}

export function append<K, V>(lists: Map<K, V[]>, key: K, value: V): void {
  const list = lists.get(key);
  if (list === undefined) {
    lists.set(key, [value]);
  } else {
    list.push(value);
  }
}

export function checkEventType(check: Checker, prop: string, type: string): void {
  check.matches(prop, type, /^[\x21-\x7e]+$/, 'an event type such as "order.created", in ASCII with no spaces');
}
