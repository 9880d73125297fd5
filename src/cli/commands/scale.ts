import type { Command } from 'commander';
import { ReleaseFlags, WriteFlags, addWriteFlags, namespaceCommand, parseCount } from '../flags';
import { Invocation } from '../invocation';

export function scaleCommand(): Command {
  return addWriteFlags(namespaceCommand('scale', 'Set how many pods a function has, until the next apply.'))
    .argument('<name>', 'a function with no autoscaler')
    .argument('<replicas>', 'how many pods', parseCount)
    .action(Invocation.action(scale));
}

async function scale(invocation: Invocation, flags: ReleaseFlags & WriteFlags, operands: unknown[]): Promise<number> {
  const [name, replicas] = operands as [string, number];
  const [cluster, options] = await invocation.openChange(flags);
  const { wait, timeout: timeoutMs } = flags;
  const result = await invocation.runner.scale(cluster, { ...options, name, replicas, wait, timeoutMs });
  return invocation.concludeChange(result, {
    changed: `The function "${result.name}" is scaled from ${result.before} to ${replicas}.`,
    unchanged: `The function "${result.name}" is already scaled to ${replicas}.`,
  });
}
