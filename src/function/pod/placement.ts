import { Duration } from 'cdk8s';
import { TaintEffect } from 'cdk8s-plus-27';
import { Checker } from '../../core/checker';
import { checkKey, checkLabelValue, StringMap, unlessEmpty } from '../../core/metadata';

/**
 * A taint that pods may be scheduled in spite of.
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
   * For `NO_EXECUTE`: how long a pod stays on a node once it is tainted.
   *
   * @default - for ever
   */
  readonly evictAfter?: Duration;
}

/**
 * A way to spread a function's pods evenly.
 */
export interface Spread {
  /**
   * The node label to spread over, such as `topology.kubernetes.io/zone` or `kubernetes.io/hostname`.
   */
  readonly topologyKey: string;

  /**
   * Whether a pod waits rather than make the spread uneven.
   *
   * @default false
   */
  readonly required?: boolean;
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

export function renderSpread(
  check: Checker,
  selector: StringMap,
  spread: readonly Spread[] = [],
): object[] | undefined {
  if (new Set(spread.map(({ topologyKey }) => topologyKey)).size < spread.length) {
    check.fail('`spread` has one `topologyKey` twice. Remove one.');
  }
  return unlessEmpty(
    spread.map(({ topologyKey, required }) => {
      checkKey(check, 'spread.topologyKey', topologyKey);
      return {
        topologyKey,
        maxSkew: 1,
        whenUnsatisfiable: required ? 'DoNotSchedule' : 'ScheduleAnyway',
        labelSelector: { matchLabels: selector },
      };
    }),
  );
}
