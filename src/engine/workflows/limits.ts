// What the engine refuses of a run. Each message names the step, the cause and the fix.
import { bytesOf, type Run } from './run';
import {
  type Happening,
  type Json,
  MAX_NAME_LENGTH,
  MAX_OPERATIONS,
  MAX_RUN_BYTES,
  MAX_VALUE_BYTES,
  MAX_WAIT_SECONDS,
  type WorkflowConfig,
} from '../../contract/workflow';
import type { Operation } from '../../contract/workflow-turn';
import { Refusal } from '../../runtime/shared/refusal';

const MAX_RETRIES = 1000;
const USE_CHILDREN = 'Split the work among child workflows';

/** What is wrong with an operation that the code has asked for. */
export function mistakeIn(operation: Operation, { invokes = {} }: WorkflowConfig): string | undefined {
  const outside = (option: string, value: number | undefined, max: number): string | undefined =>
    value === undefined || (value >= 0 && value <= max)
      ? undefined
      : `\`${option}\` of "${operation.name}" is ${value}, but must be from 0 to ${max}.`;
  if (operation.kind === 'sleep') return outside('seconds', operation.seconds, MAX_WAIT_SECONDS);
  if (operation.kind === 'signal') return outside('timeoutSeconds', operation.timeoutSeconds, MAX_WAIT_SECONDS);
  const retrying =
    outside('retries', operation.retries, MAX_RETRIES) ??
    outside('backoffSeconds', operation.backoffSeconds, MAX_WAIT_SECONDS);
  if (retrying !== undefined || operation.kind !== 'invoke') return retrying;
  const { name, alias, data = '' } = operation;
  if (Object.hasOwn(invokes, alias)) return tooLarge(`The data of "${name}"`, Buffer.byteLength(data));
  const known = Object.keys(invokes).join(', ') || 'none';
  return `"${name}" invokes "${alias}", which the workflow was not granted. Add a grantInvoke(). Its aliases: ${known}.`;
}

export function tooLarge(what: string, bytes: number): string | undefined {
  if (bytes <= MAX_VALUE_BYTES) return undefined;
  return `${what} has ${bytes} bytes, and the limit is ${MAX_VALUE_BYTES}. Store it elsewhere, and pass a reference.`;
}

/** Why a run cannot take another entry. Undos and the end always fit, so that a full run can be cancelled. */
export function noRoomFor(run: Run, entry: Happening & { readonly name: string }): string | undefined {
  const { name } = entry;
  const kind = 'kind' in entry ? entry.kind : undefined;
  if (kind === 'undo') return undefined;
  if (kind !== undefined && !run.operations.has(name) && run.operations.size - run.undos >= MAX_OPERATIONS) {
    return `"${name}" is past the ${MAX_OPERATIONS} steps that a run may have. ${USE_CHILDREN}.`;
  }
  if (run.bytes + bytesOf(entry) <= MAX_RUN_BYTES) return undefined;
  return `"${name}" takes the run past its ${MAX_RUN_BYTES} bytes. ${USE_CHILDREN}, or pass references to large values.`;
}

export function isName(text: unknown): text is string {
  return typeof text === 'string' && text !== '' && text.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(text);
}

export function checkName(what: string, text: unknown): string {
  if (isName(text)) return text;
  throw new Refusal(400, `${what} must be text of 1 to ${MAX_NAME_LENGTH} characters, with no control character.`);
}

export function checkData(what: string, data: unknown): Json | undefined {
  if (data === undefined) return undefined;
  if (typeof data !== 'string' || !isJson(data)) throw new Refusal(400, `${what} must be JSON, given as a string.`);
  const problem = tooLarge(what, Buffer.byteLength(data));
  if (problem !== undefined) throw new Refusal(413, problem);
  return data;
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}
