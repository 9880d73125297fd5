import type { StdioOptions } from 'node:child_process';
import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import type { Ending, ProcessGroup } from './process-group';
import { Scratch } from './scratch';

export interface Run {
  readonly input: Uint8Array;
  readonly signal: AbortSignal;
  readonly maxOutputBytes: number;
  /** Gets each line of standard error. Without it, that is part of the output. */
  readonly onErrorLine?: (line: string) => void;
  /** Starts a group that `lingers`. `temporary` is a folder that is emptied afterwards. */
  start(stdio: StdioOptions, temporary: string): ProcessGroup;
}

export interface Outcome extends Ending {
  readonly output: Buffer;
}

/** A longer line is given in parts. */
const MAX_LINE_LENGTH = 16 * 1024;

/**
 * Runs a process until it has exited and its outputs have ended, and then kills what is left of its group.
 * The signal, or too much output, kills the group at once and rejects.
 */
export async function runOnce(run: Run): Promise<Outcome> {
  const scratch = await Scratch.take();
  let haveOutputsEnded = false;
  try {
    run.signal.throwIfAborted();
    const outcome = await watch(...start(run, scratch), run);
    haveOutputsEnded = true;
    return outcome;
  } finally {
    scratch.release(haveOutputsEnded);
  }
}

function start(run: Run, scratch: Scratch): [ProcessGroup, stdout: Readable, stderr?: Readable] {
  try {
    const input = scratch.openInput(run.input);
    const output = scratch.openOutput('stdout');
    const errors = run.onErrorLine ? scratch.openOutput('stderr') : { end: output.end };
    const group = run.start([input, output.end, errors.end], scratch.temporary);
    return [group, output.reader ?? group.process.stdout!, errors.reader ?? group.process.stderr ?? undefined];
  } finally {
    scratch.closeChildEnds();
  }
}

async function watch(group: ProcessGroup, stdout: Readable, stderr: Readable | undefined, run: Run): Promise<Outcome> {
  const { signal, maxOutputBytes, onErrorLine } = run;
  const streams = stderr ? [stdout, stderr] : [stdout];
  const pieces: Buffer[] = [];
  let size = 0;
  let failure: unknown;
  const giveUp = (reason: unknown): void => {
    failure ??= reason;
    group.kill();
    // A process that has left the group may hold their other ends.
    for (const stream of streams) stream.destroy();
  };
  const keep = (piece: Buffer): void => {
    if ((size += piece.length) <= maxOutputBytes) pieces.push(piece);
    else giveUp(new OutputTooLarge(maxOutputBytes));
  };
  const onAbort = (): void => giveUp(signal.reason);

  signal.addEventListener('abort', onAbort);
  stdout.on('data', keep);
  if (stderr && onErrorLine) readLines(stderr, onErrorLine);
  else stderr?.on('data', keep);
  const closings = streams.map((stream) => new Promise((resolve) => stream.on('error', giveUp).on('close', resolve)));
  const ending = await group.ended;
  // After a success, a process such as that of `> >(tee file)` may still be writing.
  if (ending.code !== 0) group.kill();
  await Promise.all(closings);
  group.release();
  signal.removeEventListener('abort', onAbort);
  if (failure) throw failure;
  return { ...ending, output: Buffer.concat(pieces) };
}

export class OutputTooLarge extends Error {
  constructor(maxBytes: number) {
    super(`The process was killed, as its output passed ${maxBytes} bytes.`);
  }
}

/** Unlike `readline`, this holds little of a line that never ends. */
function readLines(stream: Readable, onLine: (line: string) => void): void {
  const decoder = new StringDecoder();
  let rest = '';
  const give = (line: string): void => {
    for (let at = 0; at < line.length; at += MAX_LINE_LENGTH) onLine(line.slice(at, at + MAX_LINE_LENGTH));
  };
  stream.on('data', (piece: Buffer) => {
    const lines = (rest + decoder.write(piece)).split(/[\r\n]/);
    rest = lines.at(-1)!.length < MAX_LINE_LENGTH ? lines.pop()! : '';
    lines.forEach(give);
  });
  stream.on('close', () => give(rest + decoder.end()));
}
