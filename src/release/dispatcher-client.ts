import type { QueueState } from '../contract/dispatcher';
import { Label } from '../contract/labels';
import { ADMIN_PORT } from '../contract/pod-layout';
import type { DispatcherRef } from '../contract/topology';
import type { Api } from '../kube/client/api';
import { requestPod } from '../kube/client/pod-request';
import { Builtin } from '../kube/client/resources';
import { RunnerError } from '../kube/errors';
import { conditionOf } from '../kube/objects/object';

const QUEUES_TIMEOUT_MS = 10_000;

/** Calls the newest ready pod of a JetStream's dispatcher. That takes the permission to port-forward. */
export async function askDispatcher<T>(
  api: Api,
  { name, namespace }: DispatcherRef,
  path: string,
  body: object,
  timeoutMs?: number,
): Promise<T> {
  const { items } = await api.list(
    { resource: Builtin.POD, namespace },
    { labelSelector: `${Label.DISPATCHER}=${name}` },
  );
  const [pod] = items
    .filter((one) => !one.metadata.deletionTimestamp && conditionOf(one, 'Ready')?.status === 'True')
    .sort((a, b) => Date.parse(b.metadata.creationTimestamp!) - Date.parse(a.metadata.creationTimestamp!));
  if (pod === undefined) {
    throw new RunnerError(
      'not-ready',
      `The dispatcher of the JetStream "${name}" has no ready pod. "cdk8s-fn status" tells why.`,
    );
  }
  const response = await requestPod(
    api,
    { namespace: namespace!, pod: pod.metadata.name, port: ADMIN_PORT },
    { method: 'POST', path, headers: { host: 'localhost' }, body: Buffer.from(JSON.stringify(body)), timeoutMs },
  );
  const answer = JSON.parse(response.body.toString());
  if (response.status === 200) return answer;
  throw response.status < 500
    ? new RunnerError('input', answer.error)
    : new RunnerError('not-ready', `The JetStream "${name}" does not answer: ${answer.error}`);
}

export async function readQueues(api: Api, dispatcher: DispatcherRef): Promise<QueueState[]> {
  return (await askDispatcher<{ queues: QueueState[] }>(api, dispatcher, '/queues', {}, QUEUES_TIMEOUT_MS)).queues;
}

/** `1 event`, `2 events`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
