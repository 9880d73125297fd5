import type { Command } from 'commander';
import type { Permissions } from '../../runner';
import { InputFlags, ReleaseFlags, addInputFlags, addPermissionFlags, releaseCommand } from '../flags';
import { Invocation } from '../invocation';
import { toMarkdown } from '../markdown-plan';
import { hasColor } from '../terminal';

/** As for diff(1), 1 means that there are changes. So every error, even a wrong flag, is 2. */
const ERROR_EXIT_CODE = 2;

export function diffCommand(): Command {
  const command = releaseCommand(
    'diff',
    'Show what apply would change. Exits 0 for no change, 1 for changes and 2 for an error.',
  );
  command.options.find((option) => option.long === '--output')!.choices(['text', 'json', 'markdown']);
  return addPermissionFlags(addInputFlags(command))
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : ERROR_EXIT_CODE))
    .action(Invocation.action(diff, ERROR_EXIT_CODE));
}

async function diff(invocation: Invocation, flags: ReleaseFlags & InputFlags & Permissions): Promise<number> {
  const { runner, terminal } = invocation;
  const [cluster, release] = await invocation.open('manifests');
  const plan = await runner.diff(cluster, { ...flags, ...release, charts: flags.chart });
  invocation.print(plan, () =>
    flags.output === 'markdown'
      ? toMarkdown(plan, runner.formatPlan)
      : runner.formatPlan(plan, { color: hasColor(process.stdout) }),
  );
  for (const { message } of plan.refusals) terminal.warning(`apply would refuse this. ${message}`);
  return plan.hasChanges ? 1 : 0;
}
