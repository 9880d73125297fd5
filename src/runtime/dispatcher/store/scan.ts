import type { Place } from './layout';
import type { Link } from './link';
import type { StoredMsg } from '../nats';

export interface Message {
  readonly sequence: number;
  readonly subject: string;
  readonly data: Uint8Array;
}

/** Every queue may be sent this much at once, and the server cuts off a client that is 64 MiB behind. */
const BATCH_BYTES = 128 * 1024;
const BATCH_LENGTH = 1000;
const WAIT_MS = 3000;

/** The oldest message after a sequence, as the stream's leader has it. */
export function storedAfter(link: Link, { stream, subject }: Place, after: number): Promise<StoredMsg | null> {
  // The server takes `next_by_subj` here, though the client's types have it only for direct gets.
  const request = { seq: after + 1, next_by_subj: subject };
  return link.manager.streams.getMessage(stream, request);
}

/** The same, in the form that a batch has. */
export async function nextIn(link: Link, place: Place, after: number): Promise<Message | undefined> {
  const found = await storedAfter(link, place, after);
  return found ? { sequence: found.seq, subject: found.subject, data: found.data } : undefined;
}

/** The next few messages after a sequence. It gives none only if the stream has none. */
export async function batchIn(link: Link, place: Place, after: number): Promise<Message[]> {
  const messages = await getDirect(link, place, { seq: after + 1, batch: BATCH_LENGTH });
  if (messages.length > 0) return messages;
  // Any replica answers a direct get, and it may be behind.
  const next = await nextIn(link, place, after);
  return next ? [next] : [];
}

/** Oldest first, to the end of the stream. */
export async function* scan(link: Link, place: Place, after: number): AsyncGenerator<Message> {
  for (let batch; (batch = await batchIn(link, place, after)).length > 0; after = batch.at(-1)!.sequence) yield* batch;
}

/** The sequence of the first message since a time. */
export async function sequenceAt(link: Link, place: Place, time: number): Promise<number | undefined> {
  return (await getDirect(link, place, { start_time: new Date(time).toISOString(), batch: 1 }))[0]?.sequence;
}

/** The client's own `getBatch` never unsubscribes, and waits for ever if its answer is cut off. */
function getDirect(link: Link, { stream, subject }: Place, request: object): Promise<Message[]> {
  return link.readings.run(1, async () => {
    const body = JSON.stringify({ ...request, next_by_subj: subject, max_bytes: BATCH_BYTES });
    const options = { strategy: 'sentinel', maxWait: WAIT_MS } as const;
    const messages: Message[] = [];
    for await (const { headers, data } of await link.connection.requestMany(
      `$JS.API.DIRECT.GET.${stream}`,
      body,
      options,
    )) {
      // A status ends the answer. So does a gap, as messages are dropped while the client connects again.
      if (data.length === 0 || Number(headers!.last('Nats-Last-Sequence')) !== (messages.at(-1)?.sequence ?? 0)) break;
      messages.push({ sequence: Number(headers!.last('Nats-Sequence')), subject: headers!.last('Nats-Subject'), data });
    }
    return messages;
  });
}
