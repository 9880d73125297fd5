import type { StaleObject } from './change-set';
import { endingOf } from './hooks/hook-marks';
import { kafkaReasonToKeep, keepKafkaSettings } from './kafka/kafka-stale';
import { Kind, isKind } from '../../contract/kinds';
import { Annotation } from '../../contract/labels';
import type { Address } from '../../kube/client/resources';
import { isProtected } from '../../kube/objects/kinds';
import { isOurs } from '../../kube/objects/managed-fields';
import { LiveObject, controllerOf, keyOf } from '../../kube/objects/object';
import type { Member } from '../store/format';

const KEEP_ANNOTATIONS = { 'cdk8s-fn/keep': 'true', 'helm.sh/resource-policy': 'keep' };

export interface PrunePolicy {
  readonly deleteProtected?: boolean;
  /** Like `deleteProtected`, but not for what the whole cluster shares, such as a CRD. */
  readonly purge?: boolean;
  /** A namespace that must stay, because the record is in it. */
  readonly recordNamespace?: string;
  /** Whether to keep a hook that an apply left running, as it may be halfway through a migration. */
  readonly sparesRunningHooks?: boolean;
}

/** Decides the fate of the recorded objects that are no longer wanted. Those that are gone or going need none. */
export function staleObjectsOf(
  unwanted: ReadonlyMap<Member, Address>,
  observed: ReadonlyMap<string, LiveObject>,
  policy: PrunePolicy,
): StaleObject[] {
  const staleObjects = [...unwanted].flatMap(([member, address]) => {
    const key = keyOf(member);
    const live = observed.get(key);
    if (!live || live.metadata.deletionTimestamp) return [];
    const foreign = reasonToDisown(member, live);
    const keptBecause = foreign ?? reasonToKeep(live, policy);
    return { key, address, live, member, keptBecause, disowned: foreign !== undefined, blocks: [] };
  });
  return keepKafkaSettings(staleObjects);
}

function reasonToDisown(member: Member, live: LiveObject): string | undefined {
  const controller = controllerOf(live);
  if (controller) return `it is now controlled by ${controller.kind} "${controller.name}"`;
  if (member.adopted) return 'it existed before this release, and the apply that took it over did not succeed';
  // With no UID, a run died between recording its intent and recording the result.
  const isOurObject = member.uid ? member.uid === live.metadata.uid : live.metadata.managedFields?.some(isOurs);
  return isOurObject ? undefined : 'it is not the object that this release created, but another of the same name';
}

/** The annotation by which an object asks not to be deleted. */
export function keepMarkOf({ metadata: { annotations } }: LiveObject): string | undefined {
  return Object.entries(KEEP_ANNOTATIONS)
    .find(([key, value]) => annotations?.[key] === value)
    ?.join(': ');
}

function reasonToKeep(live: LiveObject, policy: PrunePolicy): string | undefined {
  if (keepMarkOf(live)) return `it has the annotation ${keepMarkOf(live)}`;
  if (isKind(live, Kind.NAMESPACE) && live.metadata.name === policy.recordNamespace) {
    return "the release's record is in it";
  }
  if (policy.sparesRunningHooks && live.metadata.annotations?.[Annotation.REVISION] && !endingOf(live)) {
    return 'it is still running';
  }
  if (policy.deleteProtected || (policy.purge && live.metadata.namespace)) return undefined;
  return isProtected(live) ? 'it may hold data, so only --delete-protected deletes it' : kafkaReasonToKeep(live);
}
