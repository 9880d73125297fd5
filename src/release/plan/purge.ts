import { StaleObject, isDeleted } from './change-set';
import { keepMarkOf } from './stale';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { tolerate } from '../../kube/client/api-error';
import { Builtin, Resource, addressOf, served } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { LiveObject, at, describe, keyOf, listAt, refOf } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import { wasCreatedFor } from '../store/created-namespace';
import { idOf, releaseOf, setOf } from '../store/membership';
import { RELEASE_LABEL } from '../store/release-record';

const CLAIMS = served(Kind.CLAIM);
/** One of these that is not the release's shows that someone else uses the namespace. */
const OCCUPANTS = [CLAIMS, Builtin.DEPLOYMENT, served(Kind.STATEFUL_SET), served(Kind.DAEMON_SET), Builtin.CRON_JOB];
/** Kubernetes, controllers and `secret set` make these too, so only their marks show another owner. */
const FITTINGS = [Builtin.SECRET, served(Kind.CONFIG_MAP), Builtin.SERVICE];

/** The claims that Kubernetes made for the StatefulSets that are deleted, also for pods that a scale-in has removed. */
export async function claimsOf({ api }: ReleaseContext, fates: readonly StaleObject[]): Promise<StaleObject[]> {
  const sets = fates.filter((fate) => isDeleted(fate) && isKind(fate.live, Kind.STATEFUL_SET)).map(({ live }) => live);
  const known = new Set(fates.map(({ key }) => key));
  const listings = await mapConcurrently(new Set(sets.map(({ metadata }) => metadata.namespace)), (namespace) =>
    api.list({ resource: CLAIMS, namespace }, {}, { metadataOnly: true }),
  );
  return listings
    .flatMap(({ items }) => items)
    .filter((claim) => !known.has(keyOf(claim)) && !setOf(claim) && !claim.metadata.deletionTimestamp)
    .filter((claim) => sets.some((set) => isClaimOf(set, claim)))
    .map((claim) => fateOf(CLAIMS, claim, reasonOfMark(claim)));
}

/** The fate of the release's own namespace, unless that is one of its objects, or gone. */
export async function homeOf(context: ReleaseContext, fates: readonly StaleObject[]): Promise<StaleObject[]> {
  const { api, release } = context;
  const live = await api.get({ resource: Builtin.NAMESPACE, name: release.namespace }).catch(tolerate(403));
  if (!live || live.metadata.deletionTimestamp || fates.some(({ key }) => key === keyOf(live))) return [];
  if (!wasCreatedFor(release.name, live)) {
    return [fateOf(Builtin.NAMESPACE, live, '--create-namespace did not create it for this release')];
  }
  return [fateOf(Builtin.NAMESPACE, live, reasonOfMark(live) ?? (await reasonToSpare(context, fates)))];
}

async function reasonToSpare(context: ReleaseContext, fates: readonly StaleObject[]): Promise<string | undefined> {
  const { namespace } = context.release;
  const staying = fates.find((fate) => !isDeleted(fate) && fate.live.metadata.namespace === namespace);
  if (staying) return `deleting it would delete ${describe(staying.live)}`;
  const deleted = new Set(fates.map(({ key }) => key));
  const reasons = await mapConcurrently([...FITTINGS, ...OCCUPANTS], async (resource) => {
    const listing = await context.api.list({ resource, namespace }, {}, { metadataOnly: true }).catch(tolerate(403));
    if (!listing) return `you may not list its ${resource.plural}, so it may hold what is not the release's`;
    const other = listing.items
      .filter((object) => !deleted.has(keyOf(object)) && !object.metadata.deletionTimestamp)
      .map((object) => strangerIn(context, object, OCCUPANTS.includes(resource)))
      .find(Boolean);
    return other && `deleting it would delete ${other}`;
  });
  return reasons.find(Boolean);
}

/** Names what an object of the namespace stands for, unless it may go with the release. */
function strangerIn({ release }: ReleaseContext, object: LiveObject, isOccupant: boolean): string | undefined {
  const { labels = {}, ownerReferences = [] } = object.metadata;
  if (labels[RELEASE_LABEL]) {
    return labels[RELEASE_LABEL] === release.name ? undefined : `release "${labels[RELEASE_LABEL]}"`;
  }
  if (labels.owner === 'helm') return `the Helm release "${labels.name}"`;
  if (keepMarkOf(object)) return describe(object);
  if (setOf(object) === idOf(release)) return undefined;
  if (setOf(object)) return `${describe(object)}, of release "${releaseOf(object)?.name ?? setOf(object)}"`;
  // A JetStream that was pruned, or destroyed with no purge, has left its claims.
  const isLeftOver = isKind(object, Kind.CLAIM) && labels[Label.JETSTREAM] !== undefined;
  return isOccupant && !isLeftOver && ownerReferences.length === 0 ? describe(object) : undefined;
}

/** Kubernetes names a claim `TEMPLATE-SET-ORDINAL`, and labels it with the set's selector. */
function isClaimOf(set: LiveObject, { metadata: { namespace, name, labels = {} } }: LiveObject): boolean {
  const selector = at<Record<string, string>>(set, 'spec', 'selector', 'matchLabels') ?? {};
  const stem = /^(.+)-\d+$/.exec(name)?.[1];
  return (
    namespace === set.metadata.namespace &&
    Object.entries(selector).every(([key, value]) => labels[key] === value) &&
    listAt<KubeObject>(set, 'spec', 'volumeClaimTemplates').some(
      (template) => stem === `${template.metadata.name}-${set.metadata.name}`,
    )
  );
}

function reasonOfMark(live: LiveObject): string | undefined {
  return keepMarkOf(live) && `it has the annotation ${keepMarkOf(live)}`;
}

function fateOf(resource: Resource, live: LiveObject, keptBecause: string | undefined): StaleObject {
  return { key: keyOf(live), address: addressOf(resource, live), live, member: refOf(live), keptBecause, blocks: [] };
}
