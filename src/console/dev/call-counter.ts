import type { Report } from '../../local';
import { isErrorStatus } from '../../rules/call-errors';
import type { Traffic } from '../model';
import { TrafficWindow } from '../traffic-window';

interface Entry {
  readonly window: TrafficWindow;
  calls: number;
  errors: number;
}

/** Counts each function's calls from the reports of `dev`, as its runtime's metrics would. */
export class CallCounter {
  private readonly startedAt = Date.now();
  private readonly functions = new Map<string, Entry>();
  /** The reports of one batch follow each other, and are one call. */
  private leftOfBatch = 0;

  public count(report: Report): void {
    if (report.type === 'request' && report.to !== undefined) {
      this.add(keyOf('function', report.to), isErrorStatus(report.status), report.durationMs);
    } else if (report.type === 'attempt') {
      const { hop, outcome, status, durationMs, batchSize = 1 } = report;
      if (batchSize > 1 && this.leftOfBatch-- > 0) return;
      this.leftOfBatch = batchSize - 1;
      this.add(
        keyOf(hop.role === 'job' ? 'job' : 'function', hop.to),
        status === undefined ? outcome !== 'delivered' : isErrorStatus(status),
        durationMs,
      );
    }
  }

  /** A job function's calls are its runs, and not the events that ask for those. */
  public of(kind: 'function' | 'job', name: string): Traffic {
    const { window, calls, errors } = this.entryOf(keyOf(kind, name));
    return { ...window.read(Date.now()), total: { calls, errors } };
  }

  private add(key: string, isError: boolean, durationMs: number): void {
    const entry = this.entryOf(key);
    const [now, errors] = [Date.now(), Number(isError)];
    entry.calls++;
    entry.errors += errors;
    entry.window.add({ calls: 1, errors, seconds: durationMs / 1000 }, now, now);
  }

  private entryOf(key: string): Entry {
    const entry = this.functions.get(key) ?? { window: new TrafficWindow(this.startedAt), calls: 0, errors: 0 };
    this.functions.set(key, entry);
    return entry;
  }
}

function keyOf(kind: string, name: string): string {
  return `${kind}/${name}`;
}
