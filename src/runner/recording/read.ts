import { parseLine } from './parse';
import type { Recording } from './types';
import { Label } from '../../contract/labels';
import { mapConcurrently } from '../concurrency';
import { RunnerError, messageOf } from '../errors';
import { LogQuery, PodLog, loggedStatusOf } from '../functions/logs/pod-log';
import { rethrowUnlessLocal } from '../functions/logs/read-logs';
import type { Scope } from '../functions/scope';
import type { LiveObject } from '../kube/object';

/**
 * The recordings in some pods' logs, oldest first, with those from before a container's last restart.
 * They are picked as the logs arrive, which may be far larger than what is wanted of them.
 */
export async function readRecordings(
  { api, report }: Pick<Scope, 'api' | 'report'>,
  pods: readonly LiveObject[],
  isWanted: (recording: Recording) => boolean,
  sinceMs?: number,
): Promise<Recording[]> {
  // By id, as a container that has crashed gives the same log as its current and its previous one.
  const found = new Map<string, Recording>();
  const readLog = async (pod: LiveObject, query: LogQuery): Promise<void> => {
    const { name, labels } = pod.metadata;
    for await (const { text } of new PodLog(pod).read(api, query)) {
      const parsed = parseLine(text);
      // Which function it is of decides where a replay goes, so a line's own word is not taken for it.
      const recording = parsed && { ...parsed, function: labels![Label.FUNCTION], pod: name };
      if (recording && isWanted(recording)) found.set(recording.id, recording);
    }
  };

  const logged = pods.filter(loggedStatusOf);
  const failures: string[] = [];
  await mapConcurrently(logged, async (pod) => {
    try {
      if (loggedStatusOf(pod)!.restartCount > 0) await readLog(pod, { sinceMs, previous: true });
      await readLog(pod, { sinceMs });
    } catch (error) {
      rethrowUnlessLocal(api, error);
      failures.push(`Cannot read the log of pod ${pod.metadata.name}: ${messageOf(error)}`);
    }
  });
  if (failures.length > 0 && failures.length === logged.length) throw new RunnerError('cluster', failures[0]);
  failures.forEach((message) => report({ type: 'warning', message }));
  return [...found.values()].sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}
