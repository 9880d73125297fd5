import { podSetsOfApp, podSetsOfLibrary } from './app-pods';
import { readLogs } from './read-logs';
import { searchOf } from './search';
import type { Cluster } from '../../kube/client/connect';
import { RunnerError } from '../../kube/errors';
import { type NamespacesContext, streamInNamespaces } from '../context';
import { findTarget } from '../find';
import type { AppLogsOptions, LogsOptions } from '../options';
import { type PodSet, podSetOf } from '../pods';
import type { LogLine } from '../types';

/** Yields the merged logs of all the pods of a function, a job function, a schedule or the whole app, oldest first. */
export function logs(cluster: Cluster, options: LogsOptions | AppLogsOptions): AsyncIterable<LogLine> {
  return streamInNamespaces(cluster, options, async function* (context) {
    const { name, all, since } = options as Partial<LogsOptions> & Pick<AppLogsOptions, 'all'>;
    checkWindow(options);
    const search = searchOf(options);
    if (name !== undefined && all) throw new RunnerError('input', 'Give a name or --all, not both.');
    if (name === undefined && !all && !search) {
      throw new RunnerError('input', 'Name a function, a job function or a schedule, or pass --all.');
    }
    const sets = name === undefined ? await podSetsOfApp(context) : await podSetsNamed(context, name);
    yield* readLogs(context, sets, options, { since, search, isOfApp: name === undefined });
  });
}

async function podSetsNamed(context: NamespacesContext, name: string): Promise<PodSet[]> {
  try {
    return [podSetOf(await findTarget(context, name, ['function', 'job', 'schedule']))];
  } catch (error) {
    const sets = error instanceof RunnerError ? await podSetsOfLibrary(context, name) : [];
    if (sets.length === 0) throw error;
    return sets;
  }
}

function checkWindow({ follow, previous, tail, since }: Omit<LogsOptions, 'name'>): void {
  if (follow && previous) {
    throw new RunnerError('input', 'A previous log does not grow, so it cannot be followed. Ask for one of the two.');
  }
  if (tail !== undefined && !(Number.isSafeInteger(tail) && tail >= 0)) {
    throw new RunnerError('input', `\`tail\` is ${tail}, but must be a whole number of lines.`);
  }
  if (since !== undefined && !Number.isFinite(since.getTime?.())) {
    throw new RunnerError('input', '`since` must be a valid Date.');
  }
}
