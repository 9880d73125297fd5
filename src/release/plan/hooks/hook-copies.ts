import type { Desired } from '../change-set';
import { helmEventsOf, helmMarkOf, isHook } from './hook-marks';
import { isConfiguration } from '../../../contract/kinds';
import { isProtected } from '../../../kube/objects/kinds';
import { refOf } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';
import type { SkippedObject } from '../../types';

// Helm keeps hooks apart from a chart's other objects, so a chart may use one name more than once.

/** Whether two objects with one name are hooks for different events, or an ordinary object and its early copy. */
export function mayShareName(a: KubeObject, b: KubeObject): boolean {
  const [first, second] = [helmMarkOf(a), helmMarkOf(b)];
  if (first && second) return !first.events.some((event) => second.events.includes(event));
  return isMarked(a) !== isMarked(b) && (isConfiguration(a) || isProtected(a));
}

/** A chart copies its configuration into hooks to have it early. An apply writes that before any hook, so it needs no copy. */
export function withoutEarlyCopies(all: readonly Desired[]): { resolved: Desired[]; copies: SkippedObject[] } {
  const ordinary = new Set(
    all.filter(({ manifest: { object } }) => !isMarked(object) && !isHook(object)).map(({ key }) => key),
  );
  const isCopy = ({ key, manifest }: Desired): boolean => ordinary.has(key) && isMarked(manifest.object);
  const reason = 'it is a Helm hook that copies an ordinary object, which is written before any hook';
  return {
    resolved: all.filter((desired) => !isCopy(desired)),
    copies: all.filter(isCopy).map(({ manifest }) => ({ object: refOf(manifest.object), reason })),
  };
}

/** Tells apart the hooks that share a name. */
export function hookIdOf({ key, digest }: Desired): string {
  return `${key} ${digest}`;
}

function isMarked(object: KubeObject): boolean {
  return helmEventsOf(object).length > 0;
}
