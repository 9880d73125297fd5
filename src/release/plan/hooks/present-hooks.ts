import { HookRun, objectOf } from '../change-set';
import { helmMarkOf, reasonToSkip } from './hook-marks';
import { isConfiguration } from '../../../contract/kinds';
import { Annotation } from '../../../contract/labels';
import { isOfOpener } from '../../../contract/rollout-gate';
import { refOf } from '../../../kube/objects/object';
import type { Manifest } from '../../../kube/types';
import type { Plan, PlannedHook, SkippedObject } from '../../types';
import { fieldChangesOf } from '../display/field-changes';

/** Adds to a plan what runs, which counts as a change, and what is not applied. */
export function withHooks(plan: Plan, runs: readonly HookRun[], skipped: readonly SkippedObject[]): Plan {
  return {
    ...plan,
    ...(runs.length > 0 && { hasChanges: true, hooks: runs.map(presentRun) }),
    ...(skipped.length > 0 && { skipped }),
  };
}

export function skippedAmong(manifests: readonly Manifest[]): SkippedObject[] {
  return manifests.flatMap(({ object }) => {
    const reason = reasonToSkip(object);
    return reason === undefined || isOfOpener(object) ? [] : { object: refOf(object), reason };
  });
}

function presentRun({ step, phase, needs }: HookRun): PlannedHook {
  const fields = helmMarkOf(objectOf(step)) ? fieldChangesOf(step, undefined) : [];
  return {
    object: refOf(objectOf(step)),
    phase,
    needs: needs
      .map(objectOf)
      .filter((object) => !isConfiguration(object))
      .map(refOf),
    fields: fields.filter(({ path }) => !path.includes(Annotation.REVISION)),
  };
}
