import { ApiObject, Duration, Size } from 'cdk8s';
import { INetworkPolicyPeer } from 'cdk8s-plus-27';
import { Construct } from 'constructs';
import { CommonFunctionProps } from './common-props';
import { resolveProps } from './defaults/resolve-props';
import { FunctionBase } from './function-base';
import { BATCH_STYLES, HandlerStyle } from './handler-style';
import { LambdaOptions } from './lambda-options';
import { INetworkPeer, NetworkPeerConfig } from './network-peer';
import { NetworkRules } from './network-policy';
import { InvokeOptions } from './pod/callees';
import { Spread } from './pod/placement';
import { Pod } from './pod/pod';
import { ProbeOptions } from './pod/probes';
import { RecordingOptions } from './recording';
import { Scaling } from './scaling/scaling';
import { Workload } from './scaling/workload';
import { Server } from './server';
import { AddressHolders } from '../core/address-holders';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { clusterOf, serviceUrl } from '../core/cluster';
import { endpointOf } from '../core/destination';
import { Flow } from '../core/events/flow';
import { resolveName } from '../core/objects/names';
import { functionBackends } from '../core/routes/function-backend';
import { GuardedPaths } from '../core/routes/guarded-paths';
import { toRouteConfig } from '../core/routes/route';
import { CallType, ObjectReference, TargetConfig, TargetContext } from '../core/target';

/**
 * Props for `Function`.
 */
export interface FunctionProps extends CommonFunctionProps {
  /**
   * Runs a web app, or a handler written for another platform, unchanged. Not allowed with `Code.fromImage`.
   *
   * @default - `handler(event, context)`, as this library defines it
   */
  readonly handlerStyle?: HandlerStyle;

  /**
   * Options for `HandlerStyle.LAMBDA`.
   *
   * @default - up to 8 processes in a pod, and the events of API Gateway's HTTP APIs
   */
  readonly lambda?: LambdaOptions;

  /**
   * How the number of pods is chosen.
   *
   * @default Scaling.autoscaled()
   */
  readonly scaling?: Scaling;

  /**
   * How long a call may take before the caller gets 504. From 1 ms to 24 hours, or to 10 minutes under Knative Serving.
   *
   * A stopping pod also gets this long to finish its calls. For an image with no `runtimeSidecar`, only a proxy
   * can enforce the timeout, such as the cluster's `ingressController`.
   *
   * @default Duration.seconds(30)
   */
  readonly timeout?: Duration;

  /**
   * The largest request body to accept. A larger one gets 413. An image needs a `runtimeSidecar` for this.
   *
   * @default Size.mebibytes(6)
   */
  readonly maxBodySize?: Size;

  /**
   * How many calls one pod handles at once. Further calls get 429.
   *
   * Under Knative Serving they wait instead, and the limit may be at most 1,000. Elsewhere, an image needs a
   * `runtimeSidecar` for this.
   *
   * @default - 100 for Python and Lambda handlers, 32 for commands and scripts, and otherwise 1000
   */
  readonly maxConcurrency?: number;

  /**
   * Turns what the handler returns for an event into a reply event of this type.
   *
   * With `Code.fromImage`, this only declares the type that the image replies with.
   *
   * @default - events get no reply
   */
  readonly replyType?: string;

  /**
   * Writes calls to the log, for `cdk8s-fn records` and `cdk8s-fn replay`. `{}` records every call. Not allowed with
   * `Code.fromImage`.
   *
   * Request and response bodies are not redacted. Whoever reads or collects the logs sees any passwords or personal
   * data in them. Only headers and query parameters are redacted.
   *
   * @default - nothing is recorded
   */
  readonly recording?: RecordingOptions;

  /**
   * The settings of the function's readiness, liveness and startup probes.
   *
   * @default - the runtime's own checks, or an image's `healthPath`
   */
  readonly probes?: ProbeOptions;

  /**
   * How to spread the function's pods over zones or nodes.
   *
   * @default - as the scheduler sees fit
   */
  readonly spread?: Spread[];

  /**
   * Who may call the function from inside the cluster, besides its triggers and those with `grantInvoke`.
   *
   * An empty list allows nothing else.
   *
   * @default - functions that have its `url` in a variable and, unless a route has `auth`, every pod of its namespace
   */
  readonly allowFrom?: (INetworkPeer | INetworkPolicyPeer)[];
}

/**
 * Runs code that answers HTTP requests and events, behind a Service on port 80.
 *
 * @see /docs/functions.md
 * @example
 * new Function(chart, 'prices', {
 *   code: Code.fromAsset('functions/prices.ts'),
 *   runtime: Runtime.NODE_24,
 *   env: { CURRENCY: 'EUR' },
 * });
 */
export class Function extends FunctionBase {
  /**
   * The function's Deployment, or its Knative Service.
   */
  public readonly workload: ApiObject;

  /**
   * The function's Service. Not set under Knative Serving, which creates its own.
   */
  public readonly service?: ApiObject;

  /**
   * The function's HorizontalPodAutoscaler or ScaledObject, if it has one.
   */
  public readonly autoscaler?: ApiObject;

  /**
   * The function's PodDisruptionBudget. Set only if at least two pods always run.
   */
  public readonly disruptionBudget?: ApiObject;

  /** @internal */
  protected readonly _pod: Pod;
  /** @internal */
  protected readonly _network: NetworkRules;
  /** @internal */
  protected readonly _ref: ObjectReference;

  private readonly check = new Checker(this);
  private readonly description: string;
  private readonly server: Server;
  private readonly guardedPaths: GuardedPaths;
  private readonly callTypes = new Set<CallType>();
  private isInvoked = false;

  constructor(scope: Construct, id: string, props: FunctionProps) {
    super(scope, id);
    props = resolveProps(this, 'FunctionProps', props);
    const name = resolveName(this, props.name);
    const scalingIsValid =
      props.scaling && this.check.implements('scaling', props.scaling, '_bind', 'a Scaling, such as Scaling.fixed(2)');
    const scaling = scalingIsValid ? props.scaling! : Scaling.autoscaled();
    this.description = `function "${name}"`;
    this._pod = new Pod(this, props, { name, isJob: false, underServing: scaling._front === 'serving' });
    this.server = new Server(this, this._pod, props, scaling._front);
    this.guardedPaths = new GuardedPaths(this, props.handlerStyle);
    this._network = new NetworkRules(this, this._pod, this.server);

    const { _pod: pod, _network: network, server } = this;
    const objects = scaling._bind({ scope: this, pod, server, network, annotations: props.annotations });
    this.workload = this.node.defaultChild = objects.workload;
    this.service = objects.service;
    this.autoscaler = objects.autoscaler;
    this.disruptionBudget = objects.disruptionBudget;
    this._ref = {
      apiVersion: (objects.service ?? objects.workload).apiVersion,
      kind: 'Service',
      name,
      namespace: this._pod.namespace,
    };

    this.describeToProxies();
    if (props.allowFrom !== undefined) this.allowFrom(...props.allowFrom);
    if (props.allowTo !== undefined) this.allowTo(...props.allowTo);
    const replyType = props.replyType ?? (this.server.traits.choosesReplyType ? undefined : false);
    Flow.of(this).addNode(endpointOf({ ref: this._ref }), {
      description: this.description,
      replyType,
      maxBodyBytes: this.server.limits.maxBodyBytes,
      refusesBatches: props.handlerStyle !== undefined && !BATCH_STYLES.includes(props.handlerStyle),
      sleeps: objects.sleeps,
    });
    this.check.atSynth(() => this.checkCallers(objects));
  }

  /**
   * The function's address inside the cluster. To call it from another function, use `grantInvoke` instead.
   */
  public get url(): string {
    if (this._pod.namespace !== undefined) {
      return serviceUrl(this, this.name, this._pod.namespace);
    }
    if (this.server.proxied) {
      this.check.fail(
        '`url` is used, but Knative Serving routes by a host name that has the namespace in it. Give the chart a `namespace`.',
      );
    }
    return `http://${this.name}`;
  }

  /**
   * Restricts the function's callers, as the `allowFrom` prop does. Each call adds peers.
   */
  public allowFrom(...peers: (INetworkPeer | INetworkPolicyPeer)[]): void {
    if (this.server.proxied) {
      this.check.fail(
        "`allowFrom` cannot work under Scaling.knative(), where every call comes from Serving's proxies. Remove one of the two.",
      );
    }
    this._network.allowFrom(peers);
  }

  /**
   * Lets another function call this one with `context.invoke`, or a workflow with `workflow.invoke`. It opens both
   * NetworkPolicies to those calls.
   *
   * An image or a script gets the address in the variable `CDK8S_FN_INVOKE_ALIAS`. The calls skip this function's
   * routes and their `auth`.
   */
  public grantInvoke(caller: FunctionBase, options: InvokeOptions = {}): void {
    if (!this.check.implements('grantInvoke()', caller, '_bindCaller', 'given a Function, JobFunction or Workflow')) {
      return;
    }
    const { alias = this.node.id } = checkOptions(new Checker(caller), 'InvokeOptions', options);
    this.isInvoked = true;
    caller._bindCaller(this, { alias, url: serviceUrl(this, this.name, this._pod.namespace), ref: this._ref }, this);
  }

  public bindTarget(context: TargetContext): TargetConfig {
    const { scope, callType, route, triggerName } = context;
    const { server } = this;
    this.callTypes.add(callType);
    if (callType === CallType.HTTP) {
      const config = toRouteConfig(new Checker(scope), triggerName ?? scope.node.id, route ?? {}, this._pod.namespace);
      server.addRoute(config);
      this.describeToProxies();
      this.guardedPaths.add(scope, config, route);
    }
    this._network.callers?.admitTrigger(context);
    return {
      description: this.description,
      ref: this._ref,
      url: serviceUrl(this, this.name, this._pod.namespace),
      backends: [
        {
          service: this._ref,
          // A later route with `auth` gives an image its sidecar, which this route must then pass too.
          get port(): number {
            return server.publicServicePort;
          },
          enforcesRoute: server.traits.enforcesSettings,
        },
      ],
      timeout: Duration.seconds(server.answerSeconds),
    };
  }

  public toNetworkPeer(): NetworkPeerConfig {
    const { server } = this;
    return {
      pods: { namespace: this._pod.namespace, labels: this._pod.selector },
      get ports(): number[] {
        return [...new Set([server.port, (server.front?.ports ?? server).port])];
      },
      proxied: server.proxied,
    };
  }

  private describeToProxies(): void {
    const { service, server } = this;
    if (service === undefined) return;
    functionBackends.set(this._ref, {
      ...server.limits,
      scope: this,
      service,
      labels: this._pod.labels,
      healthPath: server.traits.healthPath,
      expectProxy: (timing) => server.timing.expectProxy(timing),
    });
  }

  private checkNoClusterCaller(): void {
    const [holder] = AddressHolders.of(this).holdersOf(this._pod);
    if (holder === undefined && this.callTypes.size === 1) return;
    this.check.fail(
      `It has a route with \`auth\`, and is also called by ${holder?.scope.node.path ?? 'a trigger that is no route'}. ` +
        "Under Scaling.knative() every call comes from Serving's proxies, so any pod could make such a call and skip `auth`. " +
        'Use one function for the route and one for the other calls, or use another Scaling.',
    );
  }

  private checkCallers({ sleeps }: Workload): void {
    const isPublic = this.callTypes.has(CallType.HTTP);
    if (this.server.proxied && this.server.isGuarded) this.checkNoClusterCaller();
    if (isPublic && this.server.traits.publicPort === undefined) {
      if (this._network.listsCallers && clusterOf(this).ingressNamespace === undefined) {
        this.check.fail(
          '`allowFrom` must let the HTTP trigger in, and an image has only one port, which would then be open to all. ' +
            'Say where the ingress controller runs, with Cluster.configure(scope, { ingressNamespace }).',
        );
      }
      if (this.callTypes.size > 1 && !this.server.acceptsPublicEvents) {
        this.check.fail(
          'This image takes events and requests from outside on one port, so a stranger can send it something that looks like an event. ' +
            'Give it a `runtimeSidecar`, or use one function for each. If the image checks who calls, give its HTTP triggers `acceptEvents: true`.',
        );
      }
    }
    if (sleeps && (isPublic || this.isInvoked || this.callTypes.has(CallType.SCHEDULE))) {
      this.check.fail(
        'KEDA may scale this function to zero, and a call does not wake it, so its HTTP or schedule trigger, or a ' +
          '`context.invoke`, then fails. Set `scaling.min` to 1, or use Scaling.onDemand().',
      );
    }
  }
}
