import { ALERT_PREFIX } from './alerts';
import { Queries } from './queries';

interface Panel {
  readonly title: string;
  readonly description: string;
  /** One of Grafana's. */
  readonly unit: 'short' | 'reqps' | 'ops' | 's' | 'percentunit';
  /** Each query by its legend. */
  readonly queries: Readonly<Record<string, string>>;
}

const GRID_WIDTH = 24;
const PANEL_HEIGHT = 8;
const MAX_COLUMNS = 3;
// No variable has braces, which Flux would replace.
const DATASOURCE = { type: 'prometheus', uid: '$datasource' };

/** The model that Grafana imports. */
export function renderDashboard(title: string, uid: string, covered: Queries): object {
  const namespaces = `label_values(${covered.up}, namespace)`;
  return {
    uid,
    title,
    tags: ['cdk8s-fn'],
    schemaVersion: 39,
    graphTooltip: 1,
    refresh: '30s',
    time: { from: 'now-3h', to: 'now' },
    templating: {
      list: [
        { name: 'datasource', label: 'Data source', type: 'datasource', query: 'prometheus' },
        { name: 'namespace', label: 'Namespace', type: 'query', datasource: DATASOURCE, query: namespaces, refresh: 2 },
      ],
    },
    panels: layOut(rowsOf(new Queries(`${covered.matchers},namespace="$namespace"`))),
  };
}

function rowsOf(queries: Queries): Record<string, Panel[]> {
  const rate = (name: string, by: string): string => `sum by (${by}) (rate(${queries.metric(name)}[$__rate_interval]))`;
  const panel = (title: string, unit: Panel['unit'], description: string, each: Panel['queries']): Panel => ({
    title,
    unit,
    description,
    queries: each,
  });
  const byTrigger = (name: string): Panel['queries'] => ({ '{{trigger}}': queries.ofDispatcher(name, 'trigger') });
  const firing = `ALERTS{alertname=~"${ALERT_PREFIX}.*",alertstate="firing",namespace="$namespace"}`;
  return {
    Health: [
      panel('Alerts', 'short', 'The alerts that are firing.', { '{{alertname}}': `count by (alertname) (${firing})` }),
      panel('Pods', 'short', 'Pods that answer. A sleeping function has none.', {
        '{{workload}}': `sum by (workload) (${queries.up})`,
      }),
      panel('Restarts', 'short', 'Restarts in the last 15 minutes.', { '{{workload}}': queries.restarts }),
    ],
    Functions: [
      panel('Calls', 'reqps', 'Calls that have ended.', { '{{function}}': rate('calls_total', 'function') }),
      panel('Errors', 'percentunit', 'The share of the calls of five minutes that got a 5xx status.', {
        '{{function}}': queries.errorShare,
      }),
      panel('Duration', 's', 'The 95th percentile.', {
        '{{function}}': `histogram_quantile(0.95, ${rate('call_duration_seconds_bucket', 'function, le')})`,
      }),
      panel('Calls in flight', 'short', 'Calls that are running.', {
        '{{function}}': `sum by (function) (${queries.metric('calls_in_flight')})`,
      }),
      panel('Calls that wait for a pod', 'short', 'Calls that a waker holds.', {
        '{{function}}': `sum by (function) (${queries.metric('waker_held_requests')})`,
      }),
      panel('Calls through a waker', 'reqps', 'With no_room and too_late, the caller was refused.', {
        '{{function}} {{outcome}}': `${rate('waker_requests_total', 'function, outcome')} > 0`,
      }),
    ],
    Queues: [
      panel(
        'Backlog',
        'short',
        "Events that are due or being handled, with their source's lag.",
        byTrigger('trigger_backlog'),
      ),
      panel('Oldest event', 's', 'How long it has been due.', byTrigger('trigger_oldest_event_age_seconds')),
      panel('Tries', 'ops', 'Tries that have ended, by what followed.', {
        '{{trigger}} {{outcome}}': `${rate('trigger_deliveries_total', 'trigger, outcome')} > 0`,
      }),
      panel('Delayed', 'short', 'Events that wait for their delay or their next try.', byTrigger('trigger_delayed')),
      panel('Dead letters', 'short', 'Dead letters that are kept.', byTrigger('trigger_dead_letters')),
      panel('Store', 'percentunit', 'How full the streams are, and the fullest disk.', {
        '{{workload}} streams': queries.storeShare,
        '{{workload}} disk': queries.ofDispatcher('store_disk_used_ratio', 'workload'),
      }),
    ],
    Sources: [
      panel('Records read', 'ops', 'Records that connectors have stored.', {
        '{{trigger}}': rate('source_records_total', 'trigger'),
      }),
      panel('Failing sources', 'short', '1 while a source cannot be read.', {
        '{{trigger}}': `${queries.ofDispatcher('trigger_source_failing', 'trigger')} > 0`,
      }),
    ],
    Workflows: [
      panel('Open runs', 'short', 'Runs that have not ended.', {
        '{{workflow}} {{status}}': queries.ofDispatcher('runs', 'workflow, status', 'status=~"running|waiting|paused"'),
      }),
      panel('Ended runs', 'short', 'Runs that ended in the last five minutes.', {
        '{{workflow}} {{status}}': `sum by (workflow, status) (${queries.gain('runs_ended_total')})`,
      }),
    ],
  };
}

function layOut(rows: Record<string, Panel[]>): object[] {
  let y = 0;
  const placed = Object.entries(rows).flatMap(([title, panels]) => {
    const heading = { type: 'row', title, collapsed: false, gridPos: { x: 0, y, w: GRID_WIDTH, h: 1 } };
    const top = y + 1;
    const columns = Math.min(panels.length, MAX_COLUMNS);
    const w = GRID_WIDTH / columns;
    y = top + Math.ceil(panels.length / columns) * PANEL_HEIGHT;
    const cells = panels.map((panel, index) => ({
      ...renderPanel(panel),
      gridPos: { x: (index % columns) * w, y: top + Math.floor(index / columns) * PANEL_HEIGHT, w, h: PANEL_HEIGHT },
    }));
    return [heading, ...cells];
  });
  return placed.map((panel, index) => ({ id: index + 1, ...panel }));
}

function renderPanel({ title, description, unit, queries }: Panel): object {
  return {
    type: 'timeseries',
    title,
    description,
    datasource: DATASOURCE,
    // The scrape interval, from which Grafana works out `$__rate_interval`.
    interval: '30s',
    fieldConfig: { defaults: { unit, min: 0, noValue: 'None' }, overrides: [] },
    options: { tooltip: { mode: 'multi', sort: 'desc' } },
    targets: Object.entries(queries).map(([legendFormat, expr], index) => ({
      refId: String.fromCharCode('A'.charCodeAt(0) + index),
      expr,
      legendFormat,
    })),
  };
}
