import pLimit, { type LimitFunction } from 'p-limit';
import { type DeadLetter, type DeadLetterSelection, DUPLICATE_WINDOW_MS } from '../../contract/dispatcher';
import { type CloudEvent, toStructuredMessage } from '../../runtime/shared/cloud-event';
import { reasonOf, type Result } from '../../engine/delivery-rules';
import { type HubNode, keyOf, type Queue } from '../../topology';
import { LocalError } from '../errors';

interface Kept {
  readonly letter: DeadLetter;
  readonly redrive: () => void;
}

/** What JetStream would keep, in memory: the ids that it has seen, the calls under way, and dead letters. */
export class Queues {
  /** Oldest first. */
  private readonly seenAt = new Map<string, number>();
  private readonly limits = new Map<string, LimitFunction>();
  private readonly kept = new Set<Kept>();
  private sequence = 0;

  /** Notes an event, and says whether the hub has just had it already. */
  public isRepeat(hub: HubNode, { attributes }: CloudEvent): boolean {
    const now = performance.now();
    for (const [key, time] of this.seenAt) {
      if (now - time < DUPLICATE_WINDOW_MS) break;
      this.seenAt.delete(key);
    }
    const key = JSON.stringify([keyOf(hub.endpoint), attributes.source, attributes.id]);
    if (this.seenAt.has(key)) return true;
    this.seenAt.set(key, now);
    return false;
  }

  /** Runs a call when the queue is under its `maxConcurrency`. */
  public inSlot<T>(queue: Queue, call: () => Promise<T>): Promise<T> {
    const key = JSON.stringify(queue);
    if (!this.limits.has(key)) this.limits.set(key, pLimit(queue.maxConcurrency));
    return this.limits.get(key)!(call);
  }

  public keep(
    queue: Queue,
    event: CloudEvent,
    result: Result & { readonly attempts: number },
    redrive: () => void,
  ): DeadLetter {
    const letter = {
      id: `${queue.dispatcher.name}-${++this.sequence}`,
      trigger: queue.name,
      time: new Date().toISOString(),
      attempts: result.attempts,
      status: result.answer?.status,
      reason: reasonOf(result),
      event: JSON.parse(toStructuredMessage(event).body.toString()),
    };
    this.kept.add({ letter, redrive });
    return letter;
  }

  public list(selection: DeadLetterSelection = {}): DeadLetter[] {
    return this.select(selection).map(({ letter }) => letter);
  }

  /** Gives how many there were. */
  public purge(selection: DeadLetterSelection): number {
    return this.select(selection).filter((one) => this.kept.delete(one)).length;
  }

  public redrive(selection: DeadLetterSelection): number {
    const selected = this.select(selection);
    for (const one of selected) {
      this.kept.delete(one);
      one.redrive();
    }
    return selected.length;
  }

  private select({ ids, trigger }: DeadLetterSelection): Kept[] {
    const all = [...this.kept];
    const unknown = ids?.find((id) => !all.some(({ letter }) => letter.id === id));
    if (unknown !== undefined) throw new LocalError(`There is no dead letter "${unknown}".`);
    return all.filter(
      ({ letter }) => (ids?.includes(letter.id) ?? true) && (trigger ?? letter.trigger) === letter.trigger,
    );
  }
}
