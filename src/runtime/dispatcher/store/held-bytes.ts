import { EventEmitter, once } from 'node:events';

/** Well below the dispatcher's 512 MiB, as a message is also in the buffers of two sockets for a while. */
const LIMIT_BYTES = 96 * 1024 * 1024;
/** Past the limit, a reader that holds nothing may still take an event, up to this. */
const CEILING_BYTES = 160 * 1024 * 1024;

/**
 * Bounds the memory of the events that are being handled. A reader may hold as much as is still free, so one whose
 * target is stuck never stops the others.
 */
export class HeldBytes {
  private readonly byReader = new Map<object, number>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private total = 0;

  /** Give a negative number for what is let go. */
  public add(reader: object, bytes: number): void {
    const held = (this.byReader.get(reader) ?? 0) + bytes;
    if (held > 0) this.byReader.set(reader, held);
    else this.byReader.delete(reader);
    this.total += bytes;
    if (bytes < 0) this.events.emit('freed');
  }

  public hasRoomFor(reader: object): boolean {
    return this.total <= CEILING_BYTES && (this.byReader.get(reader) ?? 0) <= Math.max(0, LIMIT_BYTES - this.total);
  }

  public async roomFor(reader: object, signal: AbortSignal): Promise<void> {
    while (!this.hasRoomFor(reader)) await once(this.events, 'freed', { signal });
  }
}
