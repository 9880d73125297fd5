import type { Ports } from './ports';

const RESTART_MS = 2000;

/**
 * Does some work over and over. A failure is followed by a pause, and is told unless it is the same as the last.
 *
 * @param onFailure Hears of each failure.
 */
export async function repeatUntil(
  { clock, observer }: Pick<Ports, 'clock' | 'observer'>,
  stopping: AbortSignal,
  failure: string,
  work: () => Promise<unknown>,
  onFailure?: (reason: string) => void,
): Promise<void> {
  let last: string | undefined;
  while (!stopping.aborted) {
    try {
      await work();
      last = undefined;
    } catch (error) {
      if (stopping.aborted) return;
      const { message: reason } = error as Error;
      if (reason !== last) observer.warn(failure, { reason });
      onFailure?.(reason);
      last = reason;
      await clock.sleep(RESTART_MS, stopping).catch(() => undefined);
    }
  }
}
