import type { ProcessGroup } from '../../children/process-group';
import type { CallDetails, ErrorReport } from '../frames';

export interface Invocation extends CallDetails {
  /** In JSON. */
  readonly event: string;
}

/** What a process says. */
export interface LinkListener {
  /** It has loaded its code, or has finished with its last call. */
  onReady(): void;
  onResult(json: Buffer): void;
  /** Of its call, or else of its start. */
  onError(error: Error): void;
}

/** A running process, and the way to give it a call. Its standard output and error are pipes. */
export interface Link {
  readonly group: ProcessGroup;
  /** Only once after each `onReady`. */
  send(invocation: Invocation): void;
}

/** Starts a process. It tells the listener nothing before it has resolved. */
export type StartProcess = (listener: LinkListener) => Promise<Link>;

export function resultTooLarge(maxBytes: number): Error {
  return new RangeError(`The handler's result is over ${maxBytes} bytes. Return less, or raise maxBodySize.`);
}

/** The error that a process has reported. Any program may have written the text. */
export function reportedError(json: Buffer): Error {
  let report: ErrorReport = {};
  try {
    report = Object(JSON.parse(json.toString()));
  } catch {}
  const { errorType = 'Error', errorMessage = json.toString('utf8', 0, 1000), stackTrace } = report;
  const stack = Array.isArray(stackTrace) ? stackTrace.map(frameText).join('\n') : undefined;
  return Object.assign(new Error(String(errorMessage)), { name: String(errorType), stack });
}

/** Go reports each frame as an object. */
function frameText(frame: unknown): string {
  const { label, path, line } = Object(frame);
  return typeof frame === 'string' ? frame : `    at ${label} (${path}:${line})`;
}
