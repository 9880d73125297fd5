import { hasPods } from './pod-watch';
import { Label } from '../../contract/labels';
import { denialOf } from '../../kube/client/denial';
import { Builtin } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { messageOf } from '../../kube/errors';
import { containerViewsOf } from '../../kube/pods/containers';
import { LogGuard } from '../../kube/pods/log-guard';
import { PodLine, PodLog, loggedStatusOf } from '../../kube/pods/pod-log';
import { parseLogEntry } from '../../rules/log-entry';
import { compareText } from '../../rules/text';
import type { ReleaseContext } from '../context';
import { Step, objectOf, writes } from '../plan/change-set';

/** The rollback waits for all this, so it reads little. */
const MAX_PODS = 10;
const LINES_READ = 200;
const IDLE_MS = 5000;
const ERRORS_SHOWN = 2;

/**
 * Reports the last errors that the changed functions logged. A smoke test sees only a 500. The cause is in the log
 * of a pod, which the rollback is about to delete.
 */
export async function reportFunctionErrors(
  context: ReleaseContext,
  steps: readonly Step[],
  job: string,
): Promise<void> {
  const { report } = context;
  const workloads = steps.filter((step) => writes(step) && hasPods(objectOf(step)));
  try {
    await mapConcurrently(workloads, async (step) => {
      const name = objectOf(step).metadata.labels?.[Label.FUNCTION];
      if (name === undefined) return;
      const errors = await lastErrorsOf(context, step.desired.address.namespace, name);
      if (errors.length > 0) report({ type: 'info', message: `The last errors of the function ${name}:` });
      for (const { pod, time, text } of errors) report({ type: 'log', job, function: name, pod, time, message: text });
    });
  } catch (error) {
    report({ type: 'warning', message: `Cannot read the functions' logs. ${denialOf(error) ?? messageOf(error)}` });
  }
}

async function lastErrorsOf(context: ReleaseContext, namespace: string | undefined, name: string): Promise<PodLine[]> {
  const api = context.api.with({ patienceMs: 0, idleMs: IDLE_MS });
  const { items } = await api.list(
    { resource: Builtin.POD, namespace },
    { labelSelector: `${Label.FUNCTION}=${name}` },
  );
  const pods = items.filter((pod) => !pod.metadata.deletionTimestamp && loggedStatusOf(pod)).slice(0, MAX_PODS);
  const guard = new LogGuard({ ...context, api });
  const logs = await mapConcurrently(pods.flatMap(containerViewsOf), async (pod) =>
    (await guard.allows(pod)) ? new PodLog(pod).backlog(api, { tail: LINES_READ }) : [],
  );
  return logs
    .flat()
    .filter(({ text }) => parseLogEntry(text)?.level === 'error')
    .sort((a, b) => compareText(a.time, b.time))
    .slice(-ERRORS_SHOWN);
}
