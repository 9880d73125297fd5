import { RUN_STATUSES, type RunCounts, type RunStatus, hasEnded } from '../../contract/workflow';
import type { RunAdminApi, RunSelection } from '../../contract/workflow-api';
import type { Ask } from '../dispatcher-client';

export const OPEN_STATUSES = RUN_STATUSES.filter((status) => !hasEnded(status));

export function countRuns(counts: RunCounts | undefined, statuses: readonly RunStatus[] = RUN_STATUSES): number {
  return statuses.reduce((sum, status) => sum + (counts?.[status] ?? 0), 0);
}

/** The next page is asked for when it is needed. Pages have no order, and may repeat a run. */
export async function* pagesOfRuns<Path extends '/runs/list' | '/runs/export'>(
  ask: Ask,
  path: Path,
  selection: RunSelection,
): AsyncGenerator<RunAdminApi[Path]['answer']['runs'], void> {
  let after: string | undefined;
  do {
    const { runs, next } = await ask(path, { ...selection, after });
    yield runs;
    after = next;
  } while (after !== undefined);
}
