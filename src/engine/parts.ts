import type { Entry, Lead, Stored } from './ports';

// Going through any number of stored events in bounded memory.

const PART_LENGTH = 200;
/** A move needs room for both copies of so much. */
export const MOVE_BYTES = 512 * 1024;

/** A part ends with the item that reaches `maxBytes`. */
export async function* inParts<T extends Pick<Entry, 'event'>>(
  items: AsyncIterable<T> | Iterable<T>,
  maxBytes: number,
): AsyncGenerator<T[]> {
  let [part, bytes]: [T[], number] = [[], 0];
  for await (const item of items) {
    bytes += item.event.body.length;
    if (part.push(item) < PART_LENGTH && bytes < maxBytes) continue;
    yield part;
    [part, bytes] = [[], 0];
  }
  if (part.length > 0) yield part;
}

/** The due events that a queue holds now, those of each key in their order. Each part must be finished before the next is asked for. */
export async function* drain(lead: Lead): AsyncGenerator<Stored[]> {
  const unfinished = async (events: Stored[]): Promise<Stored[]> => {
    const finished = await lead.takeBack(events);
    await lead.finish([...finished]);
    return events.filter((stored) => !finished.has(stored));
  };
  for (const key of lead.lines.keys()) {
    for (let part; (part = await lead.readLine(key, PART_LENGTH, MOVE_BYTES)).length > 0;) yield unfinished(part);
  }
  for (let left = lead.unread; left > 0 && lead.unread > 0;) {
    const part = await lead.read();
    left -= part.length;
    yield unfinished(part);
  }
}
