import { setImmediate } from 'node:timers/promises';
import { Clock } from '../../../src/engine/ports';

/** Time passes only in `advance`, and timers fire in their order. */
export class VirtualClock implements Clock {
  private time = 0;
  private readonly timers: Array<{ readonly at: number; readonly fire: () => void }> = [];

  public now(): number {
    return this.time;
  }

  public spread(ms: number): number {
    return ms;
  }

  public sleep(ms: number, signal?: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abort = () => reject(signal!.reason);
      signal?.addEventListener('abort', abort);
      const timer = { at: this.time + ms, fire: () => resolve(signal?.removeEventListener('abort', abort)) };
      const later = this.timers.findIndex(({ at }) => at > timer.at);
      this.timers.splice(later < 0 ? this.timers.length : later, 0, timer);
    });
  }

  public async advance(ms: number): Promise<void> {
    const end = this.time + ms;
    for (await setImmediate(); this.timers[0]?.at <= end; await setImmediate()) {
      const { at, fire } = this.timers.shift()!;
      this.time = at;
      fire();
    }
    this.time = end;
  }
}
