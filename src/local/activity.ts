import { setImmediate } from 'node:timers/promises';
import type { Clock } from '../engine/ports';

/** The calls and processes that are under way in an app. What only waits for a timer is not among them. */
export class Activity {
  private running = 0;
  private readonly waiting: (() => void)[] = [];

  constructor(private readonly onError: (error: unknown) => void) {}

  /** The app is busy until this work ends, so the work must not wait for the app's clock. */
  public async during<T>(work: Promise<T>): Promise<T> {
    this.running++;
    try {
      return await work;
    } finally {
      if (--this.running === 0) this.waiting.splice(0).forEach((wake) => wake());
    }
  }

  /** The same clock, on which a sleep of 0 counts as work, as no time has to pass for it. */
  public watch(clock: Clock): Clock {
    return {
      now: () => clock.now(),
      spread: (ms) => clock.spread(ms),
      sleep: (ms, signal) => (ms > 0 ? clock.sleep(ms, signal) : this.during(clock.sleep(0, signal))),
    };
  }

  /** Work that nobody awaits. */
  public detach(work: Promise<unknown>): void {
    work.catch(this.onError);
  }

  /** Only promises lead from one call to the next, and those have all run after one turn of the event loop. */
  public async idle(): Promise<void> {
    do {
      if (this.running > 0) await new Promise<void>((wake) => this.waiting.push(wake));
      await setImmediate();
    } while (this.running > 0);
  }
}
