import { spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';

const AGAIN = 'BENCH_ISOLATED';

/** Whether this process has no network but the loopback. Restate calls home at each start, whatever its settings. */
export function isIsolated(): boolean {
  return AGAIN in process.env && Object.keys(networkInterfaces()).every((name) => name === 'lo');
}

/** Runs this program again, in a network namespace of its own. */
export function runIsolated(env: Record<string, string>): void {
  if (AGAIN in process.env) throw new Error('The new network namespace has more than the loopback.');
  const program = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
  const args = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh', ...program];
  const { status, error } = spawnSync('unshare', args, {
    stdio: 'inherit',
    env: { ...process.env, ...env, [AGAIN]: '1' },
  });
  if (error) throw new Error(`This benchmark needs Linux, with \`unshare\` and \`ip\`: ${error.message}`);
  process.exitCode = status ?? 1;
}
