import { setTimeout as sleep } from 'node:timers/promises';
import { log } from '../shared/log';

const PAUSE_MS = 1000;

/** Tries until the work succeeds. A failure is logged unless it is the same as the last. */
export async function untilDone(failure: string, work: () => Promise<unknown>): Promise<void> {
  for (let last: string | undefined; ; await sleep(PAUSE_MS)) {
    try {
      return void (await work());
    } catch (error) {
      const { message: reason } = error as Error;
      if (reason !== last) log.warn(failure, { reason });
      last = reason;
    }
  }
}
