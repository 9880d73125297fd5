import type { Command } from 'commander';
import type { DestroyOptions, Outcome } from '../../runner';
import { ReleaseFlags, WriteFlags, addPermissionFlags, addWriteFlags, releaseCommand } from '../flags';
import { Invocation, nameOf } from '../invocation';

type DestroyFlags = ReleaseFlags & WriteFlags & Pick<DestroyOptions, 'purge'>;

export function destroyCommand(): Command {
  const command = releaseCommand('destroy', 'Delete a release: its objects, their Jobs and its history.');
  addWriteFlags(command).option(
    '--purge',
    'also delete its claims and stored events, and the namespace that --create-namespace made for it',
  );
  return addPermissionFlags(command, ['delete-protected', 'same-project', 'all-stages']).action(
    Invocation.action(destroy),
  );
}

async function destroy(invocation: Invocation, flags: DestroyFlags): Promise<number> {
  const [cluster, release] = await invocation.open('release', flags);
  const outcome = await invocation.runner.destroy(cluster, {
    ...flags,
    ...release,
    ...invocation.writeOptions(flags, 'Destroy'),
  });
  invocation.print(outcome, () => summaryOf(outcome));
  return outcome.status === 'declined' ? 1 : 0;
}

function summaryOf({ status, plan }: Outcome): string {
  if (status !== 'changed') return 'Nothing was changed.';
  const advice =
    plan.kept.length > 0
      ? ' What was kept is no longer tracked: delete it with kubectl, or apply to take it back.'
      : '';
  return plan.hasChanges
    ? `The ${nameOf(plan)} is destroyed.${advice}`
    : `Only the history of the ${nameOf(plan)} was left to delete, and it is gone.${advice}`;
}
