import type { DeleteOptions } from '../../kube/client/api';
import { ApiError } from '../../kube/client/api-error';
import { mapConcurrently, sleep } from '../../kube/concurrency';
import { progressOf } from '../../kube/context';
import { RunnerError, errorOf } from '../../kube/errors';
import { inStages } from '../../kube/objects/kinds';
import { LiveObject, describe } from '../../kube/objects/object';
import { ReleaseContext } from '../context';
import type { Located } from '../plan/change-set';
import { keepMarkOf } from '../plan/stale';
import { setOf } from '../store/membership';

const MAX_POLL_MS = 1000;

/**
 * Deletes objects by UID, in the reverse order of writing. Each stage is gone before the next goes,
 * so that a custom resource's finalizer still has its controller.
 */
export async function deleteAll<T extends Located>(
  context: ReleaseContext,
  objects: readonly T[],
  onDeleted: (object: T) => void,
): Promise<void> {
  const advance = progressOf(context, 'delete', objects.length);
  for (const stage of inStages(objects, ({ live }) => live).reverse()) {
    const lingering = await mapConcurrently(stage, async (object) => {
      const lingers = await deleteOne(context, object);
      onDeleted(object);
      advance();
      return lingers ? [object] : [];
    });
    if (context.wait) await untilGone(context, lingering.flat());
  }
}

/** Finds out before the first write whether the server would refuse a deletion. */
export async function rehearseDeletions(context: ReleaseContext, objects: readonly Located[]): Promise<void> {
  await mapConcurrently(objects, (object) => deleteOne(context, object, { dryRun: true }));
}

/** Deletes an object, unless since the plan it has been recreated, adopted or marked to be kept. Returns whether it lingers. */
export async function deleteOne(
  { api, report }: ReleaseContext,
  { address, live }: Located,
  options: DeleteOptions = {},
): Promise<boolean> {
  const { uid, resourceVersion } = live.metadata;
  try {
    const deletion = await api.delete(address, { uid, resourceVersion }, options);
    if (deletion !== 'changed') return deletion === 'lingering';
    const current = await api.get(address);
    if (current?.metadata.uid !== uid) return false;
    if (setOf(current) === setOf(live) && keepMarkOf(current) === keepMarkOf(live)) {
      return (await api.delete(address, { uid }, options)) === 'lingering';
    }
    report({
      type: 'warning',
      message: `${describe(live)} is not deleted: it was adopted or marked to be kept after the plan.`,
    });
    return false;
  } catch (error) {
    throw error instanceof ApiError
      ? new RunnerError('cluster', `${describe(live)} cannot be deleted: ${error.message}`)
      : error;
  }
}

export async function untilGone({ api, timeoutMs }: ReleaseContext, objects: readonly Located[]): Promise<void> {
  const deadline = performance.now() + timeoutMs;
  let remaining = objects;
  for (let delayMs = 50; ; delayMs = Math.min(2 * delayMs, MAX_POLL_MS)) {
    remaining = (
      await mapConcurrently(
        remaining,
        async ({
          address,
          live: {
            metadata: { uid },
          },
        }) => {
          const live = await api.get(address);
          return live?.metadata.uid === uid ? [{ address, live }] : [];
        },
      )
    ).flat();
    if (remaining.length === 0) return;
    if (performance.now() >= deadline) {
      throw errorOf(
        'not-ready',
        remaining.map(({ live }) => stillThere(live, timeoutMs)),
      );
    }
    await sleep(delayMs, api.signal);
  }
}

function stillThere(live: LiveObject, timeoutMs: number): string {
  const { finalizers = [] } = live.metadata;
  const cause =
    finalizers.length > 0 ? ` It waits for the finalizers ${finalizers.join(', ')}; check their controllers.` : '';
  return `${describe(live)} was not gone after ${timeoutMs / 1000} s.${cause}`;
}
