import { type LogEntry, parseLogEntry, withOwnFrames } from './log-entry';
import { printable } from './printable';

export type Paint = (text: string) => string;
export type Colors = Readonly<Record<'red' | 'yellow' | 'dim', Paint>>;

export const NO_COLORS: Colors = { red: String, yellow: String, dim: String };

/** An error, as the runtimes write one. */
interface LoggedError {
  readonly stack: string;
  readonly cause?: unknown;
  readonly errors?: unknown;
  readonly [field: string]: unknown;
}

const MAX_CAUSES = 5;
/** A message cannot pass for a second line of the log, as each of its further lines is indented. */
const INDENT = '\n    ';

export function paintOf(colors: Colors, level: string): Paint {
  return level === 'error' ? colors.red : level === 'warn' ? colors.yellow : String;
}

/** The message, the fields as `key=value`, and below them an error's stack and causes. It is safe for a terminal. */
export function formatEntry(colors: Colors, { level, message, fields }: LogEntry, hidden: readonly string[]): string {
  const { error, ...others } = fields;
  const shown = Object.entries(isError(error) ? others : fields).filter(([key]) => !hidden.includes(key));
  const paint = paintOf(colors, level);
  const [first, ...rest] = printable(message)
    .split('\n')
    .map((line) => paint(line));
  const stack = isError(error) ? [colors.dim(printable(describeError(error, MAX_CAUSES)))] : [];
  return [first + colors.dim(printable(pairsOf(shown))), ...rest, ...stack].join('\n');
}

/** A line of a pod's log for people, with its level first. One in another format stays as it is. */
export function readableLine(colors: Colors, text: string, hidden: readonly string[] = []): string {
  const entry = parseLogEntry(text, withOwnFrames);
  if (!entry) return printable(text);
  const { level, fields } = entry;
  // A recording is a whole request and response, which `records` and `replay` find by its id.
  const recording = (fields.recording as { readonly id?: unknown } | null | undefined)?.id ?? fields.recording;
  const { callId, eventId, traceId, ...own } = fields;
  const line = formatEntry(colors, { ...entry, fields: { ...own, recording, callId, eventId, traceId } }, hidden);
  const label = paintOf(colors, level)(printable(level.toUpperCase()).padEnd(5));
  return `${label} ${line}`.trimEnd().replaceAll('\n', INDENT);
}

/** The stack and the causes of a line's `error`, if that is one. */
export function stackOf({ error }: LogEntry['fields']): string | undefined {
  return isError(error) ? describeError(error, MAX_CAUSES) : undefined;
}

function pairsOf(fields: readonly (readonly [string, unknown])[]): string {
  return fields
    .filter(([, value]) => value !== undefined)
    .map(
      ([key, value]) => ` ${key}=${typeof value === 'string' && /^\S+$/.test(value) ? value : JSON.stringify(value)}`,
    )
    .join('');
}

function isError(value: unknown): value is LoggedError {
  return typeof (value as Partial<LoggedError> | null | undefined)?.stack === 'string';
}

function describeError({ stack, name, message, cause, errors, ...own }: LoggedError, causesLeft: number): string {
  const causes = [cause, errors].flat().filter((inner) => inner !== undefined && causesLeft > 0);
  return [
    stack.trimEnd(),
    pairsOf(Object.entries(own)).trimStart(),
    ...causes.map(
      (inner) => `Caused by: ${isError(inner) ? describeError(inner, causesLeft - 1) : JSON.stringify(inner)}`,
    ),
  ]
    .filter(Boolean)
    .join('\n');
}
