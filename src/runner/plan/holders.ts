import { Leftover, isDeleted } from './work';
import { tolerate } from '../cluster/api-error';
import { mapConcurrently } from '../concurrency';
import { Kind, isKind } from '../kube/kinds';
import { LiveObject, at, describe, groupKindOf, refOf } from '../kube/object';
import { releasesIn } from '../record/release-record';
import type { Session } from '../session';
import type { ObjectRef } from '../types';

/**
 * Keeps a Namespace or a CRD whose deletion would take with it an object that is to stay, or another release.
 * @param wanted The release's objects that are not leftovers.
 */
export function keepHolders(
  session: Session,
  leftovers: readonly Leftover[],
  wanted: readonly ObjectRef[],
): Promise<Leftover[]> {
  const staying = [...wanted, ...leftovers.filter((leftover) => !isDeleted(leftover)).map(({ live }) => refOf(live))];
  return mapConcurrently(leftovers, async (leftover) => {
    const victim = isDeleted(leftover) && (await victimOf(session, leftover.live, staying));
    return victim ? { ...leftover, keptBecause: `deleting it would delete ${victim}` } : leftover;
  });
}

async function victimOf(
  { api, release }: Session,
  holder: LiveObject,
  staying: readonly ObjectRef[],
): Promise<string | undefined> {
  if (isKind(holder, Kind.CRD)) {
    const kind = `${at(holder, 'spec', 'names', 'kind')}.${at(holder, 'spec', 'group')}`;
    const instance = staying.find((object) => groupKindOf(object) === kind);
    return instance && describe(instance);
  }
  if (!isKind(holder, Kind.NAMESPACE)) return undefined;
  const { name } = holder.metadata;
  const resident = staying.find(({ namespace }) => namespace === name);
  if (resident) return describe(resident);
  const releases = (await releasesIn(api, name).catch(tolerate(403))) ?? [];
  const other = releases.find((found) => found !== release.name || name !== release.namespace);
  return other && `release "${other}"`;
}
