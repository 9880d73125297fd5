// What follows from the way in which a turn has ended.
import { end } from './inputs';
import { pause, withoutStack } from './operations';
import type { Run } from './run';
import type { RunError } from '../../contract/workflow';
import type { TurnEnding } from '../../contract/workflow-turn';

/** `broken` is a turn that gave no answer. `isFinal` says that no later one would. */
export type Ending = TurnEnding | { readonly outcome: 'broken'; readonly reason: string; readonly isFinal?: boolean };

export interface Closing {
  readonly ending: Ending;
  /** How many entries the run had when the turn began. */
  readonly from: number;
  /** Whether old and new code cannot both be running. */
  readonly isLocal?: boolean;
}

/** For so long a turn that goes wrong is tried again, as during a rollout the next may reach other code. */
const PATIENCE_MS = { mismatch: 180_000, outdated: 600_000, broken: 180_000, yielded: 600_000 };
const FIRST_PAUSE_MS = 200;
const MAX_PAUSE_MS = 30_000;

export function closeTurn(run: Run, { ending, from, isLocal }: Closing, now: number): void {
  const { head, quietAt } = run;
  const isClean = ending.outcome !== 'broken' && (ending.outcome !== 'yielded' || run.entries.length > from);
  head.turn = run.quietAt = undefined;
  if (head.status === 'paused') return;
  if (!isClean) head.isInDoubt = true;
  if (run.entries.length > from) head.setbacks = head.error = undefined;

  switch (ending.outcome) {
    case 'returned':
      return end(run, 'succeeded', { result: ending.result }, now);
    case 'threw':
      return run.cancelIndex === undefined
        ? end(run, 'failed', { error: ending.error }, now)
        : end(run, 'cancelled', {}, now);
    case 'bug':
      return pause(run, ending.error, now);
    case 'waiting':
      Object.assign(head, { seen: quietAt ?? head.seen, isInDoubt: undefined, setbacks: undefined, error: undefined });
      // What has come since the turn last looked needs another.
      if (quietAt !== undefined && run.lastNewsIndex < quietAt) head.status = 'waiting';
      return;
    case 'yielded':
      if (isClean) return void (head.seen = run.entries.length);
  }
  const isFinal = ending.outcome === 'broken' ? ending.isFinal : isLocal && ending.outcome !== 'yielded';
  setBack(run, problemOf(ending)!, isFinal ? 0 : PATIENCE_MS[ending.outcome], now);
}

/** Why a turn that ended so would pause its run, if it kept doing that. */
export function problemOf(ending: Ending): RunError | undefined {
  switch (ending.outcome) {
    case 'bug':
      return ending.error;
    case 'mismatch':
      return { message: describeMismatch(ending.stored, ending.asked), step: ending.stored };
    case 'outdated':
      return {
        message: `The run was started by a later \`version\` than the code's ${ending.version}. Deploy that again.`,
      };
    case 'broken':
      return { message: `The workflow's pod gave no answer: ${ending.reason}` };
    case 'yielded':
      return { message: "The workflow's pod cannot report to its dispatcher. Its log has the cause." };
    default:
      return undefined;
  }
}

function describeMismatch(stored: string, asked: string | undefined): string {
  const fix = 'Keep what old runs have done, behind a test of `workflow.version`. Put whatever varies into a step.';
  if (asked === stored) {
    return `The run has stored "${stored}" as another kind of step than the code now asks for. ${fix}`;
  }
  return `The run has stored "${stored}", but the code ${asked === undefined ? 'goes on, returns or throws without it' : `asks for "${asked}" instead`}. ${fix}`;
}

function setBack(run: Run, error: RunError, patienceMs: number, now: number): void {
  const { count = 0, since = now } = run.head.setbacks ?? {};
  if (now - since >= patienceMs) return pause(run, error, now);
  run.head.setbacks = { count: count + 1, since, due: now + Math.min(FIRST_PAUSE_MS * 2 ** count, MAX_PAUSE_MS) };
  // One is usual in a rollout.
  if (count > 0) run.head.error = withoutStack(error);
}
