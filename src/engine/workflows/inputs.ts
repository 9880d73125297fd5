// What reaches a run from outside its turns. Each is checked first, and changes nothing until it is applied.
import { noRoomFor } from './limits';
import { endTry, tryAgain, type TryResult, waitFor } from './operations';
import { dueOf, type Operation, type Run } from './run';
import type { EndStatus, Json, RunError } from '../../contract/workflow';
import { Refusal } from '../../runtime/shared/refusal';

/** Nothing stands for one that is a repeat, or that comes too late. */
export interface Input {
  /** Whether the run has something to do afterwards. */
  readonly wakes: boolean;
  apply(now: number): void;
}

/** One try of a call: the id of its child run, or else the place of the entry that began it. */
export interface CallRef {
  readonly uid: string;
  readonly name: string;
  readonly call: string | number;
}

export function signal(run: Run, name: string, data: Json | undefined, key: string): Input | undefined {
  if (run.signalKeys.has(key)) return undefined;
  if (run.hasEnded) throw new Refusal(409, `The run "${run.head.id}" has ended: it is ${run.head.status}.`);
  const entry = { type: 'signal', name, data, key } as const;
  const problem = noRoomFor(run, entry);
  if (problem !== undefined) throw new Refusal(413, `The signal ${problem}`);
  const wait = waitFor(run, name);
  return {
    wakes: wait !== undefined && run.head.status !== 'paused',
    apply(now) {
      run.add(entry, now);
      const isInTime = wait !== undefined && !(dueOf(wait)! < now);
      if (isInTime) run.add({ type: 'done', name: wait.name, kind: wait.kind, signal: run.entries.length - 1 }, now);
    },
  };
}

/** @param force Ends it at once, with no undo. */
export function cancel(run: Run, force: boolean): Input | undefined {
  if (run.hasEnded) return undefined;
  if (force) return { wakes: true, apply: (now) => end(run, 'cancelled', {}, now) };
  if (run.cancelIndex !== undefined) return undefined;
  return {
    wakes: true,
    apply(now) {
      run.add({ type: 'cancel' }, now);
      resume(run);
    },
  };
}

export function retry(run: Run): Input | undefined {
  const { id, status, error } = run.head;
  if (status === 'running' || status === 'waiting') return undefined;
  const failed = run.operations.get(error?.step ?? '');
  if (status !== 'paused') {
    if (status !== 'failed' || failed?.last.type !== 'failed') {
      const why = status === 'failed' ? 'its own code has ended it, and would again' : `it is ${status}`;
      throw new Refusal(409, `The run "${id}" cannot be retried, as ${why}. Start another.`);
    }
    if (run.undos > 0) {
      throw new Refusal(409, `The run "${id}" has undone its steps, so it cannot go on. Start another.`);
    }
  }
  const isStuck = (operation: Operation): boolean => {
    const { kind, last } = operation;
    if (last.type === 'failed') return kind === 'undo' || (status === 'failed' && operation === failed);
    if (!run.open.has(operation)) return false;
    // A run that ends lets go of its calls.
    return last.type === 'tried' ? last.due === undefined : status === 'failed' && kind === 'invoke';
  };
  return {
    wakes: true,
    apply(now) {
      const stuck = [...run.operations.values()].filter(isStuck);
      run.add({ type: 'retry' }, now);
      for (const operation of stuck) tryAgain(run, operation, 1, now);
      resume(run);
    },
  };
}

/** The operation that still waits for this try of a call. */
export function waitingFor(run: Run, { uid, name, call }: CallRef): Operation | undefined {
  const operation = run.operations.get(name);
  if (run.head.uid !== uid || run.hasEnded || operation === undefined || !run.open.has(operation)) return undefined;
  return operation.last.type !== 'tried' && call === (operation.child ?? operation.index) ? operation : undefined;
}

export function settleCall(run: Run, ref: CallRef, result: TryResult): Input | undefined {
  const operation = waitingFor(run, ref);
  if (operation === undefined) return undefined;
  // A child has had its own retries.
  const { retries = operation.child ? 0 : undefined, backoffSeconds } = operation.asked!;
  return {
    wakes: run.head.status !== 'paused',
    apply: (now) => endTry(run, operation, { retries, backoffSeconds, ...result }, now),
  };
}

export function end(run: Run, status: EndStatus, outcome: { result?: Json; error?: RunError }, now: number): void {
  run.add({ type: 'end', status, ...outcome }, now);
  const error = outcome.error && { ...outcome.error, stack: undefined };
  Object.assign(run.head, { status, error, turn: undefined, setbacks: undefined });
}

/** A turn that was open when the run paused may lack an operation, which only a replay asks for again. */
function resume({ head }: Run): void {
  if (head.status === 'paused' && head.turn !== undefined) Object.assign(head, { turn: undefined, isInDoubt: true });
  Object.assign(head, { status: 'running', error: undefined, setbacks: undefined });
}
