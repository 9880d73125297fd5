import type { DispatcherObserver } from './observer';
import type { NatsStore } from './store/nats-store';
import type { QueueState } from '../../contract/dispatcher';
import type { RunCounts } from '../../contract/workflow';
import { metricFamily as family } from '../shared/metric-family';

type Gauge = 'backlog' | 'oldestAgeSeconds' | 'delayed' | 'deadLetters';

/** Prometheus metrics. Every replica reports the same gauges, and its own counters. */
export function renderMetrics(
  { census, room, disks, link }: NatsStore,
  states: readonly QueueState[],
  observer: DispatcherObserver,
  runs: ReadonlyMap<string, RunCounts>,
): string {
  const gauge = (name: string, help: string, field: Gauge): string[] =>
    family(
      name,
      'gauge',
      help,
      states.map((state) => `{trigger="${state.name}"} ${state[field] ?? 0}`),
    );
  const byHub = (counts: ReadonlyMap<string, number>): string[] =>
    link.config.hubs.map((path) => `{hub="${path.replace('/cdk8s-fn/', '')}"} ${counts.get(path) ?? 0}`);
  const outcomes = [...observer.outcomes].flatMap(([name, counts]) =>
    Object.entries(counts).map(([outcome, count]) => `{trigger="${name}",outcome="${outcome}"} ${count}`),
  );
  const byStatus = (all: Iterable<readonly [string, Partial<RunCounts>]>): string[] =>
    [...all].flatMap(([name, counts]) =>
      Object.entries(counts).map(([status, count]) => `{workflow="${name}",status="${status}"} ${count}`),
    );
  const ended = (link.config.workflows ?? []).map(({ name }) => [name, observer.endedRunsOf(name)] as const);
  const { usedBytes, usedRatio } = disks;
  return [
    ...gauge('trigger_backlog', 'Events that are due or being handled.', 'backlog'),
    ...gauge('trigger_oldest_event_age_seconds', 'How long the oldest of those has been due.', 'oldestAgeSeconds'),
    ...gauge('trigger_delayed', 'Events that wait for their delay or their next try.', 'delayed'),
    ...gauge('trigger_dead_letters', 'Dead letters that are kept.', 'deadLetters'),
    ...family(
      'trigger_source_failing',
      'gauge',
      "1 while the trigger's outside source cannot be read.",
      states.map(({ name, problem }) => `{trigger="${name}"} ${Number(problem !== undefined)}`),
    ),
    ...family('trigger_deliveries_total', 'counter', 'Tries that have ended, by what followed.', outcomes),
    ...family('hub_repeats_total', 'counter', 'Events that were stored already.', byHub(observer.repeats)),
    ...family('hub_unrouted_total', 'counter', 'Events that no trigger took.', byHub(observer.unrouted)),
    ...family('runs', 'gauge', 'The runs that are kept. Only their leader has it.', byStatus(runs)),
    ...family('runs_ended_total', 'counter', 'Runs that have ended.', byStatus(ended)),
    ...family('store_used_bytes', 'gauge', 'What the streams hold.', [` ${Math.round(census.totalBytes)}`]),
    ...family('store_limit_bytes', 'gauge', 'What the streams may hold.', [` ${room.maxBytes}`]),
    ...family(
      'store_disk_used_bytes',
      'gauge',
      'What the fullest server has on disk.',
      usedBytes === undefined ? [] : [` ${usedBytes}`],
    ),
    ...family(
      'store_disk_used_ratio',
      'gauge',
      'How full the fullest disk is.',
      usedRatio === undefined ? [] : [` ${usedRatio}`],
    ),
    '',
  ].join('\n');
}

/** Without it, the alerts on the queues would end in silence when NATS goes away. */
export function renderStoreUp(isUp: boolean): string {
  return `${family('store_up', 'gauge', 'Whether the queues can be read.', [` ${Number(isUp)}`]).join('\n')}\n`;
}
