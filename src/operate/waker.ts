import type { Target } from './find';
import { isServing, listPods } from './pods';
import { Label } from '../contract/labels';
import type { WakerTopology } from '../contract/topology';
import type { Api } from '../kube/client/api';
import type { PodPort } from '../kube/client/pod-request';
import { RunnerError } from '../kube/errors';
import { LiveObject, listAt } from '../kube/objects/object';
import type { Container } from '../kube/pods/containers';

/** Where a pod takes what a function's Service sends: one of its own, or a waker's. Nothing for a pod of another version. */
export function entranceOf(pod: LiveObject, { ports }: WakerTopology, isPublic = false): PodPort | undefined {
  const wanted = (isPublic && ports.public) || ports.internal;
  const port = listAt<Container>(pod, 'spec', 'containers')
    .flatMap((container) => container.ports ?? [])
    .find(({ name }) => name === wanted)?.containerPort;
  return port === undefined ? undefined : { namespace: pod.metadata.namespace!, pod: pod.metadata.name, port };
}

/** A call to this port wakes the function, and waits for its pod. */
export async function wakerEntrance(
  api: Api,
  { name, namespace }: Target,
  waker: WakerTopology,
  isPublic?: boolean,
): Promise<PodPort> {
  const pods = await listPods(api, { namespace, labelSelector: `${Label.WAKER}=${waker.name}` });
  const [entrance] = pods.filter(isServing).flatMap((pod) => entranceOf(pod, waker, isPublic) ?? []);
  if (entrance) return entrance;
  throw new RunnerError(
    'not-ready',
    `The function "${name}" has no ready pod, and neither has its waker. "cdk8s-fn status ${name}" tells why.`,
  );
}
