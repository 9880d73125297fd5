import { rollOut } from '../apply/rollout';
import type { Cluster } from '../cluster/connect';
import type { ApplyOptions } from '../options';
import { inSession } from '../session';
import type { Outcome } from '../types';

/** Makes a release equal to the manifests: validates, writes, waits and prunes. If that fails, it rolls back and throws. */
export function apply(cluster: Cluster, options: ApplyOptions): Promise<Outcome> {
  const { confirm, commit, rollback = true } = options;
  return inSession(cluster, options, (session) => {
    return rollOut(session, { request: options, confirm, provenance: { commit }, undoOnFailure: rollback });
  });
}
