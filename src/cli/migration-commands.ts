import type { Command } from 'commander';

export function migrationCommands(): Command[] {
  return [];
}
