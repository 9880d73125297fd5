import { Endpoint } from '../../contract/topology';
import { hashOf } from '../core/objects/names';

const PURPOSE_LENGTH = 10;
const LABEL = /^[a-z][a-z0-9-]*$/;

/** A digest of what a queue is for, by which a renamed trigger finds its events. */
export function purposeOf(...facts: unknown[]): string {
  return hashOf(JSON.stringify(facts), PURPOSE_LENGTH);
}

/**
 * Names each step's queue after its target, so that a waiting event keeps its place when steps are added. Steps with
 * the same target differ only in their position, so their names hold for exactly this list of steps.
 */
export function stepNamesOf(targets: readonly Endpoint[]): string[] {
  const names = targets.map((target) =>
    'name' in target && LABEL.test(target.name) ? target.name : `url-${purposeOf(target)}`,
  );
  const list = purposeOf(names);
  return names.map((name, index) =>
    names.indexOf(name) === names.lastIndexOf(name) ? name : `${name}-${index + 1}-${list}`,
  );
}
