import type { Command } from 'commander';
import type { Permissions } from '../../runner';
import { ReleaseFlags, WriteFlags, addPermissionFlags, addWriteFlags, releaseCommand } from '../flags';
import { Invocation, nameOf } from '../invocation';

export function destroyCommand(): Command {
  const command = releaseCommand('destroy', 'Delete a release: its objects, their Jobs and its history.');
  return addPermissionFlags(addWriteFlags(command), ['delete-protected'])
    .action((flags: ReleaseFlags & WriteFlags & Permissions) => Invocation.run(flags, async (invocation) => {
      const [cluster, release] = await invocation.open('release', flags);
      const outcome = await invocation.runner.destroy(cluster, { ...flags, ...release, ...invocation.writeOptions(flags, 'Destroy') });
      invocation.print(outcome, () => outcome.status === 'changed' ? `The ${nameOf(outcome.plan)} is destroyed.` : 'Nothing was changed.');
      return outcome.status === 'declined' ? 1 : 0;
    }));
}
