import { readFileSync } from 'node:fs';

/** The rest is for requests, and for a call that needs more than any before it. */
const USABLE_SHARE = 0.85;

/** Learns how much memory a handler's process takes. Only Linux tells, and elsewhere there is always room. */
export class MemoryGauge {
  private largestBytes = 0;

  constructor(private readonly limitBytes: number) {}

  /** Whether one more process would fit, if each grew as large as the largest has ever been. */
  public hasRoomBeside(pids: readonly (number | undefined)[]): boolean {
    const peaks = pids.map((pid) => statusOf(pid));
    this.largestBytes = Math.max(this.largestBytes, ...peaks.map(({ own }) => own));
    const shared = Math.max(0, ...peaks.map((peak) => peak.shared));
    const needed = process.memoryUsage.rss() + shared + (pids.length + 1) * this.largestBytes;
    return needed <= this.limitBytes * USABLE_SHARE;
  }
}

/** The processes map the same program and libraries, which are in memory once. */
function statusOf(pid: number | undefined): { own: number; shared: number } {
  try {
    const status = readFileSync(`/proc/${pid}/status`, 'latin1');
    const bytes = (field: string): number =>
      Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(status)?.[1] ?? 0) * 1024;
    return { own: bytes('VmHWM') - bytes('RssFile'), shared: bytes('RssFile') };
  } catch {
    return { own: 0, shared: 0 };
  }
}
