import { Field } from '../input/field';
import { FunctionModel } from '../model';
import { onDemand, readRange } from '../settings/scaling';
import { SERVING_TIMEOUT_SECONDS } from '../settings/serving';

const MAX_CONCURRENCY = 1000;
const PYTHON_CONCURRENCY = 100;

export function readScaling(fn: FunctionModel, deployer: Field, options: Field): void {
  const scale = options.get('scale');
  const [min, max] = [scale.get('min'), scale.get('max')];
  const kind = deployer.matching(/^(knative|raw|keda)$/, 'knative, raw or keda') ?? 'knative';
  if (kind === 'raw') {
    fn.scaling = { kind: 'fixed', replicas: min.positive() ?? 1 };
    return;
  }
  if (kind === 'keda') {
    deployer.guess("Scaling.onDemand() takes the place of KEDA's HTTP add-on.", 'scaling');
    fn.scaling = onDemand(readRange(min, max, { min: 1 }));
    return;
  }

  if (max.integer() === 0) max.guess('A function has a most, so it is 10 rather than none.', 'scaling');
  const limit = options.get('resources', 'limits', 'concurrency').positive(MAX_CONCURRENCY);
  const isRate = scale.get('metric').matching(/^(concurrency|rps)$/, 'concurrency or rps') === 'rps';
  const given = readWhole(scale.get('target'), isRate ? 1_000_000 : (limit ?? MAX_CONCURRENCY));
  // What Serving aims for when it is not told.
  const target = given ?? (isRate ? 200 : undefined);
  fn.scaling = {
    kind: 'knative',
    ...readRange(min, max),
    [isRate ? 'requestsPerSecond' : 'concurrency']: target,
    utilizationPercent: readWhole(scale.get('utilization'), 100),
  };
  fn.maxConcurrency = limit ?? (!isRate && (target ?? 0) > PYTHON_CONCURRENCY ? MAX_CONCURRENCY : undefined);
  fn.timeoutSeconds = SERVING_TIMEOUT_SECONDS;
}

/** func takes fractions here. */
function readWhole(field: Field, max: number): number | undefined {
  const given = Number(field.matching(/^\d+(\.\d+)?$/, 'a number') ?? 0);
  if (given === 0) return undefined;
  const whole = Math.min(max, Math.ceil(given));
  if (whole !== given) {
    field.guess(`\`${field.key}\` must be a whole number up to ${max}, so it is ${whole}.`, 'scaling');
  }
  return whole;
}
