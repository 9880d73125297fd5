import { sqlFilter } from './cesql';
import { allOf, anyOf, not, Verdict } from './verdict';
import { Checker, show } from '../core/checks/checker';
import { checkText } from '../core/objects/text';

export interface BoundFilter {
  /** One entry of a Knative Trigger's `filters`, with exactly one dialect. */
  readonly spec: object;
  readonly passes: (type: string) => Verdict;
  /** Types that are worth trying in a search for loops. */
  readonly mentionedTypes: readonly string[];
}

/** Stands in after an error. It is never synthesized. */
const BROKEN: BoundFilter = { spec: {}, passes: () => false, mentionedTypes: [] };

const COMPARISONS = {
  exact: (actual: string, wanted: string): boolean => actual === wanted,
  prefix: (actual: string, wanted: string): boolean => actual.startsWith(wanted),
  suffix: (actual: string, wanted: string): boolean => actual.endsWith(wanted),
};

/**
 * Selects which of a broker's events a trigger gets.
 *
 * A filter sees an event's attributes, but never its data. It is case-sensitive.
 *
 * @see /docs/events.md
 * @example
 * const bus = new Broker(chart, 'bus');
 * const filter = Filter.all(Filter.type('order.created'), Filter.exact({ region: 'eu' }));
 * new Trigger(chart, 'on-order', { source: Source.broker(bus, { filter }), target: invoice });
 */
export class Filter {
  /**
   * Matches events of any of these types.
   */
  public static type(...types: string[]): Filter {
    return new Filter((check) => {
      const each = check
        .nonEmpty('Filter.type()', types, 'event type')
        .map((type) => compare(check, 'exact', { type }));
      return each.length === 1 ? each[0] : combine('any', each);
    });
  }

  /**
   * Matches events whose attributes all have these values.
   */
  public static exact(attributes: Record<string, string>): Filter {
    return new Filter((check) => compare(check, 'exact', attributes));
  }

  /**
   * Matches events whose attributes all start with these values.
   */
  public static prefix(attributes: Record<string, string>): Filter {
    return new Filter((check) => compare(check, 'prefix', attributes));
  }

  /**
   * Matches events whose attributes all end with these values.
   */
  public static suffix(attributes: Record<string, string>): Filter {
    return new Filter((check) => compare(check, 'suffix', attributes));
  }

  /**
   * Matches events that pass every one of these filters.
   */
  public static all(...filters: Filter[]): Filter {
    return new Filter((check) =>
      combine(
        'all',
        check.nonEmpty('Filter.all()', filters, 'filter').map((inner) => bindFilter(check, inner)),
      ),
    );
  }

  /**
   * Matches events that pass at least one of these filters.
   */
  public static any(...filters: Filter[]): Filter {
    return new Filter((check) =>
      combine(
        'any',
        check.nonEmpty('Filter.any()', filters, 'filter').map((inner) => bindFilter(check, inner)),
      ),
    );
  }

  /**
   * Matches events that do not pass this filter.
   */
  public static not(filter: Filter): Filter {
    return new Filter((check) => {
      const { spec, passes, mentionedTypes } = bindFilter(check, filter);
      return { spec: { not: spec }, passes: (type) => not(passes(type)), mentionedTypes };
    });
  }

  /**
   * Matches events for which a CloudEvents SQL expression is true, such as `type LIKE 'order.%' AND region = 'eu'`.
   */
  public static sql(expression: string): Filter {
    return new Filter((check) => {
      if (!checkText(check, 'Filter.sql()', expression)) return BROKEN;
      const parsed = check.attempt(() => sqlFilter(expression), `Filter.sql() was given ${show(expression)}, but `);
      return parsed ? { spec: { cesql: expression }, passes: parsed.passes, mentionedTypes: parsed.strings } : BROKEN;
    });
  }

  private constructor(private readonly binder: (check: Checker) => BoundFilter) {}

  /** @internal */
  public _bind(check: Checker): BoundFilter {
    return this.binder(check);
  }
}

export function bindFilter(check: Checker, filter: Filter): BoundFilter {
  return check.implements('filter', filter, '_bind', 'a Filter, such as Filter.type("order.created")')
    ? filter._bind(check)
    : BROKEN;
}

/** Knative accepts a filter with no attributes or an empty value, drops it, and then delivers every event. */
function compare(check: Checker, dialect: keyof typeof COMPARISONS, attributes: Record<string, string>): BoundFilter {
  const entries = typeof attributes === 'object' ? Object.entries(attributes ?? {}) : [];
  if (entries.length === 0) {
    check.fail(
      `Filter.${dialect}() has no attributes, so Knative would deliver every event. Give it some, as in { type: "order.created" }.`,
    );
  }
  for (const [name, value] of entries) {
    if (!/^[a-z][a-z0-9]*$/.test(name) || name === 'data') {
      check.fail(
        `A filter has the attribute ${show(name)}, but attributes are named in lower-case letters and digits, and the data is not one. ` +
          'Publish the value as an extension, and filter on that.',
      );
    } else if (value === '') {
      check.fail(
        `A filter has an empty value for "${name}", so Knative would deliver every event. To ask that it is set, use Filter.sql("EXISTS ${name}").`,
      );
    } else if (checkText(check, `filter.${name}`, value) && name === 'type' && value.includes('*')) {
      check.fail(
        `A filter has the type ${show(value)}, but "*" is no wildcard. Use Filter.prefix() or Filter.suffix() without it.`,
      );
    }
  }
  return {
    spec: { [dialect]: Object.fromEntries(entries) },
    passes: (type) =>
      allOf(entries.map(([name, value]) => (name === 'type' ? COMPARISONS[dialect](type, value) : undefined))),
    mentionedTypes: entries
      .filter(([name, value]) => name === 'type' && typeof value === 'string')
      .map(([, value]) => value),
  };
}

function combine(dialect: 'all' | 'any', filters: readonly BoundFilter[]): BoundFilter {
  return {
    spec: { [dialect]: filters.map(({ spec }) => spec) },
    passes: (type) => (dialect === 'all' ? allOf : anyOf)(filters.map(({ passes }) => passes(type))),
    mentionedTypes: filters.flatMap(({ mentionedTypes }) => mentionedTypes),
  };
}
