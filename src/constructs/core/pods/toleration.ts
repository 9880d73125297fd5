import { Duration } from 'cdk8s';
import { TaintEffect } from 'cdk8s-plus-27';
import { Checker } from '../checks/checker';
import { checkKey, checkLabelValue, unlessEmpty } from '../objects/metadata';

/**
 * Lets pods run on nodes that have a matching taint.
 */
export interface Toleration {
  /**
   * The taint's key.
   *
   * @default - every taint
   */
  readonly key?: string;

  /**
   * The taint's value.
   *
   * @default - any
   */
  readonly value?: string;

  /**
   * The taint's effect.
   *
   * @default - any
   */
  readonly effect?: TaintEffect;

  /**
   * How long a pod stays on a node after the node is tainted. Only with the effect `NO_EXECUTE`.
   *
   * @default - for ever
   */
  readonly evictAfter?: Duration;
}

const TAINT_EFFECTS = { NO_SCHEDULE: 'NoSchedule', PREFER_NO_SCHEDULE: 'PreferNoSchedule', NO_EXECUTE: 'NoExecute' };

export function renderTolerations(check: Checker, tolerations: readonly Toleration[] = []): object[] | undefined {
  return unlessEmpty(
    tolerations.map(({ key, value, effect, evictAfter }) => {
      if (key !== undefined) checkKey(check, 'tolerations', key);
      if (value !== undefined) checkLabelValue(check, 'tolerations.value', value);
      if (key === undefined && value !== undefined) {
        check.fail('A toleration has a `value` and no `key`. Add the key.');
      }
      if (evictAfter !== undefined && effect !== TAINT_EFFECTS.NO_EXECUTE) {
        check.fail(
          'A toleration has `evictAfter`, which needs the effect TaintEffect.NO_EXECUTE. Set that, or remove it.',
        );
      }
      return {
        key,
        value,
        operator: value === undefined ? 'Exists' : 'Equal',
        effect: check.oneOf('tolerations.effect', effect, TAINT_EFFECTS, 'TaintEffect'),
        tolerationSeconds: check.seconds('tolerations.evictAfter', evictAfter),
      };
    }),
  );
}
