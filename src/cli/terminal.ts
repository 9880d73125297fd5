import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import picocolors from 'picocolors';
import { failureJson } from './json-failure';
import { UsageError } from './usage-error';
import { readableLine } from '../rules/format-log';
import { printable } from '../rules/printable';
import type { RunnerEvent } from '../runner';

type Progress = Extract<RunnerEvent, { type: 'progress' }>;

const PHASES: Readonly<Record<Progress['phase'], string>> = {
  validate: 'Validating',
  publish: 'Publishing',
  write: 'Writing',
  wait: 'Waiting',
  delete: 'Deleting',
};
const BAR_WIDTH = 20;
const REDRAW_MS = 80;
/** How often a log, which cannot redraw a line, hears of progress. */
const LOG_EVERY_MS = 5000;
const LOG_AFTER_MS = 1000;
const CLEAR_LINE = '\r\x1b[K';

function barOf({ done, total }: NonNullable<Progress['bytes']>): string {
  const [unit, size] = total < 1e6 ? ['kB', 1e3] : ['MB', 1e6];
  const bar = '#'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '-');
  return `[${bar}] ${(done / size).toFixed(1)}/${(total / size).toFixed(1)} ${unit}`;
}

export function hasColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? !['0', 'false'].includes(FORCE_COLOR) : stream.isTTY === true && TERM !== 'dumb';
}

/** Results go to stdout. Progress, remarks and questions go to stderr. */
export class Terminal {
  public readonly isInteractive: boolean;

  private readonly colors: ReturnType<typeof picocolors.createColors>;
  private readonly canRedraw: boolean;
  private hasPrintedJson = false;
  private isLineDrawn = false;
  private shown?: { readonly phase: Progress['phase']; readonly at: number };
  private deferred?: NodeJS.Timeout;

  public constructor(
    private readonly stdin: NodeJS.ReadStream = process.stdin,
    private readonly stderr: NodeJS.WriteStream = process.stderr,
  ) {
    this.isInteractive = stdin.isTTY === true && stderr.isTTY === true;
    this.colors = picocolors.createColors(hasColor(stderr));
    this.canRedraw = stderr.isTTY === true && process.env.TERM !== 'dumb';
  }

  /** Prints text that is already safe for a terminal. */
  public result(text: string, stream: NodeJS.WriteStream = process.stdout): void {
    this.clearProgress();
    stream.write(`${text}\n`);
  }

  /** Prints a part of a long result. It waits for a slow reader, and resolves with false once the reader has gone. */
  public stream(part: string | Uint8Array): Promise<boolean> {
    this.clearProgress();
    return new Promise((resolve) => process.stdout.write(part, (error) => resolve(!error)));
  }

  public json(value: unknown): void {
    this.jsonText(JSON.stringify(value, undefined, 2));
  }

  public jsonText(json: string): void {
    // What `printable` spells out is valid JSON for the same character.
    this.result(printable(json));
    this.hasPrintedJson = true;
  }

  /** Prints why a command failed as its JSON result, unless it has one already. */
  public jsonFailure(code: string, message: string): void {
    if (!this.hasPrintedJson) this.result(failureJson(code, message));
  }

  public info(message: string): void {
    this.result(printable(message), this.stderr);
  }

  public warning(message: string): void {
    this.result(`${this.colors.yellow('Warning:')} ${printable(message)}`, this.stderr);
  }

  public error(message: string): void {
    this.result(`${this.colors.red('Error:')} ${printable(message)}`, this.stderr);
  }

  public readonly show = (event: RunnerEvent): void => {
    if (event.type === 'progress') this.progress(event);
    else if (event.type === 'log') this.log(event.function ?? event.job, event.message);
    else this[event.type](event.message);
  };

  /** Anything but a yes is a no, and so are Ctrl-C and the end of input. */
  public async confirm(question: string, signal: AbortSignal): Promise<boolean> {
    const prompt = createInterface({ input: this.stdin, output: this.stderr });
    const closed = new Promise<undefined>((resolve) => prompt.once('close', resolve));
    const answer = await Promise.race([
      prompt.question(`${printable(question)} [y/N] `, { signal }).catch(() => undefined),
      closed,
    ]);
    prompt.close();
    if (answer === undefined) this.stderr.write('\n');
    return /^y(es)?$/i.test(answer?.trim() ?? '');
  }

  /** Asks for one line without showing it. Ctrl-C and the end of input give an empty one. */
  public async askHidden(question: string, signal: AbortSignal): Promise<string> {
    // With no output, nothing is echoed. The terminal is in raw mode before the question invites typing.
    const prompt = createInterface({ input: this.stdin, terminal: true, historySize: 0, signal });
    this.stderr.write(`${printable(question)} `);
    const lines: string[] = [];
    let isCut = false;
    prompt.on('line', (line) => {
      lines.push(line);
      setImmediate(() => {
        isCut ||= lines.length > 1 || prompt.line !== '';
        prompt.close();
      });
    });
    await once(prompt, 'close');
    this.stderr.write('\n');
    if (isCut) {
      throw new UsageError('Several lines were pasted, and a prompt takes one. Pipe the value, or give a file.');
    }
    return lines[0] ?? '';
  }

  public clearProgress(): void {
    clearTimeout(this.deferred);
    if (this.isLineDrawn) this.stderr.write(CLEAR_LINE);
    this.isLineDrawn = false;
  }

  private log(job: string, line: string): void {
    this.result(
      `${this.colors.dim(`[${printable(job)}]`)} ${readableLine(this.colors, line, ['callId', 'eventId', 'traceId'])}`,
      this.stderr,
    );
  }

  private progress(event: Progress): void {
    clearTimeout(this.deferred);
    const { phase, done, total, detail, bytes } = event;
    // A log hears only the end of a short phase, and never the bare start of one.
    if (this.shown?.phase !== phase) {
      this.shown = { phase, at: this.canRedraw ? -Infinity : performance.now() - LOG_EVERY_MS + LOG_AFTER_MS };
    }
    if (!this.canRedraw && done === 0 && !detail && !bytes) return;
    const dueInMs = this.shown.at + (this.canRedraw ? REDRAW_MS : LOG_EVERY_MS) - performance.now();
    if (dueInMs > 0 && done < total) {
      this.deferred = setTimeout(() => this.progress(event), dueInMs).unref();
      return;
    }
    this.shown = done < total ? { phase, at: performance.now() } : undefined;
    const upload = bytes ? ` ${barOf(bytes)}` : '';
    const line = printable(`${PHASES[phase]} ${done}/${total}${upload}${detail ? `: ${detail}` : ''}`).replace(
      /\s+/g,
      ' ',
    );
    this.stderr.write(
      this.canRedraw ? CLEAR_LINE + this.colors.dim(line.slice(0, (this.stderr.columns || 80) - 1)) : `${line}\n`,
    );
    this.isLineDrawn = this.canRedraw;
  }
}
