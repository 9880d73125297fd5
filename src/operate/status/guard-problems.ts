import type { Api } from '../../kube/client/api';
import { mapConcurrently } from '../../kube/concurrency';
import type { LiveObject } from '../../kube/objects/object';
import { KeyProblems, readKeyProblems } from '../../kube/readiness/route-keys';
import { Named, fullName } from '../../topology';
import { runtimeConfigOf } from '../runtime-config';

/** Says why the guard of an HTTP trigger refuses callers who have a key. */
export type GuardProblems = (trigger: Named) => string[];

/** Reads each Secret that guards a route of these workloads, once. */
export async function findGuardProblems(api: Api, workloads: readonly LiveObject[]): Promise<GuardProblems> {
  const secretOfTrigger = new Map<string, string>();
  const secrets = new Map<string, Required<Named>>();
  for (const workload of workloads) {
    const namespace = workload.metadata.namespace!;
    for (const { trigger, auth } of runtimeConfigOf(workload)?.routes ?? []) {
      if (!auth || auth.kind === 'jwt') continue;
      const secret = { name: auth.secret, namespace };
      secrets.set(fullName(secret), secret);
      secretOfTrigger.set(fullName({ name: trigger, namespace }), fullName(secret));
    }
  }
  const problems = new Map<string | undefined, KeyProblems>(
    await mapConcurrently(
      [...secrets],
      async ([key, { name, namespace }]) => [key, await readKeyProblems(api, namespace, name)] as const,
    ),
  );
  return (trigger) => {
    const { lack, short } = problems.get(secretOfTrigger.get(fullName(trigger))) ?? {};
    return lack ? [`It answers 503, because ${lack}`] : short ? [short] : [];
  };
}
