import { setTimeout as sleep } from 'node:timers/promises';
import { ByteBudget } from './byte-budget';
import { hasCode, type Link } from './link';
import { headersOf } from './message';
import { noRoomFor } from './room';
import type { Streams } from './streams';
import { endOfTurn } from './turn';
import type { Entry } from '../../../engine/ports';
import { Refusal } from '../../shared/refusal';

/** Long enough for three servers to elect a leader, and shorter than `context.publish` waits. */
const WRITE_DEADLINE_MS = 9000;
const TRY_MS = 3000;
const PAUSE_MS = 100;
/** The client copies each message twice, and acknowledgements wait behind what it has not sent yet. */
const IN_FLIGHT_BYTES = 8 * 1024 * 1024;
/** JSAccountResourcesExceededErr, JSInsufficientResourcesErr and JSStreamStoreFailedF. */
const FULL_CODES = [10002, 10023, 10077];

/** Writes entries to their streams. A write that resolves is stored, and one that rejects does so with a `Refusal`. */
export class Writer {
  private readonly budget = new ByteBudget(IN_FLIGHT_BYTES);

  constructor(
    private readonly link: Link,
    private readonly streams: Streams,
  ) {}

  /** Gives false for a repeat. */
  public write(entry: Entry): Promise<boolean> {
    const deadline = performance.now() + WRITE_DEADLINE_MS;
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
    let cause = link.isConnected ? 'earlier events took too long' : 'there is no connection';
    let mayBeStored = false;
    for (let left; (left = deadline - performance.now()) > PAUSE_MS; await sleep(PAUSE_MS)) {
      if (!link.isConnected) continue;
      try {
        const timeout = Math.ceil(Math.min(left, TRY_MS));
        // A try whose answer is lost may have been stored. Its id makes the next one harmless.
        return !(await link.client.publish(subject, event.body, { headers, timeout })).duplicate || mayBeStored;
      } catch (error) {
        if (hasCode(error, ...FULL_CODES)) throw noRoomFor(`"${queue}" (${error.message})`);
        // That is the client's name for a subject on which no stream answers.
        const isMissing = (error as Error).name === 'JetStreamNotEnabled';
        cause = isMissing ? `the stream "${place.stream}" does not answer` : (error as Error).message;
        mayBeStored ||= !isMissing;
        // The queue may be new, or the server may have come back with no data.
        if (isMissing) this.streams.ensure(shelf, queue).catch(() => undefined);
      }
    }
    const message = `NATS did not confirm the event: ${cause}. Send it again with the same id.`;
    throw new Refusal(503, message, [['retry-after', '1']]);
  }
}
