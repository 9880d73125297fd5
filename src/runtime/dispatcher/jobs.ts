import { setTimeout as sleep } from 'node:timers/promises';
import { Kind } from '../../contract/kinds';
import type { Result } from '../../engine/delivery-rules';
import { Unreachable } from '../../engine/ports';
import {
  eventSecret,
  type JobTemplate,
  keepLongEnough,
  MAX_JOB_EVENT_BYTES,
  mountedSecretOf,
  mountEvent,
  newSecretName,
} from '../../rules/job-event';
import { toBatchMessage } from '../shared/batch';
import { type CloudEvent, toStructuredMessage } from '../shared/cloud-event';
import { callKube, KubeError } from '../shared/kube-api';

interface ApiObject {
  readonly message?: string;
  readonly metadata: { readonly name: string; readonly uid: string };
  readonly spec: { readonly jobTemplate: JobTemplate } & JobTemplate['spec'];
  readonly status?: {
    readonly conditions?: readonly { readonly type: string; readonly status: string; readonly message?: string }[];
  };
}

const MAX_POLL_MS = 5000;

/**
 * Runs a Job for an event or a batch, and waits for its end. Rejects with `Unreachable` while the cluster takes no Job.
 *
 * @param key Names the Job. It is the same for each delivery of a stored event, so a new dispatcher finds the Job that runs.
 */
export async function runJob(
  { cronJob, namespace }: { readonly cronJob: string; readonly namespace: string },
  events: CloudEvent | CloudEvent[],
  key: string,
  signal: AbortSignal,
): Promise<Result> {
  const name = `${cronJob.slice(0, 42).replace(/-$/, '')}-${key.slice(0, 20)}`;
  const text = (Array.isArray(events) ? toBatchMessage(events) : toStructuredMessage(events)).body;
  if (text.length > MAX_JOB_EVENT_BYTES) {
    return failure(`the event is larger than the ${MAX_JOB_EVENT_BYTES / 1024} KiB that fit in a Job`);
  }
  const batch = `/apis/batch/v1/namespaces/${namespace}`;
  const [, owner] = await callApi('GET', `${batch}/cronjobs/${cronJob}`, []);
  const [status, created] = await callApi('POST', `${batch}/jobs`, [409, 422], jobOf(owner, name));
  if (status === 422) return failure(`the Job is invalid: ${created.message}`);
  const [, job] = status === 409 ? await callApi('GET', `${batch}/jobs/${name}`, []) : [status, created];
  const secret = mountedSecretOf(job.spec.template);
  if (secret !== undefined && resultOf(job) === undefined) {
    await callApi('POST', `/api/v1/namespaces/${namespace}/secrets`, [409], eventSecret(secret, text, job));
  }

  for (let pause = 250; ; pause = Math.min(pause * 1.5, MAX_POLL_MS)) {
    await sleep(pause, undefined, { signal });
    const [found, current] = await callApi('GET', `${batch}/jobs/${name}`, [404]);
    const result = found === 404 ? failure(`Job ${name} was deleted`) : resultOf(current);
    if (result) return result;
  }
}

function failure(problem: string): Result {
  return { succeeded: false, isFinal: true, problem };
}

/** Nothing while the Job runs. */
function resultOf({ metadata: { name }, status }: ApiObject): Result | undefined {
  const holds = (type: string): { message?: string } | undefined =>
    status?.conditions?.find((condition) => condition.type === type && condition.status === 'True');
  if (holds('Complete')) return { succeeded: true };
  return holds('Failed') && failure(`Job ${name} failed: ${holds('Failed')!.message}`);
}

function jobOf({ metadata: owner, spec: { jobTemplate } }: ApiObject, name: string): object {
  const { metadata, spec } = jobTemplate;
  mountEvent(spec.template, newSecretName(name));
  keepLongEnough(jobTemplate);
  const ownerReferences = [{ ...Kind.CRON_JOB, name: owner.name, uid: owner.uid }];
  return { ...Kind.JOB, metadata: { ...metadata, name, ownerReferences }, spec };
}

/** @param expected The failing statuses that the caller deals with. Any other, such as that of a full quota, may pass. */
async function callApi(method: string, path: string, expected: number[], body?: object): Promise<[number, ApiObject]> {
  try {
    return [200, await callKube<ApiObject>(path, { method, body, timeoutMs: 30_000 })];
  } catch (error) {
    if (error instanceof KubeError && expected.includes(error.status)) {
      return [error.status, { message: error.message } as ApiObject];
    }
    throw new Unreachable(`the Kubernetes API: ${(error as Error).message}`);
  }
}
