import { kafkaDataOf } from '../../../kube/objects/kafka';
import { isProtected } from '../../../kube/objects/kinds';
import { describe } from '../../../kube/objects/object';
import type { Permissions } from '../../options';
import type { Member } from '../../store/format';
import { releaseOf } from '../../store/membership';
import type { Refusal, ReleaseRef } from '../../types';
import { StaleObject, Step, isDeleted, objectOf } from '../change-set';

/** What a step does that the user has not allowed. */
export function stepRefusals(step: Step, release: ReleaseRef, allowed: Permissions): Refusal[] {
  const name = describe(objectOf(step));
  const refusals: Refusal[] = [];
  if (step.owner) {
    // The default namespace of a release changes when its objects spread over a second one.
    const other = releaseOf(step.live!);
    const hint =
      other?.name === release.name && other.namespace !== release.namespace
        ? `, or -n ${other.namespace} to update that release`
        : '';
    refusals.push({
      option: 'adopt',
      message: `${name} exists and belongs to ${step.owner}. Pass --adopt to take it over${hint}.`,
    });
  }
  if (step.action === 'replace' && !step.keepsPods) {
    const message = `${name} cannot be updated, as ${step.immutability} is immutable. Pass --replace to delete and recreate it.`;
    refusals.push({ option: 'replace', message });
    const data = isProtected(objectOf(step)) ? 'its data' : kafkaDataOf(step.live!);
    if (data) {
      refusals.push({
        option: 'deleteProtected',
        message: `Replacing ${name} deletes ${data}. Pass --delete-protected too if that is what you want.`,
      });
    }
  }
  return refusals.filter(({ option }) => !allowed[option]);
}

/** Deleting all that a release has in a namespace is more often a wrong namespace or a missing chart than a wish. */
export function emptyingRefusals(
  steps: readonly Step[],
  staleObjects: readonly StaleObject[],
  unselected: readonly Member[],
): Refusal[] {
  const occupied = new Set(
    [...steps.map(({ desired }) => desired.address), ...unselected].map(({ namespace }) => namespace),
  );
  const emptied = staleObjects
    .filter((staleObject) => isDeleted(staleObject) && !staleObject.member.retired)
    .flatMap(({ address: { namespace } }) => (namespace && !occupied.has(namespace) ? namespace : []));
  return [...new Set(emptied)].map((namespace) => ({
    option: 'allowEmpty',
    message: `This deletes everything that the release has in namespace "${namespace}". Pass --allow-empty if that is what you want.`,
  }));
}
