import { isIP } from 'node:net';
import { INetworkPolicyPeer } from 'cdk8s-plus-27';
import { INetworkPeer, NetworkPeerConfig } from './network-peer';
import { fromPlusPeer, isPlusPeer, NAMESPACE_NAME_LABEL, RenderedPeer } from './plus-peers';
import { compareText } from '../../rules/text';
import { Checker, show } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { checkSelector } from '../core/objects/metadata';
import { checkNamespace } from '../core/objects/names';

// Checks the peers that a user names, and renders them for the rules of a NetworkPolicy.

export type AnyPeer = INetworkPeer | INetworkPolicyPeer;

export interface Peer extends RenderedPeer {
  readonly proxied?: boolean;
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
    const given = (peer as INetworkPeer).toNetworkPeer();
    const config = checkPeer(check, prop, checkOptions(check, 'NetworkPeerConfig', given));
    // An image's port changes when it gets a sidecar.
    return { ...fromConfig(config), ports: () => config.ports && given.ports!.map(tcp) };
  });
}

export function tcp(port: number): object {
  return { port, protocol: 'TCP' };
}

export function distinct(rules: readonly object[]): object[] {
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
