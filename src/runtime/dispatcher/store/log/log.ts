import { IdJournal } from './id-journal';
import type { KnownIds } from './known-ids';
import type { LogHead, LogStream } from './log-stream';
import { decodePack, encodePack, type Pack, type PackEntry, sharingMemory } from './pack';
import { DUPLICATE_WINDOW_MS } from '../../../../contract/dispatcher';
import { Serial } from '../../../../engine/serial';
import { writeFenced } from '../persist';
import { scan, sequenceAt } from '../scan';
import type { Streams } from '../streams';

/** A pack that this dispatcher has just written, after the one at the sequence `previous`. */
export interface Written {
  readonly pack: Pack;
  readonly sequence: number;
  readonly previous: number;
  readonly bytes: number;
}

/**
 * Writes the packs of one queue. A write names the pack before it, and the server refuses it if there is another. So whoever
 * writes knows every id and position that the log has, however many dispatchers try.
 */
export class Log {
  public head: LogHead = { sequence: 0, next: 1, at: 0 };
  public readonly ids: IdJournal;
  /** Set once the server has lost packs that this knows of. */
  public isOutdated = false;
  /** Hears when the head has moved. */
  public onGrowth?: (written?: Written) => void;

  private readonly turns = new Serial();

  constructor(
    public readonly stream: LogStream,
    known: KnownIds,
    streams: Streams,
  ) {
    this.ids = new IdJournal(stream, known, streams);
  }

  /**
   * Makes one try at writing the entries that are no repeats.
   *
   * @param onChosen Hears which those are, before they are written.
   */
  public append(entries: readonly PackEntry[], onChosen: (isNew: boolean[]) => void): Promise<void> {
    return this.turns.run(async () => {
      const chosen = new Set<string>();
      const isNew = entries.map(({ id }) => !chosen.has(id) && !this.ids.has(id) && chosen.add(id).size > 0);
      onChosen(isNew);
      if (chosen.size > 0) await this.write(entries.filter((_, index) => isNew[index]));
    });
  }

  /** Writes an empty pack, so that the last one with events can be removed. */
  public seal(): Promise<void> {
    return this.turns.run(() => this.write([]));
  }

  /** Learns what other dispatchers have written. */
  public catchUp(): Promise<void> {
    return this.turns.run(async () => {
      const head = await this.stream.readHead();
      if (head.sequence < this.head.sequence) {
        this.isOutdated = true;
        throw new Error(`the server has lost the newest events of the stream "${this.stream.name}"`);
      }
      if (head.sequence === this.head.sequence) return;
      const since = this.stream.link.now() - DUPLICATE_WINDOW_MS;
      if (head.at > since) await this.learnIds(since, head.sequence);
      this.head = head;
      this.onGrowth?.();
    });
  }

  private async learnIds(since: number, through: number): Promise<void> {
    const { link, events } = this.stream;
    await this.ids.read();
    let after = Math.max(this.head.sequence, this.ids.savedThrough);
    if (after >= through) return;
    if (this.head.at < since) after = Math.max(after, ((await sequenceAt(link, events, since)) ?? 1) - 1);
    for await (const { sequence, data } of scan(link, events, after)) {
      if (sequence > through) break;
      this.ids.remember(sequence, decodePack(data), data.length);
      if (sequence === through) break;
    }
    // The ids of a pack that was removed meanwhile were saved before.
    await this.ids.read();
  }

  private async write(entries: readonly PackEntry[]): Promise<void> {
    const { link, events } = this.stream;
    const { sequence: previous, next: first } = this.head;
    const pack = { first, at: Math.floor(link.now()), entries };
    const data = encodePack(pack);
    const sequence = await writeFenced(link, events.subject, data, previous);
    this.ids.remember(sequence, pack, data.length);
    this.head = { sequence, next: first + entries.length, at: pack.at };
    this.onGrowth?.({ pack: sharingMemory(pack, data), sequence, previous, bytes: data.length });
    this.ids.saveIfMany();
  }
}
