import type { Json, RunCounts, RunError, RunHead, RunStatus, StoredRun } from './workflow';

const WORKFLOW_PATH = '/cdk8s-fn/Workflow/';

/** The path of a workflow's address, on its `port`. A CloudEvent that is posted there starts a run, and gets 202. */
export function workflowPath(name: string): string {
  return `${WORKFLOW_PATH}${name}`;
}

/** The longest that one `get` waits. */
export const MAX_GET_WAIT_MS = 20_000;

export interface RunState {
  readonly id: string;
  readonly status: RunStatus;
  readonly result?: Json;
  readonly error?: RunError;
}

/**
 * What `context.workflow` calls: a POST of the `request` as JSON, to the workflow's address and then the key. Each gives 200,
 * or an error with `{ error }`, and is safe to send again. Signalling or cancelling an unknown run gives 404, and signalling
 * an ended one 409.
 */
export interface RunApi {
  /** To send it again safely, choose the `id`. */
  '/start': { request: { id?: string; data?: Json }; answer: { id: string; isNew: boolean } };
  /** A run takes one signal for each `key`. */
  '/signal': { request: { id: string; name: string; data?: Json; key?: string }; answer: object };
  /** It answers once the run has ended or is paused, or after `waitMs`. An unknown run gives no `run`. */
  '/get': { request: { id: string; waitMs?: number }; answer: { run?: RunState } };
  '/cancel': { request: { id: string }; answer: { status: RunStatus } };
}

export interface WorkflowState {
  readonly name: string;
  /** False for one that has left the app, and still has runs. */
  readonly isDeclared: boolean;
  /** Not set if no dispatcher has led it yet. */
  readonly counts?: RunCounts;
  /** The names of its queues. They are no triggers. */
  readonly queues: readonly string[];
}

interface OfRun {
  readonly workflow: string;
  readonly id: string;
}

export interface RunSelection {
  readonly workflow: string;
  readonly statuses?: readonly RunStatus[];
  /** The `next` of the page before. A page may be empty, and the last has no `next`. Pages have no order, and may repeat a run. */
  readonly after?: string;
}

/** The part of `AdminApi` that is about runs. */
export interface RunAdminApi {
  '/runs/list': { request: RunSelection; answer: { runs: RunHead[]; next?: string } };
  '/runs/show': { request: OfRun; answer: { run: StoredRun } };
  '/runs/start': { request: { workflow: string; id?: string; data?: Json }; answer: { id: string; isNew: boolean } };
  '/runs/signal': { request: OfRun & { name: string; data?: Json }; answer: object };
  /** With `force` it ends at once, and runs no code. */
  '/runs/cancel': { request: OfRun & { force?: boolean }; answer: { status: RunStatus } };
  /** Resumes a paused run, or one that a step has failed and that has undone nothing. */
  '/runs/retry': { request: OfRun; answer: { status: RunStatus } };
  '/runs/export': { request: RunSelection; answer: { runs: StoredRun[]; next?: string } };
  /** Only for a workflow that has left the app. */
  '/runs/purge': { request: { workflow: string }; answer: { count: number } };
  /** A run whose id is taken is left out, and not counted. */
  '/runs/import': { request: { workflow: string; runs: readonly StoredRun[] }; answer: { count: number } };
}
