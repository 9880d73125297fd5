import { followLogs } from './follow';
import { PodLog, loggedStatusOf } from './pod-log';
import type { Api } from '../../cluster/api';
import { ApiError, hasStatus } from '../../cluster/api-error';
import { mapConcurrently } from '../../concurrency';
import { RunnerError, messageOf } from '../../errors';
import type { LiveObject } from '../../kube/object';
import type { LogWindow } from '../options';
import { compareText } from '../order';
import { PodSet, listPods } from '../pods';
import type { Scope } from '../scope';
import type { LogLine } from '../types';

type Reader = Pick<Scope, 'api' | 'report'>;

/**
 * The lines that some pods have written, oldest first, and with `follow` then each new one as it comes.
 * Following ends without an error when the API's signal is aborted.
 */
export async function* readLogs(reader: Reader, set: PodSet, window: LogWindow = {}): AsyncGenerator<LogLine> {
  const pods = await listPods(reader.api, set);
  const logged = pods.filter((pod) => (window.previous ? loggedStatusOf(pod)?.restartCount : loggedStatusOf(pod)));
  if (logged.length === 0) reader.report({ type: 'info', message: whyEmpty(pods, window) });

  const logs = new Map(logged.map((pod) => [pod, new PodLog(pod)]));
  const lines = await backlogOf(reader, logs, window);
  yield* lines.slice(Math.max(lines.length - (window.tail ?? Infinity), 0));
  if (window.follow) yield* followLogs(reader, set, logs, window.sinceMs);
}

/** One node that is down must not hide the logs of the others. */
async function backlogOf(
  { api, report }: Reader,
  logs: ReadonlyMap<LiveObject, PodLog>,
  { previous, sinceMs, tail }: LogWindow,
): Promise<LogLine[]> {
  const failures: string[] = [];
  const parts = await mapConcurrently(logs, async ([pod, log]) => {
    const lines: LogLine[] = [];
    try {
      // Even for a tail of none, the last line tells where following is to start.
      for await (const line of log.read(api, { previous, sinceMs, tail: tail === 0 ? 1 : tail })) lines.push(line);
    } catch (error) {
      rethrowUnlessLocal(api, error);
      failures.push(`Cannot read the log of pod ${pod.metadata.name}: ${messageOf(error)}`);
    }
    return lines;
  });
  if (failures.length > 0 && failures.length === logs.size) throw new RunnerError('cluster', failures[0]);
  failures.forEach((message) => report({ type: 'warning', message }));
  return parts.flat().sort((a, b) => compareText(a.time, b.time));
}

export function rethrowUnlessLocal(api: Api, error: unknown): void {
  api.signal?.throwIfAborted();
  if (hasStatus(error, 403) || (error instanceof RunnerError && !(error instanceof ApiError))) throw error;
}

function whyEmpty(pods: readonly LiveObject[], { previous, follow }: LogWindow): string {
  if (follow) return 'Waiting for a pod to start.';
  if (pods.length === 0) return 'There are no pods, and so no logs: a log goes with its pod.';
  return previous
    ? 'No container has restarted, so there is no previous log.'
    : 'No pod has started yet. "cdk8s-fn status" tells why.';
}
