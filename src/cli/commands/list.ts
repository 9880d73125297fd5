import { Command, Option } from 'commander';
import type { ReleaseSummary } from '../../runner';
import { ReleaseFlags, namespaceCommand } from '../flags';
import { Invocation } from '../invocation';
import { formatTable } from '../table';

const HEADINGS = ['NAMESPACE', 'RELEASE', 'REVISION', 'STATUS', 'TIME', 'USER', 'COMMIT', 'OBJECTS'];

export function listCommand(): Command {
  return namespaceCommand('list', 'List the releases in a namespace, or in all.', { byRelease: false })
    .addOption(new Option('-A, --all-namespaces', 'list those of every namespace').conflicts('namespace'))
    .action(Invocation.action(list));
}

async function list(
  invocation: Invocation,
  { allNamespaces }: ReleaseFlags & { allNamespaces?: boolean },
): Promise<number> {
  const { runner, terminal, signal } = invocation;
  const [cluster, where] = allNamespaces
    ? [await invocation.connect(), { signal, onEvent: terminal.show }]
    : await invocation.openNamespace();
  const releases = await runner.listReleases(cluster, { ...where, allNamespaces });
  invocation.print({ releases }, () => {
    if (releases.length > 0) return formatTable([HEADINGS, ...releases.map(rowOf)]);
    return allNamespaces
      ? 'There are no releases.'
      : 'There are no releases in this namespace. Pass -A to look in all.';
  });
  return 0;
}

function rowOf({ name, namespace, latest }: ReleaseSummary): string[] {
  if (!latest) return [namespace, name, '-', 'unknown', '-', '-', '-', '-'];
  const { number, status, time, user, commit = '-', objects } = latest;
  return [namespace, name, String(number), status, time.replace(/\.\d+Z$/, 'Z'), user, commit, String(objects)];
}
