import { decodePack, type Pack } from './pack';
import type { Stored } from '../../../../engine/ports';
import type { StreamInfo } from '../../nats';
import { Metadata, type Place } from '../layout';
import type { Link } from '../link';

/** The newest pack of a log. That one is never removed, as each write names it. */
export interface LogHead {
  readonly sequence: number;
  /** The position of the next event. */
  readonly next: number;
  readonly at: number;
}

/** The stream that holds a queue's due events, and how far they are handled. */
export class LogStream {
  public readonly name: string;
  /** It is random, so that nothing meant for this stream can reach one that was made again. */
  public readonly epoch: string;
  public readonly events: Place;
  public readonly progress: Place;
  /** What earlier leaders have finished since. */
  public readonly done: Place;

  constructor(
    public readonly link: Link,
    public readonly queue: string,
    { config }: StreamInfo,
  ) {
    this.name = config.name;
    this.epoch = config.metadata![Metadata.EPOCH];
    [this.events, this.progress, this.done] = ['events', 'progress', 'done'].map((kind) =>
      link.layout.log(queue, this.epoch, kind),
    );
  }

  public async readHead(): Promise<LogHead> {
    const last = await this.link.manager.streams.getMessage(this.name, { last_by_subj: this.events.subject });
    if (!last) return { sequence: 0, next: 1, at: 0 };
    const { first, entries, at } = decodePack(last.data);
    return { sequence: last.seq, next: first + entries.length, at };
  }

  public storedOf({ first, at, entries }: Pack, index: number): Stored {
    const { event, marks = {}, key } = entries[index];
    const [{ queue }, position] = [this, first + index];
    return { queue, shelf: 'due', event, marks, position, key: key ?? [this.epoch, position, at], storedAt: at };
  }
}
