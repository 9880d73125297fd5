import { passesSql } from './sql';
import type { Attributes, FilterSpec } from '../contract/topology';

const COMPARISONS = {
  exact: (actual: string, expected: string) => actual === expected,
  prefix: (actual: string, expected: string) => actual.startsWith(expected),
  suffix: (actual: string, expected: string) => actual.endsWith(expected),
};

/** Whether a broker gives an event to a trigger. */
export function passesFilters(
  trigger: { readonly filters: readonly FilterSpec[]; readonly attributes: Attributes },
  event: Attributes,
): boolean {
  if (trigger.filters.length > 0) return verdictOf({ all: trigger.filters }, event) !== false;
  return Object.entries(trigger.attributes).every(
    ([name, expected]) =>
      Object.hasOwn(event, name) && (expected === '' ? event[name] !== '' : event[name] === expected),
  );
}

/** Undefined for an entry that Knative drops, such as an empty one, which then holds back nothing. */
function verdictOf(filter: FilterSpec, event: Attributes): boolean | undefined {
  for (const [dialect, compare] of Object.entries(COMPARISONS)) {
    const entries = Object.entries(filter[dialect as keyof typeof COMPARISONS] ?? {});
    if (entries.some(([, expected]) => expected === '')) return undefined;
    if (entries.length > 0) {
      return entries.every(([name, expected]) => Object.hasOwn(event, name) && compare(event[name], expected));
    }
  }
  if (filter.not) {
    const inner = verdictOf(filter.not, event);
    return inner === undefined ? undefined : !inner;
  }
  if (filter.cesql) return passesSql(filter.cesql, event);
  const verdicts = (filter.all ?? filter.any ?? []).flatMap((part) => verdictOf(part, event) ?? []);
  if (verdicts.length === 0) return undefined;
  return filter.all ? !verdicts.includes(false) : verdicts.includes(true);
}
