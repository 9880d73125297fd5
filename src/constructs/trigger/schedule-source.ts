import { Cron, Duration } from 'cdk8s';
import { Kind } from '../../contract/kinds';
import { Annotation } from '../../contract/labels';
import { PodProgram, RUNTIME_DIR } from '../../contract/pod-layout';
import { RuntimeEnv, SCHEDULE_SOURCE, ScheduledEvent } from '../../contract/runtime-config';
import { ScheduleTopology, TOPOLOGY_VERSION } from '../../contract/topology';
import { Checker } from '../core/checks/checker';
import { checkCron } from '../core/checks/cron';
import { checkOptions } from '../core/checks/options';
import { clusterOf } from '../core/cluster';
import { bindTarget, endpointOf } from '../core/destination';
import { QUEUE_OPTIONS } from '../core/events/delivery';
import { checkEventType } from '../core/events/flow';
import { payloadOf, TimerOptions, timeZoneOf } from '../core/events/timer';
import { podProgramConfigMap } from '../core/objects/content-config-map';
import { checkReachable, namespaceOf } from '../core/objects/references';
import { toJsonText } from '../core/objects/text';
import { createTriggerObject } from '../core/objects/trigger-object';
import { literalEnv, namespaceEnv, scheduledEventEnv } from '../core/pods/container';
import { libraryPodTemplate } from '../core/pods/library-pod';
import { RuntimeExtras } from '../core/pods/runtime-extras';
import { ISource, SourceConfig, SourceContext } from '../core/source';
import { CallType, TargetConfig } from '../core/target';

/**
 * What a schedule does when its last run has not finished.
 */
export enum Overlap {
  /** Skips the new run. */
  SKIP = 'Forbid',
  /** Starts the new run beside the old one. */
  ALLOW = 'Allow',
  /** Stops the old run, and starts the new one. */
  REPLACE = 'Replace',
}

/**
 * Options for `Source.schedule`.
 */
export interface ScheduleOptions extends TimerOptions {
  /**
   * The type of the event that is sent.
   *
   * @default "cdk8s-fn.schedule"
   */
  readonly eventType?: string;

  /**
   * What to do when the last run has not finished.
   *
   * @default Overlap.SKIP
   */
  readonly overlap?: Overlap;

  /**
   * How late a run may still start, for example after an outage or an overlap. At least 10 seconds.
   *
   * @default - the latest missed run starts, however late
   */
  readonly startingDeadline?: Duration;

  /**
   * Whether the schedule is paused, so that it starts no runs.
   *
   * @default false
   */
  readonly suspended?: boolean;
}

const DEFAULT_TIMEOUT_MS = 300_000;
/** Lets the target's own 504 arrive, which says more than a timeout here. */
const ANSWER_MARGIN_MS = 5000;
/** For each try: pulling the image, and Kubernetes' pause after a failure, which grows to six minutes. */
const TRY_MARGIN_SECONDS = 420;

export class ScheduleSource implements ISource {
  constructor(
    private readonly schedule: string | Cron,
    private readonly options: ScheduleOptions,
  ) {}

  public bindSource(context: SourceContext): SourceConfig {
    const config = { description: 'Source.schedule', supportsDelivery: true };
    const { scope, name, labels } = context;
    const check = new Checker(scope);
    const options = checkOptions(check, 'ScheduleOptions', this.options);
    const namespace = namespaceOf(scope);
    const spec = {
      schedule: checkCron(check, 'schedule', this.schedule, { seconds: false, macros: true }),
      timeZone: timeZoneOf(check, options),
      concurrencyPolicy: check.oneOf('overlap', options.overlap, Overlap, 'Overlap') ?? Overlap.SKIP,
      startingDeadlineSeconds: check.seconds('startingDeadline', options.startingDeadline, { min: 10 }),
      suspend: options.suspended ?? false,
    };

    const event = this.event(check, [namespace, name]);
    const target = bindTarget('target', context.target, {
      scope,
      callType: CallType.SCHEDULE,
      triggerName: name,
      sender: { namespace, labels },
      event,
    });
    if (target === undefined) return config;
    const runsJob = target.jobTemplate !== undefined;
    if (target.ref !== undefined) checkReachable(check, namespace, target.ref.namespace, target.description);
    if (runsJob && context.delivery !== undefined) {
      check.fail(
        `A schedule runs the ${target.description} itself, so it takes no \`delivery\`. Set the job's \`retries\` and \`timeout\`.`,
      );
    } else if (!runsJob && target.url === undefined) {
      check.fail(`A schedule cannot call the ${target.description}, which has no single address. Use one function.`);
      return config;
    }

    const topology: ScheduleTopology = { version: TOPOLOGY_VERSION, target: endpointOf(target) };
    createTriggerObject(context, {
      ...Kind.CRON_JOB,
      // A job's code and Secrets are in its own namespace.
      namespace: runsJob ? target.ref?.namespace : undefined,
      annotations: { [Annotation.TOPOLOGY]: toJsonText(topology) },
      spec: { ...spec, jobTemplate: target.jobTemplate ?? callerJob(context, target, event) },
    });
    return config;
  }

  private event(check: Checker, path: ReadonlyArray<string | undefined>): string {
    const { eventType = 'cdk8s-fn.schedule' } = this.options;
    checkEventType(check, 'eventType', eventType);
    const payload = payloadOf(check, this.options);
    const event: ScheduledEvent = {
      specversion: '1.0',
      type: eventType,
      source: [SCHEDULE_SOURCE, ...path].filter((part) => part !== undefined).join('/'),
      ...(payload !== undefined && { datacontenttype: 'application/json', data: JSON.parse(payload) }),
    };
    return toJsonText(event);
  }
}

/** A Job that sends the event once, and fails unless it is accepted. */
function callerJob(
  { scope, name, labels, delivery = {} }: SourceContext,
  { url = '', timeout }: TargetConfig,
  event: string,
): object {
  const check = new Checker(scope);
  for (const option of (['backoff', 'backoffDelay', 'deadLetter', 'discardFailed', ...QUEUE_OPTIONS] as const).filter(
    (key) => delivery[key] !== undefined,
  )) {
    check.fail(
      `A schedule is retried by its Job, which has no \`delivery.${option}\`. Remove it, or target a channel and set it on that one's trigger.`,
    );
  }
  const retries = check.integer('delivery.retries', delivery.retries ?? 3, { max: 1000 });
  const timeoutMs =
    check.millis('delivery.timeout', delivery.timeout, { min: 1, max: 86_400_000 }) ??
    (timeout === undefined ? DEFAULT_TIMEOUT_MS : timeout.toMilliseconds() + ANSWER_MARGIN_MS);

  const extras = new RuntimeExtras(scope, 'node', name);
  const container = {
    name: 'caller',
    image: clusterOf(scope).nodeImage,
    command: ['node', `${RUNTIME_DIR}/${PodProgram.caller.main}`],
    env: [
      ...namespaceEnv([url]),
      ...scheduledEventEnv(event),
      literalEnv(RuntimeEnv.TARGET_URL, url),
      literalEnv(RuntimeEnv.TARGET_TIMEOUT_MS, String(timeoutMs)),
      ...extras.env,
    ],
    resources: { requests: { cpu: '10m', memory: '64Mi' }, limits: { memory: '128Mi' } },
    volumeMounts: [{ name: 'runtime', mountPath: RUNTIME_DIR, readOnly: true }],
  };
  return {
    metadata: { labels },
    spec: {
      backoffLimit: retries,
      // Without a deadline, one pod that never starts would hold back every later run.
      activeDeadlineSeconds: (retries + 1) * (Math.ceil(timeoutMs / 1000) + TRY_MARGIN_SECONDS),
      template: libraryPodTemplate(scope, {
        labels,
        container,
        spec: {
          restartPolicy: 'Never',
          volumes: extras.extend([{ name: 'runtime', configMap: { name: podProgramConfigMap(scope, 'caller') } }]),
        },
      }),
    },
  };
}
