/** The lines of one metric in Prometheus' text format. A sample is its labels, a space and its value. */
export function metricFamily(name: string, type: string, help: string, samples: readonly string[]): string[] {
  return [
    `# HELP cdk8s_fn_${name} ${help}`,
    `# TYPE cdk8s_fn_${name} ${type}`,
    ...samples.map((sample) => `cdk8s_fn_${name}${sample}`),
  ];
}
