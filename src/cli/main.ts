#!/usr/bin/env node
import { Command } from 'commander';
import { applyCommand } from './commands/apply';
import { destroyCommand } from './commands/destroy';
import { diffCommand } from './commands/diff';
import { historyCommand } from './commands/history';
import { rollbackCommand } from './commands/rollback';
import { version } from '../../package.json';

const program = new Command('cdk8s-fn')
  .description('Diff, apply, roll back and destroy a cdk8s app, or any Kubernetes manifests.')
  .version(version)
  .showHelpAfterError('Run with --help to see the commands and options.');

for (const command of [diffCommand(), applyCommand(), destroyCommand(), historyCommand(), rollbackCommand()]) {
  program.addCommand(command.showHelpAfterError(`Run "cdk8s-fn ${command.name()} --help" to see the options.`));
}

// A reader such as `head` may close the pipe. That must not stop an apply halfway.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE' && error.code !== 'EIO') throw error;
  });
}

void program.parseAsync();
