import type { Command } from 'commander';
import type { Revision } from '../../runner';
import { ReleaseFlags, releaseCommand } from '../flags';
import { Invocation } from '../invocation';
import { formatTable } from '../table';

export function historyCommand(): Command {
  return releaseCommand('history', 'List the revisions of a release.')
    .action((flags: ReleaseFlags) => Invocation.run(flags, async (invocation) => {
      const revisions = await invocation.runner.history(...await invocation.open('release'));
      invocation.print({ revisions }, () => formatTable([['REVISION', 'TIME', 'STATUS', 'USER', 'COMMIT', 'OBJECTS', 'NOTE'], ...revisions.map(rowOf)]));
      return 0;
    }));
}

function rowOf({ number, time, status, user, commit = '-', objects, rollbackTo, error }: Revision): string[] {
  const note = [rollbackTo && `rollback to ${rollbackTo}`, error].filter(Boolean).join(': ');
  return [String(number), time.replace(/\.\d+Z$/, 'Z'), status, user, commit, String(objects), note];
}
