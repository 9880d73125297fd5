import { type ConnectorReport, REPORT_EVERY_MS, type SourceState } from '../../../contract/connector';
import type { Link } from '../store/link';

const SILENCE_MS = 5 * REPORT_EVERY_MS;

interface Heard extends ConnectorReport {
  readonly heardAt: number;
}

/** What the connectors have last said of their sources. A report reaches one dispatcher, which tells all. */
export class Reports {
  private readonly subject: string;
  private readonly startedAt = performance.now();
  /** By queue, for those whose connectors should run. The newest is last. */
  private readonly heard = new Map<string, Heard[]>();

  constructor(private readonly link: Link) {
    this.subject = `${link.layout.prefix}_sources`;
    for (const { name, input } of link.config.queues) {
      if (input?.kind === 'connector' && !input.isPaused) this.heard.set(name, []);
    }
    if (this.heard.size === 0) return;
    link.connection.subscribe(this.subject, {
      callback: (error, message) => void (error ?? this.hear(...message.json<[string, ConnectorReport]>())),
    });
  }

  public share(queue: string, report: ConnectorReport): void {
    this.hear(queue, report);
    this.link.connection.publish(this.subject, JSON.stringify([queue, report]));
  }

  public stateOf(queue: string): SourceState | undefined {
    const reports = this.heard.get(queue);
    if (reports === undefined) return undefined;
    const running = reports.filter(({ heardAt, isLast }) => !isLast && isRecent(heardAt));
    if (running.length === 0) {
      // A connector that cannot connect ends, and its last words are the cause.
      const { problem, heardAt = this.startedAt } = reports.at(-1) ?? {};
      return { problem: problem ?? (isRecent(heardAt) ? undefined : 'its connector does not report') };
    }
    return {
      // Each connector gives the lag of the whole source.
      lag: running.findLast(({ lag }) => lag !== undefined)?.lag,
      problem: running.findLast(({ problem }) => problem !== undefined)?.problem,
    };
  }

  private hear(queue: string, report: ConnectorReport): void {
    const others = this.heard
      .get(queue)
      ?.filter(({ sender, heardAt }) => sender !== report.sender && isRecent(heardAt));
    if (others) this.heard.set(queue, [...others, { ...report, heardAt: performance.now() }]);
  }
}

function isRecent(time: number): boolean {
  return performance.now() - time < SILENCE_MS;
}
