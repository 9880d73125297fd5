import type { Census } from './census';
import type { Leaders } from './lead/leaders';
import { linedOf } from './lead/line-store';
import type { LogCount } from './lead/nats-lead';
import { isUnanswered, type Link, unless } from './link';
import { LogStream } from './log/log-stream';
import { decodePack } from './log/pack';
import { Progress } from './log/progress';
import { scan } from './scan';
import type { Shelves } from './shelves';
import { DUPLICATE_WINDOW_MS } from '../../../contract/dispatcher';
import type { Stored } from '../../../engine/ports';
import { JetStreamApiCodes, type StreamInfo } from '../nats';

export interface DueCount extends LogCount {
  readonly isLed: boolean;
}

const ASK_MS = 2000;
/** A listing has the heads of the lines, the rest of them, the log, and what no log has yet. Their positions are this far apart. */
const PART = 1e14;

/** Counts and lists a queue's due events, wherever they are, with no lead of its own. */
export class DueShelf {
  private readonly unled = new Map<string, { readonly version: string; readonly count: LogCount }>();
  /** For each log, the last pack that was listed, so that a page costs the same however many came before. */
  private readonly bookmarks = new Map<string, { readonly first: number; readonly sequence: number }>();

  constructor(
    private readonly link: Link,
    private readonly census: Census,
    private readonly shelves: Shelves,
    private readonly leaders: Leaders,
  ) {}

  /** Those in the log. */
  public async countLogged(queue: string, withPressure: boolean): Promise<DueCount> {
    const { connection, layout } = this.link;
    const own = this.leaders.leadOf(queue);
    if (own !== undefined) return { ...(await own.count(withPressure)), isLed: true };
    const subject = layout.leader(queue, withPressure ? 'state' : 'count');
    try {
      return { ...(await connection.request(subject, '', { timeout: ASK_MS })).json<LogCount>(), isLed: true };
    } catch (error) {
      return { ...(await this.countUnled(queue)), isLed: !isUnanswered(error) };
    }
  }

  /** Those in the log and in lines. */
  public async count(queue: string): Promise<DueCount> {
    const hasLines = this.census.lines.has(queue);
    const [logged, lines] = await Promise.all([
      this.countLogged(queue, true),
      hasLines ? this.linesOf(queue) : undefined,
    ]);
    if (!lines?.state.messages) return logged;
    const oldestAt = Math.min(logged.oldestAt ?? Infinity, Date.parse(lines.state.first_ts));
    return { ...logged, due: logged.due + lines.state.messages, oldestAt };
  }

  /** The events of each key are in their order. */
  public async *list(queue: string, after: number): AsyncGenerator<Stored> {
    const [info, lines] = await Promise.all([this.logOf(queue), this.linesOf(queue)]);
    const log = info && new LogStream(this.link, queue, info);
    const parts: ((from: number) => AsyncIterable<Stored>)[] = [
      ...(log && lines ? ['head', 'next'].map((kind) => (from: number) => this.listLines(log, lines, kind, from)) : []),
      (from): AsyncIterable<Stored> => this.listLog(log, info, from),
    ];
    parts[3] = (from): AsyncIterable<Stored> => this.shelves.list('due', queue, from);
    for (let part = Math.floor(after / PART); part < parts.length; part++) {
      for await (const stored of parts[part]?.(Math.max(0, after - part * PART)) ?? []) {
        yield { ...stored, position: part * PART + stored.position };
      }
    }
  }

  /** Frees the disk of the logs that are handled, and have no leader to do that. */
  public async tidyUnled(): Promise<void> {
    for (const [queue, info] of this.census.logs) {
      const { state, config, ts } = info;
      if (state.messages <= 2 || Date.parse(ts!) - Date.parse(state.last_ts) < DUPLICATE_WINDOW_MS) continue;
      const { sequence } = await new LogStream(this.link, queue, info).readHead();
      const { due, isLed } = await this.countLogged(queue, false);
      if (due > 0 || isLed || sequence <= Math.max(1, state.first_seq)) continue;
      await this.link.manager.streams.purge(config.name, { seq: sequence });
    }
  }

  private async *listLines(log: LogStream, lines: StreamInfo, kind: string, after: number): AsyncGenerator<Stored> {
    for await (const message of scan(this.link, this.link.layout.lines(log.queue, `${kind}.>`), after)) {
      if (message.sequence > lines.state.last_seq) return;
      yield { ...linedOf(log, message), position: message.sequence };
    }
  }

  private async *listLog(
    log: LogStream | undefined,
    info: StreamInfo | undefined,
    after: number,
  ): AsyncGenerator<Stored> {
    if (log === undefined) return;
    const { finished } = await Progress.read(log);
    const bookmark = this.bookmarks.get(log.epoch);
    const from = bookmark && bookmark.first <= after ? bookmark.sequence - 1 : 0;
    for await (const { sequence, data } of scan(log.link, log.events, from)) {
      if (sequence > info!.state.last_seq) return;
      const pack = decodePack(data);
      this.bookmarks.set(log.epoch, { first: pack.first, sequence });
      for (let index = Math.max(0, after + 1 - pack.first); index < pack.entries.length; index++) {
        if (!finished.has(pack.first + index)) yield log.storedOf(pack, index);
      }
    }
  }

  private async countUnled(queue: string): Promise<LogCount> {
    const info = await this.logOf(queue);
    if (info === undefined) return { due: 0 };
    const version = `${info.created} ${info.state.last_seq} ${info.state.messages}`;
    if (this.unled.get(queue)?.version !== version) {
      const log = new LogStream(this.link, queue, info);
      const due = (await Progress.read(log)).leftIn(await log.readHead());
      const oldest = due === 0 ? undefined : (await this.listLog(log, info, 0).next()).value;
      this.unled.set(queue, { version, count: oldest ? { due, oldestAt: oldest.storedAt } : { due: 0 } });
    }
    return this.unled.get(queue)!.count;
  }

  private logOf(queue: string): Promise<StreamInfo | undefined> {
    return this.infoOf(this.link.layout.streamOf('log', queue));
  }

  private linesOf(queue: string): Promise<StreamInfo | undefined> {
    return this.infoOf(this.link.layout.streamOf('lines', queue));
  }

  private infoOf(stream: string): Promise<StreamInfo | undefined> {
    return this.link.manager.streams.info(stream).catch(unless(JetStreamApiCodes.StreamNotFound));
  }
}
