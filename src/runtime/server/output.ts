import { log } from '../shared/log';

/** The share of the memory limit that each of standard output and standard error may queue. */
const QUEUE_SHARE = 1 / 32;
/** What a stream spends on a queued write, besides its text. */
const WRITE_BYTES = 128;

let droppedLines = 0;

export function countDroppedLines(): number {
  return droppedLines;
}

/** Node queues without limit what a pipe's reader has not taken. This drops what is over a limit, and says so later. */
export function boundOutput(stream: NodeJS.WriteStream, memoryLimitBytes: number): void {
  const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
  let queuedWrites = 0;
  let unreported = 0;
  stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
    queuedWrites = stream.writableLength === 0 ? 0 : queuedWrites + 1;
    const isFull = stream.writableLength + queuedWrites * WRITE_BYTES > memoryLimitBytes * QUEUE_SHARE;
    // An empty write is how a program waits for the queue.
    if (!isFull || !stream.writableNeedDrain || chunk.length === 0) return write(chunk, ...rest);
    unreported++;
    droppedLines++;
    const callback = rest.at(-1);
    if (typeof callback === 'function') process.nextTick(callback);
    return false;
  };
  stream.on('drain', () => {
    const lines = unreported;
    unreported = 0;
    if (lines > 0) log.warn('Dropped log lines, as the log was not read fast enough', { lines });
  });
}
