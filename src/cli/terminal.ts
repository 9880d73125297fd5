import { createInterface } from 'node:readline/promises';
import picocolors from 'picocolors';
import type { RunnerEvent } from '../runner';
import { printable } from '../runner/text/printable';

type Progress = Extract<RunnerEvent, { type: 'progress' }>;

const PHASES: Readonly<Record<Progress['phase'], string>> = {
  validate: 'Validating',
  write: 'Writing',
  wait: 'Waiting',
  delete: 'Deleting',
};
const REDRAW_MS = 80;
/** How often a log, which cannot redraw a line, hears of progress. */
const LOG_EVERY_MS = 5000;
const LOG_AFTER_MS = 1000;
const CLEAR_LINE = '\r\x1b[K';

export function hasColor(stream: NodeJS.WriteStream): boolean {
  const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
  if (NO_COLOR) return false;
  return FORCE_COLOR ? !['0', 'false'].includes(FORCE_COLOR) : stream.isTTY === true && TERM !== 'dumb';
}

/** Results go to stdout. Progress, remarks and questions go to stderr. */
export class Terminal {
  public readonly isInteractive = process.stdin.isTTY === true && process.stderr.isTTY === true;

  private readonly colors = picocolors.createColors(hasColor(process.stderr));
  private readonly canRedraw = process.stderr.isTTY === true && process.env.TERM !== 'dumb';
  private isLineDrawn = false;
  private shown?: { readonly phase: Progress['phase']; readonly at: number };
  private deferred?: NodeJS.Timeout;

  /** Prints text that is already safe for a terminal. */
  public result(text: string, stream: NodeJS.WriteStream = process.stdout): void {
    this.clearProgress();
    stream.write(`${text}\n`);
  }

  public json(value: unknown): void {
    // What `printable` spells out is valid JSON for the same character.
    this.result(printable(JSON.stringify(value, undefined, 2)));
  }

  public info(message: string): void {
    this.result(printable(message), process.stderr);
  }

  public warning(message: string): void {
    this.result(`${this.colors.yellow('Warning:')} ${printable(message)}`, process.stderr);
  }

  public error(message: string): void {
    this.result(`${this.colors.red('Error:')} ${printable(message)}`, process.stderr);
  }

  public readonly show = (event: RunnerEvent): void => {
    if (event.type === 'progress') this.progress(event);
    else this[event.type](event.message);
  };

  /** Anything but a yes is a no, and so are Ctrl-C and the end of input. */
  public async confirm(question: string, signal: AbortSignal): Promise<boolean> {
    const prompt = createInterface({ input: process.stdin, output: process.stderr });
    const closed = new Promise<undefined>((resolve) => prompt.once('close', resolve));
    const answer = await Promise.race([
      prompt.question(`${printable(question)} [y/N] `, { signal }).catch(() => undefined),
      closed,
    ]);
    prompt.close();
    if (answer === undefined) process.stderr.write('\n');
    return /^y(es)?$/i.test(answer?.trim() ?? '');
  }

  public clearProgress(): void {
    clearTimeout(this.deferred);
    if (this.isLineDrawn) process.stderr.write(CLEAR_LINE);
    this.isLineDrawn = false;
  }

  private progress(event: Progress): void {
    clearTimeout(this.deferred);
    const { phase, done, total, detail } = event;
    // A log hears only the end of a short phase.
    if (this.shown?.phase !== phase) {
      this.shown = { phase, at: this.canRedraw ? -Infinity : performance.now() - LOG_EVERY_MS + LOG_AFTER_MS };
    }
    const dueInMs = this.shown.at + (this.canRedraw ? REDRAW_MS : LOG_EVERY_MS) - performance.now();
    if (dueInMs > 0 && done < total) {
      this.deferred = setTimeout(() => this.progress(event), dueInMs).unref();
      return;
    }
    this.shown = { phase, at: performance.now() };
    const line = printable(`${PHASES[phase]} ${done}/${total}${detail ? `: ${detail}` : ''}`).replace(/\s+/g, ' ');
    process.stderr.write(
      this.canRedraw ? CLEAR_LINE + this.colors.dim(line.slice(0, (process.stderr.columns || 80) - 1)) : `${line}\n`,
    );
    this.isLineDrawn = this.canRedraw;
  }
}
