// Outlives a local run that is killed outright, and clears up after it. Its input is a line for each process: +PID or -PID.
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { signalGroup } from '../../runtime/shared/signal-group';

const [folder] = process.argv.slice(2);
const running = new Set<number>();

createInterface(process.stdin)
  .on('line', (line) => (line.startsWith('+') ? running.add(Number(line)) : running.delete(-Number(line))))
  .on('close', () => {
    running.forEach((pid) => signalGroup(pid, 'SIGKILL'));
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
