import { groupBy } from '../../rules/grouping';
import type { Journey, JourneySummary, Leg, LegTry, LogRow, Outcome } from '../model';

/** A leg while it is recorded. */
export interface OpenLeg extends Omit<Leg, 'depth' | 'to' | 'startedAt' | 'outcome' | 'tries'> {
  readonly journey: OpenJourney;
  readonly cause?: OpenLeg;
  readonly tries: LegTry[];
  to?: string;
  startedAt: number;
  outcome: Outcome;
  /** The trace and the span that its receiver passes on, as far as they are known. */
  traceId?: string;
  spanId?: string;
}

const MAX_LEGS = 500;
const MAX_LOGS = 200;

export function now(): number {
  return performance.timeOrigin + performance.now();
}

/** A journey while it is recorded. */
export class OpenJourney {
  public isDropped = false;

  private readonly legs: OpenLeg[] = [];
  private readonly logs: LogRow[] = [];
  private dropped = 0;

  constructor(public readonly id: string) {}

  public add(leg: OpenLeg): void {
    if (this.legs.length < MAX_LEGS) this.legs.push(leg);
    else this.dropped++;
  }

  public addLog(row: LogRow): void {
    if (!this.isDropped && this.logs.length < MAX_LOGS) this.logs.push(row);
  }

  /** Frees what it holds, as a link to one of its legs may last much longer. */
  public drop(): void {
    this.isDropped = true;
    this.legs.length = this.logs.length = 0;
  }

  public summary(): JourneySummary {
    const { id, legs } = this;
    const [first] = legs;
    // Whether a step's or a call's failure fails its run is for the run to say.
    const outcomes = new Set(
      latestOf(legs)
        .filter(({ cause, role }) => role === 'run' || cause?.role !== 'run')
        .map(({ outcome }) => outcome),
    );
    const outcome = outcomes.has('failed') ? 'failed' : outcomes.has('running') ? 'running' : 'succeeded';
    const ends = legs.map((leg) => (leg.outcome === 'running' ? now() : leg.tries.at(-1)!.endedAt));
    return {
      id,
      title: first.what,
      startedAt: first.startedAt,
      durationMs: Math.max(...ends) - first.startedAt,
      status: first.tries.at(-1)?.status,
      stops: [...new Set(legs.flatMap(({ to }) => to ?? []))],
      outcome,
    };
  }

  public whole(): Journey {
    const effects = groupBy(this.legs, ({ cause }) => cause);
    const below = (parent: OpenLeg | undefined, depth: number): Leg[] =>
      (effects.get(parent) ?? []).flatMap((leg) => {
        const { journey, cause, traceId, spanId, ...shown } = leg;
        return [{ ...shown, depth }, ...below(leg, depth + 1)];
      });
    return { ...this.summary(), legs: below(undefined, 0), logs: this.logs, dropped: this.dropped };
  }
}

/** An event that was redriven has a later leg on the same way, which counts in place of the one that failed. */
function latestOf(legs: readonly OpenLeg[]): OpenLeg[] {
  const wayOf = (leg: OpenLeg): unknown =>
    leg.eventId === undefined ? leg : `${leg.trigger} ${leg.to} ${leg.eventId}`;
  return [...new Map(legs.map((leg) => [wayOf(leg), leg])).values()];
}
