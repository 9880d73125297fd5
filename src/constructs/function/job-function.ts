import { ApiObject, Duration, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { CommonFunctionProps } from './common-props';
import { resolveProps } from './defaults/resolve-props';
import { FunctionBase } from './function-base';
import { NetworkPeerConfig } from './network-peer';
import { NetworkRules } from './network-policy';
import { InvokeOptions } from './pod/callees';
import { Pod, PodExtras } from './pod/pod';
import { withScheduledTime } from './pod/shell-schedule';
import { Kind } from '../../contract/kinds';
import { Annotation } from '../../contract/labels';
import { INVOKE_EVENT } from '../../rules/job-event';
import { Checker } from '../core/checks/checker';
import { checkOptions } from '../core/checks/options';
import { endpointOf, isWorkflow } from '../core/destination';
import { Flow } from '../core/events/flow';
import { neverScheduled } from '../core/objects/job-template';
import { fitName, resolveName } from '../core/objects/names';
import { toJsonText } from '../core/objects/text';
import { EnvVar, scheduledEventEnv } from '../core/pods/container';
import { CallType, ObjectReference, TargetConfig, TargetContext } from '../core/target';

const TEMPLATE_ID = 'Template';

/**
 * Props for `JobFunction`.
 */
export interface JobFunctionProps extends CommonFunctionProps {
  /**
   * How many times to retry a failed run, each time in a new pod. 0 or more.
   *
   * @default - 3, but 0 before and after a rollout, where a failure should be acted on at once
   */
  readonly retries?: number;

  /**
   * How long a run may take, with all its retries. At least 1 second.
   *
   * @default Duration.hours(1)
   */
  readonly timeout?: Duration;

  /**
   * How long a finished Job is kept, with its logs. The Job of a rollout is kept until the next replaces it.
   *
   * @default Duration.days(1)
   */
  readonly keepFinishedFor?: Duration;
}

/**
 * Runs a handler, script or image to completion, in one Kubernetes Job for each event, scheduled run or rollout.
 *
 * @see /docs/functions.md
 * @example
 * const report = new JobFunction(chart, 'report', { code, runtime });
 * new Trigger(chart, 'nightly', { source: Source.schedule('0 2 * * *'), target: report });
 */
export class JobFunction extends FunctionBase {
  /** @internal */
  protected readonly _pod: Pod;
  /** @internal */
  protected readonly _network: NetworkRules;
  /** @internal */
  protected readonly _ref: ObjectReference;

  private readonly description: string;
  private readonly jobSpec: object;
  private readonly annotations: Record<string, string>;
  private readonly retries?: number;
  private sink?: ApiObject;

  constructor(scope: Construct, id: string, props: JobFunctionProps) {
    super(scope, id);
    const check = new Checker(this);
    props = resolveProps(this, 'JobFunctionProps', props);
    const name = resolveName(this, props.name);
    this._pod = new Pod(this, props, { name, isJob: true });
    this._network = new NetworkRules(this, this._pod);
    this._ref = { ...Kind.JOB_SINK, name, namespace: this._pod.namespace };
    this.description = `job function "${name}"`;
    this.annotations = { ...props.annotations };
    this.retries = props.retries === undefined ? undefined : check.integer('retries', props.retries);
    this.jobSpec = {
      activeDeadlineSeconds: check.seconds('timeout', props.timeout, { min: 1 }) ?? 3600,
      ttlSecondsAfterFinished: check.seconds('keepFinishedFor', props.keepFinishedFor) ?? 86_400,
    };

    if (props.allowTo !== undefined) this.allowTo(...props.allowTo);
    Flow.of(this).addNode(endpointOf({ ref: this._ref }), { description: this.description, replyType: false });
    this._pod.checkAtSynth(() => jobExtras([]));
    // `invoke` finds a job function in the objects of its triggers. This stands in for them until there is one.
    new ApiObject(this, TEMPLATE_ID, {
      ...Kind.CRON_JOB,
      metadata: { name: fitName(`${name}-manual`), labels: this._pod.labels },
      spec: neverScheduled(this.jobTemplate(jobExtras(scheduledEventEnv(toJsonText(INVOKE_EVENT))))),
    });
    check.atSynth(() => {
      if (this.node.tryFindChild(TEMPLATE_ID) === undefined) return;
      check.warn(
        'idle-job',
        `No trigger runs the ${this.description}, so only \`cdk8s-fn invoke\` does. Add one with it as the target, unless that is meant.`,
      );
    });
  }

  /**
   * The job function's Knative JobSink. Set only once a Knative source has the job function as its target.
   */
  public get jobSink(): ApiObject | undefined {
    return this.sink;
  }

  /**
   * Lets a workflow run this job with `workflow.invoke`, which then waits for the Job to end.
   */
  public grantInvoke(workflow: FunctionBase, options: InvokeOptions = {}): void {
    const check = new Checker(this);
    if (!check.implements('grantInvoke()', workflow, '_bindCaller', 'given a Workflow')) return;
    const { alias = this.node.id } = checkOptions(new Checker(workflow), 'InvokeOptions', options);
    if (isWorkflow(workflow._endpoint())) {
      workflow._bindCaller(this, { alias, url: '', ref: this._ref });
    } else {
      check.fail(
        `Only a Workflow can wait for a job, and "${workflow.name}" is none. Publish to a channel whose trigger targets the job.`,
      );
    }
  }

  public bindTarget(context: TargetContext): TargetConfig {
    const { callType, event } = context;
    this.node.tryRemoveChild(TEMPLATE_ID);
    if (callType === CallType.EVENT && event === undefined) {
      this.sink ??= new ApiObject(this, 'JobSink', {
        apiVersion: this._ref.apiVersion,
        kind: this._ref.kind,
        metadata: { name: this.name, labels: this._pod.labels },
        spec: { job: this.jobTemplate(jobExtras([])) },
      });
    }
    const config = { description: this.description, ref: this._ref };
    if (event === undefined) return config;
    if (callType === CallType.ROLLOUT) {
      return { ...config, jobTemplate: this.jobTemplate(jobExtras(scheduledEventEnv(event, 'controller-uid')), 0) };
    }
    const { kind, host, container } = this._pod.program;
    const extras = jobExtras(scheduledEventEnv(event));
    const isScheduledScript = callType === CallType.SCHEDULE && kind === 'shell' && host === undefined;
    const jobTemplate = this.jobTemplate(isScheduledScript ? withScheduledTime(extras, container.command!) : extras);
    return { ...config, jobTemplate };
  }

  public toNetworkPeer(): NetworkPeerConfig {
    return { pods: { namespace: this._pod.namespace, labels: this._pod.selector } };
  }

  private jobTemplate(extras: PodExtras, defaultRetries: number = 3): object {
    return Lazy.any({
      produce: () => ({
        metadata: {
          labels: this._pod.labels,
          annotations: { ...this.annotations, [Annotation.TOPOLOGY]: this._pod.topology() },
        },
        spec: {
          backoffLimit: this.retries ?? defaultRetries,
          ...this.jobSpec,
          template: this._pod.render(extras),
        },
      }),
    });
  }
}

/** Each try gets a new pod, so the logs of a failed one are kept. */
function jobExtras(env: readonly EnvVar[]): PodExtras {
  return { env, spec: { restartPolicy: 'Never' } };
}
