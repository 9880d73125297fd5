import type { EndStatus, JournalEntry, RunHead } from '../../contract/workflow';
import type { Acceptance, Leg, Marks, Observer, Try } from '../../engine/ports';
import { labelOf } from '../../rules/queues';
import { log } from '../shared/log';
import { readTrace } from '../shared/trace';

export type Outcomes = Record<'delivered' | 'retried' | 'dead' | 'discarded', number>;

const WARN_EVERY_MS = 30_000;
const OUTCOMES = { delivered: 'delivered', forwarded: 'dead', kept: 'dead', discarded: 'discarded' } as const;
const MESSAGES: Partial<Record<keyof typeof OUTCOMES, string>> = {
  kept: 'Keeping a dead letter',
  discarded: 'Discarding a failed event',
};

/** Writes what the engine does into the log, and counts it for the metrics. */
export class DispatcherObserver implements Observer {
  /** By trigger. */
  public readonly outcomes: ReadonlyMap<string, Outcomes>;
  /** By the hub's path. */
  public readonly repeats = new Map<string, number>();
  public readonly unrouted = new Map<string, number>();

  private readonly endedRuns = new Map<string, Record<EndStatus, number>>();
  private readonly warnedAt = new Map<string, number>();

  constructor(triggers: readonly string[]) {
    this.outcomes = new Map(triggers.map((name) => [name, { delivered: 0, retried: 0, dead: 0, discarded: 0 }]));
  }

  public tried({ queue, role }: Leg, { result, pauseMs, isHeld }: Try): void {
    if (pauseMs === undefined) return;
    const trigger = labelOf(queue);
    if (!isHeld && role === 'event') this.outcomes.get(trigger)!.retried++;
    if (isHeld && result.problem && !(performance.now() - this.warnedAt.get(trigger)! < WARN_EVERY_MS)) {
      this.warnedAt.set(trigger, performance.now());
      log.warn('Holding events until their receiver takes them', { trigger, reason: result.problem });
    }
  }

  public accepted(hub: string, { takers, isRepeat }: Acceptance): void {
    const counts = isRepeat ? this.repeats : takers === 0 ? this.unrouted : undefined;
    counts?.set(hub, (counts.get(hub) ?? 0) + 1);
  }

  public settled({ queue, event: { attributes } }: Leg, fate: keyof typeof OUTCOMES, marks: Marks): void {
    const trigger = labelOf(queue);
    this.outcomes.get(trigger)![OUTCOMES[fate]]++;
    const message = MESSAGES[fate];
    if (message) log.warn(message, { trigger, eventId: attributes.id, traceId: readTrace(attributes)?.id, ...marks });
  }

  public recorded(workflow: string, { id: runId }: RunHead, entries: readonly JournalEntry[]): void {
    for (const entry of entries) {
      if (entry.type === 'end') this.endedRunsOf(workflow)[entry.status]++;
      if ((entry.type !== 'paused' && entry.type !== 'end') || entry.error === undefined) continue;
      const { step, message: reason } = entry.error;
      log.warn(entry.type === 'paused' ? 'A run has paused' : 'A run has failed', { workflow, runId, step, reason });
    }
  }

  public endedRunsOf(workflow: string): Record<EndStatus, number> {
    if (!this.endedRuns.has(workflow)) this.endedRuns.set(workflow, { succeeded: 0, failed: 0, cancelled: 0 });
    return this.endedRuns.get(workflow)!;
  }

  public warn(message: string, fields: Readonly<Record<string, unknown>>): void {
    log.warn(message, fields);
  }
}
