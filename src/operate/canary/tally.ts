import { isErrorStatus } from '../../rules/call-errors';

export interface Counts {
  readonly requests: number;
  readonly errors: number;
}

/** What one pod's metrics say at one moment. */
export interface Sample extends Counts {
  /** Of every trigger, as the runtime does not tell them apart. */
  readonly inFlight: number;
}

const NONE: Counts = { requests: 0, errors: 0 };
const CALLS = /^cdk8s_fn_calls_total\{.*\btrigger="([^"]*)",code="(\d+)".*\} (\d+)$/gm;
const IN_FLIGHT = /^cdk8s_fn_calls_in_flight\{.*\} (\d+)$/m;

/** One trigger's calls. `undefined` if the text is not the runtime's metrics. */
export function parseSample(metrics: string, trigger: string): Sample | undefined {
  const inFlight = IN_FLIGHT.exec(metrics);
  if (!inFlight) return undefined;
  const sample = { requests: 0, errors: 0, inFlight: Number(inFlight[1]) };
  for (const [, label, status, count] of metrics.matchAll(CALLS)) {
    if (label !== trigger) continue;
    sample.requests += Number(count);
    if (isErrorStatus(Number(status))) sample.errors += Number(count);
  }
  return sample;
}

export function since(start: Counts, now: Counts): Counts {
  return { requests: now.requests - start.requests, errors: now.errors - start.errors };
}

/** Adds up the counters of pods that come, go and start again. What a pod was seen to do stays counted. */
export class Tally {
  public total: Counts = NONE;

  private readonly last = new Map<string, Counts>();

  /** @param veterans The pods that were there before counting began, whose first sample is history. */
  public constructor(private readonly veterans: ReadonlySet<string>) {}

  public has(pod: string): boolean {
    return this.last.has(pod);
  }

  public add(pod: string, sample: Counts): void {
    const growth = since(this.last.get(pod) ?? (this.veterans.has(pod) ? sample : NONE), sample);
    const { requests, errors } = growth.requests < 0 || growth.errors < 0 ? sample : growth;
    this.total = { requests: this.total.requests + requests, errors: this.total.errors + errors };
    this.last.set(pod, sample);
  }
}
