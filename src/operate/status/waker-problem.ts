import { MAX_WAKERS } from '../../contract/waker';
import type { LiveObject } from '../../kube/objects/object';
import { compareText } from '../../rules/text';
import { isServing } from '../pods';

/** What keeps the waker with these pods from its work, if anything does. */
export function wakerProblemOf(name: string, pods: readonly LiveObject[]): string | undefined {
  const serving = pods.filter(isServing);
  if (serving.length === 0) {
    const stopping = pods.find(({ metadata }) => metadata.deletionTimestamp)?.metadata;
    const hint = stopping
      ? ` If its node is lost, run "kubectl delete pod ${stopping.name} -n ${stopping.namespace} --force".`
      : '';
    return `Its waker "${name}" has no ready pod, so nothing wakes or scales it.${hint}`;
  }
  const [newest] = [...pods].sort((a, b) => compareText(createdAt(b), createdAt(a)));
  // The pods of one version have neighbouring ordinals, and the Role names only those of the newest.
  if (serving.some((pod) => Math.abs(ordinalOf(pod) - ordinalOf(newest)) < MAX_WAKERS)) return undefined;
  return `The new version of its waker "${name}" has no ready pod, and the old one cannot join or leave its Service.`;
}

function createdAt({ metadata }: LiveObject): string {
  return metadata.creationTimestamp ?? '';
}

function ordinalOf({ metadata }: LiveObject): number {
  return Number(metadata.name.split('-').at(-1));
}
