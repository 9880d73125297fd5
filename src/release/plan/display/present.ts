import { StaleObject, Step, isDeleted, objectOf } from '../change-set';
import { codeChanges } from './code-changes';
import { contentNameOf } from '../code-in-use';
import { abandonedFields, fieldChangesOf } from './field-changes';
import { SUCCEEDS, UNVALIDATED_UNTIL } from './format-plan';
import { Kind, isKind } from '../../../contract/kinds';
import type { SourceTexts } from '../../../contract/source-listing';
import { LiveObject, at, keyOf, refOf } from '../../../kube/objects/object';
import type { KubeObject, ObjectRef } from '../../../kube/types';
import type { ReleaseContext } from '../../context';
import type { Member } from '../../store/format';
import type { Change, CodeChange, Plan, Refusal } from '../../types';
import type { Notes } from '../kafka/kafka-notes';
import { needsPause } from '../kafka/kafka-stale';
import { sourceChanges } from '../sources';

type OldCode = ReadonlyMap<string | undefined, LiveObject>;

export interface PlanParts {
  readonly steps?: readonly Step[];
  readonly staleObjects: readonly StaleObject[];
  readonly members?: ReadonlyMap<string, Member>;
  readonly refusals?: readonly Refusal[];
  readonly createsNamespace?: boolean;
  readonly notes?: Notes;
  readonly sourceTexts?: SourceTexts;
}

/** The plan as plain data that is safe to show. */
export function present(
  context: ReleaseContext,
  { steps = [], staleObjects, members, refusals = [], createsNamespace, notes, sourceTexts }: PlanParts,
): Plan {
  const { release, cluster } = context;
  const oldCode = codeBeingSucceeded(staleObjects);
  const code = sourceChangesOf(steps, members, oldCode, sourceTexts);
  const changes = [
    ...(createsNamespace
      ? [bare('create', { ...Kind.NAMESPACE, name: release.namespace }, 'It will not be part of the release.')]
      : []),
    ...steps.map((step) => changeOf(step, members?.get(step.desired.key), oldCode)),
    ...staleObjects.filter(needsPause).map(pauseOf),
    ...staleObjects.filter(isDeleted).map(({ live, blocks }) => {
      return bare('delete', refOf(live), ...(blocks.length > 0 ? deletedFirst(live) : []));
    }),
  ].map((change) => ({ ...change, notes: [...change.notes, ...(notes?.get(keyOf(change.object)) ?? [])] }));
  const summary = { create: 0, update: 0, replace: 0, delete: 0, unchanged: 0 };
  for (const { action } of changes) summary[action]++;
  const kept = staleObjects.flatMap(({ live, keptBecause }) =>
    keptBecause ? { object: refOf(live), reason: keptBecause } : [],
  );
  const hasChanges = summary.unchanged < changes.length;
  return {
    release,
    context: cluster.context,
    server: cluster.server,
    hasChanges,
    summary,
    changes,
    ...(code.length > 0 && { code }),
    kept,
    refusals,
  };
}

function bare(action: Change['action'], object: ObjectRef, ...notes: string[]): Change {
  return { action, object, fields: [], files: [], notes };
}

function deletedFirst(live: LiveObject): string[] {
  const gap = isKind(live, Kind.SERVICE, Kind.KNATIVE_SERVICE) ? ['Calls fail until that is ready.'] : [];
  return ['It is deleted first, as it cannot exist beside its replacement.', ...gap];
}

function pauseOf({ live }: StaleObject): Change {
  return {
    ...bare('update', refOf(live), 'It is no longer wanted. It is paused, not deleted, so that its offsets stay.'),
    fields: [{ path: 'spec.consumers', before: at(live, 'spec', 'consumers'), after: 0 }],
  };
}

function changeOf(step: Step, member: Member | undefined, oldCode: OldCode): Change {
  const object = objectOf(step);
  const predecessor = oldCode.get(codeKeyOf(object));
  const isNewCode = bringsNewCode(step, member, oldCode);
  const abandoned = abandonedFields(step);
  const notes = [
    isNewCode && predecessor && `${SUCCEEDS}${predecessor.metadata.name}.`,
    step.owner && `It is taken over from ${step.owner}.`,
    abandoned.length > 0 &&
      `These fields are not in the manifest, and are removed or reset to their defaults: ${abandoned.join(', ')}.`,
    step.immutability &&
      (step.keepsPods
        ? 'It is created again for the new size. Its claims and pods stay, and the pods then restart one by one.'
        : `It is deleted and created again, as ${step.immutability} is immutable.`),
    ...(step.growths ?? []).map(({ address, storage }) => `Its claim ${address.name} first grows to ${storage}.`),
    step.wakesTo && 'It has no pods, and an HPA never starts the first one.',
    step.outgoing && 'It is created once the object that has its name is gone.',
    step.unvalidatedUntil && `${UNVALIDATED_UNTIL}${step.unvalidatedUntil}.`,
  ].filter((note): note is string => Boolean(note));
  return {
    action: step.action,
    object: refOf(object),
    fields: [
      ...fieldChangesOf(step, member),
      ...(step.wakesTo ? [{ path: 'spec.replicas', before: 0, after: step.wakesTo }] : []),
    ],
    files: isNewCode ? codeChanges(predecessor, object) : [],
    notes,
  };
}

/** Code that returns to a version that was kept is a change of code, although its ConfigMap needs no write. */
function bringsNewCode(step: Step, member: Member | undefined, oldCode: OldCode): boolean {
  const key = codeKeyOf(objectOf(step));
  return key !== undefined && (step.action === 'create' || (oldCode.has(key) && member?.retired === true));
}

function sourceChangesOf(
  steps: readonly Step[],
  members: PlanParts['members'],
  oldCode: OldCode,
  texts?: SourceTexts,
): CodeChange[] {
  const staying = steps.filter((step) => step.action !== 'create' && !members?.get(step.desired.key)?.retired);
  return sourceChanges([...oldCode.values(), ...staying.flatMap(({ live }) => live ?? [])], steps.map(objectOf), texts);
}

/** The ConfigMaps of the code that runs now, by what they share with their successors. */
function codeBeingSucceeded(staleObjects: readonly StaleObject[]): Map<string | undefined, LiveObject> {
  const createdAt = ({ live }: StaleObject): string => live.metadata.creationTimestamp ?? '';
  return new Map(
    staleObjects
      .filter(({ live, member }) => !member.retired && codeKeyOf(live) !== undefined)
      .sort((a, b) => createdAt(a).localeCompare(createdAt(b)))
      .map(({ live }) => [codeKeyOf(live), live]),
  );
}

function codeKeyOf(object: KubeObject): string | undefined {
  const name = contentNameOf(object);
  return name && `${object.metadata.namespace}/${name}`;
}
