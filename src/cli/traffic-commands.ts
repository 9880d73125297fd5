import type { Command } from 'commander';

export function trafficCommands(): Command[] {
  return [];
}
