import { ApiObject, Chart, Duration, Yaml } from 'cdk8s';
import { Construct } from 'constructs';
import { AlertRule, alertRules } from './alerts';
import { renderDashboard } from './dashboard';
import { Queries } from './queries';
import { JOB, podMonitorSpec } from './scraping';
import { Kind, ObjectType } from '../../contract/kinds';
import { Checker, show } from '../core/checks/checker';
import { isAttached } from '../core/checks/diagnostics';
import { checkOptions } from '../core/checks/options';
import { perApp } from '../core/checks/per-app';
import { checkLabels, StringMap } from '../core/objects/metadata';
import { hashOf, nameInChart, resolveName } from '../core/objects/names';
import { namespaceOf } from '../core/objects/references';
import { checkText } from '../core/objects/text';

/**
 * Props for `Monitoring`.
 */
export interface MonitoringProps {
  /**
   * The name of the PodMonitor and the PrometheusRule. The ConfigMaps add "-dashboard" and "-rules" to it.
   *
   * @default - the construct ids below the chart, in kebab case
   */
  readonly name?: string;

  /**
   * Whether the cluster has the Prometheus operator.
   *
   * Without it there is no PodMonitor, and the rules are the file `rules.yaml` in a ConfigMap.
   *
   * @default true
   */
  readonly operator?: boolean;

  /**
   * Labels for the objects, such as the `release` by which kube-prometheus-stack selects them.
   *
   * @default - only `grafana_dashboard: "1"`, on the dashboard
   */
  readonly labels?: Record<string, string>;

  /**
   * Labels for every alert, such as the one that Alertmanager routes by.
   *
   * @default - only `severity`, which is "warning" or "critical"
   */
  readonly alertLabels?: Record<string, string>;

  /**
   * The percentage of a function's calls that may fail within five minutes, from 0 to below 100.
   *
   * @default 5
   */
  readonly maxErrorPercent?: number;

  /**
   * How long an event may be due before it has been handled. At least 1 second.
   *
   * @default Duration.minutes(10)
   */
  readonly maxBacklogAge?: Duration;

  /**
   * The names of alerts to leave out, such as "Cdk8sFnRestarts".
   *
   * @default - none
   */
  readonly omitAlerts?: string[];
}

/** Prometheus keeps names that start with two underscores for itself. */
const LABEL_NAME = /^(?!__)[a-zA-Z_]\w*$/;
/** What tells one alert from another. */
const IDENTITY_LABELS = ['alertname', 'namespace', 'function', 'workload', 'trigger', 'workflow'];

const monitoringsOf = perApp((): Monitoring[] => []);

/**
 * Has Prometheus scrape the functions, dispatchers, connectors and wakers of the chart's namespace, and adds alerts and
 * a Grafana dashboard for them.
 *
 * @see /docs/monitoring.md
 * @example
 * new Monitoring(chart, 'monitoring', { labels: { release: 'kube-prometheus-stack' } });
 */
export class Monitoring extends Construct {
  /**
   * The PodMonitor. Not set without the `operator`.
   */
  public readonly podMonitor?: ApiObject;

  /**
   * The PrometheusRule or, without the `operator`, the ConfigMap with the rules.
   */
  public readonly rules: ApiObject;

  /**
   * The ConfigMap with the dashboard, which Grafana's sidecar loads.
   */
  public readonly dashboard: ApiObject;

  constructor(scope: Construct, id: string, props: MonitoringProps = {}) {
    super(scope, id);
    const check = new Checker(this);
    props = checkOptions(check, 'MonitoringProps', props);
    const name = resolveName(this, props.name);
    const namespace = namespaceOf(this);
    const { operator = true, labels } = props;
    checkLabels(check, 'labels', labels);
    if (!operator && namespace === undefined) {
      check.fail('Without the `operator`, the rules find their pods by namespace. Give the chart a `namespace`.');
    }
    monitoringsOf(this).push(this);
    check.atSynth(() => this.checkIsAlone(check));

    // Rules see the series of the whole cluster. Where the namespace is not known yet, the job tells this app's apart.
    const subject = namespace ?? nameInChart(Chart.of(this), name);
    const job = namespace === undefined ? `${JOB}/${subject}` : JOB;
    const queries = new Queries(`job="${job}"${namespace === undefined ? '' : `,namespace="${namespace}"`}`);
    const groups = [{ name: `cdk8s-fn-${subject}`, rules: chooseRules(check, queries, props) }];
    const create = (childId: string, type: ObjectType, suffix: string, fields: object, own?: StringMap): ApiObject =>
      new ApiObject(this, childId, {
        ...type,
        metadata: { name: name + suffix, labels: { ...own, ...labels } },
        ...fields,
      });

    if (operator) {
      this.podMonitor = create('PodMonitor', Kind.POD_MONITOR, '', { spec: podMonitorSpec(job) });
      this.rules = create('Rules', Kind.PROMETHEUS_RULE, '', { spec: { groups } });
    } else {
      this.rules = create('Rules', Kind.CONFIG_MAP, '-rules', { data: { 'rules.yaml': Yaml.stringify({ groups }) } });
    }
    // Grafana's sidecar writes the files of all namespaces into one folder.
    const dashboard = renderDashboard(`cdk8s-fn / ${subject}`, `cdk8s-fn-${hashOf(subject, 12)}`, queries);
    const data = { [`cdk8s-fn-${subject}.json`]: JSON.stringify(dashboard) };
    this.dashboard = create('Dashboard', Kind.CONFIG_MAP, '-dashboard', { data }, { grafana_dashboard: '1' });
  }

  private checkIsAlone(check: Checker): void {
    const first = monitoringsOf(this).find((other) => isAttached(other) && namespaceOf(other) === namespaceOf(this));
    if (first === this) return;
    check.fail(`${first!.node.path} covers this namespace already, so each pod would be scraped twice. Remove one.`);
  }
}

function chooseRules(check: Checker, queries: Queries, props: MonitoringProps): AlertRule[] {
  const { maxErrorPercent: errorPercent = 5, alertLabels = {}, omitAlerts = [] } = props;
  if (!(typeof errorPercent === 'number' && errorPercent >= 0 && errorPercent < 100)) {
    check.fail(`\`maxErrorPercent\` is ${show(errorPercent)}, but must be a number from 0 to below 100.`);
  }
  const backlogAgeSeconds = check.seconds('maxBacklogAge', props.maxBacklogAge, { min: 1 }) ?? 600;
  const rules = alertRules(queries, { errorPercent, backlogAgeSeconds });
  const names = rules.map(({ alert }) => alert);
  for (const omitted of omitAlerts.filter((alert) => !names.includes(alert))) {
    check.fail(`\`omitAlerts\` has ${show(omitted)}, but the alerts are ${names.join(', ')}.`);
  }
  const extra = Object.entries(alertLabels).map(([key, value]) => [key, checkAlertLabel(check, key, value)]);
  return rules
    .filter(({ alert }) => !omitAlerts.includes(alert))
    .map((rule) => ({ ...rule, labels: { ...rule.labels, ...Object.fromEntries(extra) } }));
}

/** Gives the value as a rule holds it. Prometheus reads that as a template. */
function checkAlertLabel(check: Checker, key: string, given: string): string {
  if (!LABEL_NAME.test(key)) {
    check.fail(
      `\`alertLabels\` has the name ${show(key)}, but a name is letters, digits and "_", starting with a letter.`,
    );
  } else if (IDENTITY_LABELS.includes(key)) {
    check.fail(`\`alertLabels\` has the name ${show(key)}, which the alerts set themselves. Use another.`);
  }
  const value = check.knownNow(`alertLabels.${key}`, given);
  return checkText(check, `alertLabels.${key}`, value) ? value.replaceAll('{{', '{{ "{{" }}') : '';
}
