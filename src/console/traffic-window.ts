import type { Traffic } from './model';
import { type CallCounts, sumOfCalls } from '../operate/call-counts';

const PART_MS = 10_000;
const PARTS = 30;
const RECENT_PARTS = 6;
/** A rate over less time would be mostly noise. */
const LEAST_MS = 1000;

/** One function's calls over the last five minutes. Times are in milliseconds. */
export class TrafficWindow {
  /** By the number of the part. */
  private readonly parts = new Map<number, CallCounts>();

  constructor(private readonly watchedSince: number) {}

  /** The calls count as spread evenly between the two times. */
  public add({ calls, errors, seconds }: CallCounts, from: number, to: number): void {
    const last = partOf(to);
    for (let part = Math.max(partOf(from), last - PARTS + 1); part <= last; part++) {
      const overlap = Math.min(to, (part + 1) * PART_MS) - Math.max(from, part * PART_MS);
      const share = to > from ? overlap / (to - from) : 1;
      const added = { calls: calls * share, errors: errors * share, seconds: seconds * share };
      this.parts.set(part, sumOfCalls([added, ...this.within(part, part)]));
    }
    for (const part of this.parts.keys()) if (part <= last - PARTS) this.parts.delete(part);
  }

  /** @param now Up to when the calls are known. */
  public read(now: number): Pick<Traffic, 'recent' | 'history'> {
    const last = partOf(now);
    const first = last - RECENT_PARTS + 1;
    const { calls, errors, seconds } = sumOfCalls(this.within(first, last));
    const watchedMs = now - Math.max(this.watchedSince, first * PART_MS);
    const recent = {
      callsPerSecond: (1000 * calls) / Math.max(watchedMs, LEAST_MS),
      calls: Math.round(calls),
      errors: Math.round(errors),
      meanMs: calls > 0 ? (1000 * seconds) / calls : undefined,
    };
    const history = Array.from({ length: PARTS }, (_, index): [number, number] => {
      const part = this.parts.get(last - PARTS + 1 + index);
      return [Math.round(part?.calls ?? 0), Math.round(part?.errors ?? 0)];
    });
    return { recent: watchedMs > 0 ? recent : undefined, history: history.some(([count]) => count > 0) ? history : [] };
  }

  private within(first: number, last: number): CallCounts[] {
    return Array.from({ length: last - first + 1 }, (_, index) => this.parts.get(first + index) ?? []).flat();
  }
}

function partOf(time: number): number {
  return Math.floor(time / PART_MS);
}
