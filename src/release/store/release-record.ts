import { Blobs } from './blobs';
import { FORMAT, Head, Member, Origin, Snapshot, StoredRevision } from './format';
import { isHead, isInventory, isSnapshot } from './integrity';
import { ApplySet, describeRelease, idOf, recordName } from './membership';
import { Api } from '../../kube/client/api';
import { Address, Builtin } from '../../kube/client/resources';
import { RunnerError } from '../../kube/errors';
import { at, LiveObject, parseJson } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import type { ReleaseRef } from '../types';

export const TOOL = 'cdk8s-fn';
export const RELEASE_LABEL = 'cdk8s-fn/release';
export const HEAD_KEY = 'release.json';

/** What the cluster remembers of a release at one moment: its revisions and its inventory. */
export class ReleaseRecord {
  public static async load(context: ReleaseContext): Promise<ReleaseRecord> {
    const blobs = new Blobs(context.api, context.release);
    let parent = await context.api.get(headAddress(context.release));
    while (parent) {
      const head = parseHead(parent, context.release);
      const members = head.inventory ? await blobs.read(head.inventory) : [];
      if (isInventory(members)) return new ReleaseRecord(head.revisions, members, parent);
      // Another run may have replaced the inventory since the head was read.
      const version = parent.metadata.resourceVersion;
      parent = await context.api.get(headAddress(context.release));
      if (parent?.metadata.resourceVersion === version) {
        throw damaged(context.release, `${blobs.namesOf(head.inventory!)} is missing or altered`);
      }
    }
    return new ReleaseRecord([], []);
  }

  public constructor(
    public readonly revisions: readonly StoredRevision[],
    public readonly members: readonly Member[],
    /** The Secret that holds the head. */
    public readonly parent?: LiveObject,
  ) {}

  public get exists(): boolean {
    return this.parent !== undefined;
  }

  public get latest(): StoredRevision | undefined {
    return this.revisions.at(-1);
  }

  public get lastGood(): StoredRevision | undefined {
    return this.revisions.findLast(isGood);
  }

  /** An apply that failed does not make the release its project's. */
  public get origin(): Origin | undefined {
    return (this.lastGood ?? this.latest)?.origin;
  }

  /** Changes with every save. */
  public get version(): string | undefined {
    return this.parent?.metadata.resourceVersion;
  }

  public async isCurrent(context: ReleaseContext): Promise<boolean> {
    const parent = await context.api.get(headAddress(context.release));
    return parent?.metadata.resourceVersion === this.version;
  }

  public async snapshotOf(context: ReleaseContext, revision: StoredRevision): Promise<Snapshot> {
    const blobs = new Blobs(context.api, context.release);
    const snapshot = await blobs.read(revision.manifests);
    if (isSnapshot(snapshot)) return snapshot;
    const names = blobs.namesOf(revision.manifests).join(', ');
    throw new RunnerError(
      'record',
      `The manifests of revision ${revision.number} are lost: the Secret ${names} is missing or altered.`,
    );
  }
}

export function isGood(revision: StoredRevision): boolean {
  return revision.status === 'succeeded';
}

/** Loads the record of a release that must exist. */
export async function loadExisting(context: ReleaseContext): Promise<ReleaseRecord> {
  const record = await ReleaseRecord.load(context);
  if (record.exists) return record;
  const { cluster, release } = context;
  throw new RunnerError(
    'record',
    `There is no ${describeRelease(release)} in context "${cluster.context}". ${await suggestion(context)}`,
  );
}

/** The names of the releases whose records are in a namespace. */
export async function releasesIn(api: Api, namespace: string): Promise<string[]> {
  const secrets = { resource: Builtin.SECRET, namespace };
  const { items } = await api.list(secrets, { labelSelector: RELEASE_LABEL }, { metadataOnly: true });
  return items.map((item) => item.metadata.labels![RELEASE_LABEL]);
}

export async function suggestion({ api, release }: ReleaseContext): Promise<string> {
  const names = await releasesIn(api, release.namespace);
  return names.length > 0 ? `That namespace has: ${names.join(', ')}.` : 'Check --release and --namespace.';
}

export function headAddress(release: ReleaseRef): Address {
  return { resource: Builtin.SECRET, namespace: release.namespace, name: recordName(release) };
}

function parseHead(parent: LiveObject, release: ReleaseRef): Head {
  const tooling = parent.metadata.annotations?.[ApplySet.TOOLING];
  if (!tooling?.startsWith(`${TOOL}/`) || parent.metadata.labels?.[ApplySet.ID] !== idOf(release)) {
    const whose =
      tooling && !tooling.startsWith(`${TOOL}/`) ? `belongs to ${tooling}` : 'is not the record of this release';
    throw new RunnerError(
      'record',
      `The Secret ${release.namespace}/${recordName(release)} ${whose}. Choose another name with --release.`,
    );
  }
  const head = parseJson(Buffer.from(at<string>(parent, 'data', HEAD_KEY) ?? '', 'base64').toString());
  const format = Math.max(Number(tooling.slice(`${TOOL}/v`.length)) || 0, Number(at(head, 'format')) || 0);
  if (format > FORMAT) {
    throw new RunnerError(
      'record',
      `The record of ${describeRelease(release)} has format ${format}, and this version reads up to ${FORMAT}. Upgrade cdk8s-fn.`,
    );
  }
  if (!isHead(head)) throw damaged(release, `${recordName(release)} has been altered`);
  return head;
}

function damaged(release: ReleaseRef, cause: string): RunnerError {
  return new RunnerError(
    'record',
    `The record of ${describeRelease(release)} is damaged: the Secret ${cause}. Restore it, or delete ` +
      `the Secret ${recordName(release)} and apply again, which keeps the objects but forgets the history and what is left to prune.`,
  );
}
