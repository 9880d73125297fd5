import type { Command } from 'commander';
import type { Revision } from '../../runner';
import { releaseCommand } from '../flags';
import { Invocation } from '../invocation';
import { formatTable } from '../table';

const HEADINGS = ['REVISION', 'TIME', 'STATUS', 'USER', 'COMMIT', 'OBJECTS', 'NOTE'];

export function historyCommand(): Command {
  return releaseCommand('history', 'List the revisions of a release.').action(Invocation.action(history));
}

async function history(invocation: Invocation): Promise<number> {
  const [cluster, release] = await invocation.open('release');
  const revisions = await invocation.runner.history(cluster, release);
  invocation.print({ revisions }, () => formatTable([HEADINGS, ...revisions.map(rowOf)]));
  return 0;
}

function rowOf({ number, time, status, user, commit = '-', objects, rollbackTo, canary, error }: Revision): string[] {
  const note = [
    rollbackTo && `rollback to ${rollbackTo}`,
    canary && `canary of ${canary.trigger} to ${canary.to}`,
    error,
  ]
    .filter(Boolean)
    .join(': ');
  return [String(number), time.replace(/\.\d+Z$/, 'Z'), status, user, commit, String(objects), note];
}
