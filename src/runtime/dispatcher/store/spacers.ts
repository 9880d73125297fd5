import type { Census } from './census';
import type { Link } from './link';
import type { Entry } from '../../../engine/ports';

const EVERY_BYTES = 512 * 1024;
/** So many span more than one of the server's 4 MiB blocks. */
const KEPT = 9;
const IDLE_MS = 60_000;

/**
 * Makes the server give back the disk space of delayed events that have become due. It compacts a block when a message leaves it, but not
 * while that block is the newest, which is when most events leave. So one long delay would keep its whole block on
 * disk for minutes. A spacer is an empty message among the events, which is deleted once its block is full.
 */
export class Spacers {
  private readonly byQueue = new Map<string, { bytes: number; readonly sequences: number[] }>();

  constructor(
    private readonly link: Link,
    private readonly census: Census,
  ) {}

  public after({ queue, shelf, event }: Entry): void {
    if (shelf !== 'delayed') return;
    if (!this.byQueue.has(queue)) this.byQueue.set(queue, { bytes: 0, sequences: [] });
    const own = this.byQueue.get(queue)!;
    if ((own.bytes += event.body.length + 256) < EVERY_BYTES) return;
    own.bytes = 0;
    // Should this fail, the server compacts by itself within two minutes.
    this.add(queue, own.sequences).catch(() => undefined);
  }

  /** Removes the spacers of queues that have gone quiet, also those of a dispatcher that has stopped. */
  public async clear(): Promise<void> {
    const { manager, layout } = this.link;
    for (const [queue, { state, ts }] of this.census.queues) {
      if (Date.parse(ts!) - Date.parse(state.last_ts) < IDLE_MS) continue;
      this.byQueue.delete(queue);
      const { stream, subject } = layout.spacers(queue);
      const isLeft = state.messages > 0 && (await manager.streams.getMessage(stream, { last_by_subj: subject }));
      if (isLeft) await manager.streams.purge(stream, { filter: subject });
    }
  }

  private async add(queue: string, sequences: number[]): Promise<void> {
    const { client, manager, layout } = this.link;
    const { stream, subject } = layout.spacers(queue);
    sequences.push((await client.publish(subject)).seq);
    if (sequences.length > KEPT) await manager.streams.deleteMessage(stream, sequences.shift()!, false);
  }
}
