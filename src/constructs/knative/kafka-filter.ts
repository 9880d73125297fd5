import { Checker, show } from '../core/checks/checker';

// Knative's Kafka broker has filters of its own, in Java: see eventing-kafka-broker, core/filter/AttributesFilter.java.

/** It reads these as null when an event lacks them, and all others as empty. */
const NULLABLE = ['subject', 'datacontenttype'];

interface Spec {
  readonly exact?: object;
  readonly prefix?: object;
  readonly suffix?: object;
  readonly all?: readonly Spec[];
  readonly any?: readonly Spec[];
  readonly not?: Spec;
}

/**
 * A filter of the same meaning that the Kafka broker gets right. There a comparison with a missing subject throws,
 * which discards the event even if a `not` or an `any` would have let it pass. So the attribute is asked for first.
 */
export function guardMissingAttributes(spec: Spec, mayStillPass = false): Spec {
  if (spec.not) return { not: guardMissingAttributes(spec.not, true) };
  if (spec.any) return { any: spec.any.map((part) => guardMissingAttributes(part, true)) };
  if (spec.all) return { all: spec.all.map((part) => guardMissingAttributes(part, mayStillPass)) };
  const guards = Object.keys(spec.exact ?? spec.prefix ?? spec.suffix ?? {})
    .filter((name) => mayStillPass && NULLABLE.includes(name))
    .map((name): object => ({ cesql: `EXISTS ${name}` }));
  return guards.length > 0 ? { all: [...guards, spec] } : spec;
}

/** The Kafka broker reads a header as Latin-1. Subscribers get the same bytes back, but its filters see other letters. */
export function checkIsAscii(check: Checker, spec: Spec): void {
  const [letter] = /[^\0-\x7f]/u.exec(JSON.stringify(spec)) ?? [];
  if (letter === undefined) return;
  check.fail(
    `The filter has the character ${show(letter)}, which a Kafka broker never matches in an event that a function ` +
      'publishes. Filter on an attribute that is ASCII.',
  );
}
