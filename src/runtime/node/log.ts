import { inspect, types } from 'node:util';
import type { Logger, LogMethod } from './handler';

/** What ties a log line to its call. */
export interface CallIds {
  readonly callId?: string;
  readonly eventId?: string;
  readonly traceId?: string;
}

type Fields = Parameters<LogMethod>[1];

const MAX_CAUSES = 5;

export function createLogger(ids: CallIds): Logger {
  return {
    debug: (message, fields) => writeLine('debug', message, ids, fields),
    info: (message, fields) => writeLine('info', message, ids, fields),
    warn: (message, fields) => writeLine('warn', message, ids, fields),
    error: (message, fields) => writeLine('error', message, ids, fields),
  };
}

/** For lines that belong to no call. */
export const log = createLogger({});

function writeLine(level: keyof Logger, message: unknown, ids: CallIds, fields: Fields): void {
  const own = {
    time: new Date().toISOString(),
    level,
    message: typeof message === 'string' ? message : inspect(message),
    ...ids,
  };
  let line: string;
  try {
    // `own` comes first for the order of the keys, and last so that no field replaces it.
    line = JSON.stringify(fields === undefined ? own : { ...own, ...asFields(fields), ...own }, toJsonValue);
  } catch {
    line = JSON.stringify({ ...own, fields: inspect(fields) });
  }
  process.stdout.write(`${line}\n`);
}

/** Plain JavaScript can pass anything as fields, most often an error. */
function asFields(fields: unknown): object {
  if (isError(fields)) return { error: fields };
  return typeof fields === 'object' && !Array.isArray(fields) ? { ...fields } : { fields };
}

function toJsonValue(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  return isError(value) ? describe(value, MAX_CAUSES) : value;
}

/** Leaves out an error's other properties, where HTTP clients keep credentials. */
function describe(error: Error, causesLeft: number): object {
  const { name, message, stack, cause } = error;
  return {
    name,
    message,
    stack,
    cause: isError(cause) && causesLeft > 0 ? describe(cause, causesLeft - 1) : undefined,
  };
}

function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}
