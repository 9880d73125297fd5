import { Construct } from 'constructs';
import { distinct, fromConfig, Peer, tcp } from './peers';
import { ListeningPorts } from './pod/ports';
import { grantLabel } from '../../contract/labels';
import { AddressHolders, ServiceName } from '../core/address-holders';
import { clusterOf } from '../core/cluster';
import { CallType, TargetContext } from '../core/target';

/** Who may connect to the pods of a function or a dispatcher: the `ingress` of its NetworkPolicy. */
export class Callers {
  private readonly admitted: Array<{ readonly port: number; readonly peer?: Peer }> = [];

  constructor(
    private readonly scope: Construct,
    private readonly service: ServiceName,
    private readonly ports: ListeningPorts,
  ) {}

  public admit(peers: readonly Peer[]): void {
    this.admitted.push(...peers.map((peer) => ({ port: this.ports.port, peer })));
  }

  public admitTrigger({ callType, sender }: TargetContext): void {
    const { eventingNamespace, ingressNamespace } = clusterOf(this.scope);
    const isPublic = callType === CallType.HTTP;
    const namespace = isPublic ? ingressNamespace : eventingNamespace;
    const pods = sender ?? (namespace === undefined ? undefined : { namespace });
    this.admitted.push({
      port: isPublic ? this.ports.publicPort : this.ports.port,
      peer: pods && fromConfig({ pods }),
    });
  }

  /**
   * @param unlisted Who gets in with no grant and no place in `allowFrom`: nobody, those that the app gave the address,
   * or also every pod of the namespace.
   */
  public render(unlisted: 'nobody' | 'holders' | 'namespace'): object[] {
    const { namespace: home } = this.service;
    const { port, metricsPort } = this.ports;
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
      .map((pods) => ({ port, peer: fromConfig({ pods }) }));
    return distinct([
      ...[...this.admitted, ...needARule].map((one) => ({ from: one.peer?.selectors(home), ports: [tcp(one.port)] })),
      ...(unlisted === 'namespace' ? [{ from: [{ podSelector: {} }] }] : []),
      ...(metricsPort === undefined ? [] : [{ ports: [tcp(metricsPort)] }]),
    ]);
  }
}
