/**
 * The spec of a CronJob that never runs. That is Kubernetes' own place for a Job's template, so it is validated,
 * and every tool reads it.
 */
export function neverScheduled(jobTemplate: object): object {
  return { suspend: true, schedule: '@yearly', jobTemplate };
}
