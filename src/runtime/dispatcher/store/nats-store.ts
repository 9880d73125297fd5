import { Census } from './census';
import { claimStreams } from './cluster-claim';
import { Disks } from './disks';
import { DueShelf } from './due-shelf';
import { Metadata, QUEUE_ROLES } from './layout';
import { Leaders } from './lead/leaders';
import type { NatsLead } from './lead/nats-lead';
import { Leftovers } from './leftovers';
import { type Link, unless } from './link';
import { Appender } from './log/appender';
import { Logs } from './log/logs';
import { decode, releaseIdOf, storedBytesOf } from './message';
import { Reader, ReadingLimits } from './reader';
import { Room } from './room';
import { NatsRunStore } from './runs/nats-run-store';
import { Shelves } from './shelves';
import { Spacers } from './spacers';
import { consumerOf, Streams, UNROUTED_SHARE } from './streams';
import { Timers } from './timers';
import { Writer } from './writer';
import type { EventState, QueueConfig, QueueRoute } from '../../../contract/dispatcher';
import { drain, inParts, MOVE_BYTES } from '../../../engine/parts';
import type { Admission, Entry, Lead, Ports, Shelf, Store, Stored, StoredQueue } from '../../../engine/ports';
import { repeatUntil } from '../../../engine/repeat';
import type { CloudEvent } from '../../shared/cloud-event';
import { derivedId } from '../../shared/ids';
import { Refusal } from '../../shared/refusal';
import { JetStreamApiCodes, type JsMsg } from '../nats';

/** Room for an event's attributes when they are encoded, and for its marks. */
const MAX_HEADER_BYTES = 32 * 1024;
const SEIZE_MS = 30_000;

/** The engine's store on NATS JetStream. */
export class NatsStore implements Store {
  public readonly streams: Streams;
  public readonly census: Census;
  public readonly disks: Disks;
  public readonly room: Room;
  public readonly timers: Timers;
  public readonly leftovers: Leftovers;
  public readonly runs: NatsRunStore;
  public readonly readingLimits = new ReadingLimits();

  private readonly shelves: Shelves;
  private readonly due: DueShelf;
  private readonly spacers: Spacers;
  private readonly writer: Writer;
  private readonly logs: Logs;
  private readonly leaders: Leaders;
  private readonly appenders = new Map<string, Appender>();

  constructor(
    public readonly link: Link,
    private readonly host: Pick<Ports, 'clock' | 'observer'>,
  ) {
    const census = (this.census = new Census(link));
    const shelves = (this.shelves = new Shelves(link, census));
    const streams = (this.streams = new Streams(link));
    const logs = (this.logs = new Logs(link, streams));
    this.disks = new Disks(link);
    this.writer = new Writer(link, streams);
    this.spacers = new Spacers(link, census);
    const move = (entry: Entry): Promise<unknown> => this.add([entry], 'move');
    this.timers = new Timers(link, census, shelves, move);
    link.now = () => this.now();
    this.leftovers = new Leftovers(link, census, shelves, move);
    const maxBytes = Math.floor(link.config.maxBytes * (1 - UNROUTED_SHARE));
    const room = (this.room = new Room(
      maxBytes,
      census,
      this.disks,
      async (name) => (await this.queue(name)).counts.due,
    ));
    this.runs = new NatsRunStore(link, streams, census, room);
    const { held } = this.readingLimits;
    this.leaders = new Leaders({ link, streams, logs, room, held, appenderOf: (queue) => this.appenderOf(queue) });
    this.due = new DueShelf(link, census, shelves, this.leaders);
    census.countLogged = async (queue) => (await this.due.countLogged(queue, false)).due;
  }

  /** Makes sure of every stream and consumer. An old pod that restarts during a rollout writes its own limits. */
  public async open(): Promise<void> {
    const { link, streams } = this;
    await claimStreams(link, streams);
    for (const role of ['dead', 'unrouted', 'seen'] as const) await streams.ensure(role);
    for (const queue of link.config.queues) {
      await streams.ensureRead(queue);
      await streams.ensure('log', queue.name);
      if (queue.delivery.orderBy !== undefined) await streams.ensure('lines', queue.name);
    }
    for (const { name } of link.config.workflows ?? []) await this.runs.ensure(name);
    await this.census.read();
  }

  /** Reads how full the store is, and lets each leader compare that with what it knows. */
  public async review(): Promise<void> {
    // A reading that is under way may be older than a lead.
    const { leads } = this.leaders;
    await this.census.readAnew();
    for (const [queue, lead] of leads) lead.check(this.census.logs.get(queue));
  }

  /** Gives back the disk and the memory that nothing needs. */
  public async tidy(): Promise<void> {
    this.logs.knownIds.sweep();
    await this.spacers.clear();
    await this.due.tidyUnled();
  }

  public now(): number {
    return this.timers.now();
  }

  public declare(routes: readonly QueueRoute[]): void {
    this.streams.declare(routes);
  }

  public refusalOf({ body }: CloudEvent): Refusal | undefined {
    const maxBytes = this.link.maxPayload - MAX_HEADER_BYTES;
    const message = `The event's data is larger than the ${maxBytes} bytes that fit in the NATS server's max_payload.`;
    return body.length > maxBytes ? new Refusal(413, message) : undefined;
  }

  public async add(entries: readonly Entry[], admission: Admission): Promise<boolean[]> {
    for (const { event } of admission === 'move' ? [] : entries) {
      const refusal = this.refusalOf(event);
      if (refusal) throw refusal;
    }
    return this.room.admit(entries, admission, () => this.write(entries));
  }

  public async lead(queue: QueueConfig, stopping: AbortSignal): Promise<Lead> {
    const { name, delivery } = queue;
    const lead = await this.leaders.take({ queue: name, isOrdered: delivery.orderBy !== undefined }, stopping);
    const take = ({ headers, data, info: { streamSequence: position, timestampNanos } }: JsMsg): Promise<void> => {
      const place = { queue: name, position, key: [name, position, timestampNanos], storedAt: timestampNanos / 1e6 };
      return this.release({ ...decode(headers, data), ...place });
    };
    const reader = new Reader(this.link, this.readingLimits, take, lead.ended);
    void repeatUntil(this.host, lead.ended, `Cannot read the delayed events of "${name}"`, async () => {
      const info = await this.streams.ensureRead(queue);
      await reader.read(info.config.name, consumerOf(info));
    });
    return lead;
  }

  public async seize(queue: string): Promise<Lead> {
    const lead = await this.take(queue);
    try {
      // Its consumer may have no reader.
      const stream = this.link.layout.streamOf('queue', queue);
      const moveOn = (stored: Stored): Promise<unknown> =>
        this.release(stored).then(() => this.shelves.remove(stream, stored.position));
      for await (const part of inParts(this.shelves.list('due', queue), MOVE_BYTES)) {
        await Promise.all(part.map(moveOn));
      }
      return lead;
    } catch (error) {
      await lead.release();
      throw error;
    }
  }

  /**
   * After a rollback, a dispatcher of format 1 reads the queues, and knows of no log. One that stops calls this last, and
   * so leaves no event where only a later upgrade would find it.
   */
  public async leaveToFormat1(): Promise<void> {
    for (const { name } of this.link.config.queues) {
      if (this.census.queues.get(name)?.config.metadata?.[Metadata.FORMAT] !== '1') continue;
      const [{ isRead }, { due, isLed }] = await Promise.all([this.shelves.queue(name), this.due.count(name)]);
      if (!isRead || isLed || due === 0) continue;
      const lead = await this.take(name);
      for await (const part of drain(lead)) {
        const entries = part.map(({ event, marks, key }): Entry => {
          return { queue: name, shelf: 'due', event, marks, id: derivedId([...key, 'rollback']) };
        });
        await Promise.all(entries.map((entry) => this.writer.write(entry)));
        await lead.finish(part);
      }
      await lead.release();
    }
  }

  public list(shelf: Shelf, queue?: string, after: number = 0): AsyncIterable<Stored> {
    return shelf === 'due' ? this.due.list(queue!, after) : this.shelves.list(shelf, queue, after);
  }

  public deadLetter(position: number): Promise<Stored | undefined> {
    return this.shelves.deadLetter(position);
  }

  public remove({ shelf, queue, position }: Stored): Promise<boolean> {
    return this.shelves.remove(this.link.layout.place(shelf, queue).stream, position);
  }

  public async purge(state: EventState, queue?: string): Promise<number> {
    const count = await this.shelves.purge(state, queue);
    if (state !== 'due') return count;
    await this.census.readAnew();
    if (!this.census.logs.has(queue!)) return count;
    const lead = await this.take(queue!);
    return count + (await lead.purge().finally(() => lead.release()));
  }

  public async drop(queue: string): Promise<void> {
    const { manager, layout } = this.link;
    for (const role of QUEUE_ROLES) {
      await manager.streams.delete(layout.streamOf(role, queue)).catch(unless(JetStreamApiCodes.StreamNotFound));
    }
    this.logs.doubt(queue);
  }

  /** It reads only the queues that are wanted, of those that the census knows. */
  public async queues(isWanted?: (name: string) => boolean): Promise<StoredQueue[]> {
    const { census } = this;
    if (isWanted === undefined) await census.read();
    const names = [...census.queues.keys()].filter(isWanted ?? Boolean);
    const waiting = names.length > 0 && census.waiting ? await census.countsIn(census.waiting.config.name) : undefined;
    const found = await Promise.all(
      names.map((name) => this.queue(name, waiting?.get(name)).catch(unless(JetStreamApiCodes.StreamNotFound))),
    );
    return found.filter((queue) => queue !== undefined);
  }

  private take(queue: string): Promise<NatsLead> {
    return this.leaders.take({ queue, isSeizing: true }, AbortSignal.timeout(SEIZE_MS));
  }

  /** An event moves from the first stream to the log, so counting them in that order misses none. */
  private async queue(name: string, waiting?: number): Promise<StoredQueue> {
    const first = await this.shelves.queue(name, waiting);
    const { due, oldestAt = this.now(), pressure, isLed } = await this.due.count(name);
    const ageSeconds = due === 0 ? undefined : Math.max(0, Math.round((this.now() - oldestAt) / 1000));
    return {
      ...first,
      counts: { ...first.counts, due: first.counts.due + due },
      oldestAgeSeconds:
        ageSeconds === undefined ? first.oldestAgeSeconds : Math.max(ageSeconds, first.oldestAgeSeconds ?? 0),
      isRead: first.isRead || isLed,
      pressure,
    };
  }

  /** Puts into the log an event that has become due, or that format 1 stored. It keeps its key, by which its Job is found. */
  private async release(stored: Omit<Stored, 'shelf'>): Promise<void> {
    const { queue, event, marks, key } = stored;
    await this.add([{ queue, shelf: 'due', event, marks, key, id: releaseIdOf(stored) }], 'move');
  }

  private async write(entries: readonly Entry[]): Promise<boolean[]> {
    const [{ queue: firstQueue }] = entries;
    if (entries.every(({ queue, shelf }) => queue === firstQueue && shelf === 'due')) {
      return this.appenderOf(firstQueue).add(entries);
    }
    const results: boolean[] = [];
    const dueByQueue = new Map<string, number[]>();
    const writes: Promise<unknown>[] = [];
    entries.forEach((entry, index) => {
      if (entry.shelf !== 'due') writes.push(this.writeAlone(entry).then((isNew) => (results[index] = isNew)));
      else if (!dueByQueue.get(entry.queue)?.push(index)) dueByQueue.set(entry.queue, [index]);
    });
    for (const [queue, indexes] of dueByQueue) {
      const adding = this.appenderOf(queue).add(indexes.map((index) => entries[index]));
      writes.push(adding.then((own) => indexes.forEach((index, place) => (results[index] = own[place]))));
    }
    await Promise.all(writes);
    return results;
  }

  private async writeAlone(entry: Entry): Promise<boolean> {
    // In a very small store, such an event is too large for its stream.
    const maxBytes = this.link.config.maxBytes * UNROUTED_SHARE;
    if (entry.shelf === 'unrouted' && storedBytesOf(entry.event) + MAX_HEADER_BYTES > maxBytes) return true;
    const isNew = await this.writer.write(entry);
    this.spacers.after(entry);
    return isNew;
  }

  private appenderOf(queue: string): Appender {
    if (!this.appenders.has(queue)) this.appenders.set(queue, new Appender(this.link, this.logs, queue));
    return this.appenders.get(queue)!;
  }
}
