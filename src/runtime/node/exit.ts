import { log } from './log';

/** Ends the process once the log is out, whatever timers and sockets the user's code has left open. */
export function exit(code: number): void {
  process.stdout.write('', () => process.exit(code));
}

export function fail(message: string, error?: unknown): void {
  log.error(message, { error });
  exit(1);
}
