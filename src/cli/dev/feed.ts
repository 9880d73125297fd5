import picocolors from 'picocolors';
import { runLineOf } from './run-lines';
import type { AttemptReport, LogLine, Report, RequestReport, RunReport } from '../../local';
import { formatEntry, type Paint, paintOf } from '../../rules/format-log';
import { printable } from '../../rules/printable';

const NAME_COLORS = ['cyan', 'magenta', 'blue', 'green'] as const;
/** In a cluster's logs these tie a line to its call, or repeat the call. Here the lines around it do. */
const HIDDEN_FIELDS = ['callId', 'eventId', 'traceId', 'recording'];
const FAILURES = /^(The (handler|call) (failed|timed out)|Refused a request)/;
const ROLES = { event: '', reply: 'reply ', 'dead-letter': 'dead letter ', job: 'job for ', call: 'call ' };
const INDENT = '\n           ';

/** Words what happens in a running app as lines for a terminal. */
export class Feed {
  private readonly colors: ReturnType<typeof picocolors.createColors>;
  private readonly names: string[] = [];

  constructor(hasColor: boolean) {
    this.colors = picocolors.createColors(hasColor);
  }

  public lineOf(report: Report, now: Date = new Date()): string | undefined {
    const text = this.textOf(report);
    const time = this.colors.dim(now.toTimeString().slice(0, 8));
    return text && `${time} ${text.trimEnd().replaceAll('\n', INDENT)}`;
  }

  private textOf(report: Report): string | undefined {
    switch (report.type) {
      case 'hop':
      case 'span':
        return undefined;
      case 'attempt':
        return this.attempt(report);
      case 'request':
        return this.request(report);
      case 'run':
        return this.run(report);
      case 'log':
        return this.log(report);
      case 'notice':
        return this.paintOf(report.level)(printable(report.message));
    }
  }

  private attempt(report: AttemptReport): string {
    const { hop, outcome, attempt, batchSize, status, problem, durationMs, waitMs = 0 } = report;
    const batch = batchSize === undefined ? undefined : `in a batch of ${batchSize}`;
    const delay = hop.delayMs === undefined ? undefined : `due in ${formatMillis(hop.delayMs)}`;
    const next = {
      delivered: attempt > 1 ? `on try ${attempt}` : delay,
      retrying: report.isPutBack ? 'comes again, with no try counted' : `try ${attempt + 1} in ${formatMillis(waitMs)}`,
      failed: attempt > 1 ? `gave up after ${attempt} tries` : 'gave up',
      unavailable: undefined,
    }[outcome];
    const paint = outcome === 'delivered' ? this.colors.green : this.paintOf(outcome === 'retrying' ? 'warn' : 'error');
    const result = status ?? (outcome === 'delivered' ? 'done' : outcome === 'unavailable' ? 'not sent' : 'failed');
    const way = hop.from === hop.to ? this.name(hop.to) : `${this.name(hop.from)} → ${this.name(hop.to)}`;
    const what = ROLES[hop.role] + printable(hop.event.attributes.type);
    return `${way}  ${what}  ${paint(String(result))}${this.remarks(durationMs, batch, problem, next)}`;
  }

  private request({ from, to, method, path, status, problem, durationMs }: RequestReport): string {
    const paint = status < 400 ? this.colors.green : this.paintOf(status < 500 ? 'warn' : 'error');
    const way = `${this.name(from ?? 'http')}${to === undefined ? '' : ` → ${this.name(to)}`}`;
    return `${way}  ${printable(`${method} ${path}`)}  ${paint(String(status))}${this.remarks(durationMs, problem)}`;
  }

  private run({ workflow, id, entry }: RunReport): string | undefined {
    const line = runLineOf(entry, formatMillis);
    if (line === undefined) return undefined;
    const { step, word, level, ms, remark } = line;
    const what = printable(step === undefined ? id : `${id} ${step}`);
    const details = ms === undefined ? printable(remark ? `  ${remark}` : '') : this.remarks(ms, remark);
    const paint = level === 'good' ? this.colors.green : this.paintOf(level);
    return `${this.name(workflow)} ${what} ${paint(word)}${details}`;
  }

  private log(line: LogLine): string {
    // The line of the request or the delivery says these too.
    const isFailedCall = line.fields.method !== undefined && FAILURES.test(line.message);
    const hidden = isFailedCall ? [...HIDDEN_FIELDS, 'method', 'path', 'trigger'] : HIDDEN_FIELDS;
    return `[${this.name(line.function)}] ${formatEntry(this.colors, line, hidden)}`;
  }

  private remarks(durationMs: number, ...remarks: (string | undefined)[]): string {
    const said = remarks.filter((remark) => remark !== undefined);
    return this.colors.dim(` ${formatMillis(durationMs)}`) + (said.length > 0 ? `  ${printable(said.join('; '))}` : '');
  }

  private name(name: string): string {
    if (!this.names.includes(name)) this.names.push(name);
    return this.colors[NAME_COLORS[this.names.indexOf(name) % NAME_COLORS.length]](printable(name));
  }

  private paintOf(level: string): Paint {
    return paintOf(this.colors, level);
  }
}

export function formatMillis(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${Number((ms / 1000).toFixed(1))} s`;
}
