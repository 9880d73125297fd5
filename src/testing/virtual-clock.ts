import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../engine/ports';

interface Timer {
  readonly due: number;
  readonly fire: () => void;
}

/** Time that passes only when it is told to. It starts at the real time. */
export class VirtualClock implements Clock {
  private time = Date.now();
  /** In the order in which they fire. */
  private readonly timers: Timer[] = [];

  public now(): number {
    return this.time;
  }

  /** Adds nothing, so that each run of a test is the same. */
  public spread(ms: number): number {
    return ms;
  }

  public sleep(ms: number, signal?: AbortSignal): Promise<void> {
    if (ms <= 0) return setImmediate(undefined, { signal });
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const cancel = (): void => {
        this.timers.splice(this.timers.indexOf(timer), 1);
        reject(signal!.reason);
      };
      const fire = (): void => {
        signal?.removeEventListener('abort', cancel);
        resolve();
      };
      const timer = { due: this.time + ms, fire };
      this.timers.splice(this.timers.findLastIndex(({ due }) => due <= timer.due) + 1, 0, timer);
      signal?.addEventListener('abort', cancel, { once: true });
    });
  }

  /** Moves on to the next timers and fires them. Gives false, and stays, if none is due by `limit`. */
  public fireNext(limit: number): boolean {
    const due = this.timers.at(0)?.due;
    if (due === undefined || due > limit) return false;
    this.time = due;
    const later = this.timers.findIndex((timer) => timer.due > due);
    for (const { fire } of this.timers.splice(0, later < 0 ? this.timers.length : later)) fire();
    return true;
  }

  /** The timers that are due by then must have fired. */
  public passTo(time: number): void {
    this.time = Math.max(this.time, time);
  }
}
