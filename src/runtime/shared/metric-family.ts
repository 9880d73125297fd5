export const METRICS_TYPE = 'text/plain; version=0.0.4; charset=utf-8';

/** The lines of one metric in Prometheus' text format. A sample is its labels, a space and its value. */
export function metricFamily(name: string, type: string, help: string, samples: readonly string[]): string[] {
  return [
    `# HELP cdk8s_fn_${name} ${help}`,
    `# TYPE cdk8s_fn_${name} ${type}`,
    ...samples.map((sample) => `cdk8s_fn_${name}${sample}`),
  ];
}

/** Each program reports it. A change within one pod is a restart. */
export const START_TIME: readonly string[] = metricFamily(
  'start_time_seconds',
  'gauge',
  'When the process started, in Unix time.',
  [` ${(performance.timeOrigin / 1000).toFixed(3)}`],
);
