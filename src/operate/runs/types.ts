import type { RunCheck, RunCounts, RunError, RunStatus } from '../../contract/workflow';
import type { Manifest } from '../../kube/types';
import type { RunMark, RunOverview, RunStep, RunTimeline, RunTry } from '../../rules/run-timeline';
import type { ChangeOptions, NamespaceOptions } from '../options';
import type { ChangeResult } from '../types';

export type { RunCounts, RunError, RunMark, RunStatus, RunStep, RunTry };

/** Where an operation looks for runs. */
export interface RunsOptions extends NamespaceOptions {
  /** The address of a local `dev`, to ask in place of a cluster. */
  readonly url?: string;
}

/** Options for `listRuns`. */
export interface ListRunsOptions extends RunsOptions {
  /**
   * The workflow's name.
   *
   * @default - all
   */
  readonly workflow?: string;
  /**
   * Only the runs with one of these.
   *
   * @default - all
   */
  readonly statuses?: readonly RunStatus[];
  /**
   * The most runs to return, starting with the newest.
   *
   * @default 50
   */
  readonly limit?: number;
}

/** Names one run. */
export interface RunOptions extends RunsOptions {
  readonly workflow: string;
  readonly id: string;
}

/** Options for `startRun`. */
export interface StartRunOptions extends RunsOptions {
  readonly workflow: string;
  /**
   * An id starts once.
   *
   * @default - a random one
   */
  readonly id?: string;
  /** The `event.data` of the run, as JSON text. */
  readonly dataJson?: string;
}

/** Options for `signalRun`. */
export interface SignalRunOptions extends RunOptions {
  readonly name: string;
  /** What `waitFor` gives, as JSON text. */
  readonly dataJson?: string;
}

/** Options for `cancelRun`. */
export interface CancelRunOptions extends RunOptions, ChangeOptions {
  /** Ends the run at once, so that no `undo` runs. It is for a run whose code cannot go on. */
  readonly force?: boolean;
}

/** Options for `purgeRuns`. */
export interface PurgeRunsOptions extends RunsOptions, ChangeOptions {
  /** One that has left the app. */
  readonly workflow: string;
}

/** Options for `checkRuns`. */
export interface CheckRunsOptions extends RunsOptions {
  /** The app with the new code. */
  readonly manifests: readonly Manifest[];
  /**
   * The workflow's name.
   *
   * @default - all that the manifests have
   */
  readonly workflow?: string;
  /** Stand in for Secrets and ConfigMaps, by `OBJECT.KEY`. Any other gets a placeholder, as no step runs. */
  readonly values?: Readonly<Record<string, string>>;
}

interface OfWorkflow {
  readonly workflow: string;
  /** Not set under `dev`. */
  readonly namespace?: string;
}

/** One run, as `listRuns` returns it. */
export interface RunSummary extends OfWorkflow, RunOverview {}

/** One run with its steps, as `getRun` returns it. */
export interface Run extends OfWorkflow, RunTimeline {}

/** What new code would do to the open runs of one workflow. */
export interface WorkflowCheck extends OfWorkflow, RunCheck {}

/** The result of `cancelRun` and `retryRun`. */
export interface RunChange {
  readonly status: ChangeResult['status'];
  /** That of the run afterwards. A cancelled run goes on until its `undo`s have run. */
  readonly runStatus: RunStatus;
}
