import type { Asker, RunOperations } from './backend';
import type * as Runner from '../runner';

/** How the runner reaches the runs in a namespace, or with none given all that the console shows. */
export type ReachRuns = (
  namespace: string | undefined,
  asker: Asker,
) => Promise<[typeof Runner, Runner.Cluster | undefined, Runner.RunsOptions & Runner.ChangeOptions]>;

/** The runner speaks to a cluster and to `dev` alike, so both backends have these. */
export function runOperations(reach: ReachRuns, onChange: () => void = () => undefined): RunOperations {
  return {
    async runs({ workflow, status, limit }, asker) {
      const [runner, cluster, scope] = await reach(workflow?.namespace, asker);
      return runner.listRuns(cluster, { ...scope, workflow: workflow?.name, statuses: status && [status], limit });
    },
    async run({ workflow, id }, asker) {
      const [runner, cluster, scope] = await reach(workflow.namespace, asker);
      return runner.getRun(cluster, { ...scope, workflow: workflow.name, id });
    },
    async startRun({ workflow, ...fields }, asker) {
      const [runner, cluster, scope] = await reach(workflow.namespace, asker);
      return runner.startRun(cluster, { ...scope, ...fields, workflow: workflow.name }).finally(onChange);
    },
    async signalRun({ workflow, ...fields }, asker) {
      const [runner, cluster, scope] = await reach(workflow.namespace, asker);
      await runner.signalRun(cluster, { ...scope, ...fields, workflow: workflow.name }).finally(onChange);
      return { status: 'changed' };
    },
    async cancelRun({ workflow, ...fields }, asker) {
      const [runner, cluster, scope] = await reach(workflow.namespace, asker);
      return runner.cancelRun(cluster, { ...scope, ...fields, workflow: workflow.name }).finally(onChange);
    },
    async retryRun({ workflow, id }, asker) {
      const [runner, cluster, scope] = await reach(workflow.namespace, asker);
      return runner.retryRun(cluster, { ...scope, id, workflow: workflow.name }).finally(onChange);
    },
  };
}
