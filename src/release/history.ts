import { inRelease } from './context';
import type { ReleaseOptions } from './options';
import { loadExisting } from './store/release-record';
import type { Revision } from './types';
import type { Cluster } from '../kube/client/connect';

/** Lists a release's revisions, oldest first. The last ten are kept, and always the last good one. */
export function history(cluster: Cluster, options: ReleaseOptions): Promise<Revision[]> {
  return inRelease(cluster, options, async (context) => {
    const { revisions } = await loadExisting(context);
    return revisions.map(({ manifests, digest, origin, ...revision }) => revision);
  });
}
