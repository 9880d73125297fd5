import { untilAlone, untilEnded } from './hook-wait';
import { changedMeanwhile, write } from './write';
import { Annotation } from '../../contract/labels';
import { LiveObject, at, describe, withSpec } from '../../kube/objects/object';
import { MIN_TTL_SECONDS } from '../../rules/job-event';
import type { ReleaseContext } from '../context';
import { Desired, HookRun, Step, objectOf } from '../plan/change-set';
import { endingOf, runsToEnd } from '../plan/hooks/hook-marks';
import { idOf, setOf } from '../store/membership';

export interface RunOptions {
  readonly revision: number;
  /** A run that one of these revisions started counts as this one's. */
  readonly resumes: readonly number[];
}

/**
 * Creates a hook in place of its last run, and waits for it if it is a Job or a Pod. Resolves with why it failed, if it did.
 * A hook keeps its name, so the API server itself sees to it that there is only one.
 */
export async function runHook(
  context: ReleaseContext,
  { step, phase }: HookRun,
  { revision, resumes }: RunOptions,
): Promise<string | undefined> {
  const { address } = step.desired;
  const name = describe(objectOf(step));
  const say = (message: string): void => context.report({ type: 'info', message });
  const mustEnd = runsToEnd(objectOf(step));

  const last = await lastRunOf(context, step);
  // A test that began before this apply's writes says nothing about them.
  if (last && phase === 'before' && isResumed(last, resumes)) {
    if (isRunning(last)) return untilLeftoverEnds(context, step, last, { isObsolete: false });
    if (endingOf(last) === 'succeeded') {
      say(`${name} succeeded in revision ${revisionOf(last)}, which was cut short. It does not run again.`);
      return undefined;
    }
  }
  if (last && isRunning(last)) await untilLeftoverEnds(context, step, last);

  if (mustEnd) await untilAlone(context, step.desired);
  say(`${mustEnd ? 'Running' : 'Creating'} ${name} ${phase} the rollout.`);
  const desired = forRevision(step.desired, revision);
  const created = await write(context, { desired, action: last ? 'replace' : 'create', live: last, differences: [] });
  return mustEnd ? untilEnded(context, address, created) : undefined;
}

/** Waits for a hook that an apply of other manifests left running, whatever comes of it. */
export async function awaitLeftover(
  context: ReleaseContext,
  { step }: HookRun,
  { resumes }: RunOptions,
): Promise<void> {
  const last = step.live && isRunning(step.live) ? await lastRunOf(context, step) : undefined;
  if (last && isRunning(last) && !isResumed(last, resumes)) await untilLeftoverEnds(context, step, last);
}

async function lastRunOf({ api, release }: ReleaseContext, step: Step): Promise<LiveObject | undefined> {
  const last = await api.get(step.desired.address);
  if (last && setOf(last) !== idOf(release) && last.metadata.uid !== step.live?.metadata.uid) {
    throw changedMeanwhile(step);
  }
  return last;
}

function untilLeftoverEnds(
  context: ReleaseContext,
  { desired }: Step,
  last: LiveObject,
  { isObsolete = true } = {},
): Promise<string | undefined> {
  context.report({
    type: 'info',
    message: `${describe(last)} is still running from an earlier apply. Waiting for it.`,
  });
  return untilEnded(context, desired.address, last, { isObsolete });
}

function isRunning(live: LiveObject): boolean {
  return runsToEnd(live) && !live.metadata.deletionTimestamp && endingOf(live) === undefined;
}

function isResumed(live: LiveObject, resumes: readonly number[]): boolean {
  return resumes.includes(revisionOf(live));
}

function revisionOf({ metadata }: LiveObject): number {
  return Number(metadata.annotations?.[Annotation.REVISION]);
}

function forRevision(desired: Desired, revision: number): Desired {
  const { object } = desired.manifest;
  if (!runsToEnd(object)) return desired;
  // A Job that deletes itself at once could be gone before its result is seen.
  const isFleeting = (at<number>(object, 'spec', 'ttlSecondsAfterFinished') ?? Infinity) < MIN_TTL_SECONDS;
  const lasting = isFleeting ? withSpec(object, { ttlSecondsAfterFinished: MIN_TTL_SECONDS }) : object;
  const annotations = { ...object.metadata.annotations, [Annotation.REVISION]: String(revision) };
  const stamped = { ...lasting, metadata: { ...object.metadata, annotations } };
  return { ...desired, manifest: { ...desired.manifest, object: stamped } };
}
