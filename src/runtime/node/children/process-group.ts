import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { writeSync } from 'node:fs';
import { GROUPS_FD_VARIABLE } from '../../../contract/child';
import { signalGroup } from '../../shared/signal-group';

export interface Ending {
  /** 0 for a success. Not set if a signal ended it, or if it never started. */
  readonly code?: number;
  /** What follows the program's name in a sentence, such as "exited with code 2". */
  readonly reason: string;
}

export interface GroupOptions extends Pick<SpawnOptions, 'cwd' | 'env' | 'stdio'> {
  /** The rest of the group outlives the process, until `release`. */
  readonly lingers?: boolean;
}

const living = new Set<number>();
process.on('exit', () => living.forEach((pid) => signalGroup(pid, 'SIGKILL')));

/** A process and all that it starts. When the process ends, so does the rest. */
export class ProcessGroup {
  public readonly process: ChildProcess;
  /** Never rejects. The process's pipes may still hold output. */
  public readonly ended: Promise<Ending>;

  /** Throws only for what no process can be given, such as a NUL or too much text in a variable. */
  constructor(
    public readonly command: readonly string[],
    { lingers, ...options }: GroupOptions,
  ) {
    const [program, ...args] = command;
    const child = (this.process = spawn(program, args, { ...options, detached: true, windowsHide: true }));
    const { pid } = child;
    if (pid !== undefined) track(pid, true);
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve({ reason: `could not start: ${whyNotStarted(error)}` }));
      child.once('exit', (code, signal) => {
        if (!lingers) this.release();
        resolve(code === null ? { reason: whySignalled(signal) } : { code, reason: `exited with code ${code}` });
      });
    });
  }

  /** Does nothing once it has ended, when its number may be another group's. */
  public kill(signal: NodeJS.Signals = 'SIGKILL'): void {
    const { pid } = this.process;
    if (pid !== undefined && living.has(pid)) signalGroup(pid, signal);
  }

  /** Kills what is left of the group, and forgets it. */
  public release(): void {
    const { pid } = this.process;
    this.kill();
    if (pid !== undefined) track(pid, false);
  }

  /** Asks the group to end, and kills it after `graceMs`. */
  public async stop(graceMs: number, signal: NodeJS.Signals = 'SIGTERM'): Promise<Ending> {
    this.kill(signal);
    const timer = setTimeout(() => this.kill(), graceMs);
    return this.ended.finally(() => clearTimeout(timer));
  }
}

function track(pid: number, isLiving: boolean): void {
  if (isLiving) living.add(pid);
  else living.delete(pid);
  const fd = process.env[GROUPS_FD_VARIABLE];
  if (fd === undefined) return;
  try {
    writeSync(Number(fd), `${isLiving ? '+' : '-'}${pid}\n`);
  } catch {
    // Whoever read it has gone.
  }
}

function whyNotStarted({ code, message }: NodeJS.ErrnoException): string {
  if (code === 'ENOENT') return 'it was not found, or its interpreter was not. Check the command, and install it';
  return code === 'EACCES' ? 'it is not executable. Name its interpreter in the command' : message;
}

function whySignalled(signal: NodeJS.Signals | null): string {
  return `was ended by ${signal}${signal === 'SIGKILL' ? ', as happens when the memory limit is reached' : ''}`;
}
