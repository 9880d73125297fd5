import type { AdminApi, QueueState } from '../contract/dispatcher';
import { Label } from '../contract/labels';
import { ADMIN_PORT, INTERNAL_PORT, RuntimePath } from '../contract/pod-layout';
import type { DispatcherRef } from '../contract/topology';
import type { WorkflowState } from '../contract/workflow-api';
import type { Api } from '../kube/client/api';
import { PodRequest, PodResponse, requestPod } from '../kube/client/pod-request';
import { Builtin } from '../kube/client/resources';
import { RunnerError } from '../kube/errors';
import { LiveObject, conditionOf } from '../kube/objects/object';
import { workflowOfQueue } from '../rules/queues';

export { counted, describeEvents } from '../rules/counts';

const READ_TIMEOUT_MS = 10_000;
const STORE_IS_FULL = 507;

/** What one queue holds, by a dispatcher of either format. */
export interface QueueReading extends QueueState {
  /** Whether the dispatcher is of format 1, which serves nothing below `/queues`. */
  readonly isFormat1: boolean;
  /** Set if it is a workflow's own. */
  readonly workflow?: string;
}

/** What a JetStream holds. */
export interface StoreReading {
  readonly queues: readonly QueueReading[];
  readonly workflows: readonly WorkflowState[];
}

/** Calls one dispatcher. */
export type Ask = <Path extends keyof AdminApi>(
  path: Path,
  request: AdminApi[Path]['request'],
) => Promise<AdminApi[Path]['answer']>;

/** The newest ready pod of a JetStream's dispatcher, which is the one that is asked. */
export async function dispatcherPod(api: Api, { name, namespace }: DispatcherRef): Promise<LiveObject> {
  const { items } = await api.list(
    { resource: Builtin.POD, namespace },
    { labelSelector: `${Label.DISPATCHER}=${name}` },
  );
  const [pod] = items
    .filter((one) => !one.metadata.deletionTimestamp && conditionOf(one, 'Ready')?.status === 'True')
    .sort((a, b) => Date.parse(b.metadata.creationTimestamp!) - Date.parse(a.metadata.creationTimestamp!));
  if (pod !== undefined) return pod;
  throw new RunnerError(
    'not-ready',
    `The dispatcher of the JetStream "${name}" has no ready pod. "cdk8s-fn status" tells why.`,
  );
}

/** Calls a JetStream's dispatcher. That takes the permission to port-forward. */
export async function askDispatcher<Path extends keyof AdminApi>(
  api: Api,
  dispatcher: DispatcherRef,
  path: Path,
  request: AdminApi[Path]['request'],
  timeoutMs?: number,
): Promise<AdminApi[Path]['answer']> {
  const body = Buffer.from(JSON.stringify(request));
  const response = await call(api, dispatcher, ADMIN_PORT, { method: 'POST', path, body, timeoutMs });
  return answerOf(response, `The JetStream "${dispatcher.name}"`);
}

export function askerOf(api: Api, dispatcher: DispatcherRef): Ask {
  return (path, request) => askDispatcher(api, dispatcher, path, request);
}

/** @param subject Who was asked, as the start of a sentence. */
export function answerOf<Answer>(response: PodResponse, subject: string): Answer {
  const answer = JSON.parse(response.body.toString());
  if (response.status === 200) return answer;
  if (response.status === STORE_IS_FULL) throw new RunnerError('not-ready', answer.error);
  throw response.status < 500
    ? new RunnerError('input', answer.error)
    : new RunnerError('not-ready', `${subject} does not answer: ${answer.error}`);
}

export async function readStore(api: Api, dispatcher: DispatcherRef): Promise<StoreReading> {
  const { queues, workflows = [] } = await askDispatcher(api, dispatcher, '/queues', {}, READ_TIMEOUT_MS);
  return {
    queues: queues.map((state) => ({
      ...state,
      storedAs: state.storedAs ?? state.name,
      isFormat1: !state.storedAs,
      workflow: workflowOfQueue(workflows, state),
    })),
    workflows,
  };
}

/** How many bytes a JetStream's streams hold. Dispatchers of both formats have this metric. */
export async function readUsedBytes(api: Api, dispatcher: DispatcherRef): Promise<number> {
  const request = { method: 'GET', path: RuntimePath.METRICS, timeoutMs: READ_TIMEOUT_MS };
  const { body } = await call(api, dispatcher, INTERNAL_PORT, request);
  const [, bytes] = /^cdk8s_fn_store_used_bytes (\d+)$/m.exec(body.toString()) ?? [];
  if (bytes !== undefined) return Number(bytes);
  throw new RunnerError('not-ready', `The JetStream "${dispatcher.name}" does not say how full it is.`);
}

export function eventsIn({ backlog, delayed, deadLetters }: QueueState): number {
  return backlog + delayed + deadLetters;
}

async function call(api: Api, dispatcher: DispatcherRef, port: number, request: PodRequest): Promise<PodResponse> {
  const pod = (await dispatcherPod(api, dispatcher)).metadata.name;
  const target = { namespace: dispatcher.namespace!, pod, port };
  return requestPod(api, target, { ...request, headers: { host: 'localhost' } });
}
