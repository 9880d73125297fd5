import type { Readable } from 'node:stream';
import type { LogLevelName } from '../../../../contract/runtime-config';
import { type LogEntry, parseLogEntry } from '../../../../rules/log-entry';
import type { Logger } from '../../../shared/handler';
import { createLogger } from '../../../shared/log';

const MAX_LINE_LENGTH = 256 * 1024;
/** The names that Powertools, Python and Go's slog give their levels. */
const LEVELS = new Map<string, LogLevelName>([
  ['trace', 'debug'],
  ['debug', 'debug'],
  ['info', 'info'],
  ['warn', 'warn'],
  ['warning', 'warn'],
  ['error', 'error'],
  ['critical', 'error'],
  ['fatal', 'error'],
]);

const outsideCalls = createLogger({});

/** Makes each line that a process writes a line of the call that it is running. It has only one, so that is certain. */
export class ProcessLog {
  private call?: { readonly log: Logger; readonly requestId: string };
  private readonly unfinished = new Map<Readable, string>();

  public read(stream: Readable): void {
    stream.setEncoding('utf8').on('data', (text: string) => {
      const lines = ((this.unfinished.get(stream) ?? '') + text).split('\n');
      this.unfinished.set(stream, lines.at(-1)!.length > MAX_LINE_LENGTH ? '' : lines.pop()!);
      for (const line of lines) this.write(line);
    });
  }

  /** Ends the lines of the last call. With no argument, the next belong to none. */
  public switchTo(call?: ProcessLog['call']): void {
    for (const line of this.unfinished.values()) this.write(line);
    this.unfinished.clear();
    this.call = call;
  }

  private write(line: string): void {
    if (line === '') return;
    const outer = entryIn(line) ?? { level: 'info', message: line, fields: {} };
    // A logger that prints JSON has had that taken for a message.
    const { level, message, fields } = entryIn(outer.message) ?? outer;
    const { log = outsideCalls, requestId } = this.call ?? {};
    log[LEVELS.get(level.toLowerCase()) ?? 'info'](message, { ...fields, awsRequestId: requestId });
  }
}

function entryIn(text: string): LogEntry | undefined {
  return text.startsWith('{') ? parseLogEntry(text) : undefined;
}
