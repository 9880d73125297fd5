import type { Target } from './find';
import type { RestartOptions } from './options';
import { Scope, timeoutOf } from './scope';
import { denialOf } from '../cluster/denial';
import { RunnerError } from '../errors';
import type { LiveObject } from '../kube/object';
import { waitAmong } from '../readiness/wait';

/**
 * Waits until a function that has just been changed is ready.
 * @param done What has happened whatever comes of the wait, as a sentence.
 */
export async function awaitRollout(
  { api, report }: Scope,
  { name, address }: Target,
  live: LiveObject,
  options: RestartOptions,
  done: string,
): Promise<void> {
  if (options.wait === false) return;
  try {
    const waiter = { api, report, timeoutMs: timeoutOf(options) };
    await waitAmong(waiter, { fieldSelector: `metadata.name=${name}` }, [{ address, live }]);
  } catch (error) {
    if (!(error instanceof RunnerError)) throw error;
    throw new RunnerError(error.code, `${done} ${denialOf(error) ?? error.message}`);
  }
}
