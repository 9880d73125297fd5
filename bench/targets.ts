import { readFileSync } from 'node:fs';
import type { Process } from '../test/nats/support/system';

export function listed(variable: string, all: string): string[] {
  return (process.env[variable] ?? all).split(',');
}

export function check(what: string, isMet: boolean): void {
  console.log(`${isMet ? 'met' : 'MISSED'}: ${what}`);
  if (!isMet) process.exitCode = 1;
}

/** The most resident memory that it has had, in MiB. */
export function peakOf({ child }: Process): number {
  return Math.round(Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${child!.pid}/status`, 'utf8'))![1]) / 1024);
}

/** The processor time so far of all its threads, which the kernel counts in hundredths of a second. */
export function cpuMsOf({ child }: Process): number {
  const [user, system] = readFileSync(`/proc/${child!.pid}/stat`, 'utf8').split(' ').slice(13, 15);
  return 10 * (Number(user) + Number(system));
}
