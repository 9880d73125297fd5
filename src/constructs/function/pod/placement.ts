import { Checker } from '../../core/checks/checker';
import { checkKey, StringMap, unlessEmpty } from '../../core/objects/metadata';

/**
 * Spreads a function's pods evenly over zones or nodes, with a topology spread constraint.
 */
export interface Spread {
  /**
   * The node label to spread over, such as `topology.kubernetes.io/zone` or `kubernetes.io/hostname`.
   */
  readonly topologyKey: string;

  /**
   * Whether a pod stays unscheduled if it would make the spread uneven.
   *
   * @default false
   */
  readonly required?: boolean;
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
