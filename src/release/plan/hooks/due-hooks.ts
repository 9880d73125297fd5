import type { Desired, Step } from '../change-set';
import { helmHooksOn } from './helm-hooks';
import { rolloutMarkOf } from './hook-marks';
import type { RolloutPhase } from '../../../contract/rollout';
import { refOf } from '../../../kube/objects/object';
import type { ReleaseContext } from '../../context';
import type { ReleaseRecord } from '../../store/release-record';
import type { SkippedObject } from '../../types';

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

/** The hooks to run. Within a phase, Helm's come first by weight, and then the rollout jobs in their order. */
export async function dueHooks(context: ReleaseContext, occasion: Occasion): Promise<HookChoice> {
  if (!occasion.makesRevision) return { due: [], skipped: [] };
  const ofHelm = await helmHooksOn(context, occasion);
  const jobs = (occasion.restores ? [] : occasion.hooks)
    .flatMap((desired) => {
      const mark = rolloutMarkOf(desired.manifest.object);
      return mark ? { desired, phase: mark.phase, order: mark.order } : [];
    })
    .sort((a, b) => a.order - b.order);
  const isSkipped = ({ phase }: DueHook): boolean => phase === 'after' && !context.wait;
  const reason = 'it runs once the rollout is ready, and this apply does not wait for that';
  return {
    due: [...ofHelm.due, ...jobs.filter((job) => !isSkipped(job))],
    skipped: [
      ...ofHelm.skipped,
      ...jobs.filter(isSkipped).map(({ desired }) => ({ object: refOf(desired.manifest.object), reason })),
    ],
  };
}
