import { Kind, isKind } from '../../../contract/kinds';
import { Annotation } from '../../../contract/labels';
import { ROLLOUT_VERSION, RolloutMark } from '../../../contract/rollout';
import { isOfOpener } from '../../../contract/rollout-gate';
import { RunnerError } from '../../../kube/errors';
import { isProtected } from '../../../kube/objects/kinds';
import { LiveObject, at, conditionOf, describe, listAt, parseJson } from '../../../kube/objects/object';
import type { KubeObject } from '../../../kube/types';

// A hook is an object that an apply creates anew at a set moment, rather than keep equal to its manifest.
// It is the Job of a rollout trigger, or one of a Helm chart's (https://helm.sh/docs/topics/charts_hooks/).

export interface HelmMark {
  /** Such as `pre-install`. */
  readonly events: readonly string[];
  readonly weight: number;
  readonly deletePolicies: readonly string[];
}

const APPLIED_EVENT = /^(pre|post)-(install|upgrade)$/;

export function isHook(object: KubeObject): boolean {
  return rolloutMarkOf(object) !== undefined || helmMarkOf(object) !== undefined;
}

/** Whether it ends by itself, and is waited for until then. */
export function runsToEnd(object: KubeObject): boolean {
  return isKind(object, Kind.JOB, Kind.POD);
}

/** How a Job or a Pod ended, if it has. */
export function endingOf(object: LiveObject): 'succeeded' | 'failed' | undefined {
  const is = (phase: string, condition: string): boolean =>
    isKind(object, Kind.POD)
      ? at(object, 'status', 'phase') === phase
      : conditionOf(object, condition)?.status === 'True';
  if (is('Failed', 'Failed')) return 'failed';
  return is('Succeeded', 'Complete') ? 'succeeded' : undefined;
}

export function rolloutMarkOf(object: KubeObject): RolloutMark | undefined {
  const text = annotationOf(object, Annotation.ROLLOUT);
  if (text === undefined || !isKind(object, Kind.JOB)) return undefined;
  const mark = parseJson(text) as Partial<RolloutMark> | undefined;
  const { version, phase, order = 0 } = mark ?? {};
  if (version === ROLLOUT_VERSION && (phase === 'before' || phase === 'after')) {
    return { version, phase, order, needs: listAt(mark, 'needs') };
  }
  throw new RunnerError(
    'input',
    `${Annotation.ROLLOUT} of ${describe(object)} was edited, or written by a later cdk8s-fn. Synthesize it again, or upgrade this one.`,
  );
}

/** Not set for what may hold data. That is never deleted to be created anew, so it is an ordinary object. */
export function helmMarkOf(object: KubeObject): HelmMark | undefined {
  const events = helmEventsOf(object).filter((event) => APPLIED_EVENT.test(event));
  if (events.length === 0 || isProtected(object)) return undefined;
  const weight = Number(annotationOf(object, 'helm.sh/hook-weight'));
  return {
    events,
    weight: Number.isInteger(weight) ? weight : 0,
    deletePolicies: wordsOf(annotationOf(object, 'helm.sh/hook-delete-policy')),
  };
}

/** Why an object is no part of the release, if it is only for other tools, or for something that an apply never does. */
export function reasonToSkip(object: KubeObject): string | undefined {
  if (isOfOpener(object)) return 'an apply opens the gates itself';
  const events = helmEventsOf(object);
  // Helm 2 marked CRDs so.
  if (events.length === 0 || events.some((event) => APPLIED_EVENT.test(event) || event === 'crd-install')) {
    return undefined;
  }
  return `it is a Helm hook for ${events.join(' and ')}, and only install and upgrade hooks are applied`;
}

export function helmEventsOf(object: KubeObject): string[] {
  return wordsOf(annotationOf(object, 'helm.sh/hook'));
}

function wordsOf(list: string = ''): string[] {
  return list.split(',').flatMap((word) => word.trim().toLowerCase() || []);
}

/** The input has not been checked yet. */
function annotationOf(object: KubeObject, key: string): string | undefined {
  const value = at(object, 'metadata', 'annotations', key);
  return typeof value === 'string' ? value : undefined;
}
