import type { Logged } from './cursor';
import type { Retry, Stored } from '../../../../engine/ports';
import { Refusal } from '../../../shared/refusal';
import { MsgHdrsImpl, type StreamInfo } from '../../nats';
import type { Place } from '../layout';
import type { LogStream } from '../log/log-stream';
import { decodePack, encodePack } from '../log/pack';
import { ignoreFull } from '../persist';
import type { Room } from '../room';
import { type Message, nextIn, scan } from '../scan';
import { remove } from '../shelves';

/** An event that is set aside. */
export interface Lined extends Logged {
  /** Where it is in the stream of lines. */
  readonly lineSequence?: number;
}

interface Move {
  readonly key: string;
  readonly stored: Lined;
  readonly retry?: Retry;
  readonly resolve: (stored: Lined | undefined) => void;
  readonly reject: (error: unknown) => void;
}

/** So many events are written before their old copies are removed. A new leader finishes that for the last so many. */
const ROUND_LENGTH = 32;

/** A line's event, which is a pack of one. The subject is `LINES.head.KEY.DUE.REPLACES` or `LINES.next.KEY.0`. */
export function linedOf(log: LogStream, { sequence, subject, data }: Message): Lined {
  const due = subject.split('.')[5];
  return { ...log.storedOf(decodePack(data), 0), due: Number(due) || undefined, lineSequence: sequence };
}

/**
 * Keeps the events of blocked and slow keys out of the way of the others. The event that failed is its line's `head`. A write names
 * the stream's last sequence, so lines keep their order, and a leader that has been replaced cannot add to them.
 */
export class LineStore {
  /** The keys that had events when it was opened, each with the time of its next try. */
  public readonly found = new Map<string, number>();

  private readonly stream: string;
  private readonly mayHaveHead = new Set<string>();
  private readonly moves: Move[] = [];
  private isMoving = false;
  private sequence: number;

  /** @param removeOld Removes the copies that events had before they were moved. */
  constructor(
    private readonly log: LogStream,
    private readonly room: Room,
    { config, state }: StreamInfo,
    private readonly removeOld: (events: readonly Lined[]) => Promise<void>,
  ) {
    [this.stream, this.sequence] = [config.name, state.last_seq];
  }

  /** Ends the moves that the last leader had begun. Gives the positions that the log must count as finished. */
  public async recover(): Promise<number[]> {
    const { link } = this.log;
    const positions: number[] = [];
    for await (const message of scan(link, this.place('*.*.>'), Math.max(0, this.sequence - ROUND_LENGTH))) {
      const replaced = Number(message.subject.split('.')[6] ?? 0);
      if (replaced > 0) await remove(link, this.stream, replaced);
      positions.push(decodePack(message.data).first);
    }
    return positions;
  }

  /** Shuts the last leader out, and reads which keys have lines. It fails if that leader has written since `recover`. */
  public async open(): Promise<void> {
    const { manager } = this.log.link;
    const { subject: fence } = this.place('fence');
    await this.write(fence, Buffer.alloc(0)).catch(ignoreFull);
    await manager.streams.purge(this.stream, { filter: fence });
    const { subjects = {} } = (await manager.streams.info(this.stream, { subjects_filter: '>' })).state;
    for (const subject in subjects) {
      const [kind, token, due = 0] = subject.split('.').slice(3);
      const key = Buffer.from(token, 'base64url').toString();
      if (kind === 'head') this.mayHaveHead.add(key);
      this.found.set(key, Math.max(this.found.get(key) ?? 0, Number(due)));
    }
  }

  /** From the stream's leader, as a replica may still have an event that is finished. */
  public async read(key: string, count: number, maxBytes: number): Promise<Lined[]> {
    const { log } = this;
    const token = tokenOf(key);
    const head = this.mayHaveHead.has(key) ? await nextIn(log.link, this.place(`head.${token}.>`), 0) : undefined;
    const events = head ? [linedOf(log, head)] : [];
    let [after, bytes] = [0, events[0]?.event.body.length ?? 0];
    while (events.length === 0 || (events.length < count && bytes < maxBytes)) {
      const message = await nextIn(log.link, this.place(`next.${token}.0`), after);
      if (message === undefined) break;
      events.push(linedOf(log, message));
      [after, bytes] = [message.sequence, bytes + events.at(-1)!.event.body.length];
    }
    if (events.length === 0) this.mayHaveHead.delete(key);
    return events;
  }

  public add(key: string, stored: Stored, retry?: Retry): Promise<Lined | undefined> {
    return new Promise((resolve, reject) => {
      // A failed event keeps its slot until it is moved, so it goes first.
      this.moves[retry ? 'unshift' : 'push']({ key, stored, retry, resolve, reject });
      if (!this.isMoving) void this.moveAll();
    });
  }

  public async remove(events: readonly Lined[]): Promise<void> {
    const { link } = this.log;
    await Promise.all(events.map(({ lineSequence }) => lineSequence && remove(link, this.stream, lineSequence)));
  }

  /** After a failure it writes nothing more. */
  private async moveAll(): Promise<void> {
    this.isMoving = true;
    for (let round: Move[]; (round = this.moves.splice(0, ROUND_LENGTH)).length > 0;) {
      try {
        const copies: Lined[] = [];
        for (const move of round) {
          const copy = await this.copy(move).catch(ignoreNoRoom);
          if (copy) copies.push(copy);
          else break;
        }
        // A later event of a line must not get in before one that found no room.
        if (copies.length < round.length) round.push(...this.moves.splice(0));
        await this.removeOld(round.slice(0, copies.length).map(({ stored }) => stored));
        round.forEach(({ resolve }, index) => resolve(copies[index]));
      } catch (error) {
        this.sequence = NaN;
        for (const { reject } of round) reject(error);
      }
    }
    this.isMoving = false;
  }

  private async copy({ key, stored, retry }: Move): Promise<Lined> {
    const { queue, event, position, storedAt, lineSequence = 0 } = stored;
    const entry = { id: '', event, marks: retry?.marks ?? stored.marks, key: stored.key };
    const data = encodePack({ first: position, at: storedAt, entries: [entry] });
    const token = tokenOf(key);
    const { subject } = this.place(retry ? `head.${token}.${Math.ceil(retry.due)}.${lineSequence}` : `next.${token}.0`);
    if (retry) this.mayHaveHead.add(key);
    await this.room.admit([{ ...entry, queue, shelf: 'due' }], 'move', () => this.write(subject, data));
    return { ...stored, ...retry, pack: undefined, lineSequence: this.sequence };
  }

  private async write(subject: string, data: Buffer): Promise<void> {
    if (Number.isNaN(this.sequence)) throw new Error('an earlier event could not be set aside');
    const headers = MsgHdrsImpl.fromRecord({ 'Nats-Expected-Last-Sequence': [String(this.sequence)] });
    this.sequence = (await this.log.link.client.publish(subject, data, { headers })).seq;
  }

  private place(rest: string): Place {
    return this.log.link.layout.lines(this.log.queue, rest);
  }
}

function ignoreNoRoom(error: unknown): void {
  if (!(error instanceof Refusal)) ignoreFull(error);
}

function tokenOf(key: string): string {
  return Buffer.from(key).toString('base64url');
}
