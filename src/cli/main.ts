#!/usr/bin/env node
import { Command } from 'commander';
import { applyCommand } from './commands/apply';
import { destroyCommand } from './commands/destroy';
import { devCommand } from './commands/dev';
import { diffCommand } from './commands/diff';
import { graphCommand } from './commands/graph';
import { historyCommand } from './commands/history';
import { initCommand } from './commands/init';
import { rollbackCommand } from './commands/rollback';
import { migrationCommands } from './migration-commands';
import { operationCommands } from './operation-commands';
import { trafficCommands } from './traffic-commands';
import { version } from '../../package.json';

const GROUPS: Readonly<Record<string, readonly Command[]>> = {
  'Develop:': [initCommand(), devCommand(), graphCommand(), ...migrationCommands()],
  'Release:': [diffCommand(), applyCommand(), destroyCommand(), historyCommand(), rollbackCommand()],
  'Operate:': [...operationCommands(), ...trafficCommands()],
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

// A reader such as `head` may close the pipe. That must not stop an apply halfway.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

void program.parseAsync();
