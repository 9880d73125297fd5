import { Blobs } from './blobs';
import { BlobRef, FORMAT, Head, Member, Snapshot, StoredRevision } from './format';
import { ApplySet, describeRelease, idOf, recordName } from './membership';
import { HEAD_KEY, RELEASE_LABEL, ReleaseRecord, TOOL, headAddress, isGood } from './release-record';
import { Kind, groupKindOf } from '../../contract/kinds';
import { expecting } from '../../kube/client/api';
import { ApiError, hasStatus } from '../../kube/client/api-error';
import { RunnerError } from '../../kube/errors';
import { at } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import type { ReleaseRef } from '../types';

const KEPT_REVISIONS = 10;
const MAX_RECORDED_ERROR = 200;

/** What a revision records beyond its manifests. */
export type Provenance = Pick<StoredRevision, 'commit' | 'rollbackTo' | 'canary'>;

export interface NewRevision extends Provenance {
  /** @default - the release's */
  readonly origin?: StoredRevision['origin'];
  readonly snapshot: Snapshot;
  readonly digest: string;
  /** @default applying */
  readonly status?: StoredRevision['status'];
}

/**
 * Makes every change to a release's record. Each method needs the lock. The head is replaced in one conditional write,
 * after the blobs that it refers to, so the record is whole whenever a run dies.
 */
export class RecordWriter {
  /** @param record As it is now. It follows each write. */
  public constructor(public record: ReleaseRecord) {}

  public async beginRevision(
    context: ReleaseContext,
    revision: NewRevision,
    members: readonly Member[],
  ): Promise<void> {
    const { snapshot, digest, status = 'applying', origin = this.record.origin, ...provenance } = revision;
    const [manifests, user] = await Promise.all([
      new Blobs(context.api, context.release).write(snapshot),
      whoAmI(context),
    ]);
    // We hold the lock, so whoever was applying is dead.
    const earlier = this.record.revisions.map((other): StoredRevision =>
      other.status === 'applying' ? { ...other, status: 'interrupted' } : other,
    );
    const number = (this.record.latest?.number ?? 0) + 1;
    const time = new Date().toISOString();
    const added = { number, status, time, user, objects: snapshot.length, ...provenance, manifests, digest, origin };
    await this.save(context, [...earlier, added], members);
  }

  public async endRevision(
    context: ReleaseContext,
    { status, error }: Pick<StoredRevision, 'status' | 'error'>,
    members: readonly Member[],
  ): Promise<void> {
    const ended = { ...this.record.latest!, status, error: error && summarize(context, error) };
    await this.save(context, this.record.revisions.with(-1, ended), members);
  }

  public async saveInventory(context: ReleaseContext, members: readonly Member[]): Promise<void> {
    await this.save(context, this.record.revisions, members);
  }

  /** Forgets the revisions, and all objects but these. */
  public async clear(context: ReleaseContext, members: readonly Member[]): Promise<void> {
    await this.save(context, [], members);
  }

  /** The head goes last, so that a run that dies here leaves a release that can be destroyed again. */
  public async remove(context: ReleaseContext): Promise<void> {
    await this.clear(context, []);
    const { uid } = this.record.parent!.metadata;
    await context.api.with({ signal: undefined }).delete(headAddress(context.release), { uid });
  }

  /** It is not interrupted, as it is how an interrupted run leaves things in order. */
  private async save(
    context: ReleaseContext,
    allRevisions: readonly StoredRevision[],
    members: readonly Member[],
  ): Promise<void> {
    const api = context.api.with({ signal: undefined });
    const lastGood = allRevisions.findLast(isGood);
    const revisions = allRevisions.filter(
      (revision, index) => index >= allRevisions.length - KEPT_REVISIONS || revision === lastGood,
    );
    const blobs = new Blobs(api, context.release);
    const head: Head = {
      format: FORMAT,
      revisions,
      inventory: members.length > 0 ? await blobs.write(members) : undefined,
    };

    const address = headAddress(context.release);
    const secret = headSecret(context.release, head, members);
    const parent = await api.apply(address, expecting(secret, this.record.parent)).catch(async (error: unknown) => {
      if (!hasStatus(error, 409)) throw error;
      // A retried request conflicts with its own first try, if only the answer to that was lost.
      const found = await api.get(address);
      if (at(found, 'data', HEAD_KEY) === at(secret, 'data', HEAD_KEY)) return found;
      // A controller that labels or annotates every Secret is no rival.
      if (found && at(found, 'data', HEAD_KEY) === at(this.record.parent, 'data', HEAD_KEY)) {
        return api.apply(address, expecting(secret, found));
      }
      throw new RunnerError(
        'locked',
        `Something else changed the record of ${describeRelease(context.release)} during this run. Run it again.`,
      );
    });
    // While a revision is applying, another save is sure to follow.
    if (revisions.at(-1)?.status !== 'applying') await blobs.keepOnly(blobsOf(head));
    this.record = new ReleaseRecord(revisions, members, parent);
  }
}

function blobsOf(head: Head): BlobRef[] {
  return [...head.revisions.map((revision) => revision.manifests), ...(head.inventory ? [head.inventory] : [])];
}

function headSecret(release: ReleaseRef, head: Head, members: readonly Member[]): KubeObject {
  const joined = (values: string[]): string => [...new Set(values)].sort().join();
  return {
    ...Kind.SECRET,
    metadata: {
      name: recordName(release),
      labels: { [ApplySet.ID]: idOf(release), [RELEASE_LABEL]: release.name },
      annotations: {
        [ApplySet.TOOLING]: `${TOOL}/v${FORMAT}`,
        [ApplySet.GROUP_KINDS]: joined(members.map(groupKindOf)),
        [ApplySet.NAMESPACES]: joined(
          members.flatMap(({ namespace }) => (namespace && namespace !== release.namespace ? namespace : [])),
        ),
      },
    },
    type: 'cdk8s-fn/release',
    data: { [HEAD_KEY]: Buffer.from(JSON.stringify(head)).toString('base64') },
  };
}

/** A failure as a revision records it. */
function summarize({ redactor }: ReleaseContext, message: string): string {
  return redactor
    .redact(message)
    .replace(/^\d+ problems:\n- /, '')
    .split('\n')[0]
    .slice(0, MAX_RECORDED_ERROR);
}

/** The name that the cluster knows us by, or before Kubernetes 1.28 the one in the kubeconfig. */
async function whoAmI({ api, cluster }: ReleaseContext): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const review = await api
    .request({ method: 'POST', path: `/apis/${body.apiVersion}/selfsubjectreviews`, body })
    .catch((error: unknown) => {
      if (!(error instanceof ApiError)) throw error;
    });
  return at<string>(review, 'status', 'userInfo', 'username') ?? cluster.userName;
}
