import { type FoundWorkflow, withWorkflows, workflowNamed } from './find-workflows';
import type {
  CancelRunOptions,
  ListRunsOptions,
  PurgeRunsOptions,
  Run,
  RunChange,
  RunOptions,
  RunSummary,
  SignalRunOptions,
  StartRunOptions,
} from './types';
import { RUN_STATUSES, type RunHead, hasEnded } from '../../contract/workflow';
import type { Cluster } from '../../kube/client/connect';
import { mapConcurrently } from '../../kube/concurrency';
import { RunnerError } from '../../kube/errors';
import { parseJson } from '../../kube/objects/object';
import { counted } from '../../release/dispatcher-client';
import { countRuns, pagesOfRuns } from '../../release/runs/read-runs';
import { overviewOf, timelineOf } from '../../rules/run-timeline';
import type { QueueResult } from '../queues/types';

/** Lists runs, newest first. For a local `dev`, give its `url` and no cluster. */
export function listRuns(cluster: Cluster | undefined, options: ListRunsOptions = {}): Promise<RunSummary[]> {
  return withWorkflows(cluster, options, async (workflows) => {
    const { workflow, statuses, limit = 50 } = options;
    if (!(limit >= 0)) throw new RunnerError('input', `\`limit\` is ${limit}, but must be a number, from 0 up.`);
    if (statuses && !(Array.isArray(statuses) && statuses.every((one) => RUN_STATUSES.includes(one)))) {
      const problem = `\`statuses\` is ${JSON.stringify(statuses)}, but must list some of ${RUN_STATUSES.join(', ')}.`;
      throw new RunnerError('input', problem);
    }
    const chosen = workflow === undefined ? workflows.all : [workflowNamed(workflows, workflow)];
    const newest = await Promise.all(chosen.map((one) => newestRuns(one, statuses, limit)));
    const total = chosen.reduce((sum, { counts }) => sum + countRuns(counts, statuses), 0);
    if (total > limit) options.onEvent?.({ type: 'info', message: `These are the newest ${limit} of ${total} runs.` });
    return newest
      .flat()
      .sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt))
      .slice(0, limit);
  });
}

/** Returns one run, with its steps and their tries. */
export function getRun(cluster: Cluster | undefined, options: RunOptions): Promise<Run> {
  return withWorkflow(cluster, options, async ({ name: workflow, dispatcher, ask }) => {
    const { run } = await ask('/runs/show', { workflow, id: options.id });
    return { workflow, namespace: dispatcher?.namespace, ...timelineOf(run) };
  });
}

/** Starts a run, unless one has that id. */
export function startRun(
  cluster: Cluster | undefined,
  options: StartRunOptions,
): Promise<{ readonly id: string; readonly isNew: boolean }> {
  return withWorkflow(cluster, options, ({ name: workflow, ask }) =>
    ask('/runs/start', { workflow, id: options.id, data: checkedJson(options.dataJson) }),
  );
}

/** Sends a signal, which waits in the run until a `waitFor` takes it. */
export function signalRun(cluster: Cluster | undefined, options: SignalRunOptions): Promise<void> {
  return withWorkflow(cluster, options, async ({ name: workflow, ask }) => {
    await ask('/runs/signal', { workflow, id: options.id, name: options.name, data: checkedJson(options.dataJson) });
  });
}

/** Cancels a run and its children. Its `undo`s then run, newest first. */
export function cancelRun(cluster: Cluster | undefined, options: CancelRunOptions): Promise<RunChange> {
  return withWorkflow(cluster, options, async ({ name: workflow, ask }, scope) => {
    const { id, force, confirm } = options;
    const { status } = (await ask('/runs/show', { workflow, id })).run.head;
    if (hasEnded(status)) return { status: 'unchanged', runStatus: status };
    const question = `Cancel the run "${id}" of "${workflow}" ${scope}${force ? ', and undo nothing' : ''}`;
    if (!((await confirm?.(question)) ?? true)) return { status: 'declined', runStatus: status };
    return { status: 'changed', runStatus: (await ask('/runs/cancel', { workflow, id, force })).status };
  });
}

/** Resumes a paused run, or one that a step has failed and that has undone nothing. No finished step runs again. */
export function retryRun(cluster: Cluster | undefined, options: RunOptions): Promise<RunChange> {
  return withWorkflow(cluster, options, async ({ name: workflow, ask }) => ({
    status: 'changed',
    runStatus: (await ask('/runs/retry', { workflow, id: options.id })).status,
  }));
}

/** Resumes every paused run of a workflow, as after a deploy that mends their cause. */
export function retryPausedRuns(cluster: Cluster | undefined, options: Omit<RunOptions, 'id'>): Promise<QueueResult> {
  return withWorkflow(cluster, options, async ({ name: workflow, ask }) => {
    // All are listed first, as one that pauses again would come up in a later page.
    const ids = new Set<string>();
    for await (const page of pagesOfRuns(ask, '/runs/list', { workflow, statuses: ['paused'] })) {
      for (const { id } of page) ids.add(id);
    }
    await mapConcurrently([...ids], (id) => ask('/runs/retry', { workflow, id }));
    return { status: ids.size > 0 ? 'changed' : 'unchanged', count: ids.size };
  });
}

/** Deletes all runs of a workflow that has left the app. */
export function purgeRuns(cluster: Cluster | undefined, options: PurgeRunsOptions): Promise<QueueResult> {
  return withWorkflow(cluster, options, async ({ name: workflow, isDeclared, counts, ask }, scope) => {
    if (isDeclared) {
      const problem = `The workflow "${workflow}" is in the app, and deletes its ended runs by itself. Cancel an open one.`;
      throw new RunnerError('input', problem);
    }
    const question = `Delete ${counted(countRuns(counts), 'run')} of "${workflow}" ${scope}`;
    if (!((await options.confirm?.(question)) ?? true)) return { status: 'declined', count: 0 };
    return { status: 'changed', count: (await ask('/runs/purge', { workflow })).count };
  });
}

function withWorkflow<T>(
  cluster: Cluster | undefined,
  options: Omit<RunOptions, 'id'>,
  operation: (workflow: FoundWorkflow, scope: string) => Promise<T>,
): Promise<T> {
  return withWorkflows(cluster, options, (all) => operation(workflowNamed(all, options.workflow), all.scope));
}

/** Pages have no order, so it reads them all. It keeps little more than `limit` runs. */
async function newestRuns(
  { name: workflow, dispatcher, ask }: FoundWorkflow,
  statuses: ListRunsOptions['statuses'],
  limit: number,
): Promise<RunSummary[]> {
  let kept = new Map<string, RunHead>();
  const newest = (): RunHead[] => [...kept.values()].sort((a, b) => b.startedAt - a.startedAt).slice(0, limit);
  for await (const page of pagesOfRuns(ask, '/runs/list', { workflow, statuses })) {
    for (const head of page) kept.set(head.id, head);
    if (kept.size > 2 * limit) kept = new Map(newest().map((head) => [head.id, head]));
  }
  return newest().map((head) => ({ workflow, namespace: dispatcher?.namespace, ...overviewOf(head) }));
}

function checkedJson(text: string | undefined): string | undefined {
  if (text === undefined || (typeof text === 'string' && parseJson(text) !== undefined)) return text;
  throw new RunnerError('input', `The data must be JSON text, such as {"by":"Kim"}. A plain text needs its quotes.`);
}
