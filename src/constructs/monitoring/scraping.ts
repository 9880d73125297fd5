import { Label } from '../../contract/labels';
import { PortName, RuntimePath, Serving } from '../../contract/pod-layout';

/** The `job` label of the series. docs/monitoring.md has the same scraping as a plain scrape config. */
export const JOB = 'cdk8s-fn';

const WORKLOAD_LABELS = [Label.FUNCTION, Label.DISPATCHER, Label.CONNECTOR, Label.WAKER];

/** No one selector matches all four kinds of pod, so relabeling chooses them. */
export function podMonitorSpec(job: string): object {
  const relabelings = [
    {
      action: 'keep',
      sourceLabels: ['__meta_kubernetes_pod_container_port_name', podLabel(Label.METRICS)],
      regex: `(${PortName.METRICS}|${PortName.WAKER});.*|${Serving.PORT_NAME};true`,
    },
    // `workload` is the name that `cdk8s-fn logs` takes.
    { sourceLabels: WORKLOAD_LABELS.map(podLabel), regex: ';*([^;]+);*', targetLabel: 'workload' },
    {
      sourceLabels: [podLabel(Label.DISPATCHER)],
      regex: '(.+)',
      replacement: '$1-dispatcher',
      targetLabel: 'workload',
    },
    { action: 'keep', sourceLabels: ['workload'], regex: '.+' },
    { replacement: job, targetLabel: 'job' },
  ];
  return { selector: {}, podMetricsEndpoints: [{ path: RuntimePath.METRICS, interval: '30s', relabelings }] };
}

function podLabel(key: string): string {
  return `__meta_kubernetes_pod_label_${key.replace(/\W/g, '_')}`;
}
