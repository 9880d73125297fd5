import { setTimeout as sleep } from 'node:timers/promises';
import { autoscalerOf } from './autoscaler';
import type { Target } from './find';
import { isServing, listPods, podSetOf, podsOfRevision, whyNoneServes } from './pods';
import { topologyOf } from './query';
import { runtimeConfigOf } from './runtime-config';
import { podBehind } from './service-address';
import { entranceOf, wakerEntrance } from './waker';
import { Kind, isKind } from '../contract/kinds';
import { ADMIN_PORT, PortName, RuntimePath, Serving } from '../contract/pod-layout';
import type { Api } from '../kube/client/api';
import { tolerate } from '../kube/client/api-error';
import { PodPort, PodRequest, PodResponse, requestPod } from '../kube/client/pod-request';
import { served } from '../kube/client/resources';
import { RunnerError } from '../kube/errors';
import { LiveObject, at } from '../kube/objects/object';
import { servingContainerOf } from '../kube/pods/containers';
import { verdictOn } from '../kube/readiness/rules';
import { symptomOf } from '../kube/readiness/symptoms';
import { wakerOf } from '../topology';

const READY_REPORT_MS = 15_000;

export interface Call extends PodRequest {
  /** Sends it where a function's HTTP triggers do, so that its routes apply. Give their host in `headers`. */
  readonly isPublic?: boolean;
}

export interface Answer extends PodResponse {
  /** The function's pod that answered. Not set if the call went through Knative's own pods, or a waker. */
  readonly pod?: string;
}

/** Sends a request to a function's newest ready pod, or to the address of a channel, a broker or a sequence. */
export async function call(api: Api, target: Target, request: Call): Promise<Answer> {
  if (target.kind !== 'function') return callAddress(api, target, request);
  const pods = await listPods(api, podSetOf(target));
  if (isKind(target.object, Kind.KNATIVE_SERVICE)) return callKnative(api, target, pods, request);

  const pod = pods.find(isServing);
  const waker = wakerOf(target.object);
  if (!pod) {
    // The waker would hold the call for minutes, and then say less.
    const isBroken = pods.some((one) => symptomOf(one, undefined)?.severity === 'hopeless');
    if (!waker || isBroken) throw await noPod(api, target, pods);
    const answer = await callPod(api, target, await wakerEntrance(api, target, waker, request.isPublic), request);
    return { ...answer, pod: undefined };
  }
  const entrance = waker && entranceOf(pod, waker, request.isPublic);
  if (entrance) return callPod(api, target, entrance, request);
  const { ports = [] } = servingContainerOf(pod);
  const port = ports.find(({ name }) => request.isPublic && name === PortName.PUBLIC) ?? ports[0];
  return callPod(
    api,
    target,
    { namespace: target.namespace, pod: pod.metadata.name, port: port.containerPort },
    request,
  );
}

async function callKnative(api: Api, target: Target, pods: readonly LiveObject[], given: Call): Promise<Answer> {
  const { host = target.name, ...headers } = given.headers ?? {};
  // The host is what makes a request public there, so a call from inside cannot choose its own.
  const request = { ...given, headers: given.isPublic ? { ...headers, [Serving.MAPPED_HOST_HEADER]: host } : headers };
  const readyAmong = (all: readonly LiveObject[]): LiveObject | undefined =>
    podsOfRevision(all, target.object, 'latestReadyRevisionName').find(isServing);
  const callAt = (pod: LiveObject, port: number): Promise<Answer> =>
    callPod(api, target, { namespace: target.namespace, pod: pod.metadata.name, port }, request);
  let pod = readyAmong(pods);
  // With no pod, only Serving's gateway can wake the function.
  if (given.isPublic || !runtimeConfigOf(target.object)?.refusesClusterCalls) {
    return pod ? callAt(pod, Serving.QUEUE_PROXY_PORT) : callAddress(api, target, request);
  }

  if (!pod) await callAddress(api, target, { method: 'GET', path: RuntimePath.READY, timeoutMs: given.timeoutMs });
  // The gateway may use a new pod before Kubernetes reports it ready.
  for (const deadline = Date.now() + READY_REPORT_MS; !pod; await sleep(200)) {
    const woken = await listPods(api, podSetOf(target));
    pod = readyAmong(woken);
    if (!pod && Date.now() > deadline) throw await noPod(api, target, woken);
  }
  return callAt(pod, ADMIN_PORT);
}

async function callPod(api: Api, { name, namespace }: Target, port: PodPort, request: Call): Promise<Answer> {
  const headers = { host: `${name}.${namespace}.svc`, ...request.headers };
  return { ...(await requestPod(api, port, { ...request, headers })), pod: port.pod };
}

async function callAddress(api: Api, { kind, name, object }: Target, request: Call): Promise<Answer> {
  const address = isKind(object, Kind.CONFIG_MAP)
    ? topologyOf([object]).hubs[0].durable?.url
    : at<string>(object, 'status', 'address', 'url');
  if (!address || !URL.canParse(address)) {
    const verdict = verdictOn(object);
    const cause = verdict.state === 'ready' ? '' : `: ${verdict.reason.replace(/\.$/, '')}`;
    throw new RunnerError('not-ready', `The ${kind} "${name}" has no address yet${cause}.`);
  }
  const url = new URL(address);
  // Knative's shared pods tell by the host, or by the path, what a request is for.
  const path = url.pathname === '/' ? request.path : url.pathname + request.path.replace(/^\/(?=\?|$)/, '');
  return requestPod(api, await podBehind(api, url), {
    ...request,
    path,
    headers: { ...request.headers, host: url.host },
  });
}

async function noPod(api: Api, { name, namespace, object }: Target, pods: readonly LiveObject[]): Promise<RunnerError> {
  const refuse = (cause: string): RunnerError =>
    new RunnerError('not-ready', `The function "${name}" has no ready pod. ${cause}`);
  if (at(object, 'spec', 'replicas') !== 0 || wakerOf(object)) return refuse(whyNoneServes(name, pods));
  const scaledObjects = await api.list({ resource: served(Kind.SCALED_OBJECT), namespace }).catch(tolerate(403, 404));
  return refuse(
    autoscalerOf(object, scaledObjects?.items ?? [])
      ? 'KEDA holds it at zero, and a call does not wake it. Give its scalers some work, or set `pausedAt: 1` in its Scaling.keda() and apply.'
      : `It is scaled to zero, and a call does not wake it. See "cdk8s-fn scale ${name} 1".`,
  );
}
