import { KnownIds } from './known-ids';
import { Log } from './log';
import { LogStream } from './log-stream';
import type { Link } from '../link';
import type { Streams } from '../streams';

/** The logs that this dispatcher has written or led. */
export class Logs {
  public readonly knownIds: KnownIds;

  private readonly last = new Map<string, Log>();
  private readonly opened = new Map<string, Promise<Log>>();

  constructor(
    private readonly link: Link,
    private readonly streams: Streams,
  ) {
    this.knownIds = new KnownIds(() => link.now());
    // The server may have come back with less than it had.
    link.events.on('reconnect', () => this.opened.clear());
  }

  /** Creates the queue's streams if they are missing. */
  public open(queue: string): Promise<Log> {
    let opening = this.opened.get(queue);
    if (opening === undefined) {
      this.opened.set(queue, (opening = this.openNow(queue)));
      opening.catch(() => this.opened.get(queue) === opening && this.doubt(queue));
    }
    return opening;
  }

  /** Makes the next `open` look at the server again. */
  public doubt(queue: string): void {
    this.opened.delete(queue);
  }

  private async openNow(queue: string): Promise<Log> {
    const { link, streams } = this;
    // The census knows a queue by its first stream.
    await Promise.all([streams.ensure('queue', queue), streams.ensure('seen')]);
    const stream = new LogStream(link, queue, await streams.ensure('log', queue));
    let log = this.last.get(queue);
    if (log === undefined || log.isOutdated || log.stream.epoch !== stream.epoch) {
      if (log !== undefined) log.isOutdated = true;
      log?.onGrowth?.();
      this.last.set(queue, (log = new Log(stream, this.knownIds, streams)));
    }
    await log.catchUp();
    return log;
  }
}
