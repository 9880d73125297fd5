import type { JetStreamPlan } from './plan';
import type { JournalEntry, RunHead } from '../../contract/workflow';
import type { Leg, Observer, Try } from '../../engine/ports';
import { labelOf } from '../../rules/queues';
import type { CloudEvent } from '../../runtime/shared/cloud-event';
import type { Directory } from '../directory';
import { endingInBatch, endingOf } from '../events/tries';
import type { Hop, Reporter } from '../reports';

export interface ObserverOptions {
  readonly directory: () => Directory;
  readonly report: Reporter;
  /** The id under which this leg's event has just been kept. */
  readonly deadLetterIdOf: (leg: Leg) => string | undefined;
}

/** Turns what the engine does into reports. */
export class LocalObserver implements Observer {
  /** A retry is a new leg with the same event, and belongs to the hop of the first try. */
  private readonly hops = new WeakMap<CloudEvent, Map<string, Hop>>();
  private readonly sent = new WeakMap<Leg, { readonly startedAt: number; readonly batchSize?: number }>();
  /** Their next try is still their first. */
  private readonly putBack = new WeakSet<Hop>();

  constructor(
    private readonly courses: JetStreamPlan['courses'],
    private readonly app: ObserverOptions,
  ) {}

  public sending(leg: Leg, isFirst: boolean, batchSize?: number): void {
    this.sent.set(leg, { startedAt: performance.now(), batchSize });
    if (!isHandOver(leg) && !this.courses[leg.queue.name].isHidden) this.hopOf(leg, isFirst);
  }

  public tried(leg: Leg, { result, pauseMs, isHeld }: Try): void {
    if ((isHandOver(leg) && result.succeeded) || this.courses[leg.queue.name].isHidden) return;
    const { startedAt, batchSize } = this.sent.get(leg)!;
    const hop = this.hopOf(leg);
    const isPutBack = isHeld === true && pauseMs === 0;
    if (isPutBack) this.putBack.add(hop);
    this.app.report({
      type: 'attempt',
      hop,
      attempt: leg.attempt,
      durationMs: performance.now() - startedAt,
      ...(batchSize === undefined
        ? endingOf(result, pauseMs)
        : { ...endingInBatch(result, pauseMs), batchSize, isPutBack }),
    });
  }

  public settled(leg: Leg, fate: Parameters<Observer['settled']>[1]): void {
    if (fate === 'discarded') this.notice('info', `Discarded, as "${labelOf(leg.queue)}" has \`discardFailed\`.`);
    const id = fate === 'kept' ? this.app.deadLetterIdOf(leg) : undefined;
    if (id === undefined) return;
    this.notice('info', `Kept as the dead letter ${id}. To send it again, POST to /dead-letters/redrive?id=${id}`);
  }

  public recorded(workflow: string, { id, uid }: RunHead, entries: readonly JournalEntry[]): void {
    for (const entry of entries) this.app.report({ type: 'run', workflow, id, uid, entry });
  }

  public warn(message: string, fields: Readonly<Record<string, unknown>>): void {
    this.notice('error', `${message}: ${JSON.stringify(fields)}`);
  }

  private notice(level: 'info' | 'error', message: string): void {
    this.app.report({ type: 'notice', level, message });
  }

  /** Reports a hop that is new. */
  private hopOf({ queue, role, event }: Leg, isNew: boolean = false): Hop {
    const ofEvent = this.hops.get(event) ?? new Map<string, Hop>();
    const key = `${queue.name} ${role}`;
    const known = ofEvent.get(key);
    if (known && (this.putBack.delete(known) || !isNew)) return known;

    const directory = this.app.directory();
    const { from, trigger, takesReplies, receivers } = this.courses[queue.name];
    const hop: Hop = {
      from: role === 'reply' ? directory.nameOf(receivers.event) : from,
      role: role === 'event' && takesReplies ? 'reply' : role,
      event,
      to: directory.nameOf(receivers[role]!),
      trigger,
    };
    this.hops.set(event, ofEvent.set(key, hop));
    this.app.report({ type: 'hop', hop });
    return hop;
  }
}

/** A step's reply goes into the next step's queue. Users see one hop, from step to step. */
function isHandOver({ to }: Leg): boolean {
  return to.kind === 'queue';
}
