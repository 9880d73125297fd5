import { log } from './log';
import { tracer } from './tracer';

const MAX_LOG_WAIT_MS = 5000;

/** Ends the process once its spans and its log are out, whatever timers and sockets the user's code has left open. */
export function exit(code: number): void {
  if (tracer) void tracer.flush().then(() => exitAfterLog(code));
  else exitAfterLog(code);
}

function exitAfterLog(code: number): void {
  const end = (): never => process.exit(code);
  // The second write waits for the line that counts what was dropped, if the first one's end brings one.
  process.stdout.write('', () => process.stdout.write('', end));
  setTimeout(end, MAX_LOG_WAIT_MS);
}

export function fail(message: string, error?: unknown): void {
  log.error(message, { error });
  exit(1);
}
