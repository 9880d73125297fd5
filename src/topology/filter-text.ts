import type { Attributes, BrokerTrigger, FilterSpec } from './model';

/** A trigger's filter in a few words, or nothing if it takes every event. */
export function describeFilters({ filters, attributes }: BrokerTrigger): string | undefined {
  return describe(filters.length > 0 ? { all: filters } : { exact: attributes }, false) || undefined;
}

function describe({ exact, prefix, suffix, all, any, not, cesql }: FilterSpec, isNested: boolean): string {
  if (not) return `not (${describe(not, false)})`;
  const matches = (relation: string, values: Attributes = {}): string[] =>
    Object.entries(values).map(([name, value]) => `${name} ${relation} ${value}`);
  const inner = all ?? any ?? [];
  const parts = [
    ...matches('=', exact),
    ...matches('starts with', prefix),
    ...matches('ends with', suffix),
    ...inner.map((part) => describe(part, isNested || inner.length > 1)),
    ...(cesql ? [cesql] : []),
  ];
  const text = parts.join(any ? ' or ' : ' and ');
  return isNested && (parts.length > 1 || cesql) ? `(${text})` : text;
}
