import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { Workspace } from './workspace';
import { signalGroup } from '../../runtime/shared/signal-group';

/** Ends the process groups that a runtime reports on `GROUPS_FD_VARIABLE` once it has gone, as its container's end would. */
export function watchChildGroups(reports: Readable, workspace?: Workspace): void {
  const living = new Set<number>();
  const release = (pid: number): void => void (living.delete(pid) && workspace?.release(pid));
  createInterface(reports).on('line', (line) => {
    const pid = Math.abs(Number(line));
    if (!(pid > 1)) return;
    if (line.startsWith('-')) return release(pid);
    living.add(pid);
    workspace?.adopt(pid);
  });
  reports.once('close', () => {
    for (const pid of living) {
      signalGroup(pid, 'SIGKILL');
      release(pid);
    }
  });
}
