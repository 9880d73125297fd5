import { isUtf8 } from 'node:buffer';
import { basename } from 'node:path';
import { readBytes, readStdin } from './input';
import type { Terminal } from './terminal';
import { UsageError } from './usage-error';

const MAX_MIB = 1;

/** Where the values of `secret set` come from. None is an argument, which the shell's history and `ps` would show. */
export class SecretSources {
  /** By key. */
  private readonly paths = new Map<string, string>();

  /** @param typedKey The key whose value is typed or piped. */
  public constructor(
    private readonly typedKey: string | undefined,
    files: readonly string[] = [],
  ) {
    if (typedKey?.includes('=')) {
      throw new UsageError('A value is not taken as an argument. Give the key alone, and type or pipe the value.');
    }
    if (typedKey === undefined && files.length === 0) {
      throw new UsageError('Give a key, whose value is then asked for or read from stdin, or give --from-file.');
    }
    for (const file of files) {
      const [, key = basename(file), path] = /^(?:([^=/]*)=)?(.*)$/s.exec(file)!;
      if (key === typedKey || this.paths.has(key)) throw new UsageError(`The key "${key}" is given twice.`);
      if (path === '-') throw new UsageError('To read a value from stdin, give its key without --from-file.');
      this.paths.set(key, path);
    }
  }

  public async read(terminal: Terminal, signal: AbortSignal): Promise<Record<string, Buffer>> {
    const values: [string, Buffer][] = [];
    for (const [key, path] of this.paths) values.push([key, await readBytes(path, MAX_MIB, signal)]);
    if (this.typedKey !== undefined) values.push([this.typedKey, await readTyped(this.typedKey, terminal, signal)]);
    return Object.fromEntries(values);
  }
}

async function readTyped(key: string, terminal: Terminal, signal: AbortSignal): Promise<Buffer> {
  const value = process.stdin.isTTY
    ? Buffer.from(await terminal.askHidden(`Value of ${key}:`, signal))
    : withoutLineEnd(await readStdin(MAX_MIB, signal, () => terminal.info(`Reading the value of ${key} from stdin.`)));
  // A command that fails before the pipe must not blank a password.
  if (value.length === 0) {
    throw new UsageError('No value was given, and nothing was changed. For an empty one, use --from-file.');
  }
  return value;
}

/** `echo` ends a password with a line break. A value of several lines, such as a certificate, keeps its own. */
function withoutLineEnd(value: Buffer): Buffer {
  const line = isUtf8(value) && /^([^\r\n\0]*)\r?\n$/.exec(value.toString());
  return line ? Buffer.from(line[1]) : value;
}
