import { Duration } from 'cdk8s';
import { Checker } from '../../core/checks/checker';

/**
 * How fast an autoscaler may add pods, or remove them.
 *
 * If you set both `pods` and `percent`, the one that allows the larger change applies.
 */
export interface ScalingRate {
  /**
   * How long the metrics must call for a change before the autoscaler makes it. At most 1 hour.
   *
   * @default - 0 for scaling up, and five minutes for scaling down
   */
  readonly stabilizationWindow?: Duration;

  /**
   * The most pods to add or remove in one `period`. 1 or more.
   *
   * @default - Kubernetes' own rate, unless `percent` is set
   */
  readonly pods?: number;

  /**
   * The most pods to add or remove in one `period`, as a percentage of the running pods. 1 or more.
   *
   * @default - Kubernetes' own rate, unless `pods` is set
   */
  readonly percent?: number;

  /**
   * The time that `pods` and `percent` are counted over. From 1 second to 30 minutes.
   *
   * @default Duration.minutes(1)
   */
  readonly period?: Duration;
}

/**
 * The options that an HPA and KEDA share.
 */
export interface ReplicaScalingOptions {
  /**
   * The minimum number of pods. Only KEDA allows 0.
   *
   * @default - 1, or 0 for `Scaling.onBacklog`
   */
  readonly min?: number;

  /**
   * The maximum number of pods. 1 or more.
   *
   * @default - 10, or `min` if that is more
   */
  readonly max?: number;

  /**
   * How fast pods are added.
   *
   * @default - Kubernetes' own rate
   */
  readonly scaleUp?: ScalingRate;

  /**
   * How fast pods are removed.
   *
   * @default - Kubernetes' own rate
   */
  readonly scaleDown?: ScalingRate;
}

export function renderBehavior(check: Checker, { scaleUp, scaleDown }: ReplicaScalingOptions): object | undefined {
  return (
    (scaleUp ?? scaleDown) && {
      scaleUp: scaleUp && renderRate(check, 'scaling.scaleUp', scaleUp),
      scaleDown: scaleDown && renderRate(check, 'scaling.scaleDown', scaleDown),
    }
  );
}

function renderRate(check: Checker, prop: string, rate: ScalingRate): object {
  const periodSeconds = check.seconds(`${prop}.period`, rate.period, { min: 1, max: 1800 }) ?? 60;
  const policies = [
    { type: 'Pods', value: check.integer(`${prop}.pods`, rate.pods, { min: 1 }), periodSeconds },
    { type: 'Percent', value: check.integer(`${prop}.percent`, rate.percent, { min: 1 }), periodSeconds },
  ].filter(({ value }) => value !== undefined);
  if (policies.length === 0 && rate.period !== undefined) {
    check.fail(`\`${prop}.period\` is set, but counts nothing. Add \`pods\` or \`percent\`.`);
  }
  return {
    stabilizationWindowSeconds: check.seconds(`${prop}.stabilizationWindow`, rate.stabilizationWindow, { max: 3600 }),
    policies: policies.length > 0 ? policies : undefined,
  };
}
