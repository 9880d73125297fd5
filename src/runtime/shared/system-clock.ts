import { setImmediate, setTimeout } from 'node:timers/promises';

const MAX_TIMER_MS = 2 ** 31 - 1;

/** The engine's clock in real time. Its timers go on as they were if someone sets the time of day. */
export const systemClock = {
  now: (): number => Date.now(),
  spread: (ms: number): number => ms * (1 + Math.random() / 4),
  async sleep(ms: number, signal?: AbortSignal): Promise<void> {
    if (ms <= 0) await setImmediate(undefined, { signal });
    for (let left = ms; left > 0; left -= MAX_TIMER_MS) {
      await setTimeout(Math.min(left, MAX_TIMER_MS), undefined, { signal });
    }
  },
};
