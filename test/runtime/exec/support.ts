import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Pod } from '../support/pod';

export async function until(isDone: () => boolean, what: string): Promise<void> {
  for (const end = Date.now() + 20_000; !isDone(); await sleep(10)) {
    if (Date.now() > end) throw new Error(`Gave up waiting until ${what}.`);
  }
}

/** The ids that a call's processes have logged as "started PID", once there are so many. */
export async function startedBy(pod: Pod, callId: string, count: number = 1): Promise<number[]> {
  const ids = (): number[] =>
    pod.lines
      .flatMap((line) => (line.callId === callId && /^started (\d+)$/.exec(line.message)?.[1]) || [])
      .map(Number);
  await until(() => ids().length >= count, `${callId} has started ${count} processes`);
  return ids();
}

export function untilGone(pids: readonly number[]): Promise<void> {
  return until(() => !pids.some(isRunning), `the processes ${pids} have ended`);
}

/** A zombie is not. Outside a pod, an orphan is the machine's to reap. */
export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
