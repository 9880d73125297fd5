import { EventEmitter, once } from 'node:events';
import type { LogRow } from '../model';
import { LOG_TAIL } from '../rows';

/** The last lines of each function. */
export class LogBook {
  private readonly logs = new Map<string, { readonly rows: LogRow[]; count: number }>();
  private readonly growth = new EventEmitter().setMaxListeners(0);

  public add(name: string, row: LogRow): void {
    const log = this.logs.get(name) ?? { rows: [], count: 0 };
    this.logs.set(name, log);
    log.count++;
    if (log.rows.push(row) > LOG_TAIL) log.rows.shift();
    this.growth.emit(`log:${name}`);
  }

  public ofCall(name: string, id: string): LogRow[] {
    return this.logs.get(name)?.rows.filter(({ fields }) => fields.callId === id || fields.eventId === id) ?? [];
  }

  /** A reader that falls behind by more than is kept misses those lines, and holds nothing up. */
  public async *follow(name: string, signal: AbortSignal): AsyncGenerator<LogRow> {
    for (let seen = 0; !signal.aborted;) {
      const { rows = [], count = 0 } = this.logs.get(name) ?? {};
      const unseen = count - seen;
      seen = count;
      if (unseen > 0) yield* rows.slice(-unseen);
      else await once(this.growth, `log:${name}`, { signal }).catch(() => undefined);
    }
  }
}
