import { type Pod, PodProcess } from './pod-process';
import type { Workspace } from './workspace';
import { FILES_DIR, FOLDER_VARIABLES, INPUT_DIR, OUTPUT_DIR } from '../../contract/object-job';
import { EVENT_DIR } from '../../contract/pod-layout';
import type { Result } from '../../engine/delivery-rules';
import { toBatchMessage } from '../../runtime/shared/batch';
import { type CloudEvent, toStructuredMessage } from '../../runtime/shared/cloud-event';
import type { JobFiles } from '../buckets';
import type { Reporter } from '../reports';
import { reportOf } from '../tracing';

const GRACE_MS = 1000;

/** Mounts the folders of a run that works on an object. They are links, so that the results outlast the process. */
export function withFiles(pod: Pod, { inputFolder, outputFolder, variables }: JobFiles): Pod {
  const { env, mountPaths, links = [] } = pod.plan;
  const plan = {
    ...pod.plan,
    env: { ...env, ...FOLDER_VARIABLES, ...variables },
    mountPaths: [...mountPaths.filter((path) => path !== INPUT_DIR && path !== OUTPUT_DIR), FILES_DIR],
    links: new Map([...links, [INPUT_DIR, inputFolder], [OUTPUT_DIR, outputFolder]]),
  };
  return { ...pod, plan };
}

/** Runs one pod of a job function. The event comes as a JobSink gives it, which the runtimes prefer to a schedule's. */
export async function runJobPod(
  pod: Pod,
  given: CloudEvent | readonly CloudEvent[],
  { workspace, report, signal }: { workspace: Workspace; report: Reporter; signal: AbortSignal },
): Promise<Result> {
  const { body } = 'body' in given ? toStructuredMessage(given) : toBatchMessage(given);
  const plan = {
    ...pod.plan,
    env: { ...pod.plan.env, K_EVENT_PATH: EVENT_DIR },
    mountPaths: [...pod.plan.mountPaths, EVENT_DIR],
    files: new Map([...pod.plan.files, [`${EVENT_DIR}/event`, body]]),
  };
  const process = new PodProcess({ ...pod, plan }, workspace, (line) => report(reportOf(line)));
  const stop = (): void => void process.stop(GRACE_MS);
  signal.addEventListener('abort', stop);
  const problem = await process.ended;
  signal.removeEventListener('abort', stop);
  signal.throwIfAborted();
  return { succeeded: problem === undefined, problem };
}
