import { ApiObject, Duration, Lazy } from 'cdk8s';
import { checkServingAccepts } from './serving-rules';
import { checkClaims, checkRange, createDisruptionBudget, ReplicaRange, Workload, WorkloadContext } from './workload';
import { Kind } from '../../../contract/kinds';
import { Annotation } from '../../../contract/labels';
import { Checker } from '../../core/checks/checker';
import { StringMap } from '../../core/objects/metadata';
import { MAX_SERVING_TIMEOUT_SECONDS, Server } from '../server';

/**
 * Options for `Scaling.knative`.
 */
export interface KnativeOptions {
  /**
   * The minimum number of pods. 0 or more.
   *
   * @default 0
   */
  readonly min?: number;

  /**
   * The maximum number of pods. 1 or more.
   *
   * @default - 10, or `min` if that is more
   */
  readonly max?: number;

  /**
   * The target number of concurrent calls in each pod, from 1 to the function's `maxConcurrency`. Cannot be combined
   * with `requestsPerSecond`.
   *
   * @default - 100, or the function's `maxConcurrency` if that is less
   */
  readonly concurrency?: number;

  /**
   * The target number of calls per second in each pod. 1 or more. Cannot be combined with `concurrency`.
   *
   * @default - scales on `concurrency`
   */
  readonly requestsPerSecond?: number;

  /**
   * The percentage of the target at which Serving adds pods, from 1 to 100.
   *
   * @default 70
   */
  readonly utilizationPercent?: number;

  /**
   * The time that load is averaged over, from 6 seconds to an hour.
   *
   * @default Duration.seconds(60)
   */
  readonly window?: Duration;

  /**
   * How long load must stay low before pods are removed, up to an hour.
   *
   * @default - no longer than `window`
   */
  readonly scaleDownDelay?: Duration;
}

/** Enough for the runtime's 504 to come before Serving's, after a usual start. */
const MIN_START_SECONDS = 10;

export function bindKnative(context: WorkloadContext, options: KnativeOptions): Workload {
  const { scope, pod, server } = context;
  const check = new Checker(scope);
  const range = checkRange(check, options, 0);
  const autoscaling = autoscalingAnnotations(check, options, range, server.maxConcurrency);
  checkClaims(context, range);
  checkTimeout(check, server);
  check.atSynth(() => checkServingAccepts(context));

  const renderTemplate = (): object => {
    const { metadata, spec } = server.renderPod();
    // The revision has no name: under a fixed one, Serving refuses any change.
    return {
      metadata: { labels: metadata.labels, annotations: { ...metadata.annotations, ...autoscaling } },
      spec: {
        ...spec,
        // Serving counts from the moment that a call arrives, which may be before a pod has started.
        timeoutSeconds: server.answerSeconds,
        // Otherwise Serving ends a call that has sent nothing after five minutes.
        responseStartTimeoutSeconds: server.answerSeconds,
        containerConcurrency: server.maxConcurrency,
      },
    };
  };
  const workload = new ApiObject(scope, 'KnativeService', {
    ...Kind.KNATIVE_SERVICE,
    metadata: {
      name: pod.name,
      // Serving would otherwise publish it under the cluster's domain, with no trigger asking for that.
      labels: { ...pod.labels, 'networking.knative.dev/visibility': 'cluster-local' },
      annotations: { ...context.annotations, [Annotation.TOPOLOGY]: Lazy.any({ produce: () => server.topology() }) },
    },
    spec: { template: Lazy.any({ produce: renderTemplate }) },
  });
  return { workload, disruptionBudget: createDisruptionBudget(context, range) };
}

function checkTimeout(check: Checker, { timeoutSeconds, traits }: Server): void {
  const limit = `\`timeout\` is ${timeoutSeconds} s, and Knative Serving allows ${MAX_SERVING_TIMEOUT_SECONDS} s`;
  const longest = MAX_SERVING_TIMEOUT_SECONDS - MIN_START_SECONDS;
  if (timeoutSeconds > MAX_SERVING_TIMEOUT_SECONDS) {
    check.fail(`${limit}. Lower it, or use a JobFunction.`);
  } else if (timeoutSeconds > longest && traits.enforcesSettings) {
    check.warn(
      'serving-timeout',
      `${limit}, a pod's start included. So Serving may end a call before the handler's time is up. Lower it to ${longest} s.`,
    );
  }
}

function autoscalingAnnotations(
  check: Checker,
  options: KnativeOptions,
  { min, max }: ReplicaRange,
  limit: number | undefined,
): StringMap {
  const rate = check.integer('scaling.requestsPerSecond', options.requestsPerSecond, { min: 1 });
  const concurrency = check.integer('scaling.concurrency', options.concurrency, { min: 1, max: limit });
  if (rate !== undefined && concurrency !== undefined) {
    check.fail(
      '`scaling` has both `concurrency` and `requestsPerSecond`, and Serving scales on one. Remove the other.',
    );
  }
  const goSeconds = (seconds: number | undefined): string | undefined =>
    seconds === undefined ? undefined : `${seconds}s`;
  const values = {
    'min-scale': min,
    'max-scale': max,
    metric: rate === undefined ? 'concurrency' : 'rps',
    target: rate ?? concurrency ?? Math.min(100, limit ?? Infinity),
    'target-utilization-percentage': check.integer('scaling.utilizationPercent', options.utilizationPercent, {
      min: 1,
      max: 100,
    }),
    window: goSeconds(check.seconds('scaling.window', options.window, { min: 6, max: 3600 })),
    'scale-down-delay': goSeconds(check.seconds('scaling.scaleDownDelay', options.scaleDownDelay, { max: 3600 })),
  };
  return Object.fromEntries(
    Object.entries(values).flatMap(([key, value]) =>
      value === undefined ? [] : [[`autoscaling.knative.dev/${key}`, String(value)]],
    ),
  );
}
