import type { Outcome, TestRun, TestWorkflow } from './types';
import type { RunAdminApi } from '../contract/workflow-api';
import { timelineOf } from '../rules/run-timeline';
import { randomId } from '../runtime/shared/ids';
import { toRunValue } from '../runtime/shared/run-value';

/** @param observe Waits until the app is idle after an action. */
export function testWorkflow(
  workflow: string,
  administer: (path: string, request: { readonly workflow: string }) => Promise<object>,
  observe: (action: () => Promise<unknown>) => Promise<Outcome>,
): TestWorkflow {
  const ask = <Path extends keyof RunAdminApi>(
    path: Path,
    request: Omit<RunAdminApi[Path]['request'], 'workflow'>,
  ): Promise<RunAdminApi[Path]['answer']> =>
    administer(path, { ...request, workflow }) as Promise<RunAdminApi[Path]['answer']>;

  async function get(id: string): Promise<TestRun> {
    const { status, resultJson, error, steps } = timelineOf((await ask('/runs/show', { id })).run);
    return {
      id,
      status,
      ...(resultJson !== undefined && { result: JSON.parse(resultJson) }),
      ...(error && { error: error.message }),
      steps: Object.fromEntries(steps.map((step) => [step.name, step.status])),
    };
  }

  async function after(id: string, action: () => Promise<unknown>): Promise<TestRun & Outcome> {
    const outcome = await observe(action);
    return { ...(await get(id)), ...outcome };
  }

  return {
    start: ({ id = randomId(), data } = {}) => after(id, () => ask('/runs/start', { id, data: toRunValue(data) })),
    signal: (id, name, data) => after(id, () => ask('/runs/signal', { id, name, data: toRunValue(data) })),
    cancel: (id) => after(id, () => ask('/runs/cancel', { id })),
    retry: (id) => after(id, () => ask('/runs/retry', { id })),
    get,
    list: async () => Promise.all((await ask('/runs/list', {})).runs.map(({ id }) => get(id))),
  };
}
