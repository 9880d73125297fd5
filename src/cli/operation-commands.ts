import type { Command } from 'commander';

export function operationCommands(): Command[] {
  return [];
}
