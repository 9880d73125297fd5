import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm, stat } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import type { ImportQueuesOptions } from './types';
import { RunnerError, fileProblem } from '../../kube/errors';
import { encodingOf, textOrNothing } from '../../rules/text';

/** Above the largest run, with its escapes. */
const MAX_LINE_BYTES = 64 * 1024 * 1024;
const LINE_FEED = 0x0a;

/** A file that can be read more than once. */
export interface SavedFile {
  readonly path: string;
  /** What a message calls it. */
  readonly name: string;
}

export interface Line {
  readonly number: number;
  readonly text: string;
}

/** What can be read only once, such as a pipe, is first copied to a private temporary file. */
export async function withSaved<T>(
  input: ImportQueuesOptions['input'],
  signal: AbortSignal | undefined,
  use: (file: SavedFile) => Promise<T>,
): Promise<T> {
  const name = typeof input === 'string' ? input : 'input';
  const unreadable = (error: unknown): never => {
    signal?.throwIfAborted();
    throw error instanceof RunnerError
      ? error
      : new RunnerError('input', `Cannot read ${name}: ${fileProblem(error)}.`);
  };
  if (typeof input === 'string' && (await stat(input).catch(unreadable)).isFile()) return use({ path: input, name });
  const folder = await mkdtemp(join(tmpdir(), 'cdk8s-fn-import-'));
  try {
    const path = join(folder, 'events');
    const source =
      typeof input === 'string' ? createReadStream(input) : input instanceof Readable ? input : Readable.from(input);
    await pipeline(source, createWriteStream(path), { signal }).catch(unreadable);
    return await use({ path, name });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** The lines that are not blank. It holds one at a time. */
export async function* linesOf({ path, name }: SavedFile, signal: AbortSignal | undefined): AsyncGenerator<Line, void> {
  let [number, length] = [1, 0];
  let parts: Buffer[] = [];
  const refuse = (problem: string): never => {
    throw new RunnerError('input', `${name}:${number}: ${problem}`);
  };
  try {
    for await (const chunk of asUtf8(createReadStream(path, { signal }))) {
      for (let start = 0; start < chunk.length;) {
        const end = chunk.indexOf(LINE_FEED, start) + 1 || chunk.length;
        parts.push(chunk.subarray(start, end));
        length += end - start;
        start = end;
        if (length > MAX_LINE_BYTES) refuse('This line is longer than any event or run. Each needs a line of its own.');
        if (chunk[end - 1] !== LINE_FEED) break;
        const text =
          textOrNothing(Buffer.concat(parts)) ?? refuse('This is not valid UTF-8 text. Save the file as UTF-8.');
        if (text.trim() !== '') yield { number, text };
        [number, length, parts] = [number + 1, 0, []];
      }
    }
  } catch (error) {
    signal?.throwIfAborted();
    throw error instanceof RunnerError
      ? error
      : new RunnerError('input', `Cannot read ${name}: ${fileProblem(error)}.`);
  }
}

/** Windows PowerShell saves a command's output as UTF-16. The end of the file ends a line. */
async function* asUtf8(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(encodingOf(chunk), { fatal: true });
    yield decoder.encoding === 'utf-8' ? chunk : Buffer.from(decoder.decode(chunk, { stream: true }));
  }
  yield Buffer.of(LINE_FEED);
}
