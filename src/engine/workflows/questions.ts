import type { Closing } from './endings';
import type { CallRef } from './inputs';
import type { TryResult } from './operations';
import type { Json, Parent, RunEvent, RunHead, RunStatus, StoredRun } from '../../contract/workflow';
import type { RunSelection, RunState } from '../../contract/workflow-api';
import type { Receipt, Report } from '../../contract/workflow-turn';
import type { Admission } from '../ports';

export interface Start {
  readonly id: string;
  readonly event: RunEvent;
  /** If set, an event that only shares its id with an earlier one gets a run of its own. */
  readonly identity?: string;
  readonly parent?: Parent;
  readonly admission: Admission;
}

type Page = Omit<RunSelection, 'workflow'>;

/** What any engine may ask of the one that writes a workflow's runs. Each is safe to ask twice. */
export interface Questions {
  start: { request: Start; answer: { id: string; isNew: boolean } };
  signal: { request: { id: string; name: string; data?: Json; key: string }; answer: object };
  cancel: { request: { id: string; force?: boolean }; answer: { status: RunStatus } };
  retry: { request: { id: string }; answer: { status: RunStatus } };
  get: { request: { id: string; waitMs?: number }; answer: { run?: RunState } };
  show: { request: { id: string }; answer: { run: StoredRun } };
  list: { request: Page; answer: { runs: RunHead[]; next?: string } };
  export: { request: Page; answer: { runs: StoredRun[]; next?: string } };
  import: { request: { runs: readonly StoredRun[] }; answer: { count: number } };
  report: { request: { reports: readonly Report[]; isLeaving: boolean }; answer: { receipts: Receipt[] } };
  close: { request: Closing & { token: string }; answer: object };
  isAwaited: { request: CallRef & { id: string }; answer: { isAwaited: boolean } };
  settle: { request: CallRef & { id: string; result: TryResult }; answer: object };
}

export type Answerers = {
  readonly [Topic in keyof Questions]: (request: Questions[Topic]['request']) => Promise<Questions[Topic]['answer']>;
};

/** Rejects with a `Refusal`. */
export type Ask = <Topic extends keyof Questions>(
  workflow: string,
  topic: Topic,
  request: Questions[Topic]['request'],
) => Promise<Questions[Topic]['answer']>;
