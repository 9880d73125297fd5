import type { Census } from './census';
import { type Link, unless } from './link';
import { releaseIdOf } from './message';
import type { Shelves } from './shelves';
import { consumerOf } from './streams';
import type { Entry } from '../../../engine/ports';
import { JetStreamApiCodes } from '../nats';

/**
 * A server that stops between an acknowledgement and the removal of its event keeps that event, and never hands it out
 * again. It would count as backlog for ever. It is queued again and not deleted, as a repeat is safer than a loss.
 */
export class Leftovers {
  /** How far each consumer had acknowledged at the last look, by its stream and when it was created. */
  private floors = new Map<string, number>();

  constructor(
    private readonly link: Link,
    private readonly census: Census,
    private readonly shelves: Shelves,
    private readonly move: (entry: Entry) => Promise<unknown>,
  ) {}

  /** It takes two looks, as an event is removed a moment after its acknowledgement. */
  public async requeue(): Promise<void> {
    const { ConsumerNotFound, StreamNotFound } = JetStreamApiCodes;
    const floors = new Map<string, number>();
    for (const [queue, info] of this.census.queues) {
      if (info.state.messages === 0) continue;
      const { name: stream } = info.config;
      const consumer = await this.link.manager.consumers
        .info(stream, consumerOf(info))
        .catch(unless(ConsumerNotFound, StreamNotFound));
      if (consumer === undefined) continue;
      const id = `${stream} ${consumer.created}`;
      floors.set(id, consumer.ack_floor.stream_seq);
      for await (const stored of this.shelves.list('due', queue)) {
        const { event, marks, position } = stored;
        if (position > (this.floors.get(id) ?? 0)) break;
        await this.move({ queue, shelf: 'due', event, marks, id: releaseIdOf(stored) });
        await this.shelves.remove(stream, position);
      }
    }
    this.floors = floors;
  }
}
