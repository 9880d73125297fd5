import { basename } from 'node:path';
import { readEnvFile } from './dev/env-file';
import { readBytes, readStdin } from './input';
import type { Terminal } from './terminal';
import { UsageError } from './usage-error';
import { textOrNothing } from '../rules/text';

const MAX_MIB = 1;

/** Where the values of `secret set` come from. None is an argument, which the shell's history and `ps` would show. */
export class SecretSources {
  /** By key. */
  private readonly paths = new Map<string, string>();

  /**
   * @param typedKey The key whose value is typed or piped.
   * @param known The values of an env file.
   */
  public constructor(
    private readonly typedKey: string | undefined,
    files: readonly string[] = [],
    private readonly known: ReadonlyMap<string, Buffer> = new Map(),
  ) {
    if (typedKey?.includes('=')) {
      throw new UsageError('A value is not taken as an argument. Give the key alone, and type or pipe the value.');
    }
    if (typedKey === undefined && files.length === 0 && known.size === 0) {
      throw new UsageError(
        'Give a key, whose value is then asked for or read from stdin, or give --from-file or --from-env-file.',
      );
    }
    for (const file of files) {
      const [, key = basename(file), path] = /^(?:([^=/]*)=)?(.*)$/s.exec(file)!;
      if (key === typedKey || this.paths.has(key)) throw new UsageError(`The key "${key}" is given twice.`);
      if (path === '-') throw new UsageError('To read a value from stdin, give its key without --from-file.');
      this.paths.set(key, path);
    }
    const twice = [...known.keys()].find((key) => key === typedKey || this.paths.has(key));
    if (twice !== undefined) throw new UsageError(`The key "${twice}" is given twice: the env file has it too.`);
  }

  public async read(terminal: Terminal, signal: AbortSignal): Promise<Record<string, Buffer>> {
    const values: [string, Buffer][] = [...this.known];
    for (const [key, path] of this.paths) values.push([key, await readBytes(path, MAX_MIB, signal)]);
    if (this.typedKey !== undefined) values.push([this.typedKey, await readTyped(this.typedKey, terminal, signal)]);
    return Object.fromEntries(values);
  }
}

/** The lines `NAME.KEY` of an env file. Those with no dot are settings of any sort, so they are taken only if asked for. */
export function secretInEnvFile(
  name: string,
  path: string,
  { bareKeys = false }: { readonly bareKeys?: boolean },
  terminal: Pick<Terminal, 'info'>,
): ReadonlyMap<string, Buffer> {
  const { values, doubts } = readEnvFile(path);
  const prefix = `${name}.`;
  const isTaken = (key: string): boolean => key.startsWith(prefix) || (bareKeys && !key.includes('.'));
  const misread = doubts.find(({ key }) => key === undefined || isTaken(key));
  if (misread) throw new UsageError(`${misread.message} Nothing was changed.`);

  const secret = new Map<string, Buffer>();
  for (const key of Object.keys(values).filter(isTaken)) {
    // As under `dev`, the Secret's own line comes before a bare one.
    if (key.startsWith(prefix)) secret.set(key.slice(prefix.length), Buffer.from(values[key]));
    else if (!secret.has(key)) secret.set(key, Buffer.from(values[key]));
  }
  if (secret.size === 0) {
    throw new UsageError(
      `${path} has no line ${name}.KEY=value, so nothing was changed. Write each key of the Secret like that` +
        (bareKeys ? '.' : ', or pass --bare-keys to store every KEY=value line of the file in it.'),
    );
  }
  const others = Object.keys(values).filter((key) => !isTaken(key));
  if (others.length > 0) {
    terminal.info(`Leaving out ${others.join(', ')}. To set such a key, write it as ${name}.KEY in ${path}.`);
  }
  return secret;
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
  const line = /^([^\r\n]*)\r?\n$/.exec(textOrNothing(value) ?? '');
  return line ? Buffer.from(line[1]) : value;
}
