import { once } from 'node:events';
import type { Command } from 'commander';
import { parsePort } from './dev';
import { messageOf } from '../../kube/errors';
import { type ReleaseFlags, namespaceCommand } from '../flags';
import { Invocation } from '../invocation';
import { explain } from '../local-action';
import { assertContextAllowed, readProject } from '../project';
import { UsageError } from '../usage-error';

interface ConsoleFlags extends ReleaseFlags {
  readonly port?: number;
  readonly readOnly?: boolean;
}

export function consoleCommand(): Command {
  return namespaceCommand('console', 'Serve a page on this machine that shows the app, its logs, queues and runs.')
    .option('-p, --port <number>', 'the loopback port (default: a free one)', parsePort)
    .option('--read-only', 'refuse every call and every change')
    .action(Invocation.action(serve));
}

async function serve(invocation: Invocation, flags: ConsoleFlags): Promise<number> {
  const { runner, terminal, signal } = invocation;
  invocation.stopQuietly();
  invocation.stopWhenAbandoned();
  const [cluster, { onEvent, ...where }] = await invocation.openNamespace();
  const readOnly = flags.readOnly ? 'The console was started with --read-only.' : pinProblemOf(cluster.context);
  const { ClusterBackend, serveConsole } = await import('../../console');
  const backend = new ClusterBackend({ runner, cluster, where, readOnly });
  // A cluster that cannot be reached is told here, and not in a page.
  await backend.overview();
  const server = await serveConsole({ backend, explain, port: flags.port ?? 0 }).catch((error: unknown) => {
    const cause = (error as NodeJS.ErrnoException).code === 'EADDRINUSE' ? 'it is in use' : messageOf(error);
    throw new UsageError(
      `Cannot listen on port ${flags.port}: ${cause}. Choose another with --port, or leave that out.`,
    );
  });
  terminal.info(`The console of the context "${cluster.context}" is at this address. Ctrl-C stops it.`);
  invocation.print({ url: server.url }, () => server.url);
  if (!signal.aborted) await once(signal, 'abort');
  await server.close();
  return 0;
}

/** A project's pinned contexts bind the page as they bind a command. */
function pinProblemOf(context: string): string | undefined {
  const project = readProject(process.cwd());
  try {
    assertContextAllowed(project, context);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
