import type { Edit } from './version';
import type { WorkflowState } from '../../contract/workflow-api';
import { counted } from '../dispatcher-client';
import { OPEN_STATUSES, countRuns } from '../runs/read-runs';

/** The workflows that an edit takes away from their open runs, each with what to do instead. */
export function strandedRuns(
  { dispatcher, after, departure, isPurged }: Edit,
  workflows: readonly WorkflowState[],
): { readonly note: string; readonly wayOut: string }[] {
  return workflows.flatMap(({ name, isDeclared, counts }) => {
    const open = countRuns(counts, OPEN_STATUSES);
    const stays = !departure && (!isDeclared || after!.workflows.includes(name));
    if (stays || (counts && open === 0)) return [];
    const runs = counts ? counted(open, 'open run') : 'runs that may be open';
    const cause = departure ? `its JetStream "${dispatcher.name}" ${departure}` : 'it is removed or renamed';
    return {
      note: `The workflow "${name}" has ${runs}. They would be ${isPurged ? 'destroyed' : 'stranded'}, as ${cause}.`,
      wayOut:
        'Keep it until they have ended, or cancel them. ' +
        `"cdk8s-fn queues export ${name}" saves them, and "cdk8s-fn queues import --to" gives them to another workflow.`,
    };
  });
}
