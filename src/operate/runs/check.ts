import { withWorkflows } from './find-workflows';
import type { CheckRunsOptions, WorkflowCheck } from './types';
import type { Cluster } from '../../kube/client/connect';
import { RunnerError } from '../../kube/errors';
import { checkOpenRuns, workflowsIn } from '../../release/runs/check-runs';
import { suggest } from '../../rules/suggestions';

/**
 * Replays the open runs against the code in the manifests, and tells which would pause.
 *
 * It starts each workflow's code on this machine. No step runs, and no run changes.
 */
export function checkRuns(cluster: Cluster | undefined, options: CheckRunsOptions): Promise<WorkflowCheck[]> {
  const { manifests, values, signal } = options;
  return withWorkflows(cluster, options, async ({ all }) => {
    const nodes = workflowsIn(manifests);
    const chosen = nodes.filter(({ storedAs }) => storedAs === (options.workflow ?? storedAs));
    if (chosen.length === 0) {
      const names = nodes.map(({ storedAs }) => storedAs);
      const name = options.workflow;
      const which = name === undefined ? '.' : ` "${name}". ${suggest(name, names) ?? ''}`.trimEnd();
      throw new RunnerError('input', `The app has no workflow${which}`);
    }
    const checks: WorkflowCheck[] = [];
    for (const node of chosen) {
      const { storedAs: workflow, dispatcher } = node;
      const running = all.find(
        ({ name, dispatcher: own }) =>
          name === workflow &&
          (!own || (own.name === dispatcher.name && own.namespace === (dispatcher.namespace ?? own.namespace))),
      );
      const check = running && (await checkOpenRuns(running.ask, { manifests, node, values, signal }));
      checks.push({ workflow, namespace: running?.dispatcher?.namespace, checked: 0, problems: [], ...check });
    }
    return checks;
  });
}
