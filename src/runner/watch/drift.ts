import type { Selector } from '../cluster/api';
import { Builtin, Collection, byCollection } from '../cluster/resources';
import { Mirror } from '../cluster/watch';
import { sleep } from '../concurrency';
import { messageOf } from '../errors';
import { Kind, isKind } from '../kube/kinds';
import { LiveObject, at, keyOf } from '../kube/object';
import { matchesProof } from '../plan/bodies';
import { locateMembers } from '../plan/observe';
import { Selection } from '../plan/selection';
import type { Member } from '../record/format';
import { membersOf, recordName } from '../record/membership';
import { ReleaseRecord, isGood } from '../record/release-record';
import { Session, stoppable } from '../session';
import type { KubeObject } from '../types';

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
export async function untilDrift(session: Session, record: ReleaseRecord, charts?: readonly string[]): Promise<void> {
  const members = await guardedMembers(session, record, charts);
  const addresses = await locateMembers(session, members);
  if (addresses.size < members.length) return;

  const [api, stop] = stoppable(session.api);
  const until = (collection: Collection, selector: Selector, differs: (objects: Objects) => boolean): Promise<void> =>
    new Promise((resolve, reject) => {
      const mirror = new Mirror(api, collection, selector, () => differs(mirror.objects!) && resolve());
      mirror
        .run()
        .catch((error: unknown) => {
          const message = `Drift of the kind ${collection.resource.kind} is only looked for once a minute: ${messageOf(error)}`;
          session.report({ type: 'warning', message });
          return sleep(BLIND_CHECK_MS, api.signal);
        })
        .then(resolve, reject);
    });

  const head = recordName(session.release);
  try {
    await Promise.race([
      until(
        { resource: Builtin.SECRET, namespace: session.release.namespace },
        { fieldSelector: `metadata.name=${head}` },
        (objects) => objects.get(head)?.metadata.resourceVersion !== record.version,
      ),
      ...byCollection(members, (member) => addresses.get(member)!).map(({ collection, items }) =>
        until(collection, membersOf(session.release), anyDiffers(items)),
      ),
    ]);
    session.api.signal?.throwIfAborted();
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
async function guardedMembers(session: Session, record: ReleaseRecord, charts?: readonly string[]): Promise<Member[]> {
  if (!record.latest || !isGood(record.latest)) return [];
  const selection = new Selection([], charts);
  const members = record.members.filter((member) => !member.retired && selection.holds(member));
  const snapshot = await record.snapshotOf(session, record.latest);
  const lasting = new Set(snapshot.flatMap(({ object }) => (deletesItself(object) ? [] : keyOf(object))));
  return members.filter((member) => lasting.has(keyOf(member)));
}
