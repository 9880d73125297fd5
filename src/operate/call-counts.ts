import { isErrorStatus } from '../rules/call-errors';

/** Calls that have ended. */
export interface CallCounts {
  readonly calls: number;
  /** Those that were answered with a 5xx or a 429, or whose caller gave up. */
  readonly errors: number;
  /** How long they took together. */
  readonly seconds: number;
}

export const NO_CALLS: CallCounts = { calls: 0, errors: 0, seconds: 0 };

const CALLS = /^cdk8s_fn_calls_total\{.*\bcode="(\d+)".*\} (\d+)$/gm;
const SECONDS = /^cdk8s_fn_call_duration_seconds_sum\{.*\} (\S+)$/m;
const IN_FLIGHT = /^cdk8s_fn_calls_in_flight\{.*\} (\d+)$/m;

/** `undefined` if the text is not a runtime's metrics. */
export function parseCallCounts(metrics: string): (CallCounts & { readonly inFlight: number }) | undefined {
  const inFlight = IN_FLIGHT.exec(metrics);
  if (!inFlight) return undefined;
  const counts = { calls: 0, errors: 0, seconds: Number(SECONDS.exec(metrics)?.[1] ?? 0) };
  for (const [, status, count] of metrics.matchAll(CALLS)) {
    counts.calls += Number(count);
    if (isErrorStatus(Number(status))) counts.errors += Number(count);
  }
  return { ...counts, inFlight: Number(inFlight[1]) };
}

export function sumOfCalls(all: readonly CallCounts[]): CallCounts {
  const sum = (field: keyof CallCounts): number => all.reduce((total, counts) => total + counts[field], 0);
  return { calls: sum('calls'), errors: sum('errors'), seconds: sum('seconds') };
}

/** A counter that has fallen belongs to a process that has started again. */
export function growthOfCalls(before: CallCounts, now: CallCounts): CallCounts {
  const start = now.calls < before.calls || now.errors < before.errors ? NO_CALLS : before;
  return {
    calls: now.calls - start.calls,
    errors: now.errors - start.errors,
    seconds: Math.max(0, now.seconds - start.seconds),
  };
}
