import { SIDECAR } from '../contract/child';
import { INTERNAL_PORT, RuntimePath } from '../contract/pod-layout';
import type { Api } from '../kube/client/api';
import { type PodResponse, requestPod } from '../kube/client/pod-request';
import type { LiveObject } from '../kube/objects/object';
import { servingContainerOf } from '../kube/pods/containers';

const TIMEOUT_MS = 5000;

/** Asks a function's pod for its metrics, once. That takes the permission to port-forward. */
export function scrape(api: Api, pod: LiveObject): Promise<PodResponse> {
  const port = servingContainerOf(pod).name === SIDECAR.container ? SIDECAR.port : INTERNAL_PORT;
  return requestPod(
    api.with({ patienceMs: 0, idleMs: TIMEOUT_MS }),
    { namespace: pod.metadata.namespace!, pod: pod.metadata.name, port },
    { method: 'GET', path: RuntimePath.METRICS, timeoutMs: TIMEOUT_MS },
  );
}
