import { ApiObject, Lazy } from 'cdk8s';
import { Construct } from 'constructs';
import { RolloutOrder } from './rollout-order';
import { Kind } from '../../../contract/kinds';
import { Annotation, Label } from '../../../contract/labels';
import { RolloutPhase } from '../../../contract/rollout';
import { ScheduledEvent } from '../../../contract/runtime-config';
import { ScheduleTopology, TOPOLOGY_VERSION } from '../../../contract/topology';
import { JobTemplate } from '../../../rules/job-event';
import { Checker } from '../../core/checks/checker';
import { bindTarget, endpointOf } from '../../core/destination';
import { neverScheduled } from '../../core/objects/job-template';
import { checkReachable, namespaceOf } from '../../core/objects/references';
import { toJsonText } from '../../core/objects/text';
import { createTriggerObject } from '../../core/objects/trigger-object';
import { ISource, SourceConfig, SourceContext } from '../../core/source';
import { CallType } from '../../core/target';

const EVENT_SOURCE = '/cdk8s-fn/rollouts';
/** Flux cannot update a Job either. With this it replaces one that has changed. */
const FLUX_REPLACES = { 'kustomize.toolkit.fluxcd.io/force': 'enabled' };

/**
 * Makes two objects. The Job is the run, which an apply replaces each time. The CronJob stays as an ordinary object,
 * for plans, `status`, `invoke` and `dev` to read.
 */
export class RolloutSource implements ISource {
  constructor(private readonly phase: RolloutPhase) {}

  public bindSource(context: SourceContext): SourceConfig {
    const { phase } = this;
    const { scope, name } = context;
    const check = new Checker(scope);
    const description = `Source.${phase}Rollout`;
    const config = { description, supportsDelivery: true };
    const target = bindTarget('target', context.target, {
      scope,
      callType: CallType.ROLLOUT,
      triggerName: name,
      event: this.event([namespaceOf(scope), name]),
    });
    if (target === undefined) return config;
    if (target.jobTemplate === undefined) {
      check.fail(
        `${description} runs a job to its end, and the ${target.description} is none. Target a JobFunction, whose handler may call it.`,
      );
      return config;
    }
    if (context.delivery !== undefined) {
      check.fail(
        `${description} runs the ${target.description} itself, so it takes no \`delivery\`. Set the job's \`retries\` and \`timeout\`.`,
      );
    }
    // A job's code and Secrets are in its own namespace.
    const namespace = target.ref?.namespace;
    if (target.ref !== undefined) checkReachable(check, namespaceOf(scope), namespace, target.description);

    const labels = { ...context.labels, [Label.ROLLOUT]: phase };
    const topology: ScheduleTopology = { version: TOPOLOGY_VERSION, target: endpointOf(target), rollout: phase };
    const cronJob = createTriggerObject(
      { ...context, labels },
      {
        ...Kind.CRON_JOB,
        namespace,
        annotations: { [Annotation.TOPOLOGY]: toJsonText(topology) },
        spec: neverScheduled(target.jobTemplate),
      },
    );
    const job = createJob(scope, { name: cronJob.name, namespace, labels }, target.jobTemplate);
    RolloutOrder.of(scope).add({
      phase,
      job,
      target: Construct.isConstruct(context.target) ? context.target : undefined,
    });
    return config;
  }

  private event(path: ReadonlyArray<string | undefined>): string {
    const event: ScheduledEvent = {
      specversion: '1.0',
      type: `cdk8s-fn.rollout.${this.phase}`,
      source: [EVENT_SOURCE, ...path].filter((part) => part !== undefined).join('/'),
    };
    return toJsonText(event);
  }
}

function createJob(scope: Construct, metadata: object, template: Lazy | JobTemplate): ApiObject {
  const render = (): JobTemplate => (template instanceof Lazy ? template.produce() : template);
  const job = new ApiObject(scope, 'Job', {
    ...Kind.JOB,
    metadata: { ...metadata, annotations: FLUX_REPLACES },
    // Flux would run a Job again that had deleted itself. The next run replaces it, so they do not pile up.
    spec: Lazy.any({ produce: () => ({ ...render().spec, ttlSecondsAfterFinished: undefined }) }),
  });
  new Checker(scope).atSynth(() => {
    const { labels = {}, annotations = {} } = render().metadata ?? {};
    for (const [key, value] of Object.entries(labels)) job.metadata.addLabel(key, value);
    for (const [key, value] of Object.entries(annotations)) job.metadata.addAnnotation(key, value);
  });
  return job;
}
