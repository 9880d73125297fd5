import { worksOnObject } from '../../contract/object-job';
import { PASSWORDS_SUFFIX } from '../../contract/passwords';
import { gateKeysOf } from '../../contract/rollout-gate';
import { LiveObject, at, conditionOf } from '../objects/object';
import { containerStatusesOf } from '../pods/containers';

interface Termination {
  readonly exitCode: number;
  readonly reason?: string;
}

interface ContainerStatus {
  readonly name: string;
  readonly ready: boolean;
  readonly restartCount: number;
  readonly state?: {
    readonly waiting?: { readonly reason?: string; readonly message?: string };
    readonly terminated?: Termination;
  };
  readonly lastState?: { readonly terminated?: Termination };
}

/** Something that is wrong with a pod. */
export interface Symptom {
  /**
   * - `hopeless`: waiting cannot help.
   * - `stuck`: fatal if it lasts.
   * - `unconfigured`: likewise, unless something may still create the missing Secret or ConfigMap.
   * - `notable`: only explains a wait.
   */
  readonly severity: 'hopeless' | 'stuck' | 'unconfigured' | 'notable';
  readonly description: string;
  /** The container whose log tells more. */
  readonly log?: { readonly container: string; readonly previous: boolean };
}

/** One crash may be a dependency that is still starting. */
const CRASH_LOOP_RESTARTS = 2;

const WAITING: Readonly<Record<string, Symptom['severity']>> = {
  InvalidImageName: 'hopeless',
  ErrImageNeverPull: 'hopeless',
  ErrImagePull: 'stuck',
  ImagePullBackOff: 'stuck',
  CreateContainerError: 'stuck',
  CreateContainerConfigError: 'unconfigured',
};

/** The first pod of a JetStream writes it, and may wait minutes for a node or a volume. */
const UNWRITTEN_PASSWORD = new RegExp(`find key password in Secret \\S+/(\\S+)${PASSWORDS_SUFFIX}$`);

/** @param mountFailure The kubelet's complaint about a volume, which it makes only in an Event. */
export function symptomOf(pod: LiveObject, mountFailure: string | undefined): Symptom | undefined {
  const containers = containerStatusesOf<ContainerStatus>(pod);
  const unready = containers.filter(({ ready }) => !ready);
  const symptom = unready.map(containerSymptom).find(Boolean);
  if (symptom) {
    const [, jetStream] = UNWRITTEN_PASSWORD.exec(symptom.description) ?? [];
    if (jetStream) {
      return { severity: 'notable', description: `waits until the JetStream "${jetStream}" has written its password` };
    }
    const gate = gateKeysOf(at(pod, 'spec')).find(
      ({ name, key }) => symptom.description.includes(key) && symptom.description.endsWith(`/${name}`),
    );
    if (gate === undefined) return symptom;
    // Only a job's own gate is named after its trigger.
    const followsRollout = gate.name === `${at(pod, 'metadata', 'labels', 'job-name')}-gate`;
    const awaited = followsRollout ? 'the functions have rolled out' : 'the job before its rollout has succeeded';
    return { ...symptom, description: `waits until ${awaited} (${gate.name})` };
  }

  const scheduled = conditionOf(pod, 'PodScheduled');
  // A cluster autoscaler may be adding a node.
  if (scheduled?.status === 'False') {
    return { severity: 'notable', description: `cannot be scheduled: ${scheduled.message ?? scheduled.reason}` };
  }
  const isMounting =
    at(pod, 'status', 'phase') === 'Pending' &&
    containers.every(({ state }) => state?.waiting) &&
    conditionOf(pod, 'PodReadyToStartContainers')?.status !== 'True';
  if (isMounting && mountFailure) {
    const isMissing = /(secret|configmap) "[^"]*" not found|references non-existent/i.test(mountFailure);
    return { severity: isMissing ? 'unconfigured' : 'notable', description: `cannot start: ${mountFailure}` };
  }
  // Such a job does its work in init containers, which are never ready while they run.
  if (worksOnObject(at(pod, 'spec') ?? {})) return undefined;
  const running = unready.find(({ state }) => at(state, 'running'));
  return (
    running && {
      severity: 'notable',
      description: 'is running but not ready',
      log: { container: running.name, previous: false },
    }
  );
}

function containerSymptom({ name, state, lastState, restartCount }: ContainerStatus): Symptom | undefined {
  const { reason = '', message } = state?.waiting ?? {};
  if (Object.hasOwn(WAITING, reason)) {
    return { severity: WAITING[reason], description: `cannot start: ${reason}${message ? `: ${message}` : ''}` };
  }
  const exit = state?.terminated ?? (state?.waiting && lastState?.terminated);
  if (!exit || (exit.exitCode === 0 && restartCount === 0)) return undefined;
  const isLoop = restartCount >= CRASH_LOOP_RESTARTS;
  const cause = [exit.reason && exit.reason !== 'Error' && exit.reason, at<string>(exit, 'message')]
    .filter(Boolean)
    .join(': ');
  return {
    severity: isLoop ? 'stuck' : 'notable',
    description: `${isLoop ? 'is in a crash loop (CrashLoopBackOff)' : 'has crashed'}: container "${name}" exited with code ${exit.exitCode}${cause && ` (${cause})`}`,
    log: { container: name, previous: !state?.terminated },
  };
}
