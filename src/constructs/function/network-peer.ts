import { PodSelection } from '../core/target';

/**
 * The other end of a connection that a NetworkPolicy allows.
 */
export interface INetworkPeer {
  /**
   * Returns the pods or addresses that this peer stands for.
   */
  toNetworkPeer(): NetworkPeerConfig;
}

/**
 * What a peer stands for: either pods or a range of IP addresses.
 */
export interface NetworkPeerConfig {
  /**
   * The peer's pods, in this cluster.
   *
   * @default - `cidr` is set
   */
  readonly pods?: PodSelection;

  /**
   * The peer's IP addresses, such as `203.0.113.0/24`.
   *
   * @default - `pods` is set
   */
  readonly cidr?: string;

  /**
   * The TCP ports that `allowTo` opens. For pods, give the pods' ports, and not those of their Service.
   *
   * @default - all ports and protocols
   */
  readonly ports?: number[];

  /**
   * Whether connections reach the peer through a proxy. A rule for the peer's own pods would then allow nothing.
   *
   * @default false
   */
  readonly proxied?: boolean;
}

/**
 * Selects pods or IP addresses for `allowFrom` and `allowTo`.
 *
 * You can also pass a function, or a workload of cdk8s-plus, straight to those.
 */
export class NetworkPeer implements INetworkPeer {
  /**
   * Selects pods by namespace, by labels, or by both.
   *
   * @param selection Which pods.
   * @param ports For `allowTo`: their TCP ports. All, when left out.
   */
  public static pods(selection: PodSelection, ports?: number[]): NetworkPeer {
    return new NetworkPeer({ pods: selection, ports });
  }

  /**
   * Selects a range of IPv4 or IPv6 addresses.
   *
   * @param cidr The range, such as `203.0.113.0/24`.
   * @param ports For `allowTo`: their TCP ports. All, when left out.
   */
  public static cidr(cidr: string, ports?: number[]): NetworkPeer {
    return new NetworkPeer({ cidr, ports });
  }

  private constructor(private readonly config: NetworkPeerConfig) {}

  public toNetworkPeer(): NetworkPeerConfig {
    return this.config;
  }
}
