import { jobFor } from './job-manifest';
import type { Message } from './message';
import { startJob } from './start-job';
import { Label } from '../../contract/labels';
import { denialOf } from '../../kube/client/denial';
import { Address, Builtin, addressOf } from '../../kube/client/resources';
import { sleep } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { JobPods, pollPauseMs } from '../../kube/pods/job-pods';
import { NamespacesContext } from '../context';
import { Target, jobOf, nounOf } from '../find';
import { runOf } from '../job-run';
import type { InvokeOptions } from '../options';
import { topologyOf } from '../query';
import type { JobResult, JobRun } from '../types';

/** Runs a job function or a schedule now, in a Job of its own. */
export async function runJob(
  context: NamespacesContext,
  found: Target,
  message: Message,
  options: InvokeOptions,
): Promise<JobResult> {
  assertNoHttp(found, message, options);
  const target = options.trigger === undefined ? found : await asRunBy(context, found, options.trigger);
  const timeoutMs = context.timeoutMs;
  const planned = jobFor(target, message);
  const { eventId } = planned;
  const address = addressOf(Builtin.JOB, planned.manifest);
  const job = await startJob(context.api, planned);
  const isSchedule = topologyOf([target.object]).triggers.some(({ kind }) => kind === 'schedule');
  const origin = isSchedule ? `, as the schedule "${target.object.metadata.name}" would` : '';
  context.report({ type: 'info', message: `Started the Job ${address.name}${origin}.` });

  try {
    const run = options.wait === false ? runOf(job) : await untilFinished(context, address, timeoutMs, options.onLog);
    return { kind: 'job', ok: run.status !== 'failed', namespace: target.namespace, ...run, eventId };
  } catch (error) {
    if (!(error instanceof RunnerError)) throw error;
    const stop = `kubectl delete job ${address.name} -n ${target.namespace}`;
    throw new RunnerError(error.code, `${denialOf(error) ?? error.message} The Job goes on: "${stop}" stops it.`);
  }
}

/** Each trigger has its own template of a job, and that of a bucket's trigger names the buckets. */
async function asRunBy({ api }: NamespacesContext, target: Target, trigger: string): Promise<Target> {
  const { kind, name, namespace } = target;
  const { items } = await api.list({ resource: Builtin.CRON_JOB, namespace }, { labelSelector: Label.TRIGGER });
  const object = items.find((item) => item.metadata.labels?.[Label.TRIGGER] === trigger && jobOf(item) === name);
  if (object) return { ...target, object };
  throw new RunnerError(
    'input',
    `The trigger "${trigger}" has no Job for the ${nounOf(kind)} "${name}". Name one that has, or leave it out.`,
  );
}

function assertNoHttp({ kind, name }: Target, { headers }: Message, { method, path }: InvokeOptions): void {
  const hasHeaders = Object.keys(headers).some((header) => header !== 'content-type' && !header.startsWith('ce-'));
  if (!hasHeaders && (method ?? path) === undefined) return;
  throw new RunnerError(
    'input',
    `The ${nounOf(kind)} "${name}" gets an event and no request. ` +
      'Leave out the method, the path, and all headers but Content-Type and ce-*.',
  );
}

async function untilFinished(
  context: NamespacesContext,
  address: Address,
  timeoutMs: number,
  onLog: InvokeOptions['onLog'],
): Promise<JobRun> {
  const startedAt = performance.now();
  const pods = new JobPods(context, address, onLog);
  for (;;) {
    const job = await context.api.get(address);
    if (!job) return { job: address.name, time: new Date().toISOString(), status: 'failed', reason: 'it was deleted' };
    await pods.look();
    const run = runOf(job);
    if (run.status !== 'running') return run;
    const elapsedMs = performance.now() - startedAt;
    if (elapsedMs >= timeoutMs) throw new RunnerError('not-ready', `It has not finished in ${timeoutMs / 1000} s.`);
    const pauseMs = Math.min(pollPauseMs(elapsedMs), timeoutMs - elapsedMs);
    await sleep(pauseMs, context.api.signal);
  }
}
