import { editsOf } from './edits';
import { type Fate, type Stored, fateOf, isHarm, isStep, readerOf } from './fates';
import { strandedRuns } from './stranded-runs';
import { type Edit, type Version, isClaimOfJetStream, versionOf } from './version';
import { denialOf } from '../../kube/client/denial';
import { RunnerError, messageOf } from '../../kube/errors';
import { conditionOf, keyOf } from '../../kube/objects/object';
import type { ReleaseContext } from '../context';
import {
  type QueueReading,
  describeEvents,
  dispatcherPod,
  eventsIn,
  readStore,
  readUsedBytes,
} from '../dispatcher-client';
import { type StaleObject, isDeleted } from '../plan/change-set';
import type { Refusal } from '../types';

const MAX_NAMED = 5;
const REVISION = 'deployment.kubernetes.io/revision';

/** What an edit does to the events of a JetStream. */
export interface Finding {
  readonly edit: Edit;
  /** For the plan. */
  readonly note: string;
  /** Set if the edit is refused: what to do instead. */
  readonly wayOut?: string;
}

/** Asks the dispatchers what a plan would do to their events. It asks none whose queues the plan leaves as they are. */
export async function findHarm(context: ReleaseContext, edits: readonly Edit[]): Promise<Finding[]> {
  return (await Promise.all(edits.map((edit) => judge(context, edit)))).flat();
}

export function refusalsOf(findings: readonly Finding[]): Refusal[] {
  return findings.flatMap(({ note, wayOut }) =>
    wayOut
      ? { option: 'deleteProtected', message: `${note} ${wayOut} To go on regardless, pass --delete-protected.` }
      : [],
  );
}

/** By the key of each dispatcher. */
export function notesOf(findings: readonly Finding[]): (readonly [string, string[]])[] {
  return findings.map(({ edit, note }) => [keyOf(edit.live), [note]]);
}

/** For a `destroy`, which keeps the claims unless it is told to purge, and so is not refused. */
export function findHarmOfDeleting(context: ReleaseContext, staleObjects: readonly StaleObject[]): Promise<Finding[]> {
  const deleted = staleObjects.filter(isDeleted).map(({ live }) => live);
  const edits = editsOf([], staleObjects).map((edit) => ({
    ...edit,
    departure: 'is deleted',
    isPurged: deleted.some((object) => isClaimOfJetStream(object, edit.dispatcher)),
  }));
  return findHarm(context, edits);
}

/** Refuses a smaller `size` that the events do not fit in, as such a store could not drain. */
export async function assertEventsFit(context: ReleaseContext, edits: readonly Edit[]): Promise<void> {
  for (const { dispatcher, before, after, departure } of edits) {
    if (departure || after!.maxBytes >= before.maxBytes) continue;
    const used = await orReason(context, readUsedBytes(context.api, dispatcher));
    if (typeof used === 'string') {
      const message = `It is not known whether the events of the JetStream "${dispatcher.name}" fit in its smaller \`size\`. ${used}`;
      context.report({ type: 'warning', message });
    } else if (used > after!.maxBytes) {
      const mib = (bytes: number): string => `${(bytes / 1024 ** 2).toFixed(1)} MiB`;
      throw new RunnerError(
        'refused',
        `The JetStream "${dispatcher.name}" holds ${mib(used)} of events, and its new \`size\` has room for ${mib(after!.maxBytes)}. ` +
          'Keep the `size`, wait until they are delivered, or make room with "cdk8s-fn queues purge".',
      );
    }
  }
}

/** What a dispatcher answers, or why it cannot be asked. */
export function orReason<T extends object | number>({ api }: ReleaseContext, answer: Promise<T>): Promise<T | string> {
  return answer.catch((error: unknown) => {
    api.signal?.throwIfAborted();
    return denialOf(error) ?? messageOf(error);
  });
}

/** The queue of a version, or else one that has left it. */
export function storedOf({ storedAs, purpose }: QueueReading, version: Version): Stored {
  return version.queues.find(({ name }) => name === storedAs) ?? { name: storedAs, purpose };
}

async function judge(context: ReleaseContext, edit: Edit): Promise<Finding[]> {
  const { dispatcher, before, after, departure } = edit;
  // After a rollout that failed, the pod that runs is older than its Deployment.
  const pod = await orReason(context, dispatcherPod(context.api, dispatcher));
  const running = (typeof pod === 'string' ? undefined : versionOf(pod, edit.liveObjects)) ?? before;
  const isSame = (version: Version): boolean => JSON.stringify(version.queues) === JSON.stringify(after!.queues);
  if (!departure && isSame(running) && isSame(before)) return [];

  const store = typeof pod === 'string' ? pod : await orReason(context, readStore(context.api, dispatcher));
  if (typeof store === 'string') return unasked(edit, running, store);
  // A workflow's own queues matter only to its open runs. An ended run leaves its timers there.
  const isNeeded = ({ workflow }: QueueReading): boolean =>
    workflow === undefined || (!departure && after!.workflows.includes(workflow));
  const held = store.queues.filter((state) => eventsIn(state) > 0 && isNeeded(state));
  const runs = strandedRuns(edit, store.workflows).map((harm) => ({ edit, ...harm }));
  if (departure) return held.length === 0 ? runs : [leftBehind(edit, held), ...runs];
  const events = held.flatMap((state) => {
    const version = readerOf(storedOf(state, running), running) ? running : before;
    return findingOn(edit, state, fateOf(storedOf(state, version), version, after!));
  });
  return [...events, ...runs];
}

function findingOn(edit: Edit, state: QueueReading, fate: Fate): Finding[] {
  const { name, storedAs, isFormat1 } = state;
  const queue = `The queue "${name}" of the JetStream "${edit.dispatcher.name}" holds ${describeEvents(state)}`;
  if (fate.kind === 'stays') return [];
  if (fate.kind === 'follows') {
    return [{ edit, note: `${queue}. Its events follow it to its new name, "${fate.heir.label}".` }];
  }

  if (state.workflow !== undefined) {
    const wayOut = `Keep the grant until those calls are made, or cancel their runs of "${state.workflow}".`;
    return [{ edit, note: `${queue}. These calls would be stranded, as their function is removed.`, wayOut }];
  }

  const noun = isStep({ name }) ? 'step' : 'trigger';
  const isRollback = !isFormat1 && edit.after!.queues.some(({ purpose }) => purpose === undefined);
  const wrong =
    fate.kind === 'misled'
      ? fate.wrong
      : isRollback
        ? 'would be stranded, as the dispatcher of the earlier cdk8s-fn does not read this queue'
        : `would be stranded, as its ${noun} is removed, or is renamed ${isFormat1 ? 'during the upgrade' : 'and changed at once'}`;
  const move = isRollback ? '' : `give them to another trigger with "cdk8s-fn queues move ${storedAs} TRIGGER", or `;
  const wayOut = isFormat1
    ? UPGRADE_FIRST
    : `${waitFor([state])}${move}save them with "cdk8s-fn queues export ${storedAs}" and then run "cdk8s-fn queues purge ${storedAs}".`;
  return [{ edit, note: `${queue}. Its events ${wrong}.`, wayOut: capitalized(wayOut) }];
}

const UPGRADE_FIRST =
  'Wait until they are gone. Or first apply the app without this edit, which upgrades the dispatcher, so that "cdk8s-fn queues" can reach them.';

function leftBehind(edit: Edit, held: readonly QueueReading[]): Finding {
  const { dispatcher, departure } = edit;
  const sum = (field: 'backlog' | 'delayed' | 'deadLetters'): number =>
    held.reduce((total, state) => total + state[field], 0);
  const events = describeEvents({ backlog: sum('backlog'), delayed: sum('delayed'), deadLetters: sum('deadLetters') });
  const loss = edit.isPurged ? `destroys ${events}` : `leaves ${events} behind`;
  const where = `-n ${dispatcher.namespace} --jetstream ${dispatcher.name}`;
  const wayOut = held[0].isFormat1
    ? UPGRADE_FIRST
    : `${waitFor(held)}save them with "cdk8s-fn queues export ${where}", empty each queue with "cdk8s-fn queues purge", ` +
      'and run "cdk8s-fn queues import" afterwards.';
  return {
    edit,
    note: `The JetStream "${dispatcher.name}" ${departure}. That ${loss}, in ${named(held.map(({ name }) => name))}.`,
    wayOut: capitalized(wayOut),
  };
}

/** An edit that could harm no event goes ahead, as it may be the one that mends the dispatcher. */
function unasked(edit: Edit, running: Version, reason: string): Finding[] {
  const { dispatcher, before, after, departure } = edit;
  const atRisk = departure
    ? []
    : [running, before].flatMap((version) => version.queues.filter((queue) => isHarm(fateOf(queue, version, after!))));
  if (!departure && atRisk.length === 0) return [];
  const risk = departure
    ? `The JetStream "${dispatcher.name}" ${departure}, and may hold events.`
    : `This change would strand or misdeliver any events in ${named(atRisk.map(({ label }) => label))} of the JetStream "${dispatcher.name}".`;
  if (hasNeverRun(edit)) {
    return [{ edit, note: `${risk} Its dispatcher has never been ready, so it has accepted none.` }];
  }
  return [
    {
      edit,
      note: `${risk} Its dispatcher cannot be asked: ${reason}`,
      wayOut: 'Mend that first, if need be with an apply that leaves the queues as they are.',
    },
  ];
}

/** Whether the Deployment's first rollout is its only one, and is known not to have ended. */
function hasNeverRun({ live }: Edit): boolean {
  const { reason = 'NewReplicaSetAvailable' } = conditionOf(live, 'Progressing') ?? {};
  const isAvailable = conditionOf(live, 'Available')?.status === 'True';
  return live.metadata.annotations?.[REVISION] === '1' && reason !== 'NewReplicaSetAvailable' && !isAvailable;
}

/** Dead letters never leave by themselves. */
function waitFor(states: readonly QueueReading[]): string {
  return states.every(({ deadLetters }) => deadLetters === 0) ? 'wait until they are delivered, or ' : '';
}

function named(queues: readonly string[]): string {
  const names = [...new Set(queues)].map((name) => `"${name}"`);
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return `the queue${names.length > 1 ? 's' : ''} ${names.slice(0, MAX_NAMED).join(', ')}${more}`;
}

function capitalized(text: string): string {
  return text[0].toUpperCase() + text.slice(1);
}
