import type { Command } from 'commander';
import { namespaceCommand } from '../flags';
import { formatStatus } from '../format-status';
import { Invocation } from '../invocation';

export function statusCommand(): Command {
  return namespaceCommand('status', 'Show the functions and their triggers, and why any is not ready.')
    .argument('[name]', 'a function or a job function (default: all)')
    .action(Invocation.action(status));
}

async function status(invocation: Invocation, { output }: { output?: string }, [name]: unknown[]): Promise<number> {
  const [cluster, where] = await invocation.openNamespace();
  const result = await invocation.runner.status(cluster, { ...where, name: name as string | undefined });
  invocation.print(result, () => formatStatus(result));
  // A script that asks for JSON reads `ready`, and must be able to tell that from an error.
  return result.ready || output === 'json' ? 0 : 1;
}
