import { ApiObject, JsonPatch } from 'cdk8s';
import {
  EnvValue,
  INetworkPolicyPeer,
  IPodSelector,
  IServiceAccount,
  ISubject,
  NetworkPolicyPeerConfig,
  PodSelectorConfig,
  SubjectConfiguration,
} from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { INetworkPeer, NetworkPeerConfig } from './network-peer';
import { NetworkRules } from './network-policy';
import { Grant } from './pod/aliases';
import { Pod } from './pod/pod';
import { Endpoint } from '../../contract/topology';
import { endpointOf } from '../core/destination';
import { Flow } from '../core/events/flow';
import { IPublisher, PublishGrant } from '../core/events/publisher';
import { ITarget, ObjectReference, TargetConfig, TargetContext } from '../core/target';

/**
 * What `Function`, `JobFunction` and `Workflow` have in common. It is not for extending.
 *
 * A function can be given to the grants of cdk8s-plus, as in `secret.permissions.grantRead(fn)`.
 * It is also a peer and a pod selector there, as in `database.connections.allowFrom(fn)`.
 */
export abstract class FunctionBase
  extends Construct
  implements ITarget, IPublisher, INetworkPeer, ISubject, INetworkPolicyPeer, IPodSelector
{
  /** @internal */
  protected abstract readonly _pod: Pod;
  /** @internal */
  protected abstract readonly _network: NetworkRules;
  /** @internal */
  protected abstract readonly _ref: ObjectReference;

  /**
   * The name of the function's Kubernetes objects.
   */
  public get name(): string {
    return this._pod.name;
  }

  /**
   * The ServiceAccount that the function runs as.
   */
  public get serviceAccount(): IServiceAccount {
    return this._pod.serviceAccount;
  }

  /**
   * The ConfigMap that holds the function's code. Not set if the code is in an image.
   */
  public get codeConfigMap(): ApiObject | undefined {
    return this._pod.program.configMap;
  }

  /**
   * The function's NetworkPolicy. A job function, or a function under Knative Serving, has one only with `allowTo`.
   */
  public get networkPolicy(): ApiObject | undefined {
    return this._network.policy;
  }

  /**
   * Sets an environment variable, as the `env` prop does.
   */
  public addEnv(name: string, value: string | EnvValue): void {
    this._pod.addEnv(name, value);
  }

  /**
   * Patches the pod spec, to set a field that no prop covers.
   *
   * Paths start at the pod spec. The function's container is `/containers/0`.
   */
  public addPodSpecPatch(...patches: JsonPatch[]): void {
    this._pod.addPatches(patches);
  }

  /**
   * Restricts the function's outgoing connections, as the `allowTo` prop does. Each call adds peers.
   */
  public allowTo(...peers: (INetworkPeer | INetworkPolicyPeer)[]): void {
    this._network.allowTo(peers);
  }

  public bindPublisher(grant: PublishGrant): void {
    this._pod.publications.addFrom(this._endpoint(), grant);
    if (grant.pods !== undefined) this._pod.holdGranted(grant.url);
  }

  /**
   * Returns whether the grant is valid.
   *
   * @param through The pods that answer at the grant's address. A job has none.
   * @internal
   */
  public _bindCaller(callee: FunctionBase, grant: Grant, through?: INetworkPeer): boolean {
    if (!this._pod.callees.add(grant)) return false;
    this._pod.holdGranted(grant.url);
    if (through) this._network.reach(through);
    Flow.of(this).addInvocation({ scope: this, from: this._endpoint(), to: callee._endpoint() });
    return true;
  }

  /** @internal */
  public _endpoint(): Endpoint {
    return endpointOf({ ref: this._ref });
  }

  public toSubjectConfiguration(): SubjectConfiguration {
    return { apiGroup: '', kind: 'ServiceAccount', name: this.serviceAccount.name, namespace: this._pod.namespace };
  }

  public toNetworkPolicyPeerConfig(): NetworkPolicyPeerConfig {
    return { podSelector: this.toPodSelectorConfig() };
  }

  public toPodSelector(): IPodSelector | undefined {
    return this;
  }

  public toPodSelectorConfig(): PodSelectorConfig {
    return this._network.toPodSelectorConfig();
  }

  public abstract bindTarget(context: TargetContext): TargetConfig;

  public abstract toNetworkPeer(): NetworkPeerConfig;
}
