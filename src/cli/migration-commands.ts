import type { Command } from 'commander';
import { importCommand } from './commands/import';

export function migrationCommands(): Command[] {
  return [importCommand()];
}
