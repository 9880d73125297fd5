import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { median } from '../median';

export interface Measurement {
  readonly seconds: number;
  readonly stderr: string;
}

/** Times a command from start to exit. One that fails has measured nothing. */
export async function measure(
  [program, ...args]: readonly string[],
  env: NodeJS.ProcessEnv = {},
): Promise<Measurement> {
  const started = performance.now();
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'ignore', 'pipe'] });
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  if (code !== 0) throw new Error(`${[program, ...args].join(' ')} exited with ${code}:\n${stderr.slice(-2000)}`);
  return { seconds: (performance.now() - started) / 1000, stderr };
}

export async function medianSeconds(runs: number, run: () => Promise<Measurement>): Promise<number> {
  const times: number[] = [];
  while (times.length < runs) times.push((await run()).seconds);
  return median(times);
}
