import { proofOf } from '../bodies';
import { Difference, Step, objectOf } from '../change-set';
import { contentNameOf } from '../code-in-use';
import { childPath, differencesBetween } from './differences';
import { withoutCredentials } from './hide-values';
import { Kind, isKind } from '../../../contract/kinds';
import { FieldPath, formerAppliers, isOurs, managersOf } from '../../../kube/objects/managed-fields';
import { FieldSet, isMapping, omit } from '../../../kube/objects/object';
import { HIDDEN } from '../../../kube/objects/redactor';
import type { Member } from '../../store/format';
import type { FieldChange } from '../../types';

/** A step's differences as users see them: with credentials hidden, and with whoever edited the field. */
export function fieldChangesOf(step: Step, member: Member | undefined): FieldChange[] {
  const isSecret = isKind(objectOf(step), Kind.SECRET);
  const differences = step.action === 'create' ? initialFields(step) : step.differences;
  const isDrift = step.action === 'update' && member?.applied === proofOf(step.desired, step.live!).applied;
  return differences.map((difference) => {
    const { path, livePath, names, before, after } = difference;
    const show = (value: unknown, name: string): unknown =>
      withoutCredentials(isSecret ? hideSecrets(value, livePath) : value, name);
    const editedBy = step.owner ? undefined : (editorOf(step, difference) ?? (isDrift ? 'unknown' : undefined));
    return {
      path,
      ...(before !== undefined && { before: show(before, names[0]) }),
      ...(after !== undefined && { after: show(after, names[1]) }),
      ...(editedBy && { editedBy }),
    };
  });
}

function initialFields(step: Step): Difference[] {
  const object = objectOf(step);
  const {
    apiVersion,
    kind,
    metadata: { name, namespace },
  } = object;
  // Code is shown as files.
  const shown = contentNameOf(object) === undefined ? object : omit(object, ['data', 'binaryData']);
  return differencesBetween({ apiVersion, kind, metadata: { name, namespace } }, shown);
}

function editorOf({ live }: Step, { livePath }: Difference): string | undefined {
  const managers = live ? managersOf(live, livePath) : [];
  return managers.some(isOurs) ? undefined : managers[0]?.manager;
}

/** Tools keep whole copies of a Secret in its annotations, and a misspelt `stringData` holds its values too. */
function hideSecrets(value: unknown, [field, part]: FieldPath): unknown {
  if (field === 'type' || field === 'immutable' || (field === 'metadata' && part !== 'annotations')) return value;
  return isMapping(value) ? Object.fromEntries(Object.keys(value).map((key) => [key, HIDDEN])) : HIDDEN;
}

/** The fields that an adopted object's former tool set and the manifest lacks. They go, but no dry run can show it. */
export function abandonedFields({ live, expected, owner }: Step): string[] {
  const ours = expected?.metadata.managedFields?.find(isOurs)?.fieldsV1;
  if (!owner || !live || !ours) return [];
  const paths = formerAppliers(live).flatMap(({ fieldsV1 = {} }) => missingFrom(ours, fieldsV1, ''));
  return [...new Set(paths)].filter((path) => !path.includes('last-applied-configuration'));
}

function missingFrom(kept: FieldSet, fields: FieldSet, path: string): string[] {
  return Object.entries(fields)
    .filter(([member]) => member !== '.')
    .flatMap(([member, children]) => {
      const child = member.startsWith('f:')
        ? childPath(path, member.slice(2))
        : `${path}[${member.slice(2).replace(/[{}"]/g, '').replaceAll(':', '=')}]`;
      return kept[member] ? missingFrom(kept[member], children, child) : [child];
    });
}
