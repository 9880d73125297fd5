import type { Cluster } from '../cluster/connect';
import type { ReleaseOptions } from '../options';
import { loadExisting } from '../record/release-record';
import { inSession } from '../session';
import type { Revision } from '../types';

/** The revisions that are kept, oldest first: the last ten, and always the last good one. */
export function history(cluster: Cluster, options: ReleaseOptions): Promise<Revision[]> {
  return inSession(cluster, options, async (session) => {
    const { revisions } = await loadExisting(session);
    return revisions.map(({ manifests, digest, ...revision }) => revision);
  });
}
