import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chart, Duration } from 'cdk8s';
import { parse } from 'yaml';
import { Monitoring, MonitoringProps, Scaling } from '../../src';
import { fluxRewrites } from '../../src/constructs/core/objects/flux';
import { codeBlocks } from '../support/markdown';
import { ROOT } from '../support/run';
import { Define, fn, IMAGE, refuses, synth } from '../support/synth';

const PAGE = 'docs/monitoring.md';
const monitored =
  (props?: MonitoringProps): Define =>
  (chart) =>
    new Monitoring(chart, 'monitoring', props);
const rulesOf = (props?: MonitoringProps): any[] => synth(monitored(props)).one('PrometheusRule').spec.groups[0].rules;
const dashboardIn = ({ one }: ReturnType<typeof synth>) => one('ConfigMap', 'monitoring-dashboard').data;

test('every object has the labels, and none has text that Flux would replace', () => {
  const { objects } = synth(monitored({ labels: { release: 'stack' } }));
  expect(objects.map(({ kind, metadata }) => [kind, metadata.name, metadata.labels])).toEqual([
    ['PodMonitor', 'monitoring', { release: 'stack' }],
    ['PrometheusRule', 'monitoring', { release: 'stack' }],
    ['ConfigMap', 'monitoring-dashboard', { release: 'stack', grafana_dashboard: '1' }],
  ]);
  expect(fluxRewrites(JSON.stringify(objects))).toBe(false);
});

test('without the operator, the same rules are a file, and every kind is built in', () => {
  const { objects, one } = synth(monitored({ operator: false }));
  expect(objects.map(({ kind }) => kind)).toEqual(['ConfigMap', 'ConfigMap']);
  expect(parse(one('ConfigMap', 'monitoring-rules').data['rules.yaml']).groups[0].rules).toEqual(rulesOf());
});

// The e2e tier runs the page's config, so this carries its result over to the PodMonitor.
test("the PodMonitor scrapes what the page's config does", () => {
  const [scrape] = parse(codeBlocks(PAGE, 'yaml')[0]).scrape_configs;
  const [endpoint] = synth(monitored()).one('PodMonitor').spec.podMetricsEndpoints;
  const addedByOperator = 3;
  const relabelings = scrape.relabel_configs
    .slice(addedByOperator)
    .map(({ source_labels: sourceLabels, target_label: targetLabel, ...rest }: any) => ({
      sourceLabels,
      targetLabel,
      ...rest,
    }));
  expect(endpoint).toEqual({
    path: scrape.metrics_path,
    interval: '30s',
    relabelings: [...relabelings, { targetLabel: 'job', replacement: scrape.job_name }],
  });
});

test('the page lists each alert with its delay and severity', () => {
  const rows = readFileSync(join(ROOT, PAGE), 'utf8').matchAll(
    /^\| `(\w+)` \|.*\| (?:(\d) min )?\| (warning|critical) \|$/gm,
  );
  expect(
    [...rows].map(([, name, minutes, severity]) => [`Cdk8sFn${name}`, minutes && `${minutes}m`, severity]),
  ).toEqual(rulesOf().map((rule) => [rule.alert, rule.for, rule.labels.severity]));
});

test('under Knative Serving, only a pod with a runtime asks to be scraped', () => {
  const { one } = synth((chart) => {
    fn(chart, 'source', { scaling: Scaling.knative() });
    fn(chart, 'image', { ...IMAGE, scaling: Scaling.knative() });
  });
  const labelOf = (name: string) => one('Service', name).spec.template.metadata.labels['cdk8s-fn/metrics'];
  expect([labelOf('source'), labelOf('image')]).toEqual(['true', undefined]);
});

test('alerts can be left out', () => {
  const names = (props?: MonitoringProps) => rulesOf(props).map(({ alert }) => alert);
  expect(names({ omitAlerts: ['Cdk8sFnErrors'] })).toEqual(names().slice(1));
});

test("two namespaces' dashboards share no file, uid or title", () => {
  const [first, second] = ['a', 'b'].map((namespace) => {
    const [[file, text]] = Object.entries<string>(dashboardIn(synth(monitored(), { namespace })));
    return [file, JSON.parse(text).uid, JSON.parse(text).title];
  });
  expect(first.filter((value) => second.includes(value))).toEqual([]);
});

test("the dashboard's panels fill its grid, and none overlaps another", () => {
  const { panels } = JSON.parse(Object.values<string>(dashboardIn(synth(monitored())))[0]);
  const cells = panels.flatMap(({ gridPos: { x, y, w, h } }: any) =>
    Array.from({ length: w * h }, (_, index) => (y + Math.floor(index / w)) * 24 + x + (index % w)),
  );
  expect(cells.toSorted((a: number, b: number) => a - b)).toEqual([...cells.keys()]);
});

test('in a chart with no namespace, the rules select the job that the PodMonitor sets', () => {
  const { one } = synth(monitored(), {});
  const { replacement } = one('PodMonitor').spec.podMetricsEndpoints[0].relabelings.at(-1);
  expect(replacement).toBe('cdk8s-fn/app-monitoring');
  const selectors = one('PrometheusRule').spec.groups[0].rules.flatMap(({ expr }: any) => expr.match(/\{[^,}]*/g));
  expect(new Set(selectors)).toEqual(new Set([`{job="${replacement}"`]));
});

refuses({
  'a second one in a namespace': [
    (chart, app) => [chart, new Chart(app, 'other', { namespace: 'ns' })].map((it) => new Monitoring(it, it.node.id)),
    /^\[other\/other\] app\/app covers this namespace already/,
  ],
  'an unknown alert': [monitored({ omitAlerts: ['Errors'] }), /has "Errors", but the alerts are Cdk8sFnErrors, /],
  'a percentage that no share can pass': [monitored({ maxErrorPercent: 100 }), /from 0 to below 100/],
  'a percentage as text': [monitored({ maxErrorPercent: '5' as never }), /`maxErrorPercent` is "5"/],
  'no age': [monitored({ maxBacklogAge: Duration.seconds(0) }), /`maxBacklogAge` is 0 ms/],
  'a label that Prometheus refuses': [monitored({ alertLabels: { 'on-call': 'a' } }), /has the name "on-call"/],
  'a label that tells alerts apart': [monitored({ alertLabels: { trigger: 'a' } }), /set themselves/],
  'a label that is no text': [monitored({ alertLabels: { team: 1 as never } }), /`alertLabels.team` is 1/],
  'a label that Kubernetes refuses': [monitored({ labels: { a: 'b c' } }), /`labels.a`/],
});
refuses({ 'plain rules with no namespace': [monitored({ operator: false }), /Give the chart a `namespace`/] }, {});
