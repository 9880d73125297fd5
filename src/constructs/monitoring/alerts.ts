import { Queries } from './queries';
import { showMillis } from '../core/checks/checker';

export interface Thresholds {
  readonly errorPercent: number;
  readonly backlogAgeSeconds: number;
}

/** As in a rule file of Prometheus. */
export interface AlertRule {
  readonly alert: string;
  readonly expr: string;
  readonly for?: string;
  readonly labels: { readonly severity: 'warning' | 'critical' };
  readonly annotations: { readonly summary: string; readonly description: string };
}

/** A queue that is stuck is refused more once it holds two thirds of the store. */
const STORE_SHARE = 0.5;
/** New events are refused at 0.85. */
const DISK_SHARE = 0.75;

export const ALERT_PREFIX = 'Cdk8sFn';

const label = (name: string): string => `{{ $labels.${name} }}`;
const run = (command: string): string => `\`cdk8s-fn ${command} -n ${label('namespace')}\``;
const [FUNCTION, WORKLOAD, TRIGGER, WORKFLOW] = ['function', 'workload', 'trigger', 'workflow'].map(label);
const PERCENT = '{{ $value | humanizePercentage }}';

export function alertRules(queries: Queries, thresholds: Thresholds): AlertRule[] {
  const rules = [...podRules(queries, thresholds), ...queueRules(queries, thresholds), ...storeRules(queries)];
  return rules.map((rule) => ({ ...rule, alert: ALERT_PREFIX + rule.alert }));
}

function podRules(queries: Queries, { errorPercent }: Thresholds): AlertRule[] {
  const refused = queries.gain('waker_requests_total', 'outcome=~"no_room|too_late"');
  return [
    {
      alert: 'Errors',
      expr: `${queries.errorShare} > ${errorPercent} / 100`,
      for: '2m',
      labels: { severity: 'critical' },
      annotations: {
        summary: `${PERCENT} of the calls to ${FUNCTION} fail.`,
        description:
          `Read the errors with ${run(`logs ${FUNCTION} --since 15m`)}. ` +
          `If they began with a release, undo it with ${run('rollback')}.`,
      },
    },
    {
      alert: 'Restarts',
      expr: `${queries.restarts} > 0`,
      labels: { severity: 'warning' },
      annotations: {
        summary: `A pod of ${WORKLOAD} has restarted in the last 15 minutes.`,
        description:
          `Read its last lines with ${run(`logs ${WORKLOAD} --previous`)}. ` +
          `If ${run('status')} says that it ran out of memory, raise its limit.`,
      },
    },
    {
      alert: 'PodDown',
      expr: `count by (namespace, workload) (${queries.up} == 0)`,
      for: '5m',
      labels: { severity: 'critical' },
      annotations: {
        summary: `A pod of ${WORKLOAD} does not answer Prometheus.`,
        description:
          `It may be failing to start. See why with ${run('status')} and ${run(`logs ${WORKLOAD}`)}. ` +
          'If it is ready, look for a network policy or a service mesh that stops Prometheus.',
      },
    },
    {
      alert: 'NotWaking',
      expr: `sum by (namespace, function) (${refused}) > 0`,
      labels: { severity: 'critical' },
      annotations: {
        summary: `Calls to ${FUNCTION} were refused, as no pod took them in time.`,
        description:
          `See why no pod starts with ${run(`status ${FUNCTION}`)}. ` +
          'If its pods run and are all busy, raise the `max` of its scaling.',
      },
    },
  ];
}

function queueRules(queries: Queries, { backlogAgeSeconds }: Thresholds): AlertRule[] {
  return [
    {
      alert: 'BacklogAgeing',
      expr: `${queries.ofDispatcher('trigger_oldest_event_age_seconds', 'trigger')} > ${backlogAgeSeconds}`,
      for: '2m',
      labels: { severity: 'warning' },
      annotations: {
        summary: `An event of ${TRIGGER} has been due for over ${showMillis(backlogAgeSeconds * 1000)}.`,
        description:
          `See whether its target is down, a key is blocked or a rate limit is hit with ${run('status')}. ` +
          `${run(`queues peek ${TRIGGER}`)} shows the oldest events. If the target is only slow, scale it up.`,
      },
    },
    {
      alert: 'DeadLetters',
      expr: `${queries.ofDispatcher('trigger_dead_letters', 'trigger')} > 0`,
      labels: { severity: 'warning' },
      annotations: {
        summary: `${TRIGGER} has dead letters: {{ $value }}.`,
        description:
          `Read why they failed with ${run(`dead-letters list --trigger ${TRIGGER}`)}. ` +
          `Mend the cause, and send them again with ${run(`dead-letters redrive --trigger ${TRIGGER}`)}.`,
      },
    },
    {
      alert: 'SourceFailing',
      expr: `${queries.ofDispatcher('trigger_source_failing', 'trigger')} > 0`,
      for: '5m',
      labels: { severity: 'critical' },
      annotations: {
        summary: `The source of ${TRIGGER} cannot be read.`,
        description: `See the cause with ${run('status')}. Check its server and its credentials. It is tried again by itself.`,
      },
    },
    {
      alert: 'RunsPaused',
      expr: `${queries.ofDispatcher('runs', 'workflow', 'status="paused"')} > 0`,
      labels: { severity: 'warning' },
      annotations: {
        summary: `${WORKFLOW} has paused runs: {{ $value }}.`,
        description:
          `Find them with ${run(`runs list ${WORKFLOW} --status paused`)}, and read why with ` +
          `${run(`runs show ${WORKFLOW} ID`)}. Mend the cause, and go on with ${run(`runs retry ${WORKFLOW} --paused`)}.`,
      },
    },
  ];
}

function storeRules(queries: Queries): AlertRule[] {
  const diskShare = queries.ofDispatcher('store_disk_used_ratio', 'workload');
  return [
    {
      alert: 'StoreFilling',
      expr: `${queries.storeShare} > ${STORE_SHARE} or ${diskShare} > ${DISK_SHARE}`,
      for: '5m',
      labels: { severity: 'warning' },
      annotations: {
        summary: `The store of ${WORKLOAD} is ${PERCENT} full, and may soon refuse events.`,
        description:
          `See what it holds with ${run('queues list')}. ` +
          "Let the backlog drain, purge dead letters, or raise the JetStream's `size`.",
      },
    },
    {
      alert: 'StoreDown',
      expr: `min by (namespace, workload) (${queries.metric('store_up')}) == 0`,
      for: '2m',
      labels: { severity: 'critical' },
      annotations: {
        summary: `${WORKLOAD} cannot reach NATS, so it neither stores nor delivers events.`,
        description: `See the cause with ${run('status')} and ${run(`logs ${WORKLOAD} --since 15m`)}.`,
      },
    },
  ];
}
