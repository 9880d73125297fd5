import { inspect, types } from 'node:util';
import type { Logger, LogMethod } from './handler';
import { fromCollection } from './json';
import { REDACTED } from '../../contract/recording';
import { LOG_LEVELS, type LogLevelName } from '../../contract/runtime-config';
import { Redaction } from '../../rules/redaction';

/** What ties a log line to its call. */
export interface CallIds {
  readonly callId?: string;
  readonly eventId?: string;
  readonly traceId?: string;
  /** The run of a workflow, and the step that is at work. */
  readonly runId?: string;
  readonly step?: string;
}

type Fields = Parameters<LogMethod>[1];

const MAX_CAUSES = 5;
const MAX_ERROR_FIELD_LENGTH = 256;
const redaction = new Redaction();

let hiddenLevels: readonly LogLevelName[] = [];

export function setLogLevel(lowest: LogLevelName = 'debug'): void {
  hiddenLevels = LOG_LEVELS.slice(0, LOG_LEVELS.indexOf(lowest));
}

/** For the user's code and its calls. It leaves out what is below the function's `logLevel`. */
export function createLogger(ids: CallIds): Logger {
  return {
    debug: (message, fields) => writeUnlessHidden('debug', message, ids, fields),
    info: (message, fields) => writeUnlessHidden('info', message, ids, fields),
    warn: (message, fields) => writeUnlessHidden('warn', message, ids, fields),
    error: (message, fields) => writeLine('error', message, ids, fields),
  };
}

/** For what the runtime says of itself. It ignores `logLevel`, as `dev` waits for some of these lines. */
export const log: Logger = {
  debug: (message, fields) => writeLine('debug', message, {}, fields),
  info: (message, fields) => writeLine('info', message, {}, fields),
  warn: (message, fields) => writeLine('warn', message, {}, fields, true),
  error: (message, fields) => writeLine('error', message, {}, fields),
};

function writeUnlessHidden(level: LogLevelName, message: unknown, ids: CallIds, fields: Fields): void {
  if (!hiddenLevels.includes(level)) writeLine(level, message, ids, fields);
}

/** The line of a failure repeats what a client or a server said, so its credentials are redacted. */
export function writeLine(
  level: LogLevelName,
  message: unknown,
  ids: CallIds,
  fields: Fields,
  isFailure: boolean = level === 'error',
): void {
  const own = {
    time: new Date().toISOString(),
    level,
    message: typeof message === 'string' ? message : inspect(message),
    ...ids,
  };
  const replacer = isFailure ? toRedactedValue : toJsonValue;
  let line: string;
  try {
    // `own` comes first for the order of the keys, and last so that no field replaces it.
    line = JSON.stringify(fields === undefined ? own : { ...own, ...asFields(fields), ...own }, replacer);
  } catch {
    line = JSON.stringify({ ...own, fields: inspect(fields) }, replacer);
  }
  process.stdout.write(`${line}\n`);
}

/** Plain JavaScript can pass anything as fields, most often an error. */
function asFields(fields: unknown): object {
  if (isError(fields)) return { error: fields };
  const plain = fromCollection(fields);
  return typeof plain === 'object' && !Array.isArray(plain) ? { ...plain } : { fields };
}

function toJsonValue(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return value.toString();
  return isError(value) ? describe(value, MAX_CAUSES) : fromCollection(value);
}

function toRedactedValue(key: string, value: unknown): unknown {
  if (typeof value !== 'string') return toJsonValue(key, value);
  return redaction.coversAll(key) ? REDACTED : redaction.ofText(value);
}

function describe(error: Error, causesLeft: number): object {
  const { name, message, stack, cause } = error;
  const inner = (value: unknown): unknown =>
    isError(value) && causesLeft > 0 ? describe(value, causesLeft - 1) : plainField(value);
  const own = Object.entries(error).filter(([key]) => key === 'code' || !redaction.covers(key));
  return {
    ...Object.fromEntries(own.map(([key, value]) => [key, plainField(value)])),
    name,
    message: redactedText(message),
    stack: redactedText(stack),
    cause: inner(cause),
    errors: error instanceof AggregateError ? error.errors.slice(0, MAX_CAUSES).map(inner) : undefined,
  };
}

/** Plain JavaScript can set these to anything. */
function redactedText(value: unknown): unknown {
  return typeof value === 'string' ? redaction.ofText(value) : value;
}

/** Nothing for an object or a long text, which is where HTTP clients keep requests and their credentials. */
function plainField(value: unknown): unknown {
  if (typeof value === 'string') return value.length > MAX_ERROR_FIELD_LENGTH ? undefined : redaction.ofUrl(value);
  return typeof value === 'number' || typeof value === 'boolean' ? value : undefined;
}

function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}
