import { Duration } from 'cdk8s';
import { renderBehavior, ReplicaScalingOptions } from './behavior';
import { createDeployment } from './deployment';
import { checkRange, createObject, ReplicaRange, Workload, WorkloadContext } from './workload';
import { Kind } from '../../../contract/kinds';
import { Checker, show } from '../../core/checks/checker';
import { checkNoCredential } from '../../core/checks/credentials';
import { checkCron, checkTimeZone } from '../../core/checks/cron';
import { checkObjectName } from '../../core/objects/names';
import { checkText } from '../../core/objects/text';

/**
 * A KEDA scaler, which measures something to scale on.
 */
export interface KedaScaler {
  /**
   * The scaler's type, such as `kafka` or `prometheus`.
   */
  readonly type: string;

  /**
   * The scaler's settings, as KEDA documents them.
   */
  readonly metadata: Record<string, string>;

  /**
   * The name of a TriggerAuthentication in the function's namespace.
   *
   * @default - none
   */
  readonly authentication?: string;

  /**
   * The name of a ClusterTriggerAuthentication. Cannot be combined with `authentication`.
   *
   * @default - none
   */
  readonly clusterAuthentication?: string;

  /**
   * The type of the scaler's target. The `cpu` and `memory` scalers take `Utilization` or `AverageValue`. The others
   * take `AverageValue` or `Value`.
   *
   * @default - `Utilization` for `cpu` and `memory`, and otherwise `AverageValue`
   */
  readonly metricType?: string;
}

/**
 * Options for `Scaling.keda`.
 */
export interface KedaOptions extends ReplicaScalingOptions {
  /**
   * The scalers that decide the number of pods. The one that needs the most pods wins.
   */
  readonly scalers: KedaScaler[];

  /**
   * How often KEDA looks for work while no pod runs. At least 1 second. Only with `min: 0`.
   *
   * @default Duration.seconds(30)
   */
  readonly pollingInterval?: Duration;

  /**
   * How long KEDA waits after the last work before it removes the last pod. Only with `min: 0`.
   *
   * @default Duration.minutes(5)
   */
  readonly cooldown?: Duration;

  /**
   * How many pods to run once a scaler has failed three times in a row.
   *
   * @default - as many as were running
   */
  readonly fallbackReplicas?: number;

  /**
   * Pauses scaling, and keeps this many pods. 0 or more.
   *
   * @default - not paused
   */
  readonly pausedAt?: number;

  /**
   * The name of an existing HPA for KEDA to take over.
   *
   * You do not need this to switch a function from its own HPA to KEDA with `cdk8s-fn apply`.
   *
   * @default - KEDA makes its own
   */
  readonly adoptHpa?: string;
}

export function bindKeda(context: WorkloadContext, options: KedaOptions): Workload {
  const check = new Checker(context.scope);
  const range = checkRange(check, options, 1);
  const scalers = check.nonEmpty('scaling.scalers', options.scalers, 'scaler');
  if (scalers.length > 0 && scalers.every(needsPods) && (range.min === 0 || options.fallbackReplicas !== undefined)) {
    check.fail(
      'KEDA cannot measure CPU or memory with no pods, so with only those scalers `scaling.min` must be 1 or more, ' +
        'and `fallbackReplicas` left out.',
    );
  }
  return createScaledObject(
    context,
    options,
    range,
    scalers.map((scaler) => renderScaler(check, scaler)),
  );
}

/** @param triggers KEDA's name for scalers. It may be a Lazy. */
export function createScaledObject(
  context: WorkloadContext,
  options: Omit<KedaOptions, 'scalers'>,
  range: ReplicaRange,
  triggers: object,
): Workload {
  const check = new Checker(context.scope);
  if (range.min > 0 && (options.pollingInterval ?? options.cooldown) !== undefined) {
    check.fail(
      '`scaling.pollingInterval` and `scaling.cooldown` only act on the way to and from zero pods. Set `min` to 0, or use `scaleDown`.',
    );
  }
  if (options.adoptHpa !== undefined) checkObjectName(check, 'scaling.adoptHpa', options.adoptHpa);
  const behavior = renderBehavior(check, options);
  const fallback = check.integer('scaling.fallbackReplicas', options.fallbackReplicas);
  const paused = check.integer('scaling.pausedAt', options.pausedAt);

  const deployment = createDeployment(context, range);
  const autoscaler = createObject(
    context,
    Kind.SCALED_OBJECT,
    {
      scaleTargetRef: { name: context.pod.name },
      minReplicaCount: range.min,
      maxReplicaCount: range.max,
      pollingInterval: check.seconds('scaling.pollingInterval', options.pollingInterval, { min: 1 }),
      cooldownPeriod: check.seconds('scaling.cooldown', options.cooldown),
      fallback: fallback === undefined ? undefined : { failureThreshold: 3, replicas: fallback },
      advanced: (behavior ?? options.adoptHpa) && {
        horizontalPodAutoscalerConfig: { name: options.adoptHpa, behavior },
      },
      triggers,
    },
    {
      ...(paused !== undefined && { 'autoscaling.keda.sh/paused-replicas': String(paused) }),
      ...(options.adoptHpa !== undefined && { 'scaledobject.keda.sh/transfer-hpa-ownership': 'true' }),
    },
  );
  return { ...deployment, autoscaler, sleeps: range.min === 0 };
}

function needsPods({ type }: KedaScaler): boolean {
  return type === 'cpu' || type === 'memory';
}

function renderScaler(check: Checker, scaler: KedaScaler): object {
  const { type, metadata = {}, authentication, clusterAuthentication, metricType } = scaler;
  check.matches('scaling.scalers.type', type, /^[a-z][-a-z0-9]*$/, 'one of KEDA\'s scalers, such as "kafka"');
  Object.entries(metadata).forEach(([key, value]) =>
    check.whenKnown(value, (known) => checkSetting(check, key, known)),
  );
  if (metricType !== undefined) {
    const allowed = ['AverageValue', needsPods(scaler) ? 'Utilization' : 'Value'];
    check.matches(
      'scaling.scalers.metricType',
      metricType,
      new RegExp(`^(${allowed.join('|')})$`),
      allowed.join(' or '),
    );
  }
  if (needsPods(scaler)) {
    check.matches('scaling.scalers.metadata.value', metadata.value, /^\d/, 'the use to hold, such as "70"');
  }
  if (type === 'cron') checkCronScaler(check, metadata);
  if (authentication !== undefined && clusterAuthentication !== undefined) {
    check.fail(`The scaler ${show(type)} has both \`authentication\` and \`clusterAuthentication\`. Keep one.`);
  }
  const name = authentication ?? clusterAuthentication;
  if (name !== undefined) checkObjectName(check, 'scaling.scalers.authentication', name);
  return {
    type,
    metadata: { ...metadata },
    metricType: metricType ?? (needsPods(scaler) ? 'Utilization' : undefined),
    authenticationRef: name && {
      name,
      kind: authentication === undefined ? 'ClusterTriggerAuthentication' : undefined,
    },
  };
}

function checkSetting(check: Checker, key: string, value: string): void {
  const prop = `scaling.scalers.metadata.${key}`;
  const fix = `Use \`authentication\`, or name one of the function's variables in "${key}FromEnv".`;
  if (checkText(check, prop, value)) checkNoCredential(check, prop, JSON.stringify({ [key]: value }), fix);
}

/** KEDA's webhook does not read a scaler's settings, so these mistakes would only show in its log. */
function checkCronScaler(check: Checker, metadata: Record<string, string>): void {
  const prop = 'scaling.scalers.metadata';
  const [start, end] = ['start', 'end'].map((key) =>
    checkCron(check, `${prop}.${key}`, metadata[key], { seconds: false, macros: false }),
  );
  if (start !== '' && start === end) {
    check.fail(`The cron scaler starts and ends at ${show(start)}. Make the two differ.`);
  }
  checkTimeZone(check, `${prop}.timezone`, metadata.timezone ?? '');
  const expected = '"1" or more. For no pods, set `min` to 0 and cover the working hours instead, or use `pausedAt`';
  check.matches(`${prop}.desiredReplicas`, metadata.desiredReplicas, /^[1-9]\d*$/, expected);
}
