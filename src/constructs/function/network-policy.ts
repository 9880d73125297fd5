import { ApiObject, Lazy } from 'cdk8s';
import { LabelSelector, PodSelectorConfig } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { Callers, Unlisted } from './callers';
import { INetworkPeer } from './network-peer';
import { AnyPeer, distinct, fromConfig, Peer, resolvePeers } from './peers';
import { restrictedByPlus } from './plus-peers';
import { Pod } from './pod/pod';
import { Server } from './server';
import { Kind } from '../../contract/kinds';
import { WAKER_PORT } from '../../contract/waker';
import { Checker } from '../core/checks/checker';
import { clusterOf } from '../core/cluster';

/** To any address: node-local caches answer outside the DNS pods, and OpenShift's pods listen on 5353. */
const DNS = { ports: [53, 5353].flatMap((port) => ['UDP', 'TCP'].map((protocol) => ({ port, protocol }))) };

/** By their functions. */
const servers = new WeakMap<object, Server>();

/** The NetworkPolicy of a function or a job function. It always lets the function's own wiring through. */
export class NetworkRules {
  public policy?: ApiObject;
  /** Not set for a job, which has no port, or under Knative Serving, whose proxies hide who calls. */
  public readonly callers?: Callers;
  /** Whether the app lists the callers, in place of the default ones. */
  public listsCallers = false;

  private readonly check: Checker;
  private readonly callees: Peer[] = [];
  private destinations?: Peer[];
  private isKnownToPlus = false;

  constructor(
    private readonly scope: Construct,
    private readonly pod: Pod,
    private readonly server?: Server,
  ) {
    this.check = new Checker(scope);
    this.check.atSynth(() => this.isKnownToPlus && this.keepWiringOpen());
    if (server?.proxied === false) {
      this.callers = new Callers(scope, pod, server);
      servers.set(scope, server);
      this.create();
    }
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

  public allowFrom(peers: readonly AnyPeer[]): void {
    this.listsCallers = true;
    this.callers?.admit(resolvePeers(this.check, 'allowFrom', peers));
  }

  /** Lets this function reach one that it may invoke, and restricts nothing. */
  public reach(callee: INetworkPeer): void {
    this.callees.push(fromConfig(callee.toNetworkPeer()), ...wakerOf(callee));
  }

  public allowTo(peers: readonly AnyPeer[]): void {
    const resolved = resolvePeers(this.check, 'allowTo', peers);
    if (resolved.some(({ proxied }) => proxied)) {
      this.check.fail(
        "`allowTo` has a function under Knative Serving, which is called through Serving's gateway. " +
          'Allow that instead, as with NetworkPeer.pods({ namespace: "kourier-system" }).',
      );
    }
    (this.destinations ??= []).push(...resolved, ...peers.flatMap(wakerOf));
    this.create();
  }

  /** The `ingress` of the policy for the waker's ports that stand for this function's. */
  public renderWakerIngress(): object[] {
    return this.callers!.renderForWaker(this.unlisted, this.server!.front!.wakerPorts);
  }

  /** The internal port has no `auth`, so every pod that reaches it would pass a route's guard. */
  private get unlisted(): Unlisted {
    return this.listsCallers ? 'nobody' : this.server?.isGuarded ? 'holders' : 'namespace';
  }

  /** `database.connections.allowFrom(fn)` also restricts the function, which would cut it off from DNS and its events. */
  private keepWiringOpen(): void {
    const directions = restrictedByPlus(this.scope, this.pod.namespace, this.pod.selector);
    if (directions.includes('Egress')) this.allowTo([]);
    if (!directions.includes('Ingress')) return;
    if (this.server?.proxied) {
      this.check.fail(
        "A NetworkPolicy of cdk8s-plus restricts what may call this function, but under Scaling.knative() every call comes from Serving's proxies. " +
          'Remove one of the two.',
      );
    }
    if (this.server?.front) {
      this.check.fail(
        'A NetworkPolicy of cdk8s-plus lets pods call this function, but not the waker that takes its calls under Scaling.onDemand(). ' +
          "Name those pods in the function's `allowFrom` instead.",
      );
    }
    this.allowFrom([]);
  }

  private create(): void {
    this.policy ??= new ApiObject(this.scope, 'NetworkPolicy', {
      ...Kind.NETWORK_POLICY,
      metadata: { name: this.pod.name, labels: this.pod.labels },
      spec: Lazy.any({ produce: () => this.render() }),
    });
  }

  private render(): object {
    const eventing = this.pod.publications.grants.map(({ pods }) =>
      fromConfig({ pods: pods ?? { namespace: clusterOf(this.scope).eventingNamespace } }),
    );
    const front = this.server?.front;
    const announcements = front ? [fromConfig({ pods: front.wakerPods, ports: [WAKER_PORT] })] : [];
    const outbound =
      this.destinations &&
      [...this.destinations, ...this.callees, ...eventing, ...announcements].map((peer) => ({
        to: peer.selectors(this.pod.namespace),
        ports: peer.ports(),
      }));
    const inbound = this.callers?.render(this.unlisted, front);
    return {
      podSelector: { matchLabels: this.pod.selector },
      policyTypes: [...(inbound ? ['Ingress'] : []), ...(outbound ? ['Egress'] : [])],
      ingress: inbound,
      egress: outbound && [DNS, ...distinct(outbound)],
    };
  }
}

/** Who takes the calls to a peer while that is a sleeping function. */
function wakerOf(peer: object): Peer[] {
  const front = servers.get(peer)?.front;
  return front ? [fromConfig({ pods: front.wakerPods, ports: [front.wakerPorts.port] })] : [];
}
