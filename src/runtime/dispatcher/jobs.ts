import { setTimeout as sleep } from 'node:timers/promises';
import type { JobAddress } from '../../contract/dispatcher';
import { Kind } from '../../contract/kinds';
import { Annotation, Label } from '../../contract/labels';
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
import { derivedId } from '../shared/ids';
import { callKube, KubeError } from '../shared/kube-api';

interface ApiObject {
  readonly message?: string;
  readonly metadata: { readonly name: string; readonly uid: string; readonly annotations?: Record<string, string> };
  readonly spec: { readonly jobTemplate: JobTemplate } & JobTemplate['spec'];
  readonly status?: {
    readonly completionTime?: string;
    readonly conditions?: readonly { readonly type: string; readonly status: string; readonly message?: string }[];
  };
}

interface JobList {
  readonly metadata: { readonly continue?: string };
  readonly items: readonly ApiObject[];
}

type Template = Pick<JobAddress, 'cronJob' | 'namespace'>;
type Marks = JobTemplate['metadata'];

/** One event of a batch. `key` is the same for each delivery of the stored event. */
export interface BatchMember {
  readonly event: CloudEvent;
  readonly key: string;
}

/** A batch's Job that another dispatcher has started. */
interface EarlierJob {
  readonly name: string;
  readonly members: string;
}

const MAX_POLL_MS = 5000;
const DIGEST_LENGTH = 16;
/** The events of a Job that completed longer ago have left their queue, or else are run again. */
const RECENT_MS = 600_000;

/** By the signal that ends a lead. While a dispatcher leads a queue, no other starts a Job for it. */
const earlierJobs = new WeakMap<AbortSignal, Map<string, Promise<EarlierJob[]>>>();

/**
 * Runs a Job for an event, and waits for its end. Rejects with `Unreachable` while the cluster takes no Job.
 *
 * @param key Names the Job. It is the same for each delivery of a stored event, so a new dispatcher finds the Job that runs.
 */
export function runJob(template: Template, event: CloudEvent, key: string, signal: AbortSignal): Promise<Result> {
  return run(template, nameOf(template, key), toStructuredMessage(event).body, signal);
}

/**
 * As `runJob`. A new dispatcher may form other batches than the last one did. So this first waits for each Job that has
 * one of these events, and leaves out the events of those that complete.
 */
export async function runBatchJob(
  template: Template,
  members: readonly BatchMember[],
  signal: AbortSignal,
): Promise<Result> {
  const digestOf = ({ key }: BatchMember): string => key.slice(0, DIGEST_LENGTH);
  const nameFor = (some: readonly BatchMember[]): string => nameOf(template, derivedId(some.map(digestOf)));
  let left = members;
  for (const job of await jobsBefore(template, signal)) {
    const others = left.filter((member) => !job.members.includes(digestOf(member)));
    // The Job of this very batch may still lack its Secret.
    if (others.length === left.length || job.name === nameFor(left)) continue;
    if ((await endOf(template, job.name, signal)).succeeded) left = others;
  }
  if (left.length === 0) return { succeeded: true };
  return run(template, nameFor(left), toBatchMessage(left.map(({ event }) => event)).body, signal, {
    labels: { [Label.BATCH_OF]: template.cronJob },
    annotations: { [Annotation.BATCH_MEMBERS]: left.map(digestOf).join() },
  });
}

function nameOf({ cronJob }: Template, key: string): string {
  return `${cronJob.slice(0, 42).replace(/-$/, '')}-${key.slice(0, 20)}`;
}

function jobsBefore(template: Template, signal: AbortSignal): Promise<EarlierJob[]> {
  const listed = earlierJobs.get(signal) ?? new Map<string, Promise<EarlierJob[]>>();
  earlierJobs.set(signal, listed);
  const key = `${template.namespace}/${template.cronJob}`;
  if (!listed.has(key)) {
    const listing = listBatchJobs(template);
    listing.catch(() => listed.delete(key));
    listed.set(key, listing);
  }
  return listed.get(key)!;
}

async function listBatchJobs({ cronJob, namespace }: Template): Promise<EarlierJob[]> {
  const jobs: EarlierJob[] = [];
  let token = '';
  do {
    const query = new URLSearchParams({ labelSelector: `${Label.BATCH_OF}=${cronJob}`, limit: '50', continue: token });
    const [, page] = await callApi<JobList>('GET', `/apis/batch/v1/namespaces/${namespace}/jobs?${query}`, []);
    for (const job of page.items) {
      const { name, annotations } = job.metadata;
      const isRecent = Date.now() - Date.parse(job.status?.completionTime ?? '') < RECENT_MS;
      if (isRecent || !resultOf(job)) jobs.push({ name, members: annotations?.[Annotation.BATCH_MEMBERS] ?? '' });
    }
    token = page.metadata.continue ?? '';
  } while (token !== '');
  return jobs;
}

async function run(
  template: Template,
  name: string,
  text: Buffer,
  signal: AbortSignal,
  marks?: Marks,
): Promise<Result> {
  const { cronJob, namespace } = template;
  if (text.length > MAX_JOB_EVENT_BYTES) {
    return failure(`the event is larger than the ${MAX_JOB_EVENT_BYTES / 1024} KiB that fit in a Job`);
  }
  const batch = `/apis/batch/v1/namespaces/${namespace}`;
  const [, owner] = await callApi('GET', `${batch}/cronjobs/${cronJob}`, []);
  const [status, created] = await callApi('POST', `${batch}/jobs`, [409, 422], jobOf(owner, name, marks));
  if (status === 422) return failure(`the Job is invalid: ${created.message}`);
  const [, job] = status === 409 ? await callApi('GET', `${batch}/jobs/${name}`, []) : [status, created];
  const secret = mountedSecretOf(job.spec.template);
  if (secret !== undefined && resultOf(job) === undefined) {
    await callApi('POST', `/api/v1/namespaces/${namespace}/secrets`, [409], eventSecret(secret, text, job));
  }
  return endOf(template, name, signal);
}

async function endOf({ namespace }: Template, name: string, signal: AbortSignal): Promise<Result> {
  for (let pause = 250; ; pause = Math.min(pause * 1.5, MAX_POLL_MS)) {
    await sleep(pause, undefined, { signal });
    const [found, current] = await callApi('GET', `/apis/batch/v1/namespaces/${namespace}/jobs/${name}`, [404]);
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

function jobOf({ metadata: owner, spec: { jobTemplate } }: ApiObject, name: string, marks: Marks): object {
  const { metadata, spec } = jobTemplate;
  mountEvent(spec.template, newSecretName(name));
  keepLongEnough(jobTemplate);
  const ownerReferences = [{ ...Kind.CRON_JOB, name: owner.name, uid: owner.uid }];
  const labels = { ...metadata?.labels, ...marks?.labels };
  const annotations = { ...metadata?.annotations, ...marks?.annotations };
  return { ...Kind.JOB, metadata: { ...metadata, name, labels, annotations, ownerReferences }, spec };
}

/** @param expected The failing statuses that the caller deals with. Any other, such as that of a full quota, may pass. */
async function callApi<T = ApiObject>(
  method: string,
  path: string,
  expected: number[],
  body?: object,
): Promise<[number, T]> {
  try {
    return [200, await callKube<T>(path, { method, body, timeoutMs: 30_000 })];
  } catch (error) {
    if (error instanceof KubeError && expected.includes(error.status)) {
      return [error.status, { message: error.message } as T];
    }
    throw new Unreachable(`the Kubernetes API: ${(error as Error).message}`);
  }
}
