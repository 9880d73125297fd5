import type { Census } from './census';
import { Metadata, type Place } from './layout';
import { type Link, unless } from './link';
import { decode } from './message';
import { storedAfter } from './scan';
import { consumerOf } from './streams';
import type { EventState } from '../../../contract/dispatcher';
import type { Shelf, Stored, StoredQueue } from '../../../engine/ports';
import { JetStreamApiCodes, type StoredMsg } from '../nats';

const { StreamNotFound, ConsumerNotFound, NoMessageFound } = JetStreamApiCodes;
/** JSStreamMsgDeleteFailedF and JSSequenceNotFoundErrF. */
const GONE_CODES = [10057, 10043, NoMessageFound, StreamNotFound];

/** Gives false if the message was gone already. */
export async function remove({ manager }: Link, stream: string, sequence: number): Promise<boolean> {
  return (await manager.streams.deleteMessage(stream, sequence, false).catch(unless(...GONE_CODES))) ?? false;
}

/** Reads, counts and removes the entries that are messages of their own. Of due events, those are the ones that no log has yet. */
export class Shelves {
  constructor(
    private readonly link: Link,
    private readonly census: Census,
  ) {}

  public list(shelf: Shelf, queue?: string, after?: number): AsyncGenerator<Stored> {
    return this.scan(this.link.layout.place(shelf, queue), shelf, after);
  }

  public async *scan(place: Place, shelf: Shelf, after: number = 0): AsyncGenerator<Stored> {
    // What fails again during a redrive must not be taken again.
    const last =
      (await this.link.manager.streams.info(place.stream).catch(unless(StreamNotFound)))?.state.last_seq ?? 0;
    for (let position = after; position < last;) {
      const message = await storedAfter(this.link, place, position);
      if (!message || message.seq > last) return;
      yield this.storedOf(message, shelf);
      position = message.seq;
    }
  }

  public async deadLetter(seq: number): Promise<Stored | undefined> {
    const message = await this.link.manager.streams.getMessage(this.link.layout.deadStream, { seq });
    return message ? this.storedOf(message, 'dead') : undefined;
  }

  public remove(stream: string, position: number): Promise<boolean> {
    return remove(this.link, stream, position);
  }

  public async purge(state: EventState, queue?: string): Promise<number> {
    const { stream, subject } = this.link.layout.place(state, queue);
    return (
      (await this.link.manager.streams.purge(stream, { filter: subject }).catch(unless(StreamNotFound)))?.purged ?? 0
    );
  }

  /** @param waiting How many of its delayed events are still in the stream of format 1. */
  public async queue(name: string, waiting: number = 0): Promise<StoredQueue> {
    const { manager, layout } = this.link;
    const place = layout.place('due', name);
    const info = await manager.streams.info(place.stream, { subjects_filter: layout.undelayed(name) });
    const { messages, subjects = {}, first_ts: firstAt } = info.state;
    const due = subjects[place.subject] ?? 0;
    const delayed = messages - due - (subjects[layout.spacers(name).subject] ?? 0) + waiting;
    const [consumer, oldestAt] = await Promise.all([
      manager.consumers.info(place.stream, consumerOf(info)).catch(unless(ConsumerNotFound)),
      due === 0
        ? undefined
        : due === messages
          ? firstAt
          : storedAfter(this.link, place, 0).then((oldest) => oldest?.timestamp),
    ]);
    return {
      name,
      purpose: info.config.metadata?.[Metadata.PURPOSE],
      counts: { due, delayed, dead: this.census.dead.get(name)?.count ?? 0 },
      oldestAgeSeconds: oldestAt
        ? Math.max(0, Math.round((Date.parse(info.ts!) - Date.parse(oldestAt)) / 1000))
        : undefined,
      isRead: (consumer?.num_waiting ?? 0) > 0,
    };
  }

  private storedOf({ subject, seq, header, data, timestamp, time }: StoredMsg, shelf: Shelf): Stored {
    const { event, marks, due } = decode(header, data);
    const queue = this.link.layout.queueOf(subject);
    const isAwaited = shelf === 'delayed' || shelf === 'unrouted';
    const key = [subject.split('.', 3).join('.'), seq, timestamp];
    return {
      queue,
      shelf,
      event,
      marks,
      due: isAwaited ? due : undefined,
      position: seq,
      key,
      storedAt: time.getTime(),
    };
  }
}
