// Replaying a stored run against other code, which runs no step.
import { turnOf } from './notices';
import { Run } from './run';
import type { StoredRun } from '../../contract/workflow';
import type { Turn } from '../../contract/workflow-turn';

export { problemOf } from './endings';

export function checkTurnOf(stored: StoredRun): Turn {
  return turnOf(new Run(stored));
}
