import { Feed, formatMillis } from './feed';
import { overviewOf } from './overview';
import { TraceTrees } from './trace-trees';
import { RuntimeEnv } from '../../contract/runtime-config';
import type { LoggedSpan } from '../../contract/tracing';
import type { LocalApp, Replacement, Report } from '../../local';
import { printable } from '../../rules/printable';
import { hasColor, type Terminal } from '../terminal';

/** Longer than the first pauses between retries, so that those are drawn in their trace's tree. */
const QUIET_MS = 1500;
const NO_TRACING =
  '--trace has no spans to show. Add Cluster.configure(app, { tracing: { endpoint } }), with any endpoint.';

/** All that `dev` prints. The app is run again on every edit, so what has not changed is not said again. */
export class Narrator {
  /** Why the last edit could not be loaded. */
  public error?: string;

  private readonly feed = new Feed(hasColor(process.stdout));
  private readonly traces = new TraceTrees();
  private quiet?: NodeJS.Timeout;
  private overview?: string;
  private limits: readonly string[] = [];
  private output?: string;
  private hasWatchFailed = false;

  constructor(
    private readonly terminal: Terminal,
    private readonly showsTraces: boolean,
  ) {}

  public report(report: Report): void {
    const line = this.feed.lineOf(report);
    if (line !== undefined) this.terminal.result(line);
    if (report.type === 'span' && this.showsTraces) this.addSpan(report.function, report.span);
  }

  public notice(level: 'info' | 'error', message: string): void {
    this.report({ type: 'notice', level, message });
  }

  public synthesized(output: string | undefined): void {
    if (output !== undefined && output !== this.output) this.terminal.info(output);
    if (this.error !== undefined && this.overview !== undefined) this.notice('info', 'The error is fixed.');
    this.output = output;
    this.error = undefined;
  }

  public failed(message: string, isFirst: boolean): void {
    const state = isFirst ? 'It will start when this is fixed.' : 'The last good version is still running.';
    if (message !== this.error) this.terminal.error(`${message}\n${state}`);
    this.error = message;
  }

  public loaded(app: LocalApp, port: number, doubts: readonly string[], consolePath: string): void {
    const overview = `${overviewOf(app, port)}\n\n  The console is at http://localhost:${port}${consolePath}`;
    const strays = app.strayStandIns.map(
      (name) => `--forward names "${name}", but the app has ${app.callableNames.join(', ') || 'nothing to call'}.`,
    );
    const limits = [...doubts, ...strays, ...app.limits, ...(this.showsTraces && !isTraced(app) ? [NO_TRACING] : [])];
    if (overview !== this.overview) {
      const heading =
        this.overview === undefined ? `Serving on http://localhost:${port}. Ctrl-C stops it.` : 'Now serving:';
      this.terminal.result(`${heading}\n\n${overview}\n`);
    }
    for (const limit of limits.filter((known) => !this.limits.includes(known))) this.terminal.warning(limit);
    this.overview = overview;
    this.limits = limits;
  }

  public replaced(replacements: readonly Replacement[], durationMs: number): void {
    const reloaded = replacements.filter(({ problem }) => problem === undefined).map(({ name }) => name);
    if (reloaded.length > 0) this.notice('info', `Reloaded ${reloaded.join(', ')} in ${formatMillis(durationMs)}.`);
    for (const { name } of replacements.filter((one) => one.problem !== undefined && one.keepsEarlier)) {
      this.notice('error', `The new ${name} cannot start, so the last good one is still running.`);
    }
  }

  public watchFailed(cause: string): void {
    if (!this.hasWatchFailed) this.terminal.warning(`Some edits will go unseen: ${cause}`);
    this.hasWatchFailed = true;
  }

  private addSpan(service: string, span: LoggedSpan): void {
    this.traces.add(service, span);
    clearTimeout(this.quiet);
    this.quiet = setTimeout(() => this.terminal.result(this.traces.take().map(printable).join('\n')), QUIET_MS).unref();
  }
}

function isTraced({ directory }: LocalApp): boolean {
  return directory.topology.functions.some(({ pod }) =>
    pod.containers[0].env?.some(({ name }) => name === RuntimeEnv.TRACING),
  );
}
