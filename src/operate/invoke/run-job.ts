import { jobFor } from './job-manifest';
import type { Message } from './message';
import { startJob } from './start-job';
import { denialOf } from '../../kube/client/denial';
import { Address, Builtin, addressOf } from '../../kube/client/resources';
import { sleep } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { JobPods, pollPauseMs } from '../../kube/pods/job-pods';
import { NamespacesContext } from '../context';
import { Target, nounOf } from '../find';
import { runOf } from '../job-run';
import type { InvokeOptions } from '../options';
import { topologyOf } from '../query';
import type { JobResult, JobRun } from '../types';

/** Runs a job function or a schedule now, in a Job of its own. */
export async function runJob(
  context: NamespacesContext,
  target: Target,
  message: Message,
  options: InvokeOptions,
): Promise<JobResult> {
  assertNoHttp(target, message, options);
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

function assertNoHttp({ kind, name }: Target, { headers }: Message, { method, path, trigger }: InvokeOptions): void {
  const hasHeaders = Object.keys(headers).some((header) => header !== 'content-type' && !header.startsWith('ce-'));
  if (!hasHeaders && (method ?? path ?? trigger) === undefined) return;
  throw new RunnerError(
    'input',
    `The ${nounOf(kind)} "${name}" gets an event and no request. ` +
      'Leave out the method, the path, the trigger, and all headers but Content-Type and ce-*.',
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
