import { replicasOf } from './autoscalers';
import type { Desired } from './work';
import { Kind, isKind } from '../kube/kinds';
import {
  FIELD_MANAGER,
  FieldPath,
  fingerprintOf,
  formerAppliers,
  isOurs,
  unionOf,
  withoutReplicas,
} from '../kube/managed-fields';
import { FieldSet, LiveObject, ManagedFields, at, withSpec } from '../kube/object';
import type { Member } from '../record/format';
import { asMember } from '../record/membership';
import type { KubeObject, ReleaseRef } from '../types';

// What is sent for an object. Server-side apply removes just the fields that we own and leave out,
// so some changes need the ownership adjusted first; a dry run cannot do that, and is sent a stand-in.

const AUTOSCALED = '.autoscaled';
const STRATEGY: FieldPath = ['spec', 'strategy'];
const ROLLING_UPDATE: FieldSet = {
  'f:spec': { 'f:strategy': { 'f:rollingUpdate': { '.': {}, 'f:maxSurge': {}, 'f:maxUnavailable': {} } } },
};

/** A new workload starts at its autoscaler's minimum, rather than wait for the autoscaler to notice it. */
export function creationBody({ manifest: { object }, autoscaler }: Desired, release: ReleaseRef): KubeObject {
  const startsLow =
    autoscaler && isKind(object, Kind.DEPLOYMENT, Kind.STATEFUL_SET) && (replicasOf(object) ?? 1) < autoscaler.minimum;
  return asMember(
    startsLow && replicasOf(object) !== 0 ? withSpec(object, { replicas: autoscaler.minimum }) : object,
    release,
  );
}

export function updateBody({ manifest: { object }, autoscaler }: Desired, release: ReleaseRef): KubeObject {
  return asMember(autoscaler ? withSpec(object, { replicas: undefined }) : object, release);
}

/** Runs a dry run of an update, and returns what the real one will produce. */
export async function previewUpdate(
  desired: Desired,
  live: LiveObject,
  release: ReleaseRef,
  dryRun: (body: KubeObject) => Promise<LiveObject>,
): Promise<LiveObject> {
  const update = updateBody(desired, release);
  const body = desired.autoscaler ? withSpec(update, { replicas: replicasOf(live) }) : update;
  if (!turnsToRecreate(desired, live)) return dryRun(body);
  const result = await dryRun(withSpec(body, { strategy: at(live, ...STRATEGY) }));
  return withSpec(result, { strategy: at(body, ...STRATEGY) }) as LiveObject;
}

/** The managedFields that an object must be given before its update, if it needs others than it has. */
export function ownershipFor(desired: Desired, live: LiveObject, adopts: boolean): ManagedFields[] | undefined {
  const entries = live.metadata.managedFields ?? [];
  const ours = entries.find(isOurs);
  // What another applier owns could never be removed otherwise (kubernetes/kubernetes#99003).
  const inherited =
    adopts || !ours ? formerAppliers(live).filter(({ apiVersion }) => apiVersion === live.apiVersion) : [];
  let fields = inherited.reduce((union, entry) => unionOf(union, entry.fieldsV1 ?? {}), ours?.fieldsV1 ?? {});
  // The defaults of a rolling update belong to nobody, and are invalid beside Recreate (kubernetes/kubernetes#24198).
  if (turnsToRecreate(desired, live)) fields = unionOf(fields, ROLLING_UPDATE);
  // Leaving out a count that we own would reset it to 1 (kubernetes/kubernetes#67135).
  if (desired.autoscaler) fields = withoutReplicas(fields);
  if (inherited.length === 0 && JSON.stringify(fields) === JSON.stringify(ours?.fieldsV1 ?? {})) return undefined;

  const entry = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
    ...ours,
  } as const;
  return [{ ...entry, fieldsV1: fields }, ...entries.filter((other) => other !== ours && !inherited.includes(other))];
}

function turnsToRecreate({ manifest: { object } }: Desired, live: LiveObject): boolean {
  return (
    isKind(object, Kind.DEPLOYMENT) &&
    at(object, ...STRATEGY, 'type') === 'Recreate' &&
    at(object, ...STRATEGY, 'rollingUpdate') === undefined &&
    at(live, ...STRATEGY, 'rollingUpdate') !== undefined
  );
}

/** What the record keeps to tell later that neither the manifest nor the object has changed. */
export function proofOf(
  desired: Desired,
  live: LiveObject,
): { readonly applied: string; readonly fingerprint?: string } {
  const ignoreReplicas = desired.autoscaler !== undefined;
  return {
    applied: ignoreReplicas ? desired.digest + AUTOSCALED : desired.digest,
    fingerprint: fingerprintOf(live, { ignoreReplicas }),
  };
}

/** Whether an object is still as the record says that it was left. */
export function matchesProof({ uid, applied, fingerprint }: Member, live: LiveObject): boolean {
  if (applied === undefined || uid !== live.metadata.uid || live.metadata.deletionTimestamp) return false;
  return fingerprint === fingerprintOf(live, { ignoreReplicas: applied.endsWith(AUTOSCALED) });
}
