import { once, EventEmitter } from 'node:events';
import type { Link } from './link';
import { DISK_SUBJECT } from '../../../contract/dispatcher';

interface Report {
  readonly usedBytes: number;
  readonly capacity: number;
  readonly receivedAt: number;
  /** `Disks.written` when it came. */
  readonly written: number;
}

/** New events stop first, then retries and replies. A redrive stops last, as it leads to a delivery, which frees room. */
const SHARES = { new: 0.85, stored: 0.93, due: 0.97 } as const;
export type Share = keyof typeof SHARES;
/** A write also goes into a Raft log, or is copied when its block is compacted. */
const COPIES = 2;
/** A server that has been silent this long is down, or has no reporter. */
const STALE_MS = 10_000;
const PATIENCE_MS = 5000;

/**
 * How full the servers' disks really are. The streams' own counts leave out Raft logs, and removed events whose
 * blocks are not compacted yet. Only a JetStream's own servers report.
 */
export class Disks {
  private readonly reports = new Map<string, Report>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private written = 0;
  private writing = 0;

  constructor({ connection, config: { diskBytes } }: Link) {
    if (diskBytes === undefined) return;
    connection.subscribe(DISK_SUBJECT, {
      callback: (error, message) => {
        const [server, ...kibibytes] = error ? [] : message.string().trim().split(/\s+/);
        const [usedBytes, freeBytes] = kibibytes.map((text) => Number(text) * 1024);
        if (!(usedBytes >= 0 && freeBytes >= 0)) return;
        const capacity = Math.min(diskBytes, usedBytes + freeBytes);
        this.reports.set(server, { usedBytes, capacity, receivedAt: performance.now(), written: this.written });
        this.events.emit('report');
      },
    });
  }

  /** How full the fullest is, from 0 to 1. */
  public get usedRatio(): number | undefined {
    const ratios = [...this.reports.values()].map(({ usedBytes, capacity }) => usedBytes / capacity);
    return ratios.length === 0 ? undefined : Math.max(...ratios);
  }

  /** The fullest. */
  public get usedBytes(): number | undefined {
    return this.reports.size === 0 ? undefined : Math.max(...[...this.reports.values()].map((one) => one.usedBytes));
  }

  /** Whether these bytes fit for certain, counting what has been written since each disk was measured. */
  public fits(bytes: number, share: Share): boolean {
    return this.allFit(share, (report) => COPIES * (this.written - report.written + this.writing + bytes));
  }

  /** Waits for new figures for as long as only this dispatcher's recent writes make it doubtful. */
  public async waitUntilFits(bytes: number, share: Share): Promise<boolean> {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    while (!this.fits(bytes, share)) {
      if (signal.aborted || !this.allFit(share, () => COPIES * bytes)) return false;
      await once(this.events, 'report', { signal }).catch(() => undefined);
    }
    return true;
  }

  public async during<T>(bytes: number, write: Promise<T>): Promise<T> {
    this.writing += bytes;
    try {
      return await write;
    } finally {
      this.writing -= bytes;
      this.written += bytes;
    }
  }

  private allFit(share: Share, unmeasuredBytes: (report: Report) => number): boolean {
    for (const [server, report] of this.reports) {
      if (performance.now() - report.receivedAt > STALE_MS) this.reports.delete(server);
      else if (report.usedBytes + unmeasuredBytes(report) > report.capacity * SHARES[share]) return false;
    }
    return true;
  }
}
