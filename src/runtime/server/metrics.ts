import { countDroppedLines } from './output';
import { type BatchFailure, SKIPPED_STATUS } from '../../contract/batch';
import { START_TIME } from '../shared/metric-family';

const BUCKET_SECONDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, Infinity];

/** Prometheus metrics. No label takes its value from a request, so the number of series is bounded. */
export class Metrics {
  private readonly callsByTrigger = new Map<string, Map<number, number>>();
  private readonly buckets = BUCKET_SECONDS.map(() => 0);
  private totalSeconds = 0;
  private batchEvents?: Record<'handled' | 'failed' | 'skipped', number>;

  constructor(private readonly functionName: string) {}

  /** `trigger` is empty for a call that came through no HTTP trigger. */
  public record(trigger: string, status: number, seconds: number): void {
    let calls = this.callsByTrigger.get(trigger);
    if (!calls) this.callsByTrigger.set(trigger, (calls = new Map()));
    calls.set(status, (calls.get(status) ?? 0) + 1);
    this.buckets[BUCKET_SECONDS.findIndex((bound) => seconds <= bound)]++;
    this.totalSeconds += seconds;
  }

  /** With no `failures`, the whole call has failed. */
  public recordBatch(size: number, failures: readonly BatchFailure[] | undefined): void {
    const counts = (this.batchEvents ??= { handled: 0, failed: 0, skipped: 0 });
    counts[failures ? 'handled' : 'failed'] += size - (failures?.length ?? 0);
    for (const { status } of failures ?? []) counts[status === SKIPPED_STATUS ? 'skipped' : 'failed']++;
  }

  public render(inFlight: number, bytesInFlight: number = 0): string {
    const own = `function=${quote(this.functionName)}`;
    const lines = heading('calls_total', 'counter', 'Calls that have ended, by HTTP trigger and status code.');
    for (const [trigger, calls] of this.callsByTrigger) {
      for (const [status, count] of calls) {
        lines.push(`cdk8s_fn_calls_total{${own},trigger=${quote(trigger)},code="${status}"} ${count}`);
      }
    }
    lines.push(
      ...heading('call_duration_seconds', 'histogram', 'Time from the head of a request to the end of its response.'),
    );
    let total = 0;
    for (const [index, bound] of BUCKET_SECONDS.entries()) {
      total += this.buckets[index];
      lines.push(`cdk8s_fn_call_duration_seconds_bucket{${own},le="${bound === Infinity ? '+Inf' : bound}"} ${total}`);
    }
    lines.push(
      `cdk8s_fn_call_duration_seconds_sum{${own}} ${this.totalSeconds}`,
      `cdk8s_fn_call_duration_seconds_count{${own}} ${total}`,
      ...heading('calls_in_flight', 'gauge', 'Calls that are running now.'),
      `cdk8s_fn_calls_in_flight{${own}} ${inFlight}`,
      ...heading('bytes_in_flight', 'gauge', 'Memory that is set aside for requests and responses now.'),
      `cdk8s_fn_bytes_in_flight{${own}} ${bytesInFlight}`,
      ...heading('log_lines_dropped_total', 'counter', 'Lines that were dropped as the log was not read fast enough.'),
      `cdk8s_fn_log_lines_dropped_total{${own}} ${countDroppedLines()}`,
      ...START_TIME,
    );
    if (this.batchEvents) {
      lines.push(...heading('batch_events_total', 'counter', 'Events that came in batches, by what became of them.'));
      for (const [result, count] of Object.entries(this.batchEvents)) {
        lines.push(`cdk8s_fn_batch_events_total{${own},result="${result}"} ${count}`);
      }
    }
    return `${lines.join('\n')}\n`;
  }
}

function heading(name: string, type: string, help: string): string[] {
  return [`# HELP cdk8s_fn_${name} ${help}`, `# TYPE cdk8s_fn_${name} ${type}`];
}

function quote(value: string): string {
  return `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
}
