import { Awaited, WaitTimeout, waitAmong } from './wait';
import { Kind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { ApiError } from '../../kube/client/api-error';
import { denialOf } from '../../kube/client/denial';
import { Builtin, addressOf } from '../../kube/client/resources';
import { RunnerError, messageOf } from '../../kube/errors';
import { LiveObject, at, describe, refOf } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import type { Unproven } from '../types';

// A Deployment with no pods is ready whatever its template. Scaling it up would start a fight with KEDA, or wake a sleeping function,
// so its template is tried in a pod beside it.

/** A cluster whose functions sleep may have no room for all of them. */
const AT_ONCE = 10;
const TRIAL_MS = 120_000;

/** Starts one pod of each Deployment, and removes it again. Throws if one fails, and returns those that could not be tried. */
export async function tryInPods(context: ReleaseContext, deployments: readonly LiveObject[]): Promise<Unproven[]> {
  const deadline = performance.now() + context.timeoutMs;
  const unproven: Unproven[] = [];
  for (let start = 0; start < deployments.length; start += AT_ONCE) {
    const timeoutMs = Math.min(TRIAL_MS, Math.round(deadline - performance.now()));
    const trials = await Promise.allSettled(
      deployments.slice(start, start + AT_ONCE).map(async (deployment) => {
        const obstacle =
          timeoutMs > 0 ? await tryInPod({ ...context, timeoutMs }, deployment) : 'no time was left to try one.';
        if (obstacle) unproven.push({ object: refOf(deployment), reason: `it has no pods, and ${obstacle}` });
      }),
    );
    for (const trial of trials) if (trial.status === 'rejected') throw trial.reason;
  }
  return unproven;
}

/** Returns what kept the trial from coming to a verdict, if anything did. */
async function tryInPod(context: ReleaseContext, deployment: LiveObject): Promise<string | undefined> {
  const { api, report } = context;
  const pods = { resource: Builtin.POD, namespace: deployment.metadata.namespace };
  let trial: Awaited;
  try {
    const live = await api.create(pods, trialPodOf(deployment));
    trial = { address: addressOf(Builtin.POD, live), live };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return `none could be started. ${denialOf(error) ?? error.message}`;
  }
  report({ type: 'info', message: `${describe(deployment)} has no pods. Trying its new version in one.` });
  try {
    await waitAmong(context, { fieldSelector: `metadata.name=${trial.address.name}` }, [trial]);
    return undefined;
  } catch (error) {
    if (error instanceof WaitTimeout || denialOf(error)) return `its trial did not finish. ${messageOf(error)}`;
    throw error instanceof RunnerError && error.code === 'not-ready'
      ? new RunnerError(error.code, `The new version of ${describe(deployment)} does not start. ${error.message}`)
      : error;
  } finally {
    // Also after an interruption. If this fails too, the pod's own deadline ends it.
    await api
      .with({ signal: AbortSignal.timeout(5000) })
      .delete(trial.address, { uid: trial.live.metadata.uid })
      .catch((error: unknown) =>
        report({ type: 'warning', message: `${describe(trial.live)} could not be removed: ${messageOf(error)}` }),
      );
  }
}

/** It keeps the template's labels, as network policies go by them. No ReplicaSet adopts it: it has no template hash. */
function trialPodOf(deployment: LiveObject): KubeObject {
  const { apiVersion, kind, metadata } = deployment;
  const template = at<KubeObject>(deployment, 'spec', 'template')!;
  const podMetadata = {
    ...template.metadata,
    generateName: `${metadata.name}-trial-`,
    labels: { ...template.metadata.labels, [Label.TRIAL]: 'true' },
    ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid }],
  };
  const spec = { ...at<object>(template, 'spec'), activeDeadlineSeconds: (2 * TRIAL_MS) / 1000 };
  return { ...Kind.POD, metadata: podMetadata, spec };
}
