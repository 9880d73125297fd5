import { UsageError } from './usage-error';
import { fileProblem } from '../kube/errors';
import { readAtMost } from '../kube/read-at-most';
import { decodeText } from '../rules/text';

/** After this long, an open pipe may be one that nobody means to write to. */
const STDIN_HINT_MS = 2000;

/** The bytes of a file, or for `-` of standard input. */
export async function readBytes(path: string, maxMib: number, signal: AbortSignal): Promise<Buffer> {
  const name = nameOf(path);
  const content = await readAtMost(path, maxMib * 1024 * 1024, signal).catch((error: unknown) => {
    throw new UsageError(signal.aborted ? 'Interrupted.' : `Cannot read ${name}: ${fileProblem(error)}.`);
  });
  if (content === undefined) throw new UsageError(`${name} is larger than the ${maxMib} MiB that this command takes.`);
  return content;
}

export async function readText(path: string, maxMib: number, signal: AbortSignal): Promise<string> {
  return textOf(await readBytes(path, maxMib, signal), nameOf(path));
}

export function textOf(bytes: Buffer, name: string): string {
  return decodeText(bytes, name, (message) => new UsageError(message));
}

/** For a stdin that no argument has named. `onWaiting` is to say what the command is waiting for. */
export function readStdin(maxMib: number, signal: AbortSignal, onWaiting: () => void): Promise<Buffer> {
  const hint = setTimeout(onWaiting, STDIN_HINT_MS);
  return readBytes('-', maxMib, signal).finally(() => clearTimeout(hint));
}

function nameOf(path: string): string {
  return path === '-' ? 'stdin' : path;
}
