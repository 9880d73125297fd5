import type { Command } from 'commander';
import { invokeCommand } from './commands/invoke';
import { listCommand } from './commands/list';
import { logsCommand } from './commands/logs';
import { restartCommand } from './commands/restart';
import { scaleCommand } from './commands/scale';
import { secretCommand } from './commands/secret';
import { statusCommand } from './commands/status';

export function operationCommands(): Command[] {
  return [
    listCommand(),
    statusCommand(),
    logsCommand(),
    invokeCommand(),
    scaleCommand(),
    restartCommand(),
    secretCommand(),
  ];
}
