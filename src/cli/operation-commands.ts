import type { Command } from 'commander';
import { logsCommand } from './commands/logs';

export function operationCommands(): Command[] {
  return [logsCommand()];
}
