import { isIP } from 'node:net';
import { ApiObject, Lazy } from 'cdk8s';
import { INetworkPolicyPeer, LabelSelector, PodSelectorConfig } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { INetworkPeer, NetworkPeerConfig } from './network-peer';
import { fromPlusPeer, isPlusPeer, NAMESPACE_NAME_LABEL, RenderedPeer, restrictedByPlus } from './plus-peers';
import { Pod } from './pod/pod';
import { Kind } from '../contract/kinds';
import { Checker, show } from '../core/checker';
import { clusterOf } from '../core/cluster';
import { checkSelector } from '../core/metadata';
import { checkNamespace } from '../core/names';
import { checkOptions } from '../core/options';
import { PodSelection } from '../core/target';
import { compareText } from '../rules/text';

/** To any address: node-local caches answer outside the DNS pods, and OpenShift's pods listen on 5353. */
const DNS = { ports: [53, 5353].flatMap((port) => ['UDP', 'TCP'].map((protocol) => ({ port, protocol }))) };

export type AnyPeer = INetworkPeer | INetworkPolicyPeer;

interface Peer extends RenderedPeer {
  readonly proxied?: boolean;
}

interface Caller {
  readonly port: number;
  /** Anyone, when not set. */
  readonly peer?: Peer;
}

/** A function's NetworkPolicy, which exists only once a direction is restricted, and always lets its own wiring through. */
export class NetworkRules {
  public policy?: ApiObject;

  private readonly check: Checker;
  private readonly callers: Caller[] = [];
  private readonly callees: Peer[] = [];
  private destinations?: Peer[];
  private inboundRestricted = false;
  private isKnownToPlus = false;

  constructor(
    private readonly scope: Construct,
    private readonly pod: Pod,
    private readonly underServing: boolean = false,
  ) {
    this.check = new Checker(scope);
    this.check.atSynth(() => this.isKnownToPlus && this.keepWiringOpen());
  }

  public get restrictsInbound(): boolean {
    return this.inboundRestricted;
  }

  /** Notes a trigger's calls, in case the inbound direction is ever restricted. */
  public expectCalls(port: number, pods: PodSelection | undefined): void {
    this.callers.push({ port, peer: pods && fromConfig({ pods }) });
  }

  /** The function's pods, for the policies of cdk8s-plus. */
  public toPodSelectorConfig(): PodSelectorConfig {
    this.isKnownToPlus = true;
    const { namespace, selector } = this.pod;
    return {
      labelSelector: LabelSelector.of({ labels: { ...selector } }),
      namespaces: namespace === undefined ? undefined : { names: [namespace] },
    };
  }

  public allowFrom(peers: readonly AnyPeer[], port: number): void {
    this.inboundRestricted = true;
    this.callers.push(...this.resolve('allowFrom', peers).map((peer) => ({ port, peer })));
  }

  /** Lets in a function that may invoke this one, and restricts nothing. */
  public admit(caller: INetworkPeer): void {
    this.callers.push({ port: this.port(), peer: fromConfig(caller.toNetworkPeer()) });
  }

  /** Lets this function reach one that it may invoke, and restricts nothing. */
  public reach(callee: INetworkPeer): void {
    this.callees.push(fromConfig(callee.toNetworkPeer()));
  }

  private port(): number {
    return (this.scope as unknown as INetworkPeer).toNetworkPeer().ports![0];
  }

  public allowTo(peers: readonly AnyPeer[]): void {
    const resolved = this.resolve('allowTo', peers);
    if (resolved.some(({ proxied }) => proxied)) {
      this.check.fail(
        "`allowTo` has a function under Knative Serving, which is called through Serving's gateway. " +
          'Allow that instead, as with NetworkPeer.pods({ namespace: "kourier-system" }).',
      );
    }
    (this.destinations ??= []).push(...resolved);
  }

  /** `database.connections.allowFrom(fn)` also restricts the function, which would cut it off from DNS and its events. */
  private keepWiringOpen(): void {
    const directions = restrictedByPlus(this.scope, this.pod.namespace, this.pod.selector);
    if (directions.includes('Egress')) this.allowTo([]);
    if (!directions.includes('Ingress')) return;
    if (this.underServing) {
      this.check.fail(
        "A NetworkPolicy of cdk8s-plus restricts what may call this function, but under Scaling.knative() every call comes from Serving's proxies. " +
          'Remove one of the two.',
      );
    }
    this.inboundRestricted = true;
    this.resolve('allowFrom', []);
  }

  private resolve(prop: string, peers: readonly AnyPeer[]): Peer[] {
    this.policy ??= new ApiObject(this.scope, 'NetworkPolicy', {
      ...Kind.NETWORK_POLICY,
      metadata: { name: this.pod.name, labels: this.pod.labels },
      spec: Lazy.any({ produce: () => this.render() }),
    });
    return resolvePeers(this.check, prop, peers);
  }

  private render(): object {
    const eventing = this.pod.publications.grants.map(({ pods }) =>
      fromConfig({ pods: pods ?? { namespace: clusterOf(this.scope).eventingNamespace } }),
    );
    const outbound =
      this.destinations &&
      [...this.destinations, ...this.callees, ...eventing].map((peer) => ({
        to: peer.selectors(this.pod.namespace),
        ports: peer.ports(),
      }));
    const inbound = this.callers.map(({ port, peer }) => ({
      from: peer?.selectors(this.pod.namespace),
      ports: [tcp(port)],
    }));
    return {
      podSelector: { matchLabels: this.pod.selector },
      policyTypes: [...(this.inboundRestricted ? ['Ingress'] : []), ...(outbound ? ['Egress'] : [])],
      ingress: this.inboundRestricted && inbound.length > 0 ? distinct(inbound) : undefined,
      egress: outbound && [DNS, ...distinct(outbound)],
    };
  }
}

export function fromConfig(config: NetworkPeerConfig): Peer {
  return {
    selectors: (home) => [selectorOf(config, home)],
    ports: () => config.ports?.map(tcp),
    proxied: config.proxied,
  };
}

function selectorOf({ pods = {}, cidr }: NetworkPeerConfig, home: string | undefined): object {
  if (cidr !== undefined) return { ipBlock: { cidr } };
  const { namespace = home, labels } = pods;
  return {
    namespaceSelector: namespace === home ? undefined : { matchLabels: { [NAMESPACE_NAME_LABEL]: namespace } },
    podSelector: { matchLabels: labels && { ...labels } },
  };
}

export function resolvePeers(check: Checker, prop: string, peers: readonly AnyPeer[]): Peer[] {
  return peers.flatMap((peer) => {
    // A function is both kinds of peer, and ours says more about it.
    if (isPlusPeer(peer) && !('toNetworkPeer' in peer)) return fromPlusPeer(check, prop, peer);
    const expected = 'a list of functions and NetworkPeers, or of the workloads and other peers of cdk8s-plus';
    if (!check.implements(prop, peer, 'toNetworkPeer', expected)) return [];
    const config = checkOptions(check, 'NetworkPeerConfig', (peer as INetworkPeer).toNetworkPeer());
    return fromConfig(checkPeer(check, prop, config));
  });
}

export function tcp(port: number): object {
  return { port, protocol: 'TCP' };
}

function distinct(rules: readonly object[]): object[] {
  return [...new Map(rules.map((rule) => [JSON.stringify(rule), rule]))]
    .sort(([a], [b]) => compareText(a, b))
    .map(([, rule]) => rule);
}

function checkPeer(check: Checker, prop: string, peer: NetworkPeerConfig): NetworkPeerConfig {
  if (peer.pods === undefined) {
    const [, address = '', bits] = /^([^/]+)\/(\d{1,3})$/.exec(String(peer.cidr)) ?? [];
    if (!isIP(address) || Number(bits) > (isIP(address) === 4 ? 32 : 128)) {
      check.fail(
        `\`${prop}\` has the range ${show(peer.cidr)}, but needs one such as "203.0.113.0/24". A NetworkPolicy cannot name a host.`,
      );
    }
  }
  checkNamespace(check, `${prop}.namespace`, peer.pods?.namespace);
  checkSelector(check, `${prop}.labels`, peer.pods?.labels);
  if (peer.ports !== undefined) {
    // Kubernetes reads an empty list as every port.
    check
      .nonEmpty(`${prop}.ports`, peer.ports, 'port, or be left out')
      .forEach((port) => check.integer(`${prop}.ports`, port, { min: 1, max: 65_535 }));
  }
  return peer;
}
