import { ID_LENGTH, type KnownIds } from './known-ids';
import type { LogStream } from './log-stream';
import type { Pack } from './pack';
import { DUPLICATE_WINDOW_MS } from '../../../../contract/dispatcher';
import { frame, unframe } from '../../../../engine/framing';
import { Serial } from '../../../../engine/serial';
import type { Place } from '../layout';
import { isMissing } from '../persist';
import { scan } from '../scan';
import type { Streams } from '../streams';

interface PackIds {
  readonly sequence: number;
  readonly at: number;
  readonly ids: string;
}

interface Head {
  /** It has the ids of all packs up to this sequence that no earlier record has. */
  readonly through: number;
  readonly packs: readonly (readonly [at: number, count: number])[];
}

/** A dispatcher that starts to write reads the packs whose ids are not saved yet. */
const UNSAVED_BYTES = 4 * 1024 * 1024;
const RECORD_IDS = 2000;

/** The ids of a log's recent events. They are saved apart from their packs, which leave the store once they are handled. */
export class IdJournal {
  /** The ids of all packs up to this sequence are saved. */
  public savedThrough = 0;

  private readonly salt = Math.floor(Math.random() * 2 ** 32);
  private readonly place: Place;
  private unsaved: PackIds[] = [];
  private unsavedBytes = 0;
  private readThrough = 0;
  private readonly saves = new Serial();

  constructor(
    private readonly log: LogStream,
    private readonly known: KnownIds,
    private readonly streams: Streams,
  ) {
    this.place = log.link.layout.seen(log.epoch);
  }

  public has(id: string): boolean {
    return this.known.has(this.salt, id);
  }

  public remember(sequence: number, { at, entries }: Pack, bytes: number): void {
    const ids = entries.map(({ id }) => id);
    this.known.add(this.salt, ids, at + DUPLICATE_WINDOW_MS);
    if (sequence <= this.savedThrough || ids.length === 0) return;
    this.unsaved.push({ sequence, at, ids: ids.map((id) => id.slice(0, ID_LENGTH)).join('') });
    this.unsavedBytes += bytes;
  }

  /** Learns what other dispatchers have saved. */
  public async read(): Promise<void> {
    for await (const { sequence, data } of scan(this.log.link, this.place, this.readThrough)) {
      const { head, take } = unframe<Head>(data);
      for (const [at, count] of head.packs) {
        const ids = Array.from({ length: count }, () => take(ID_LENGTH / 2).toString('hex'));
        this.known.add(this.salt, ids, at + DUPLICATE_WINDOW_MS);
      }
      this.readThrough = sequence;
      this.savedThrough = Math.max(this.savedThrough, head.through);
    }
    this.unsaved = this.unsaved.filter(({ sequence }) => sequence > this.savedThrough);
  }

  public saveIfMany(): void {
    if (this.unsavedBytes > UNSAVED_BYTES) this.save().catch(() => undefined);
  }

  /** Resolves when the ids of all packs so far are saved. */
  public save(): Promise<void> {
    this.unsavedBytes = 0;
    return this.saves.run(() => this.saveUpTo(this.unsaved.at(-1)?.sequence ?? 0));
  }

  private async saveUpTo(last: number): Promise<void> {
    const { link } = this.log;
    const since = link.now() - DUPLICATE_WINDOW_MS;
    this.unsaved = this.unsaved.filter(({ at }) => at > since);
    while (this.unsaved.length > 0 && this.unsaved[0].sequence <= last) {
      let count = 0;
      const end = this.unsaved.findIndex(({ ids }) => (count += ids.length / ID_LENGTH) >= RECORD_IDS);
      const packs = this.unsaved.slice(0, end < 0 ? undefined : end + 1);
      const through = packs.at(-1)!.sequence;
      const head: Head = { through, packs: packs.map(({ at, ids }) => [at, ids.length / ID_LENGTH]) };
      const record = frame(head, [Buffer.from(packs.map(({ ids }) => ids).join(''), 'hex')]);
      await link.client.publish(this.place.subject, record).catch(async (error: unknown) => {
        if (isMissing(error)) await this.streams.ensure('seen');
        throw error;
      });
      this.savedThrough = Math.max(this.savedThrough, through);
      this.unsaved = this.unsaved.filter(({ sequence }) => sequence > through);
    }
  }
}
