import { ApiObject, Duration, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { PortName } from '../../contract/pod-layout';
import { RouteConfig } from '../../contract/runtime-config';
import { workflowPath } from '../../contract/workflow-api';
import { Checker } from '../core/checks/checker';
import { serviceUrl } from '../core/cluster';
import { fitName } from '../core/objects/names';
import { checkReachable, namespaceOf } from '../core/objects/references';
import { GuardedPaths } from '../core/routes/guarded-paths';
import { compareRoutes, toRouteConfig } from '../core/routes/route';
import { CallType, PodSelection, TargetConfig, TargetContext } from '../core/target';
import { Callers } from '../function/callers';
import { INetworkPeer, NetworkPeerConfig } from '../function/network-peer';
import { fromConfig } from '../function/peers';
import { Dispatcher } from '../jetstream/dispatcher';
import { workflowPortName } from '../jetstream/workflow-ports';

/** Above the nine seconds for which a dispatcher tries to store a run. */
const START_TIMEOUT = Duration.seconds(10);
const MAX_SERVICE_NAME_LENGTH = 63;

interface Owner {
  readonly name: string;
  readonly storedAs: string;
  readonly description: string;
}

/**
 * The way to one workflow's runs: a port of the dispatcher, with a Service and a NetworkPolicy. A policy sees only
 * ports, so on a shared one a grant would open every workflow and every hub.
 */
export class Entrance implements INetworkPeer {
  public readonly port: number;
  public readonly url: string;

  private readonly callers: Callers;
  private readonly guardedPaths: GuardedPaths;

  constructor(
    private readonly scope: Construct,
    private readonly dispatcher: Dispatcher,
    private readonly owner: Owner,
  ) {
    const { namespace, pods } = dispatcher;
    const name = fitName(`${owner.storedAs.replace('.', '-')}-runs`, MAX_SERVICE_NAME_LENGTH);
    const port = (this.port = dispatcher.workflowPorts.reserve(owner.storedAs));
    this.url = serviceUrl(scope, name, namespace) + workflowPath(owner.storedAs);
    this.callers = new Callers(scope, { name, namespace }, { port, publicPort: port });
    this.guardedPaths = new GuardedPaths(scope);

    const metadata = { name, namespace, labels: { [Label.WORKFLOW]: owner.name } };
    // By name, which leaves out a dispatcher that is older than the workflow.
    const ports = [{ name: PortName.INTERNAL, port: 80, targetPort: workflowPortName(port), protocol: 'TCP' }];
    new ApiObject(scope, 'RunsService', { ...Kind.SERVICE, metadata, spec: { selector: pods.labels, ports } });
    new ApiObject(scope, 'RunsNetworkPolicy', {
      ...Kind.NETWORK_POLICY,
      metadata,
      spec: {
        podSelector: { matchLabels: pods.labels },
        policyTypes: ['Ingress'],
        ingress: Lazy.any({ produce: () => this.callers.render('nobody') }),
      },
    });
  }

  /** The HTTP triggers that start runs, most specific first. */
  public get routes(): RouteConfig[] {
    const isOwn = (route: RouteConfig): boolean => 'workflow' in route && route.workflow === this.owner.storedAs;
    return this.dispatcher.routes.values.filter(isOwn).sort(compareRoutes);
  }

  public admit(pods: PodSelection): void {
    this.callers.admit([fromConfig({ pods })]);
  }

  public bindTarget(context: TargetContext): TargetConfig {
    const { dispatcher, url } = this;
    const { storedAs, description } = this.owner;
    const { scope: caller, callType, route, triggerName, sender } = context;
    const check = new Checker(caller);
    checkReachable(check, namespaceOf(caller), namespaceOf(this.scope), description);
    if (callType === CallType.HTTP) {
      const config = toRouteConfig(check, triggerName ?? caller.node.id, route ?? {}, dispatcher.namespace);
      dispatcher.callers.admitTrigger(context);
      dispatcher.addRoute(caller, { ...config, workflow: storedAs });
      this.guardedPaths.add(caller, config, route);
    } else if (sender !== dispatcher.pods) {
      // The dispatcher starts the runs of its own triggers with no call.
      this.callers.admitTrigger(context);
    }
    return { description, url, backends: [dispatcher.httpBackend], timeout: START_TIMEOUT };
  }

  public toNetworkPeer(): NetworkPeerConfig {
    return { pods: this.dispatcher.pods, ports: [this.port] };
  }
}
