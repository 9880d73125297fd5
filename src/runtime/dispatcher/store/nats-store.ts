import { Census } from './census';
import { claimStreams } from './cluster-claim';
import { Disks } from './disks';
import { Leftovers } from './leftovers';
import { type Link, unless } from './link';
import { decode, storedBytesOf } from './message';
import { Reader, ReadingLimits } from './reader';
import { Room } from './room';
import { Shelves } from './shelves';
import { Spacers } from './spacers';
import { consumerOf, Streams, UNROUTED_SHARE } from './streams';
import { Timers } from './timers';
import { Writer } from './writer';
import type { EventState, QueueConfig, QueueRoute } from '../../../contract/dispatcher';
import type { Admission, Entry, Handle, Ports, Shelf, Store, Stored, StoredQueue } from '../../../engine/ports';
import { repeatUntil } from '../../../engine/repeat';
import { Refusal } from '../../shared/refusal';
import { JetStreamApiCodes, type JsMsg } from '../nats';

/** Room for an event's attributes when they are percent-encoded, and for its marks. */
const MAX_HEADER_BYTES = 32 * 1024;

/** The engine's store on NATS JetStream. */
export class NatsStore implements Store {
  public readonly streams: Streams;
  public readonly census: Census;
  public readonly disks: Disks;
  public readonly room: Room;
  public readonly timers: Timers;
  public readonly spacers: Spacers;
  public readonly leftovers: Leftovers;
  public readonly readingLimits = new ReadingLimits();

  private readonly shelves: Shelves;
  private readonly writer: Writer;

  constructor(
    public readonly link: Link,
    private readonly host: Pick<Ports, 'clock' | 'observer'>,
  ) {
    const census = (this.census = new Census(link));
    const shelves = (this.shelves = new Shelves(link, census));
    this.streams = new Streams(link);
    this.disks = new Disks(link);
    this.writer = new Writer(link, this.streams);
    this.spacers = new Spacers(link, census);
    const move = (entry: Entry): Promise<boolean> => this.add([entry], 'move');
    this.timers = new Timers(link, census, shelves, move);
    this.leftovers = new Leftovers(link, census, shelves, move);
    const maxBytes = Math.floor(link.config.maxBytes * (1 - UNROUTED_SHARE));
    this.room = new Room(maxBytes, census, this.disks, async (queue) => (await shelves.queue(queue)).counts.due);
  }

  /** Makes sure of every stream and consumer. An old pod that restarts during a rollout writes its own limits. */
  public async open(): Promise<void> {
    const { link, streams } = this;
    await claimStreams(link, streams);
    await streams.ensure('dead');
    await streams.ensure('unrouted');
    for (const queue of link.config.queues) await streams.ensureRead(queue);
    await this.census.read();
  }

  public now(): number {
    return this.timers.now();
  }

  public declare(routes: readonly QueueRoute[]): void {
    this.streams.declare(routes);
  }

  public async add(entries: readonly Entry[], admission: Admission): Promise<boolean> {
    const { connection, config } = this.link;
    const maxBytes = (connection.info?.max_payload ?? Infinity) - MAX_HEADER_BYTES;
    if (admission !== 'move' && entries.some(({ event }) => event.body.length > maxBytes)) {
      throw new Refusal(
        413,
        `The event's data is larger than the ${maxBytes} bytes that fit in the NATS server's max_payload.`,
      );
    }
    // In a very small store, such an event is too large for its stream.
    const [{ shelf, event }] = entries;
    if (shelf === 'unrouted' && storedBytesOf(event) + MAX_HEADER_BYTES > config.maxBytes * UNROUTED_SHARE) return true;
    const written = await this.room.admit(entries, admission, () =>
      Promise.all(entries.map((entry) => this.writer.write(entry))),
    );
    for (const entry of entries) this.spacers.after(entry);
    return written.includes(true);
  }

  public async consume(queue: QueueConfig, handle: Handle, stopping: AbortSignal): Promise<void> {
    const { name } = queue;
    const take = ({ headers, data, info }: JsMsg): Promise<void> => {
      const { event, marks } = decode(headers, data);
      const { streamSequence: position, timestampNanos, deliveryCount } = info;
      const key = [name, position, timestampNanos];
      return handle(
        { queue: name, shelf: 'due', event, marks, position, key, storedAt: timestampNanos / 1e6 },
        deliveryCount,
      );
    };
    const reader = new Reader(this.link, this.readingLimits, take, stopping);
    await repeatUntil(this.host, stopping, `Cannot read the queue "${name}"`, async () => {
      const info = await this.streams.ensureRead(queue);
      await reader.read(info.config.name, consumerOf(info));
    });
    await reader.idle();
  }

  public list(shelf: Shelf, queue?: string, after?: number): AsyncIterable<Stored> {
    return this.shelves.list(shelf, queue, after);
  }

  public deadLetter(position: number): Promise<Stored | undefined> {
    return this.shelves.deadLetter(position);
  }

  public remove({ shelf, queue, position }: Stored): Promise<boolean> {
    return this.shelves.remove(this.link.layout.place(shelf, queue).stream, position);
  }

  public purge(state: EventState, queue?: string): Promise<number> {
    return this.shelves.purge(state, queue);
  }

  public async drop(queue: string): Promise<void> {
    const { manager, layout } = this.link;
    await manager.streams.delete(layout.streamOf(queue)).catch(unless(JetStreamApiCodes.StreamNotFound));
  }

  public async queues(isWanted?: (name: string) => boolean): Promise<StoredQueue[]> {
    if (isWanted === undefined) await this.census.read();
    return this.shelves.queues(isWanted ?? (() => true));
  }
}
