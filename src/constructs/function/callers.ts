import { Construct } from 'constructs';
import { Front } from './front';
import { distinct, fromConfig, Peer, tcp } from './peers';
import { ListeningPorts } from './pod/ports';
import { grantLabel } from '../../contract/labels';
import { AddressHolders, ServiceName } from '../core/address-holders';
import { clusterOf } from '../core/cluster';
import { CallType, TargetContext } from '../core/target';

/**
 * Who gets in with no grant and no place in `allowFrom`: nobody, those that the app gave the address, or also every pod
 * of the namespace.
 */
export type Unlisted = 'nobody' | 'holders' | 'namespace';

interface Admission {
  /** Its number may change, when an image gets a sidecar. */
  readonly entrance: 'port' | 'publicPort';
  /** Anyone, when not set. */
  readonly peer?: Peer;
}

const OWN_NAMESPACE = [{ podSelector: {} }];

/** Who may connect to the pods of a function or a dispatcher: the `ingress` of its NetworkPolicy. */
export class Callers {
  private readonly admitted: Admission[] = [];

  constructor(
    private readonly scope: Construct,
    private readonly service: ServiceName,
    private readonly ports: ListeningPorts,
  ) {}

  public admit(peers: readonly Peer[]): void {
    this.admitted.push(...peers.map((peer) => ({ entrance: 'port' as const, peer })));
  }

  public admitTrigger({ callType, sender }: TargetContext): void {
    const { eventingNamespace, ingressNamespace } = clusterOf(this.scope);
    const isPublic = callType === CallType.HTTP;
    const namespace = isPublic ? ingressNamespace : eventingNamespace;
    const pods = sender ?? (namespace === undefined ? undefined : { namespace });
    this.admitted.push({
      entrance: isPublic ? 'publicPort' : 'port',
      peer: pods && fromConfig({ pods }),
    });
  }

  /** @param front Its waker may call both ports, and its relay's port is open to whom the image's is. */
  public render(unlisted: Unlisted, front?: Front): object[] {
    const { metricsPort } = front?.ports ?? this.ports;
    const portsFor = (port: number): number[] => [...new Set([port, this.counterpart(port, front?.ports)])];
    const waker = front && fromConfig({ pods: front.wakerPods });
    const fromWaker = waker ? [this.ports.port, this.ports.publicPort].map((port) => ({ port, peer: waker })) : [];
    return distinct([
      ...[...this.listed(unlisted), ...fromWaker].map(({ port, peer }) => this.rule(peer, portsFor(port))),
      ...(unlisted === 'namespace' ? [{ from: OWN_NAMESPACE }] : []),
      ...(metricsPort === undefined ? [] : [{ ports: [tcp(metricsPort)] }]),
    ]);
  }

  /** The same rules for the waker's ports that stand for these, so that the waker is no way round them. */
  public renderForWaker(unlisted: Unlisted, wakerPorts: ListeningPorts): object[] {
    const both = [...new Set([wakerPorts.port, wakerPorts.publicPort])];
    return distinct([
      ...this.listed(unlisted).map(({ port, peer }) => this.rule(peer, [this.counterpart(port, wakerPorts)])),
      ...(unlisted === 'namespace' ? [{ from: OWN_NAMESPACE, ports: both.map(tcp) }] : []),
    ]);
  }

  private counterpart(port: number, others: ListeningPorts = this.ports): number {
    return port === this.ports.port ? others.port : others.publicPort;
  }

  private rule(peer: Peer | undefined, ports: readonly number[]): object {
    return { from: peer?.selectors(this.service.namespace), ports: ports.map(tcp) };
  }

  private listed(unlisted: Unlisted): { port: number; peer?: Peer }[] {
    const { namespace: home } = this.service;
    const holders = AddressHolders.of(this.scope)
      .holdersOf(this.service)
      .filter(({ isGranted }) => isGranted || unlisted !== 'nobody');
    // A pod keeps its grant's label until it stops. So the rollout that removes a grant does not cut the old pods off.
    const labels = { [grantLabel(this.service.name, home)]: 'true' };
    const namespaces = new Set([
      home,
      ...holders.flatMap(({ pods, isGranted }) => (isGranted ? [pods.namespace] : [])),
    ]);
    const needARule = [
      ...holders.map(({ pods }) => pods),
      ...[...namespaces].map((namespace) => ({ namespace, labels })),
    ]
      .filter(({ namespace = home }) => unlisted !== 'namespace' || namespace !== home)
      .map((pods) => ({ entrance: 'port' as const, peer: fromConfig({ pods }) }));
    return [...this.admitted, ...needARule].map(({ entrance, peer }) => ({ port: this.ports[entrance], peer }));
  }
}
