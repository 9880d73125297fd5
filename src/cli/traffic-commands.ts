import type { Command } from 'commander';
import { canaryCommand } from './commands/canary';
import { recordsCommand } from './commands/records';
import { replayCommand } from './commands/replay';

export function trafficCommands(): Command[] {
  return [recordsCommand(), replayCommand(), canaryCommand()];
}
