import { readLabels } from './metadata';
import { Field } from '../input/field';
import { Autoscaling, FunctionModel, Metric, OnDemandScaling, Scaling, ScalingRate } from '../model';

type Targets = Pick<Autoscaling, 'cpuPercent' | 'memoryPercent' | 'metrics'>;

/** The calls that a Python pod takes at once, which is fewer than any other. */
const LEAST_CONCURRENCY = 100;

export interface Range {
  readonly min?: number;
  readonly max?: number;
}

/** The fewest and most pods, where a most of 0 is none given. */
export function readRange(minField: Field, maxField: Field, defaults: Range = {}): Range {
  const min = minField.integer() ?? defaults.min;
  const given = maxField.positive();
  if (given !== undefined && min !== undefined && min > given) {
    maxField.guess(`\`${maxField.key}\` is below the minimum, and was raised to it.`, 'scaling');
  }
  const max = given ?? defaults.max;
  return { min, max: max === undefined ? undefined : Math.max(max, min ?? 0) };
}

/** An HPA, or a fixed number of pods when the range leaves it nothing to do. */
export function autoscale(minField: Field, options: Autoscaling): Scaling {
  if (options.min === 0 && minField.isSet) {
    minField.guess('An HPA cannot scale to zero, so one pod always runs. Scaling.onDemand() can.', 'scaling');
  }
  const min = options.min === 0 ? 1 : options.min;
  return (min ?? 1) === options.max
    ? { kind: 'fixed', replicas: options.max }
    : { kind: 'autoscaled', ...options, min };
}

/** Scales on calls. With a minimum, the function never sleeps. */
export function onDemand({ min, idleSeconds, ...rest }: OnDemandScaling): Scaling {
  return { kind: 'on-demand', ...rest, ...(min ? { min } : { idleSeconds }) };
}

/** The calls that one pod should have, which cannot be more than it takes. */
export function readCallsPerPod(fn: FunctionModel, field: Field): number | undefined {
  const given = field.positive();
  const limit = fn.maxConcurrency ?? LEAST_CONCURRENCY;
  if (given === undefined || given <= limit) return given;
  field.guess(`\`${field.key}\` is more calls than a pod may take, and was lowered to ${limit}.`, 'scaling');
  return limit;
}

/** The `metrics` of an HPA, in the layout of autoscaling/v2 or of v2beta1. */
export function readMetrics(list: Field): Targets {
  const percents = new Map<string, number>();
  const metrics: Metric[] = [];
  for (const item of list.items()) {
    const type = item.get('type').text()?.toLowerCase() ?? '';
    const source = item.get(type);
    source.get('target').ignore('type');
    if (type === 'resource') {
      const name = source.get('name').text() ?? '';
      const percent = source.get('target', 'averageUtilization').or(source.get('targetAverageUtilization')).positive();
      if (percent !== undefined && ['cpu', 'memory'].includes(name)) percents.set(name, percent);
      else item.drop('has a target that is no percentage of CPU or memory, which was left out.', 'scaling');
      continue;
    }
    const metric = type === 'pods' || type === 'external' ? readMetric(source, type === 'external') : undefined;
    if (metric !== undefined) {
      metrics.push(metric);
    } else {
      item.drop(
        'has a metric that is no average of a pod or external metric. Add it by patching `autoscaler`.',
        'scaling',
      );
    }
  }
  return {
    cpuPercent: percents.get('cpu'),
    memoryPercent: percents.get('memory'),
    metrics: metrics.length > 0 ? metrics : undefined,
  };
}

function readMetric(source: Field, external: boolean): Metric | undefined {
  const name = source.get('metric', 'name').or(source.get('metricName')).text() ?? '';
  const target = source.get('target', 'averageValue').or(source.get('targetAverageValue')).text() ?? '';
  const [, amount, unit] = /^(\d{1,9}(?:\.\d+)?)([mk]?)$/.exec(target) ?? [];
  const perPod = unit === 'm' ? Number(amount) / 1000 : Number(amount) * (unit === 'k' ? 1000 : 1);
  if (!/^\w[\w.:|-]*$/.test(name) || !(perPod >= 0.001)) return undefined;
  const selector = source.get('metric', 'selector').or(source.get('metricSelector'));
  return { name, perPod, external: external || undefined, labels: readLabels(selector.get('matchLabels').entries()) };
}

/** The `behavior` of an HPA. */
export function readBehavior(behavior: Field): Pick<Autoscaling, 'scaleUp' | 'scaleDown'> {
  return { scaleUp: readRate(behavior.get('scaleUp')), scaleDown: readRate(behavior.get('scaleDown')) };
}

function readRate(rules: Field): ScalingRate {
  rules.get('selectPolicy').differsFrom('max');
  let rate: ScalingRate = { stabilizationSeconds: rules.get('stabilizationWindowSeconds').integer(0, 3600) };
  for (const policy of rules.get('policies').items()) {
    const key = policy.get('type').text() === 'Pods' ? 'pods' : 'percent';
    const [value, periodSeconds] = [policy.get('value').positive(), policy.get('periodSeconds').positive(1800)];
    if (value !== undefined && rate[key] === undefined && (rate.periodSeconds ?? periodSeconds) === periodSeconds) {
      rate = { ...rate, [key]: value, periodSeconds };
    } else {
      policy.drop('can hold one for pods and one for percent, over the same period. This one was left out.', 'scaling');
    }
  }
  return rate;
}
