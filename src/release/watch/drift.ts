import { Kind, isKind } from '../../contract/kinds';
import type { Selector } from '../../kube/client/api';
import { Informer } from '../../kube/client/informer';
import { Builtin, Collection, byCollection } from '../../kube/client/resources';
import { sleep } from '../../kube/concurrency';
import { stoppable } from '../../kube/context';
import { messageOf } from '../../kube/errors';
import { LiveObject, at, keyOf } from '../../kube/objects/object';
import type { KubeObject } from '../../kube/types';
import { ReleaseContext } from '../context';
import { matchesProof } from '../plan/bodies';
import { isHook } from '../plan/hooks/hook-marks';
import { locateMembers } from '../plan/observe';
import { Selection } from '../plan/selection';
import type { Member } from '../store/format';
import { membersOf, recordName } from '../store/membership';
import { ReleaseRecord, isGood } from '../store/release-record';

/** How often to look for drift that cannot be watched for. */
const BLIND_CHECK_MS = 60_000;

type Objects = ReadonlyMap<string, LiveObject>;

/** A Job that deletes itself when it is done has not drifted, and would otherwise run for ever. */
export function deletesItself(object: KubeObject): boolean {
  return isKind(object, Kind.JOB) && at(object, 'spec', 'ttlSecondsAfterFinished') !== undefined;
}

/**
 * Waits until the release may differ from its record, or the record is replaced. Objects are compared by the
 * fields that we own, so a status, an autoscaler's count and whatever others add wake nobody.
 */
export async function untilDrift(
  context: ReleaseContext,
  record: ReleaseRecord,
  charts?: readonly string[],
): Promise<void> {
  const members = await guardedMembers(context, record, charts);
  const addresses = await locateMembers(context, members);
  if (addresses.size < members.length) return;

  const [api, stop] = stoppable(context.api);
  const until = (collection: Collection, selector: Selector, differs: (objects: Objects) => boolean): Promise<void> =>
    new Promise((resolve, reject) => {
      const informer = new Informer(api, collection, selector, () => differs(informer.objects!) && resolve());
      informer
        .run()
        .catch((error: unknown) => {
          const message = `Drift of the kind ${collection.resource.kind} is only looked for once a minute: ${messageOf(error)}`;
          context.report({ type: 'warning', message });
          return sleep(BLIND_CHECK_MS, api.signal);
        })
        .then(resolve, reject);
    });

  const head = recordName(context.release);
  try {
    await Promise.race([
      until(
        { resource: Builtin.SECRET, namespace: context.release.namespace },
        { fieldSelector: `metadata.name=${head}` },
        (objects) => objects.get(head)?.metadata.resourceVersion !== record.version,
      ),
      ...byCollection(members, (member) => addresses.get(member)!).map(({ collection, items }) =>
        until(collection, membersOf(context.release), anyDiffers(items)),
      ),
    ]);
    context.api.signal?.throwIfAborted();
  } finally {
    stop();
  }
}

function anyDiffers(members: readonly Member[]): (objects: Objects) => boolean {
  // A mirror replaces an object that changes, so each version is looked at once.
  const matching = new WeakSet<LiveObject>();
  return (objects) =>
    members.some((member) => {
      const live = objects.get(member.name);
      if (!live || !(matching.has(live) || matchesProof(member, live))) return true;
      matching.add(live);
      return false;
    });
}

/** None while the latest revision is not a good one, as the record then does not say how they should be. */
async function guardedMembers(
  context: ReleaseContext,
  record: ReleaseRecord,
  charts?: readonly string[],
): Promise<Member[]> {
  if (!record.latest || !isGood(record.latest)) return [];
  const selection = new Selection([], charts);
  const members = record.members.filter((member) => !member.retired && selection.holds(member));
  const snapshot = await record.snapshotOf(context, record.latest);
  const lasting = new Set(
    snapshot.flatMap(({ object }) => (deletesItself(object) || isHook(object) ? [] : keyOf(object))),
  );
  return members.filter((member) => lasting.has(keyOf(member)));
}
