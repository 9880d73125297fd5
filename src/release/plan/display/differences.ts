import type { Difference } from '../change-set';
import { nameOf } from './hide-values';
import type { FieldPath } from '../../../kube/objects/managed-fields';
import { at, isMapping } from '../../../kube/objects/object';

/** The fields in which two JSON values differ. A subtree that only one of them has is one difference. */
export function differencesBetween(
  before: unknown,
  after: unknown,
  path: string = '',
  livePath: FieldPath = [],
  names: readonly string[] = [],
): Difference[] {
  if (before === after || (before == null && after == null)) return [];
  if (isMapping(before) && isMapping(after)) {
    return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
      differencesBetween(
        at(before, key),
        at(after, key),
        childPath(path, key),
        [...livePath, key],
        [nameOf(before, key), nameOf(after, key)],
      ),
    );
  }
  if (Array.isArray(before) && Array.isArray(after)) {
    return pairItems(before, after).flatMap(({ label, from, to }) =>
      differencesBetween(
        before[from],
        after[to],
        `${path}[${label}]`,
        [...livePath, from],
        [nameOf(before, from, names[0]), nameOf(after, to, names[1])],
      ),
    );
  }
  return [{ path, livePath, names, ...(before != null && { before }), ...(after != null && { after }) }];
}

export function childPath(path: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${path}[${JSON.stringify(key)}]`;
  return path ? `${path}.${key}` : key;
}

/** Pairs items by name, so that an insertion is one difference. By position when they have no names, or were reordered. */
function pairItems(
  before: readonly unknown[],
  after: readonly unknown[],
): { label: string; from: number; to: number }[] {
  const [from, to] = [indexesByName(before), indexesByName(after)];
  if (from && to) {
    const positions = [...from.keys()].filter((name) => to.has(name)).map((name) => to.get(name)!);
    if (positions.every((position, index) => index === 0 || position > positions[index - 1])) {
      return [...new Set([...from.keys(), ...to.keys()])].map((name) => ({
        label: `name=${name}`,
        from: from.get(name) ?? -1,
        to: to.get(name) ?? -1,
      }));
    }
  }
  return Array.from({ length: Math.max(before.length, after.length) }, (_, index) => ({
    label: String(index),
    from: index,
    to: index,
  }));
}

function indexesByName(items: readonly unknown[]): Map<string, number> | undefined {
  const names = items.map((item) => at(item, 'name'));
  const indexes = new Map(names.map((name, index) => [String(name), index]));
  return indexes.size === items.length && names.every((name) => typeof name === 'string') ? indexes : undefined;
}
