import { AsyncLocalStorage } from 'node:async_hooks';
import { format } from 'node:util';
import type { Logger } from '../shared/handler';
import { createLogger } from '../shared/log';

const LEVELS = { debug: 'debug', log: 'info', info: 'info', warn: 'warn', error: 'error' } as const;

const callLogger = new AsyncLocalStorage<Logger>();
const outsideCalls = createLogger({});
let isCaptured = false;

/** Runs `work` so that whatever it writes to the console, now or later, goes to `logger`. */
export function withLogger<T>(logger: Logger, work: () => T): T {
  // Following calls slows every promise down, which a program that leaves the console alone need not pay for.
  return isCaptured ? callLogger.run(logger, work) : work();
}

export function currentLogger(): Logger {
  return callLogger.getStore() ?? outsideCalls;
}

export function captureConsole(): void {
  isCaptured = true;
  for (const [method, level] of Object.entries(LEVELS)) {
    console[method as keyof typeof LEVELS] = (...values: unknown[]) => currentLogger()[level](format(...values));
  }
}
