import { followLogs } from './follow';
import { SelectedLog, Selection } from './selected-log';
import { byTime } from './time-order';
import { ApiError, hasStatus } from '../../kube/client/api-error';
import { mapConcurrently } from '../../kube/concurrency';
import { RunnerError, messageOf } from '../../kube/errors';
import type { LiveObject } from '../../kube/objects/object';
import { containerViewsOf } from '../../kube/pods/containers';
import { loggedStatusOf } from '../../kube/pods/pod-log';
import type { NamespacesContext } from '../context';
import type { LogsOptions } from '../options';
import { PodSet, listPods } from '../pods';
import type { LogLine } from '../types';

type Reader = Pick<NamespacesContext, 'api' | 'report'>;
type LogWindow = Pick<LogsOptions, 'follow' | 'tail' | 'previous'>;

/**
 * The lines that some pods have written, oldest first, and with `follow` then each new one as it comes.
 * Following ends without an error when the API's signal is aborted.
 */
export async function* readLogs(
  reader: Reader,
  sets: readonly PodSet[],
  window: LogWindow,
  selection: Selection,
): AsyncGenerator<LogLine> {
  const pods = (await mapConcurrently(sets, (set) => listPods(reader.api, set))).flat();
  const logged = pods
    .flatMap(containerViewsOf)
    .filter((pod) => (window.previous ? loggedStatusOf(pod)?.restartCount : loggedStatusOf(pod)));
  if (logged.length === 0) reader.report({ type: 'info', message: whyEmpty(pods, window, sets) });

  const logs = new Map(logged.map((pod) => [pod, new SelectedLog(pod, selection)]));
  const lines = await backlogOf(reader, logs, window, selection);
  if (selection.search && logged.length > 0 && lines.length === 0 && !window.follow) {
    reader.report({ type: 'info', message: selection.search.absence });
  }
  yield* lines.slice(Math.max(lines.length - (window.tail ?? Infinity), 0));
  if (window.follow) yield* followLogs(reader, sets, logs, selection);
}

async function backlogOf(
  reader: Reader,
  logs: ReadonlyMap<LiveObject, SelectedLog>,
  { previous, tail }: LogWindow,
  { search, isOfApp }: Selection,
): Promise<LogLine[]> {
  // A node would count the lines that a search leaves out.
  const query = { previous, tail: search ? undefined : tail };
  const parts = await fromEachPod(reader, [...logs.keys()], async (pod) => {
    const log = logs.get(pod)!;
    // The failure that is being looked for may be what restarted the container.
    const addsPrevious = (search || isOfApp) && !previous && loggedStatusOf(pod)!.restartCount > 0;
    const before = addsPrevious ? await log.backlog(reader.api, { ...query, previous: true }) : [];
    return before.concat(await log.backlog(reader.api, query));
  });
  return parts.flat().sort(byTime);
}

/** Reads some pods' logs side by side. One node that is down must not hide the logs of the others. */
export async function fromEachPod<T>(
  { api, report }: Reader,
  pods: readonly LiveObject[],
  read: (pod: LiveObject) => Promise<T>,
): Promise<T[]> {
  const failures: string[] = [];
  const results = await mapConcurrently(pods, async (pod): Promise<T[]> => {
    try {
      return [await read(pod)];
    } catch (error) {
      api.signal?.throwIfAborted();
      if (hasStatus(error, 403) || (error instanceof RunnerError && !(error instanceof ApiError))) throw error;
      failures.push(`Cannot read the log of pod ${pod.metadata.name}: ${messageOf(error)}`);
      return [];
    }
  });
  if (failures.length > 0 && failures.length === pods.length) throw new RunnerError('cluster', failures[0]);
  failures.forEach((message) => report({ type: 'warning', message }));
  return results.flat();
}

function whyEmpty(pods: readonly LiveObject[], { previous, follow }: LogWindow, sets: readonly PodSet[]): string {
  if (sets.length === 0) return 'The release has no functions. Check --release and -n.';
  if (follow) return 'Waiting for a pod to start.';
  if (pods.length === 0) return 'There are no pods, and so no logs: a log goes with its pod.';
  return previous
    ? 'No container has restarted, so there is no previous log.'
    : 'No pod has started yet. "cdk8s-fn status" tells why.';
}
