import type { Command } from 'commander';
import type { Permissions } from '../../runner';
import {
  InputFlags,
  ReleaseFlags,
  WriteFlags,
  addInputFlags,
  addPermissionFlags,
  addWriteFlags,
  releaseCommand,
} from '../flags';
import { Invocation } from '../invocation';
import { keepApplying } from '../keep-applying';
import { currentCommit } from '../project';

interface ApplyFlags extends ReleaseFlags, InputFlags, WriteFlags, Permissions {
  readonly rollback: boolean;
  readonly watch?: boolean;
}

export function applyCommand(): Command {
  const command = releaseCommand('apply', 'Make the cluster match the manifests: validate, write, wait and prune.');
  return addPermissionFlags(addWriteFlags(addInputFlags(command)))
    .option('--no-rollback', 'leave a failed apply in place, for debugging')
    .option('-w, --watch', 'keep running, and apply again on an edit of the source or on drift')
    .action(Invocation.action(apply));
}

async function apply(invocation: Invocation, flags: ApplyFlags): Promise<number> {
  if (flags.watch) return keepApplying(invocation, flags);
  const [[cluster, release], commit] = await Promise.all([invocation.open('manifests', flags), currentCommit()]);
  const options = {
    ...flags,
    ...release,
    ...invocation.writeOptions(flags, 'Apply this to'),
    charts: flags.chart,
    commit,
  };
  return invocation.conclude(await invocation.runner.apply(cluster, options));
}
