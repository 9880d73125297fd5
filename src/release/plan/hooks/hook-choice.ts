import type { RolloutPhase } from '../../../contract/rollout';
import type { ReleaseRecord } from '../../store/release-record';
import type { SkippedObject } from '../../types';
import type { Desired, Step } from '../change-set';

/** A hook that this apply runs. */
export interface DueHook {
  readonly desired: Desired;
  readonly phase: RolloutPhase;
}

export interface Occasion {
  readonly record: ReleaseRecord;
  readonly steps: readonly Step[];
  readonly hooks: readonly Desired[];
  /** Whether the apply changes anything, or finishes what another began. */
  readonly makesRevision: boolean;
  /** Whether it returns to manifests that were applied before. */
  readonly restores: boolean;
}

export interface HookChoice {
  readonly due: readonly DueHook[];
  /** Those that a reader of the plan would expect to run, and why they do not. */
  readonly skipped: readonly SkippedObject[];
}
