// How steps, sleeps, waits and calls begin, end and are tried again. Nothing here waits or stores.
import { mistakeIn, noRoomFor, tooLarge } from './limits';
import { dueOf, type Operation, type Run } from './run';
import {
  DEFAULT_RETRIES,
  type Json,
  MAX_BACKOFF_SECONDS,
  MAX_NAME_LENGTH,
  type OperationKind,
  type RunError,
  type WorkflowConfig,
} from '../../contract/workflow';
import type { Operation as Reported, Report, RetryOptions } from '../../contract/workflow-turn';
import { derivedId } from '../../runtime/shared/ids';

/** How one try of a step or a call has ended. */
export interface TryResult extends RetryOptions {
  readonly ms?: number;
  readonly value?: Json;
  /** Stands for a value that is too large. */
  readonly valueBytes?: number;
  readonly error?: RunError;
}

const CHILD_SUFFIX_LENGTH = 8;

/** Takes what a turn has done and asks for. It passes over what it has taken before, as a report may come twice. */
export function takeReport(run: Run, { cursor, operations }: Report, config: WorkflowConfig, now: number): void {
  const isBeforeCancel = run.cancelIndex !== undefined && cursor <= run.cancelIndex;
  for (const reported of operations) {
    const { name, kind } = reported;
    const known = run.operations.get(name);
    if ('attempt' in reported) {
      const isExpected = known ? known.last.type === 'again' && known.attempt === reported.attempt : true;
      if (!isExpected) continue;
      const mistake = mistakeIn(reported, config);
      const retries = isBeforeCancel && kind === 'step' ? 0 : reported.retries;
      if (mistake !== undefined) holdUp(run, reported, { message: mistake }, now);
      else endTry(run, reported, { ...reported, retries }, now);
    } else if (known === undefined && !isBeforeCancel && run.head.status !== 'paused') {
      const problem = mistakeIn(reported, config) ?? begin(run, reported, config, now);
      if (problem !== undefined) pause(run, { message: problem, step: name }, now);
    }
  }
}

/** Ends the sleeps and waits, and begins the tries, that are due. */
export function fireTimers(run: Run, now: number): void {
  if (run.hasEnded || run.head.status === 'paused') return;
  const due = [...run.open].filter((operation) => dueOf(operation)! <= now).sort((a, b) => dueOf(a)! - dueOf(b)!);
  for (const operation of due) {
    const { name, kind, last } = operation;
    if (last.type === 'tried') tryAgain(run, operation, operation.attempt + 1, now);
    else run.add({ type: 'done', name, kind }, now);
  }
}

export function tryAgain(run: Run, { name, kind, child }: Operation, attempt: number, now: number): void {
  run.add({ type: 'again', name, kind, attempt, child: child && childIdOf(run, name) }, now);
}

interface Try {
  readonly name: string;
  readonly kind: OperationKind;
  readonly attempt: number;
}

export function endTry(run: Run, tried: Try, result: TryResult, now: number): void {
  const { name, kind, attempt } = tried;
  const { ms, value, valueBytes, error, retries = DEFAULT_RETRIES, backoffSeconds = 1 } = result;
  const pauseSeconds = Math.min(backoffSeconds * 2 ** (attempt - 1), Math.max(backoffSeconds, MAX_BACKOFF_SECONDS));
  const of = { name, kind, attempt, ms };
  const entry =
    error === undefined
      ? ({ type: 'done', ...of, value } as const)
      : attempt > retries
        ? ({ type: 'failed', ...of, error } as const)
        : ({ type: 'tried', ...of, error, due: Math.ceil(now + pauseSeconds * 1000) } as const);
  const bytes = valueBytes ?? Buffer.byteLength(value ?? '');
  const problem = tooLarge(`The result of "${name}"`, bytes) ?? noRoomFor(run, entry);
  if (problem === undefined) run.add(entry, now);
  else holdUp(run, of, { message: problem }, now);
}

export function pause(run: Run, error: RunError, now: number): void {
  if (run.head.status === 'paused') return;
  run.add({ type: 'paused', error }, now);
  Object.assign(run.head, { status: 'paused', error: withoutStack(error), setbacks: undefined });
}

export function withoutStack({ stack, ...error }: RunError): RunError {
  return error;
}

/** The newest, as an older one may be the loser of a race, which nothing awaits any more. */
export function waitFor(run: Run, signal: string): Operation | undefined {
  return [...run.open].findLast(({ asked }) => asked?.signal === signal);
}

/** Only `runs retry` leads to another try. */
function holdUp(run: Run, { name, kind, attempt }: Try, error: RunError, now: number): void {
  run.add({ type: 'tried', name, kind, attempt, error }, now);
  pause(run, { ...error, step: name }, now);
}

/** Gives the problem if the run has no room for it. */
function begin(
  run: Run,
  asked: Exclude<Reported, { attempt: number }>,
  { invokes }: WorkflowConfig,
  now: number,
): string | undefined {
  const { name, kind } = asked;
  const after = (seconds: number | undefined): number | undefined =>
    seconds === undefined ? undefined : Math.ceil(now + seconds * 1000);
  let details;
  if (asked.kind === 'invoke') {
    const { alias, data, retries, backoffSeconds } = asked;
    const callee = invokes![alias];
    const child = 'workflow' in callee ? childIdOf(run, name) : undefined;
    details = { alias, callee, child, data, retries, backoffSeconds };
  } else {
    details =
      asked.kind === 'sleep'
        ? { due: after(asked.seconds) }
        : { signal: asked.signal, due: after(asked.timeoutSeconds) };
  }
  const entry = { type: 'asked', name, kind, ...details } as const;
  const problem = noRoomFor(run, entry);
  if (problem !== undefined) return problem;
  run.add(entry, now);
  if (asked.kind !== 'signal') return undefined;
  for (const index of run.untakenSignals) {
    if ((run.entries[index] as { name: string }).name !== asked.signal) continue;
    run.add({ type: 'done', name, kind, signal: index }, now);
    break;
  }
  return undefined;
}

/** It shows whose child it is, and no other run has it. */
function childIdOf({ head, entries }: Run, name: string): string {
  const suffix = derivedId([head.uid, name, entries.length]).slice(0, CHILD_SUFFIX_LENGTH);
  const start = Buffer.from(`${head.id}/${name}`.slice(0, MAX_NAME_LENGTH - CHILD_SUFFIX_LENGTH - 1)).toString();
  return `${start.replace(/\p{Cc}/gu, ' ')}-${suffix}`;
}
