import type { ChildProcess } from 'node:child_process';
import { CliOptions, startCli } from './cli';
import { eventually } from './sandbox';

const children: ChildProcess[] = [];
afterEach(() => children.splice(0).forEach((child) => child.kill('SIGKILL')));

/** Starts a command that goes on for a while, and at most until the end of the test. */
export function keepCliRunning(args: readonly string[], options: CliOptions) {
  const { child, result } = startCli(args, options);
  children.push(child);
  let output = '';
  for (const stream of [child.stdout!, child.stderr!]) stream.on('data', (chunk) => (output += chunk));
  return {
    result,
    says: (text: string) =>
      eventually(() => output.includes(text)).catch(() => Promise.reject(new Error(`No "${text}" in:\n${output}`))),
    stop: (signal: NodeJS.Signals = 'SIGINT') => (child.kill(signal), result),
  };
}
