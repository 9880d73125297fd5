import { SIDECAR } from '../../contract/child';
import { LiveObject, at } from '../../kube/objects/object';
import { containerStatusesOf, containerViewsOf, mainContainerOf } from '../../kube/pods/containers';
import { compareText } from '../../rules/text';
import type { FunctionStatus, Restart } from '../types';

interface Termination {
  readonly exitCode: number;
  readonly reason?: string;
  readonly startedAt?: string;
  readonly finishedAt?: string;
}

interface ContainerStatus {
  readonly name: string;
  readonly restartCount: number;
  readonly state?: { readonly terminated?: Termination };
  readonly lastState?: { readonly terminated?: Termination };
}

/** The Events in which the kubelet says that it is stopping a container of a pod. */
export type KillingsOf = (pod: LiveObject) => readonly LiveObject[];

const OOM_KILLED = 'OOMKilled';
const LIVENESS_FAILED = 'LivenessProbeFailed';
/** Node aborts when its heap is full. As PID 1 it cannot signal itself, and ends by a trap or a fault in place of SIGABRT. */
const ABORT_CODES = [133, 134, 139];

/** How often the code in some pods, or its sidecar, has been started again, and why it last was. */
export function restartsOf(
  pods: readonly LiveObject[],
  runtime: FunctionStatus['runtime'],
  killingsOf: KillingsOf,
): Pick<FunctionStatus, 'restarts' | 'lastRestart'> {
  const views = pods.flatMap(containerViewsOf);
  const ends = views.flatMap((pod) => {
    const status = statusOf(pod);
    // In a crash loop, the newest run may have ended too.
    const end = status?.restartCount ? (status.state?.terminated ?? status.lastState?.terminated) : undefined;
    return end ? describeEnd(pod, end, runtime, killingsOf(pod)) : [];
  });
  return {
    restarts: views.reduce((total, pod) => total + (statusOf(pod)?.restartCount ?? 0), 0),
    lastRestart: ends.sort((a, b) => compareText(a.time ?? '', b.time ?? '')).at(-1),
  };
}

/** A warning that the library's own pods have restarted, if they have. They have no row in a status, and no props. */
export function restartWarningOf(subject: string, pods: readonly LiveObject[]): string | undefined {
  const { restarts, lastRestart } = restartsOf(pods, 'image', () => []);
  if (!lastRestart) return undefined;
  const { pod, time, exitCode, reason } = lastRestart;
  const last = pods.find(({ metadata }) => metadata.name === pod)!;
  return [
    `${subject} has restarted ${restarts === 1 ? 'once' : `${restarts} times`}:`,
    `Pod ${pod} ended${time ? ` at ${time}` : ''} with exit code ${exitCode} (${reason}).`,
    reason === OOM_KILLED
      ? `It ran out of memory. Use \`addJsonPatch\` to raise its limit${limitOf(last)}.`
      : `"kubectl logs ${pod} -n ${last.metadata.namespace} --previous" shows its last lines.`,
  ].join('\n  ');
}

/** What to do about a Job's pod that ran out of memory. Such a pod is never restarted. */
export function memoryProblemOf(pod: LiveObject): string | undefined {
  return statusOf(pod)?.state?.terminated?.reason === OOM_KILLED ? outOfMemory(pod) : undefined;
}

function statusOf(pod: LiveObject): ContainerStatus | undefined {
  const { name } = mainContainerOf(pod);
  return containerStatusesOf<ContainerStatus>(pod).find((status) => status.name === name);
}

function describeEnd(
  pod: LiveObject,
  end: Termination,
  runtime: FunctionStatus['runtime'],
  killings: readonly LiveObject[],
): Restart {
  const { exitCode, reason = 'Error', finishedAt } = end;
  const restart = { pod: pod.metadata.name, time: finishedAt ?? undefined, exitCode, reason };
  if (mainContainerOf(pod).name === SIDECAR.container) {
    const fix = reason === OOM_KILLED ? ` Use \`addJsonPatch\` to raise its memory limit${limitOf(pod)}.` : '';
    return { ...restart, advice: `That was its sidecar, the container "${SIDECAR.container}".${fix}` };
  }
  if (reason === OOM_KILLED) return { ...restart, advice: outOfMemory(pod) };
  if (killings.some((event) => isForLiveness(event, end))) {
    const advice =
      runtime === 'image'
        ? 'It failed its liveness check. Check that it answers on its `healthPath` while it is busy.'
        : 'It failed its liveness check. Look for a handler that blocks the event loop, or runs on past its `timeout`.';
    return { ...restart, reason: LIVENESS_FAILED, advice };
  }
  if (runtime !== 'node' || !ABORT_CODES.includes(exitCode)) return restart;
  return {
    ...restart,
    advice: `If its log ends in "heap out of memory", raise \`resources.memory.limit\`${limitOf(pod)}.`,
  };
}

function outOfMemory(pod: LiveObject): string {
  return `It ran out of memory. Raise \`resources.memory.limit\`${limitOf(pod)}.`;
}

function limitOf(pod: LiveObject): string {
  const limit = at<string>(mainContainerOf(pod), 'resources', 'limits', 'memory');
  return limit === undefined ? '' : `, which is ${limit}`;
}

/** Only an Event says that a container was stopped for its probe. The container's own status shows just an exit code. */
function isForLiveness(event: LiveObject, { startedAt = '', finishedAt = '' }: Termination): boolean {
  const time = at<string>(event, 'lastTimestamp') ?? '';
  return /failed liveness probe/.test(at<string>(event, 'message') ?? '') && startedAt < time && time <= finishedAt;
}
