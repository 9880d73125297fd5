import { ApiError } from '../cluster/api-error';
import { at } from '../kube/object';
import type { Work } from '../plan/work';
import { Blobs } from '../record/blobs';
import type { StoredRevision } from '../record/format';
import { isGood } from '../record/release-record';
import type { Session } from '../session';

const MAX_RECORDED_ERROR = 200;

/** What a revision records beyond its manifests. */
export type Provenance = Pick<StoredRevision, 'commit' | 'rollbackTo' | 'canary'>;

export function needsRevision({ plan, record: { latest }, snapshotDigest }: Work): boolean {
  return plan.hasChanges || !latest || !isGood(latest) || latest.digest !== snapshotDigest;
}

/** Stores a plan's manifests, and returns the release's revisions with a new one for them. Needs the lock. */
export async function beginRevision(
  session: Session,
  work: Pick<Work, 'record' | 'snapshot' | 'snapshotDigest'>,
  provenance: Provenance,
): Promise<StoredRevision[]> {
  const [manifests, user] = await Promise.all([
    new Blobs(session.api, session.release).write(work.snapshot),
    whoAmI(session),
  ]);
  const { revisions, latest } = work.record;
  return [
    // We hold the lock, so whoever was applying is dead.
    ...revisions.map((revision): StoredRevision =>
      revision.status === 'applying' ? { ...revision, status: 'interrupted' } : revision,
    ),
    {
      number: (latest?.number ?? 0) + 1,
      status: 'applying',
      time: new Date().toISOString(),
      user,
      objects: work.snapshot.length,
      ...provenance,
      manifests,
      digest: work.snapshotDigest,
    },
  ];
}

/** A failure as a revision records it. */
export function summarize({ redactor }: Session, message: string): string {
  return redactor
    .redact(message)
    .replace(/^\d+ problems:\n- /, '')
    .split('\n')[0]
    .slice(0, MAX_RECORDED_ERROR);
}

/** The name that the cluster knows us by, or before Kubernetes 1.28 the one in the kubeconfig. */
async function whoAmI({ api, cluster }: Session): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const review = await api
    .request({ method: 'POST', path: `/apis/${body.apiVersion}/selfsubjectreviews`, body })
    .catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
    });
  return at<string>(review, 'status', 'userInfo', 'username') ?? cluster.userName;
}
