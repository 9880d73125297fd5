import { inspect } from 'node:util';
import type { RunError } from '../../../contract/workflow';
import { Redaction } from '../../../rules/redaction';
import type { RunCancelled, StepError } from '../../shared/handler';

const MAX_MESSAGE_LENGTH = 2000;
const MAX_STACK_LENGTH = 4000;
const BUGS = [TypeError, ReferenceError, RangeError, SyntaxError, URIError, EvalError];

const redaction = new Redaction();
const storedErrors = new WeakMap<object, RunError>();

/** A mistake in the use of `workflow`. It pauses the run, and no `catch` sees it. */
export class Misuse extends TypeError {
  constructor(
    message: string,
    readonly step?: string,
  ) {
    super(message);
  }
}

export function cancellation(): RunCancelled {
  return Object.assign(new Error('The run was cancelled.'), { name: 'RunCancelled' as const });
}

export function stepError(step: string, stored: RunError): StepError {
  const { message, type: errorName = 'Error', status } = stored;
  const error = Object.assign(new Error(message), { name: 'StepError' as const, step, errorName, status });
  storedErrors.set(error, { ...stored, step });
  return error;
}

/** Whether the language or Node has raised it. Nobody throws such an error to say that a run has failed. */
export function isBug(error: unknown): boolean {
  if (error instanceof AggregateError) return error.errors.some(isBug);
  const { code, syscall } = Object(error);
  return BUGS.some((type) => error instanceof type) || /^(ERR_|MODULE_NOT_FOUND$)/.test(code) || syscall !== undefined;
}

/** It is stored and shown, so its credentials are redacted. */
export function toRunError(error: unknown): RunError {
  const stored = storedErrors.get(error as object);
  if (stored) return stored;
  const { name, message, stack, status, statusCode } = Object(error);
  const shown = (text: string, length: number): string => redaction.ofText(text).slice(0, length);
  const text = [message, error].find((part) => typeof part === 'string') ?? inspect(error);
  // The name of a class that extends Error is still "Error".
  const type = name === 'Error' ? (error as Error).constructor?.name || name : name;
  return {
    type: typeof type === 'string' ? type.slice(0, 100) : undefined,
    message: shown(text, MAX_MESSAGE_LENGTH),
    stack: typeof stack === 'string' ? shown(stack, MAX_STACK_LENGTH) : undefined,
    step: error instanceof Misuse ? error.step : undefined,
    status: [status, statusCode].find(Number.isInteger),
  };
}
