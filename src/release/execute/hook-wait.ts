import { deleteOne } from './delete';
import { Diagnosis, PodWatch } from './pod-watch';
import { GRACE_MS } from './wait';
import { Label } from '../../contract/labels';
import { tolerate } from '../../kube/client/api-error';
import { Address, Builtin } from '../../kube/client/resources';
import { sleep } from '../../kube/concurrency';
import { stoppable } from '../../kube/context';
import { RunnerError } from '../../kube/errors';
import { LiveObject, at, conditionOf, describe } from '../../kube/objects/object';
import { JobPods, podsOf, pollPauseMs } from '../../kube/pods/job-pods';
import { LogGuard } from '../../kube/pods/log-guard';
import { PodLine, loggedStatusOf } from '../../kube/pods/pod-log';
import { symptomOf } from '../../kube/readiness/symptoms';
import { explain } from '../../kube/readiness/verdict';
import type { ReleaseContext } from '../context';
import type { Desired } from '../plan/change-set';
import { endingOf } from '../plan/hooks/hook-marks';

const MISSING_CONFIGURATION = 'If an object of this app provides that, make the job depend on it with addDependency().';

/**
 * Streams the log of a Job or a Pod until it ends, and resolves with why it failed, if it did.
 * One that is given up on is deleted, or it could still start once the release has been rolled back.
 * An obsolete one, whose result nobody wants, is given up on as soon as its first pod is seen not to start.
 */
export async function untilEnded(
  context: ReleaseContext,
  address: Address,
  started: LiveObject,
  { isObsolete = false } = {},
): Promise<string | undefined> {
  const [api, stop] = stoppable(context.api);
  const { report, timeoutMs } = context;
  const { uid } = started.metadata;
  const onLine = ({ time, pod, text }: PodLine): void =>
    report({ type: 'log', job: address.name, pod, time, message: text });
  const jobPods = new JobPods({ api, report }, address, onLine, uid, new LogGuard(context));
  // JobPods has already warned whoever may not list pods.
  const podWatch = new PodWatch(api, address.namespace!, () => {});
  // A migration that is at work is not cut short by the apply's timeout, if it has one of its own.
  const limitMs = timeoutMs + 1000 * (at<number>(started, 'spec', 'activeDeadlineSeconds') ?? 0);
  const startedAt = performance.now();
  let hasStarted = false;
  try {
    for (;;) {
      const live = await api.get(address);
      const pods = await jobPods.look();
      if (live?.metadata.uid !== uid) return 'it was deleted.';
      const ending = endingOf(live);
      if (ending) return ending === 'failed' ? causeOf(live, pods ?? []) : undefined;

      const elapsedMs = performance.now() - startedAt;
      hasStarted ||= pods === undefined || pods.some(loggedStatusOf);
      const diagnosis = podWatch.diagnose(live);
      const obstacle =
        (isObsolete && !hasStarted ? diagnosis?.symptom.description : undefined) ??
        obstacleOf(diagnosis) ??
        (!hasStarted && elapsedMs >= timeoutMs ? notStarted(timeoutMs, pods?.at(-1), diagnosis) : undefined) ??
        (elapsedMs >= limitMs ? `it had not ended after ${limitMs / 1000} s. Raise the timeout.` : undefined);
      if (obstacle !== undefined) {
        await deleteOne(context, { address, live });
        return obstacle;
      }
      await sleep(pollPauseMs(elapsedMs), api.signal);
    }
  } catch (error) {
    if (context.api.signal?.aborted) {
      report({ type: 'info', message: `${describe(started)} goes on. The next apply waits for it.` });
    }
    throw error;
  } finally {
    stop();
  }
}

/** Waits until nothing else runs a hook's code: no pod that outlives a deleted Job, and no other run of its job function. */
export async function untilAlone({ api, report, timeoutMs }: ReleaseContext, hook: Desired): Promise<void> {
  const { address, manifest } = hook;
  const job = manifest.object.metadata.labels?.[Label.JOB];
  const selector = job ? { labelSelector: `${Label.JOB}=${job}` } : podsOf(address);
  const startedAt = performance.now();
  for (let isFirst = true; ; isFirst = false) {
    const listings = await Promise.all(
      (job ? [Builtin.JOB, Builtin.POD] : [Builtin.POD]).map((resource) =>
        api.list({ resource, namespace: address.namespace }, selector).catch(tolerate(403)),
      ),
    );
    const other = listings.flatMap((listing) => listing?.items ?? []).find((object) => !endingOf(object));
    if (!other) return;
    const problem = `${describe(manifest.object)} cannot start while ${describe(other)} runs the same job.`;
    if (isFirst) report({ type: 'info', message: `${problem} Waiting for it.` });
    const elapsedMs = performance.now() - startedAt;
    if (elapsedMs >= timeoutMs) {
      throw new RunnerError('not-ready', `${problem} That had not ended after ${timeoutMs / 1000} s.`);
    }
    await sleep(pollPauseMs(elapsedMs), api.signal);
  }
}

/** What keeps its pod from ever starting. A crash does not count, as a Job says itself how often it may crash. */
function obstacleOf(diagnosis: Diagnosis | undefined): string | undefined {
  if (!diagnosis) return undefined;
  const { pod, symptom, forMs } = diagnosis;
  if (symptom.log || symptom.severity === 'notable') return undefined;
  if (symptom.severity !== 'hopeless' && forMs < GRACE_MS) return undefined;
  const problem = `pod ${pod.metadata.name} ${symptom.description}`;
  return symptom.severity === 'unconfigured' ? `${problem}\n${MISSING_CONFIGURATION}` : problem;
}

function notStarted(timeoutMs: number, pod: LiveObject | undefined, diagnosis: Diagnosis | undefined): string {
  const cause = pod
    ? `Pod ${pod.metadata.name} ${diagnosis?.symptom.description ?? 'is still being set up, and may be pulling its image.'}`
    : 'It has none. A quota or an admission rule may have refused it, which the Events of the namespace would say.';
  return `no pod of it had started after ${timeoutMs / 1000} s. ${cause}`;
}

function causeOf(live: LiveObject, pods: readonly LiveObject[]): string {
  const failure = conditionOf(live, 'Failed');
  if (failure?.reason === 'DeadlineExceeded') {
    return `it had not ended after its own timeout of ${at(live, 'spec', 'activeDeadlineSeconds')} s.`;
  }
  const pod = pods.at(-1);
  const symptom = pod && symptomOf(pod, undefined);
  if (symptom) return `pod ${pod.metadata.name} ${symptom.description}.`;
  return failure ? explain(failure) : (at<string>(live, 'status', 'message') ?? 'it has failed.');
}
