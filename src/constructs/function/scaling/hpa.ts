import { renderBehavior, ReplicaScalingOptions } from './behavior';
import { createDeployment } from './deployment';
import { checkRange, createObject, Workload, WorkloadContext } from './workload';
import { Kind } from '../../../contract/kinds';
import { Checker, show } from '../../core/checks/checker';
import { checkSelector } from '../../core/objects/metadata';

/**
 * A custom metric to scale on. A metrics adapter in the cluster must serve it.
 */
export interface ScalingMetric {
  /**
   * The metric's name.
   */
  readonly name: string;

  /**
   * The target value of the metric, as an average for each pod.
   */
  readonly perPod: number;

  /**
   * Whether the metric comes from the external metrics API. Set this if it measures something outside the pods, such as
   * a queue.
   *
   * @default false
   */
  readonly external?: boolean;

  /**
   * Labels that select some of the metric's series.
   *
   * @default - all series
   */
  readonly labels?: Record<string, string>;
}

/**
 * Options for `Scaling.autoscaled`. With several metrics, the one that needs the most pods decides.
 */
export interface AutoscaledOptions extends ReplicaScalingOptions {
  /**
   * The target CPU use, as a percentage of the CPU request. 1 or more.
   *
   * @default - 70, unless another metric is given
   */
  readonly cpuPercent?: number;

  /**
   * The target memory use, as a percentage of the memory request. 1 or more.
   *
   * @default - memory is not watched
   */
  readonly memoryPercent?: number;

  /**
   * Custom metrics to scale on.
   *
   * @default - none
   */
  readonly metrics?: ScalingMetric[];
}

export function bindHpa(context: WorkloadContext, options: AutoscaledOptions): Workload {
  const check = new Checker(context.scope);
  const range = checkRange(check, options, 1);
  if (range.min === 0) {
    check.fail(
      '`scaling.min` is 0, but an HPA cannot wake a function for a call. Set it to 1, or scale to zero with ' +
        'Scaling.onDemand().',
    );
  }
  const custom = options.metrics ?? [];
  const cpuPercent =
    options.cpuPercent ?? (options.memoryPercent === undefined && custom.length === 0 ? 70 : undefined);

  const deployment = createDeployment(context, range);
  const autoscaler = createObject(context, Kind.HPA, {
    scaleTargetRef: { ...Kind.DEPLOYMENT, name: context.pod.name },
    minReplicas: range.min,
    maxReplicas: range.max,
    metrics: [
      ...utilization('cpu', check.integer('scaling.cpuPercent', cpuPercent, { min: 1 })),
      ...utilization('memory', check.integer('scaling.memoryPercent', options.memoryPercent, { min: 1 })),
      ...custom.map((metric) => renderMetric(check, metric)),
    ],
    behavior: renderBehavior(check, options),
  });
  return { ...deployment, autoscaler };
}

function utilization(name: string, averageUtilization: number | undefined): object[] {
  return averageUtilization === undefined
    ? []
    : [{ type: 'Resource', resource: { name, target: { type: 'Utilization', averageUtilization } } }];
}

function renderMetric(check: Checker, { name, perPod, external, labels }: ScalingMetric): object {
  check.matches('scaling.metrics.name', name, /^(?!\.\.?$)[^/%\s]+$/, 'a name with no "/", "%" or spaces');
  checkSelector(check, 'scaling.metrics.labels', labels);
  const millis = Math.round(perPod * 1000);
  if (!(millis >= 1 && Number.isSafeInteger(millis))) {
    check.fail(`\`scaling.metrics.perPod\` is ${show(perPod)}, but must be a number, 0.001 or more.`);
  }
  const source = {
    metric: { name, selector: labels && { matchLabels: { ...labels } } },
    target: { type: 'AverageValue', averageValue: millis % 1000 === 0 ? String(millis / 1000) : `${millis}m` },
  };
  return external ? { type: 'External', external: source } : { type: 'Pods', pods: source };
}
