#!/usr/bin/env node
import { Command } from 'commander';
import { applyCommand } from './commands/apply';
import { canaryCommand } from './commands/canary';
import { consoleCommand } from './commands/console';
import { deadLettersCommand } from './commands/dead-letters';
import { destroyCommand } from './commands/destroy';
import { devCommand } from './commands/dev';
import { diffCommand } from './commands/diff';
import { graphCommand } from './commands/graph';
import { historyCommand } from './commands/history';
import { importCommand } from './commands/import';
import { initCommand } from './commands/init';
import { invokeCommand } from './commands/invoke';
import { listCommand } from './commands/list';
import { logsCommand } from './commands/logs';
import { publishCommand } from './commands/publish';
import { queuesCommand } from './commands/queues';
import { recordsCommand } from './commands/records';
import { replayCommand } from './commands/replay';
import { restartCommand } from './commands/restart';
import { rollbackCommand } from './commands/rollback';
import { runsCommand } from './commands/runs';
import { scaleCommand } from './commands/scale';
import { secretCommand } from './commands/secret';
import { statusCommand } from './commands/status';
import { topCommand } from './commands/top';
import { enableCompileCache } from './compile-cache';
import { reportUsageErrorsAsJson } from './json-failure';
import { version } from '../../package.json';

const GROUPS: Readonly<Record<string, readonly Command[]>> = {
  'Develop:': [initCommand(), devCommand(), graphCommand(), importCommand()],
  'Release:': [diffCommand(), applyCommand(), publishCommand(), destroyCommand(), historyCommand(), rollbackCommand()],
  'Operate:': [
    listCommand(),
    consoleCommand(),
    statusCommand(),
    topCommand(),
    logsCommand(),
    invokeCommand(),
    scaleCommand(),
    restartCommand(),
    secretCommand(),
    queuesCommand(),
    deadLettersCommand(),
    runsCommand(),
    recordsCommand(),
    replayCommand(),
    canaryCommand(),
  ],
};

const program = new Command('cdk8s-fn')
  .description('Develop, release and operate serverless functions on any Kubernetes cluster.')
  .version(version)
  .showHelpAfterError('Run with --help to see the commands and options.');

for (const [heading, commands] of Object.entries(GROUPS)) {
  for (const command of commands) {
    const hint = `Run "cdk8s-fn ${command.name()} --help" to see the options.`;
    program.addCommand(command.helpGroup(heading).showHelpAfterError(hint));
  }
}
reportUsageErrorsAsJson(program, process.argv.slice(2));

// Output that cannot be written must not stop an apply halfway. A reader such as `head` may close the pipe on purpose.
let lostOutput: Error | undefined;
process.stderr.on('error', () => undefined);
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE' && error.code !== 'EIO') lostOutput ??= error;
});
process.on('exit', () => {
  if (lostOutput === undefined) return;
  process.stderr.write(`Error: The output is incomplete: ${lostOutput.message}. Send it somewhere else.\n`);
  process.exitCode = program.args[0] === 'diff' ? 2 : 1;
});

enableCompileCache();
void program.parseAsync();
