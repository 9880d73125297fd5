import { ByteBudget } from './byte-budget';
import type { Link } from './link';
import { headersOf } from './message';
import { isMissing, persist, writeDeadline } from './persist';
import type { Streams } from './streams';
import { endOfTurn } from './turn';
import type { Entry } from '../../../engine/ports';

/** The client copies each message twice, and acknowledgements wait behind what it has not sent yet. */
const IN_FLIGHT_BYTES = 8 * 1024 * 1024;

/** Writes the entries that are not due, each as a message of its own. A write that rejects does so with a `Refusal`. */
export class Writer {
  private readonly budget = new ByteBudget(IN_FLIGHT_BYTES);

  constructor(
    private readonly link: Link,
    private readonly streams: Streams,
  ) {}

  /** Gives false for a repeat. */
  public write(entry: Entry): Promise<boolean> {
    const deadline = writeDeadline();
    return this.budget.run(entry.event.body.length, () => this.writeBy(deadline, entry));
  }

  private async writeBy(deadline: number, entry: Entry): Promise<boolean> {
    const { link } = this;
    const { shelf, queue, event, id, due } = entry;
    const place = link.layout.place(shelf, queue);
    const isDelayed = shelf === 'delayed';
    // A schedule replaces any other on its subject.
    const subject = isDelayed ? `${place.subject.slice(0, -1)}${Math.ceil(due!).toString(36)}-${id}` : place.subject;
    const headers = headersOf(entry, isDelayed ? link.layout.place('due', queue).subject : undefined);
    await endOfTurn();
    let mayBeStored = false;
    return persist(link, queue, deadline, async (timeout) => {
      try {
        return !(await link.client.publish(subject, event.body, { headers, timeout })).duplicate || mayBeStored;
      } catch (error) {
        // The queue may be new, or the server may have come back with no data.
        if (isMissing(error)) {
          this.streams.ensure(isDelayed ? 'queue' : (shelf as 'dead'), queue).catch(() => undefined);
        } else {
          mayBeStored = true;
        }
        throw error;
      }
    });
  }
}
