import { Kind, groupKindOf, isKind } from '../../../contract/kinds';
import { tolerate } from '../../../kube/client/api-error';
import { mapConcurrently } from '../../../kube/concurrency';
import { LiveObject, at, describe, refOf } from '../../../kube/objects/object';
import type { ObjectRef } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import { releasesIn } from '../../store/release-record';
import { StaleObject, isDeleted } from '../change-set';

/**
 * Keeps a Namespace or a CRD whose deletion would take with it an object that is to stay, or another release.
 * @param wanted The release's objects that are not stale.
 */
export function keepHolders(
  context: ReleaseContext,
  staleObjects: readonly StaleObject[],
  wanted: readonly ObjectRef[],
): Promise<StaleObject[]> {
  const staying = [
    ...wanted,
    ...staleObjects.filter((staleObject) => !isDeleted(staleObject)).map(({ live }) => refOf(live)),
  ];
  return mapConcurrently(staleObjects, async (staleObject) => {
    const dependent = isDeleted(staleObject) && (await dependentOf(context, staleObject.live, staying));
    return dependent ? { ...staleObject, keptBecause: `deleting it would delete ${dependent}` } : staleObject;
  });
}

async function dependentOf(
  { api, release }: ReleaseContext,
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
