import { helmHooksOn } from './helm-hooks';
import type { DueHook, HookChoice, Occasion } from './hook-choice';
import { rolloutMarkOf } from './hook-marks';
import { refOf } from '../../../kube/objects/object';
import type { ReleaseContext } from '../../context';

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
