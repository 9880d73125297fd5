import { ApiObject } from 'cdk8s';
import { Construct } from 'constructs';
import { Entrance } from './entrance';
import { WorkflowProps } from './workflow-props';
import { WorkflowQueues } from './workflow-queues';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { Flow } from '../core/events/flow';
import { unlessEmpty } from '../core/objects/metadata';
import { resolveName } from '../core/objects/names';
import { checkReachable } from '../core/objects/references';
import { CallType, ObjectReference, TargetConfig, TargetContext } from '../core/target';
import { resolveProps } from '../function/defaults/resolve-props';
import { FunctionBase } from '../function/function-base';
import { INetworkPeer, NetworkPeerConfig } from '../function/network-peer';
import { NetworkRules } from '../function/network-policy';
import { Grant } from '../function/pod/aliases';
import { InvokeOptions } from '../function/pod/callees';
import { Pod } from '../function/pod/pod';
import { Scaling } from '../function/scaling/scaling';
import { Server } from '../function/server';
import { OWN_API_VERSION } from '../jetstream/backend';
import { backendOf } from '../jetstream/backend-of';
import { chartJetStream, defaultJetStream } from '../jetstream/default-server';
import { Dispatcher } from '../jetstream/dispatcher';

const DEFAULT_RETENTION_SECONDS = 7 * 86_400;

/**
 * Runs code that can wait for days, and goes on where it was after a crash or a redeploy. Each request or event starts
 * one run.
 *
 * A `JetStream` keeps the runs. The chart gets one if it has none.
 *
 * @see /docs/workflows.md
 * @example
 * const review = new Workflow(chart, 'review', { code, runtime, scaling: Scaling.onDemand() });
 * invoice.grantInvoke(review);
 * review.grantInvoke(checkout);
 */
export class Workflow extends FunctionBase {
  /**
   * The Deployment that runs the workflow's code.
   */
  public readonly workload: ApiObject;

  /**
   * The workflow's HorizontalPodAutoscaler or ScaledObject, if it has one.
   */
  public readonly autoscaler?: ApiObject;

  /**
   * The workflow's PodDisruptionBudget. Set only if at least two pods always run.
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
  private readonly storedAs: string;
  private readonly dispatcher: Dispatcher;
  private readonly entrance: Entrance;
  private readonly queues: WorkflowQueues;

  constructor(scope: Construct, id: string, props: WorkflowProps) {
    super(scope, id);
    const { check } = this;
    props = resolveProps(this, 'WorkflowProps', props);
    const name = resolveName(this, props.name);
    const description = (this.description = `workflow "${name}"`);
    const version = check.integer('version', props.version ?? 1, { min: 1 });
    const keptSeconds = check.seconds('keepFinishedFor', props.keepFinishedFor, { min: 60 });
    const maxConcurrency = check.integer('maxConcurrency', props.maxConcurrency, { min: 1, max: 10_000 });
    const scaling = checkScaling(check, props.scaling);

    const pod = (this._pod = new Pod(this, props, { name, isJob: false, isWorkflow: true }));
    const { timeout, probes, spread, envFrom, annotations } = props;
    const server = new Server(this, pod, { timeout, probes, spread, envFrom }, scaling._front);
    const network = (this._network = new NetworkRules(this, pod, server));
    const objects = scaling._bind({ scope: this, pod, server, network, annotations });
    this.workload = this.node.defaultChild = objects.workload;
    this.autoscaler = objects.autoscaler;
    this.disruptionBudget = objects.disruptionBudget;
    this._ref = { apiVersion: OWN_API_VERSION, kind: 'Workflow', name, namespace: pod.namespace };
    checkLanguage(check, pod);
    if (objects.sleeps && !objects.followsBacklog) {
      check.fail(
        'KEDA may scale this workflow to zero, and a run does not wake it. ' +
          'Use Scaling.onDemand() or Scaling.onBacklog(), or set `scaling.min` to 1.',
      );
    }

    const backend =
      (props.jetStream && backendOf(check, 'jetStream', props.jetStream)) ??
      backendOf(check, 'Eventing.jetStream()', defaultJetStream(this)) ??
      chartJetStream(this)._backend();
    const dispatcher = (this.dispatcher = backend.dispatcher);
    checkReachable(check, pod.namespace, dispatcher.namespace, `JetStream "${dispatcher.name}"`);
    checkReachable(check, dispatcher.namespace, pod.namespace, description);
    const storedAs = (this.storedAs = backend.queueName(this, name));
    const entrance = (this.entrance = new Entrance(this, dispatcher, { name, storedAs, description }));
    const queues = (this.queues = new WorkflowQueues(this, backend, name));
    const turns = queues.addTurns(description, server.answerSeconds, maxConcurrency);
    const { url, port } = entrance;
    const retentionMs = (keptSeconds ?? DEFAULT_RETENTION_SECONDS) * 1000;
    dispatcher.workflows.add(this, {
      url,
      config: () => ({ name: storedAs, version, retentionMs, port, turns, invokes: queues.invokes }),
    });
    pod.runWorkflow({ version }, () => ({
      dispatcher: backend.ref,
      storedAs,
      url,
      routes: unlessEmpty(entrance.routes),
    }));

    // Whoever reached the pods could have them run steps, with a journal of its own making.
    network.allowFrom([]);
    network.callers!.admitTrigger({ scope: this, callType: CallType.EVENT, sender: dispatcher.pods });
    network.reach(entrance);
    entrance.admit({ namespace: pod.namespace, labels: pod.selector });
    if (props.allowTo !== undefined) this.allowTo(...props.allowTo);
    Flow.of(this).addNode(this._endpoint(), { description, replyType: false });
  }

  /**
   * Lets a function start, signal, read and cancel this workflow's runs, with `context.workflow`. Lets a workflow start
   * them as children, with `workflow.invoke`.
   *
   * An image or a script gets the address in the variable `CDK8S_FN_INVOKE_ALIAS`.
   */
  public grantInvoke(caller: FunctionBase, options: InvokeOptions = {}): void {
    const expected = 'given a Function, JobFunction or Workflow';
    if (!this.check.implements('grantInvoke()', caller, '_bindCaller', expected)) return;
    const { alias = this.node.id } = checkOptions(new Checker(caller), 'InvokeOptions', options);
    caller._bindCaller(this, { alias, url: this.entrance.url, ref: this._ref }, this.entrance);
  }

  public bindTarget(context: TargetContext): TargetConfig {
    return this.entrance.bindTarget(context);
  }

  public toNetworkPeer(): NetworkPeerConfig {
    return { pods: { namespace: this._pod.namespace, labels: this._pod.selector } };
  }

  /** @internal */
  public override _bindCaller(callee: FunctionBase, grant: Grant, through?: INetworkPeer): boolean {
    if (!super._bindCaller(callee, grant, through)) return false;
    if (!(callee instanceof Workflow)) {
      this.queues.addCall(grant.alias, callee, grant.ref);
    } else if (callee.dispatcher === this.dispatcher) {
      this.queues.addChild(grant.alias, callee.storedAs);
    } else {
      this.check.fail(
        `Its runs are kept by the JetStream "${this.dispatcher.name}", and those of its child, the ${callee.description}, ` +
          `by "${callee.dispatcher.name}". Give both the same \`jetStream\`.`,
      );
    }
    return true;
  }
}

function checkScaling(check: Checker, scaling: Scaling | undefined): Scaling {
  if (scaling && check.implements('scaling', scaling, '_bind', 'a Scaling, such as Scaling.onDemand()')) {
    if (scaling._front !== 'serving') return scaling;
    check.fail(
      'Under Scaling.knative() any pod could call the workflow, and so run its steps. Use Scaling.onDemand().',
    );
  }
  return Scaling.autoscaled();
}

function checkLanguage(check: Checker, { program: { kind, host } }: Pod): void {
  if (kind === host) return;
  check.fail(
    "A workflow's code must be in Node or Python, whose runtimes replay it. " +
      'Put other code in a Function or JobFunction, and call that with `workflow.invoke`.',
  );
}
