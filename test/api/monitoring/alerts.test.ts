import { join } from 'node:path';
import { Duration } from 'cdk8s';
import { parse, stringify } from 'yaml';
import { Monitoring, MonitoringProps } from '../../../src';
import { attempt, ROOT, run } from '../../support/run';
import { folderWith, synth } from '../../support/synth';

type Labels = Record<string, string>;

interface Case {
  /** Values in promtool's notation, one a minute, by series. */
  readonly series: Labels;
  /** When to look. */
  readonly minute: number;
  /** The labels and summary of the one alert that fires. Without it, none may. */
  readonly fires?: [Labels, string];
  readonly props?: MonitoringProps;
}

const calls = (code: number, pod = 'a') => `calls_total{function="api",pod="${pod}",code="${code}"}`;
const started = (pod: string) => `start_time_seconds{workload="api",pod="${pod}"}`;
const woken = (outcome: string) => `waker_requests_total{function="api",outcome="${outcome}"}`;
const runs = (status: string, pod = 'a') => `runs{workflow="review",status="${status}",pod="${pod}"}`;
/** Both pods of a dispatcher report it. */
const gauge = (name: string, values: string, labels = 'trigger="on-order"') =>
  Object.fromEntries(['a', 'b'].map((pod) => [`${name}{${labels},pod="${pod}"}`, values]));
const store = (name: string, values: string) => gauge(`store_${name}`, values, 'workload="events-dispatcher"');
const [API, WORKLOAD, TRIGGER] = [{ function: 'api' }, { workload: 'api' }, { trigger: 'on-order' }];
const DISPATCHER = { workload: 'events-dispatcher' };
const AGE = 'trigger_oldest_event_age_seconds';
const LIMIT = store('limit_bytes', '1000x20');
const fullBy = (share: string) => `The store of events-dispatcher is ${share} full, and may soon refuse events.`;

const CASES: Record<string, Record<string, Case>> = {
  Errors: {
    'a tenth of the calls fail': {
      series: { [calls(200)]: '0+90x20', [calls(500)]: '0+5x20', [calls(504, 'b')]: '0+5x20' },
      minute: 15,
      fires: [API, '10% of the calls to api fail.'],
    },
    'the only call of a pod that has gone again failed': {
      series: { [calls(500)]: '_x10 1 stale' },
      minute: 13,
      fires: [API, '100% of the calls to api fail.'],
    },
    'more fail than is set': {
      series: { [calls(200)]: '0+99x20', [calls(500)]: '0+1x20' },
      minute: 15,
      props: { maxErrorPercent: 0.5 },
      fires: [API, '1% of the calls to api fail.'],
    },
    'few fail': { series: { [calls(200)]: '0+99x20', [calls(500)]: '0+1x20' }, minute: 15 },
    'the callers are at fault': { series: { [calls(404)]: '0+50x20' }, minute: 15 },
    'the errors are old': { series: { [calls(500)]: '9x20' }, minute: 15 },
    'old errors come back after a gap in the scrapes': { series: { [calls(500)]: '9x10 _x10 9x10' }, minute: 24 },
  },
  Restarts: {
    'a pod starts again after failed scrapes': {
      series: { [started('a')]: '100x5 stale _ 500x5', [started('b')]: '100x15' },
      minute: 10,
      fires: [WORKLOAD, 'A pod of api has restarted in the last 15 minutes.'],
    },
    'a rollout replaces a pod': { series: { [started('a')]: '100x5 stale', [started('b')]: '_x5 500x9' }, minute: 10 },
    'the restart is old': { series: { [started('a')]: '100 500x30' }, minute: 20 },
  },
  PodDown: {
    'one pod of two never answers': {
      series: { 'up{workload="api",pod="a"}': '0x10', 'up{workload="api",pod="b"}': '1x10' },
      minute: 6,
      fires: [WORKLOAD, 'A pod of api does not answer Prometheus.'],
    },
    'a pod starts slowly': { series: { 'up{workload="api",pod="a"}': '0x3 1x5' }, minute: 6 },
    'a function sleeps': { series: { 'up{workload="api",pod="a"}': '1 0 stale' }, minute: 8 },
  },
  NotWaking: {
    'a call waited too long': {
      series: { [woken('too_late')]: '0x9 1x5' },
      minute: 11,
      fires: [API, 'Calls to api were refused, as no pod took them in time.'],
    },
    'too many calls waited': {
      series: { [woken('no_room')]: '0x9 1x5' },
      minute: 11,
      fires: [API, 'Calls to api were refused, as no pod took them in time.'],
    },
    'calls are passed on or given up': {
      series: { [woken('sent')]: '0+5x15', [woken('abandoned')]: '0+1x15', [woken('too_late')]: '0x15' },
      minute: 11,
    },
  },
  BacklogAgeing: {
    'the oldest event stays': {
      series: gauge(AGE, '0+60x20'),
      minute: 14,
      fires: [TRIGGER, 'An event of on-order has been due for over 10 min.'],
    },
    'it is older than is set': {
      series: gauge(AGE, '45x20'),
      minute: 14,
      props: { maxBacklogAge: Duration.seconds(30) },
      fires: [TRIGGER, 'An event of on-order has been due for over 30 s.'],
    },
    'a long backlog moves': { series: { ...gauge(AGE, '400x20'), ...gauge('trigger_backlog', '9999x20') }, minute: 14 },
  },
  DeadLetters: {
    'some are kept': {
      series: gauge('trigger_dead_letters', '0 3x5'),
      minute: 2,
      props: { alertLabels: { team: '{{ $value }}', severity: 'page' } },
      fires: [TRIGGER, 'on-order has dead letters: 3.'],
    },
    'they were redriven': { series: gauge('trigger_dead_letters', '3 3 0x5'), minute: 2 },
  },
  SourceFailing: {
    'it stays down': {
      series: gauge('trigger_source_failing', '1x10'),
      minute: 6,
      fires: [TRIGGER, 'The source of on-order cannot be read.'],
    },
    'it reconnects': { series: gauge('trigger_source_failing', '1 1 1 0 1 1 1'), minute: 6 },
  },
  RunsPaused: {
    'another dispatcher has taken the lead': {
      series: { [runs('paused')]: '2 2 stale', [runs('paused', 'b')]: '_ 2x5' },
      minute: 3,
      fires: [{ workflow: 'review' }, 'review has paused runs: 2.'],
    },
    'runs wait or fail': {
      series: { [runs('paused')]: '0x5', [runs('waiting')]: '7x5', [runs('failed')]: '1x5' },
      minute: 3,
    },
  },
  StoreFilling: {
    'one queue nears its share': {
      series: { ...store('used_bytes', '600x20'), ...LIMIT },
      minute: 6,
      fires: [DISPATCHER, fullBy('60%')],
    },
    'only the disk fills': {
      series: { ...store('used_bytes', '100x20'), ...LIMIT, ...store('disk_used_ratio', '0.8x20') },
      minute: 6,
      fires: [DISPATCHER, fullBy('80%')],
    },
    'there is room': {
      series: { ...store('used_bytes', '400x20'), ...LIMIT, ...store('disk_used_ratio', '0.7x20') },
      minute: 6,
    },
  },
  StoreDown: {
    'NATS stays away': {
      series: store('up', '1 0x9'),
      minute: 4,
      fires: [DISPATCHER, 'events-dispatcher cannot reach NATS, so it neither stores nor delivers events.'],
    },
    'NATS restarts': { series: store('up', '1 1 1 1 0 1'), minute: 4 },
  },
};

let promtool: string;
beforeAll(async () => {
  promtool = (await run(join(ROOT, 'test/cluster/one-node'), ['program', 'promtool'])).trim();
}, 300_000);

function rulesFile(props?: MonitoringProps): string {
  const { one } = synth((chart) => new Monitoring(chart, 'monitoring', { ...props, operator: false }));
  return one('ConfigMap', 'monitoring-rules').data['rules.yaml'];
}

const rulesIn = (file: string): any[] => parse(file).groups[0].rules;

/** Asks after every alert, so one that fires beside the expected one fails too. */
function scenario(rules: any[], alert: string, { series, minute, fires, props }: Case, namespace: string): object {
  const expected = ({ labels, annotations }: any, [own, summary]: [Labels, string]) => {
    const all: Labels = { ...labels, ...props?.alertLabels, ...own, namespace };
    const description = annotations.description.replace(
      /\{\{ \$labels\.(\w+) \}\}/g,
      (_: string, name: string) => all[name],
    );
    return { exp_labels: all, exp_annotations: { summary, description } };
  };
  return {
    interval: '1m',
    input_series: Object.entries(series).map(([name, values]) => ({
      series: name.replace(/^(?!up\{)/, 'cdk8s_fn_').replace('{', `{job="cdk8s-fn",namespace="${namespace}",`),
      values,
    })),
    alert_rule_test: rules.map((rule) => ({
      eval_time: `${minute}m`,
      alertname: rule.alert,
      exp_alerts: fires && rule.alert === `Cdk8sFn${alert}` ? [expected(rule, fires)] : [],
    })),
  };
}

describe.each(Object.entries(CASES))('%s', (alert, cases) => {
  test.each(Object.entries(cases).map(([name, one]) => [one.fires ? 'fires' : 'is silent', name, one] as const))(
    '%s when %s',
    async (_, __, one) => {
      const file = rulesFile(one.props);
      const rules = rulesIn(file);
      const tests = [scenario(rules, alert, one, 'ns'), scenario(rules, alert, { ...one, fires: undefined }, 'other')];
      const cwd = folderWith({ 'rules.yaml': file, 'test.yaml': stringify({ rule_files: ['rules.yaml'], tests }) });
      expect(await attempt(promtool, ['test', 'rules', 'test.yaml'], { cwd })).toMatchObject({ status: 0, stderr: '' });
    },
  );
});

test('each alert is tested firing and silent, and names a command', () => {
  const rules = rulesIn(rulesFile());
  const tested = Object.entries(CASES).filter(
    ([, cases]) => new Set(Object.values(cases).map(({ fires }) => !fires)).size === 2,
  );
  expect(tested.map(([name]) => `Cdk8sFn${name}`)).toEqual(rules.map(({ alert }) => alert));
  expect(rules.filter(({ annotations }) => !/`cdk8s-fn .*? -n /.test(annotations.description))).toEqual([]);
});
