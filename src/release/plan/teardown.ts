import { StaleObject, isDeleted } from './change-set';
import { keepHolders } from './guards/holders';
import { locateMembers, observe } from './observe';
import { claimsOf, homeOf } from './purge';
import { staleObjectsOf } from './stale';
import { Kind, isKind } from '../../contract/kinds';
import { Label } from '../../contract/labels';
import { tolerate } from '../../kube/client/api-error';
import { Builtin } from '../../kube/client/resources';
import { mapConcurrently } from '../../kube/concurrency';
import { LiveObject, keyOf, refOf } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import type { DestroyOptions } from '../options';
import type { ReleaseRecord } from '../store/release-record';

/** The fate of each object when a release is destroyed. */
export async function planTeardown(
  context: ReleaseContext,
  record: ReleaseRecord,
  { deleteProtected, purge }: DestroyOptions,
): Promise<StaleObject[]> {
  const addresses = await locateMembers(context, record.members);
  const fates = staleObjectsOf(addresses, await observe(context, [...addresses.values()]), { deleteProtected, purge });
  const claims = purge ? await claimsOf(context, fates) : [];
  const staleObjects = await keepHolders(context, [...fates, ...claims], []);
  const [jobs, home] = await Promise.all([jobsOf(context, staleObjects), purge ? homeOf(context, staleObjects) : []]);
  return [...staleObjects, ...jobs, ...home];
}

/** The Jobs that the release's CronJobs and JobSinks have started, and those that were started by hand from their templates. */
async function jobsOf({ api, report }: ReleaseContext, staleObjects: readonly StaleObject[]): Promise<StaleObject[]> {
  const starters = staleObjects
    .filter((staleObject) => isDeleted(staleObject) && isKind(staleObject.live, Kind.CRON_JOB, Kind.JOB_SINK))
    .map(({ live }) => live);
  const marks = new Set(starters.flatMap((starter) => [starter.metadata.uid, ...labelMarksOf(starter)]));
  const known = new Set(staleObjects.map(({ key }) => key));
  const namespaces = new Set(starters.map(({ metadata }) => metadata.namespace));
  const listings = await mapConcurrently(namespaces, async (namespace) => {
    const listing = await api
      .list({ resource: Builtin.JOB, namespace }, {}, { metadataOnly: true })
      .catch(tolerate(403));
    if (!listing) {
      const message = `You may not list the Jobs in namespace "${namespace}". Those that were started by hand are left there.`;
      report({ type: 'warning', message });
    }
    return listing?.items ?? [];
  });
  return listings.flat().flatMap((job) => {
    const { namespace, name, ownerReferences = [], deletionTimestamp } = job.metadata;
    const jobMarks = ownerReferences.length > 0 ? ownerReferences.map(({ uid }) => uid) : labelMarksOf(job);
    if (deletionTimestamp || known.has(keyOf(job)) || !jobMarks.some((mark) => marks.has(mark))) return [];
    return {
      key: keyOf(job),
      address: { resource: Builtin.JOB, namespace, name },
      live: job,
      member: refOf(job),
      blocks: [],
    };
  });
}

function labelMarksOf({ metadata: { namespace, labels = {} } }: LiveObject): string[] {
  return [Label.TRIGGER, Label.JOB]
    .filter((label) => labels[label])
    .map((label) => `${namespace}/${label}=${labels[label]}`);
}
