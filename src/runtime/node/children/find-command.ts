import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Launcher } from './launcher';
import { runOnce } from './run-once';
import type { ChildConfig } from '../../../contract/child';

const DEFAULT_PATH = '/usr/bin:/bin';

/** The words that start a program for each call. Throws if it cannot run, so that such a pod never becomes ready. */
export async function findCommand(launcher: Launcher, { interpreterFrom }: ChildConfig): Promise<string[]> {
  const interpreter = interpreterFrom ? await askFor(launcher, interpreterFrom) : [];
  const command = [...interpreter, ...launcher.command];
  checkFound(launcher, command[0]);
  return command;
}

async function askFor(launcher: Launcher, command: readonly string[]): Promise<string[]> {
  checkFound(launcher, command[0]);
  const complaints: string[] = [];
  const { code, reason, output } = await runOnce({
    start: (stdio) => launcher.start({ command, stdio, lingers: true }),
    input: new Uint8Array(),
    signal: new AbortController().signal,
    maxOutputBytes: Infinity,
    onErrorLine: (line) => complaints.push(line),
  });
  if (code !== 0) throw new Error(complaints.join('\n') || `${command[0]} ${reason}.`);
  return output.toString().trimEnd().split('\n');
}

function checkFound({ folder, env }: Launcher, program: string): void {
  // Windows has rules of its own, and a call then reports it.
  if (process.platform === 'win32') return;
  const places = program.includes('/') ? ['.'] : (env.PATH ?? DEFAULT_PATH).split(delimiter);
  if (places.some((place) => isProgram(resolve(folder, place, program)))) return;
  const fix = isProgram(resolve(folder, program))
    ? `For the code's file, write "./${program}"`
    : 'Install it, or mend the runtime';
  throw new Error(`There is no program "${program}". ${fix}.`);
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
