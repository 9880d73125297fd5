import { creationBody, proofOf } from './bodies';
import { Desired, StaleObject, Step, located } from './change-set';
import { differencesBetween } from './display/differences';
import { droppedImmutableField } from './filled-in';
import { ownerOf } from './guards/owners';
import { Prerequisites } from './prerequisites';
import { Preview, previewUpdate } from './preview';
import { Kind, isKind } from '../../contract/kinds';
import { expecting } from '../../kube/client/api';
import { ApiError, hasStatus, tolerate } from '../../kube/client/api-error';
import { RunnerError } from '../../kube/errors';
import { isOurs, managersOf } from '../../kube/objects/managed-fields';
import { LiveObject, contentOf, controllerOf, describe } from '../../kube/objects/object';
import { ownershipOf } from '../../kube/objects/ownership';
import type { KubeObject } from '../../kube/types';
import type { ReleaseContext } from '../context';
import type { Member } from '../store/format';
import { idOf, setOf } from '../store/membership';

/** How often to look again at an object that changes between the read and the dry run. */
const MAX_READS = 4;
const IMMUTABLE =
  /immutable|may not (be )?change|cannot (be )?(change|modif|update)|can not be (changed|updated)|updates? .*(are|is) forbidden/i;

/** The server will not take an object. */
export class Rejection extends RunnerError {
  public constructor(
    public readonly desired: Desired,
    cause: ApiError,
  ) {
    const { manifest } = desired;
    const fix = "Create it, add it to the manifests, or pass --create-namespace if it is the release's (see -n).";
    super(
      'input',
      cause.missingNamespace && cause.missingNamespace === desired.address.namespace
        ? `The namespace "${cause.missingNamespace}" does not exist. ${fix}`
        : located(
            manifest,
            `${describe(manifest.object)} was refused: ${cause.message.replace(/^failed to create typed patch object \(.*?\): /, '')}`,
          ),
    );
  }
}

/** What else bears on one object. */
export interface Circumstances {
  readonly member?: Member;
  readonly prerequisites?: Prerequisites;
  /** The objects that are deleted before this one is written. */
  readonly predecessors?: readonly StaleObject[];
}

/** Whether the record proves, with no request, that an object is as it should be. */
export function isProvenUnchanged(desired: Desired, live: LiveObject, member: Member | undefined): boolean {
  if (!member?.fingerprint || member.uid !== live.metadata.uid || live.metadata.deletionTimestamp) return false;
  const { applied, fingerprint } = proofOf(desired, live);
  return applied === member.applied && fingerprint === member.fingerprint;
}

/**
 * Asks the server what applying an object would do. Comparing its answer with the live object,
 * never the manifest, is what keeps defaults and normalised quantities from showing as changes.
 * @param seen The object, if it is known to exist.
 */
export async function assess(
  context: ReleaseContext,
  desired: Desired,
  seen: LiveObject | undefined,
  circumstances: Circumstances,
): Promise<Step> {
  const missing = circumstances.prerequisites?.missingFor(desired);
  if (missing) return { desired, action: 'create', differences: [], unvalidatedUntil: missing };

  let live = seen;
  for (let reads = 1; ; reads++) {
    if (live && isOutgoing(live, circumstances)) return { desired, action: 'create', differences: [], outgoing: live };
    const adopts = live !== undefined && !isMember(context, live, circumstances.member);
    const result = await dryRun(context, desired, live, adopts).catch(refusalOf);
    // A refused creation may be an object that exists without our label.
    const isSettled =
      result instanceof ApiError
        ? live !== undefined
        : !live || result.expected.metadata.resourceVersion === live.metadata.resourceVersion;
    const current =
      isSettled || reads === MAX_READS ? live : await context.api.get(desired.address).catch(tolerate(403));
    if (current?.metadata.resourceVersion === live?.metadata.resourceVersion) {
      const step =
        result instanceof ApiError
          ? await assessRefusal(context, desired, live, result, circumstances)
          : compare(desired, live, result);
      return live && adopts ? { ...step, owner: ownerOf(live) } : step;
    }
    live = current;
    if (live) context.redactor.learn(live);
  }
}

async function dryRun(
  context: ReleaseContext,
  desired: Desired,
  live: LiveObject | undefined,
  adopts: boolean,
): Promise<Preview> {
  if (!live) {
    const body = expecting(creationBody(desired, context.release), undefined);
    return { expected: await context.api.apply(desired.address, body, { dryRun: true }), displaced: [] };
  }
  const field = droppedImmutableField(desired.manifest.object, live, ownershipOf(live, adopts));
  // The refusal that the server gives when the same change is spelt out.
  if (field) throw new ApiError(422, { details: { causes: [{ field, message: 'field is immutable' }] } });
  return previewUpdate(context, desired, live, adopts);
}

/** For `catch`: keeps the server's verdict on an object, and lets every other failure through. */
function refusalOf(error: unknown): ApiError {
  if (error instanceof ApiError && !error.isTransient) return error;
  throw error;
}

function compare(desired: Desired, live: LiveObject | undefined, { expected, displaced }: Preview): Step {
  if (!live) return { desired, action: 'create', differences: [] };
  const differences = differencesBetween(contentOf(live), contentOf(expected));
  if (differences.length > 0) return { desired, action: 'update', live, differences, expected, displaced };
  const reclaims = proofOf(desired, live).fingerprint !== proofOf(desired, expected).fingerprint;
  return { desired, action: 'unchanged', live, differences, reclaims };
}

async function assessRefusal(
  { api, release }: ReleaseContext,
  desired: Desired,
  live: LiveObject | undefined,
  refusal: ApiError,
  { prerequisites, predecessors = [] }: Circumstances,
): Promise<Step> {
  const body = creationBody(desired, release);
  const immutability = live && immutabilityOf(refusal);
  if (live && immutability) {
    // The server validates before it notices that the name is taken. Nothing is deleted for a manifest that is invalid anyway.
    const verdict = await api.create(desired.address, body, { dryRun: true }).catch(refusalOf);
    if (verdict instanceof ApiError && !hasStatus(verdict, 409) && !isOnlyAllocated(verdict)) {
      throw new Rejection(desired, verdict);
    }
    return { desired, action: 'replace', live, differences: roughDifferences(live, body), immutability };
  }
  const unvalidatedUntil =
    predecessors.length > 0 && (refusal.httpStatus !== 422 || isOnlyAllocated(refusal)) && refusal.httpStatus !== 500
      ? `${describe(predecessors[0].live)} is deleted`
      : prerequisites?.cureFor(desired, refusal);
  if (!unvalidatedUntil) throw new Rejection(desired, refusal);
  return live
    ? { desired, action: 'update', live, differences: roughDifferences(live, body), unvalidatedUntil }
    : { desired, action: 'create', differences: [], unvalidatedUntil };
}

/** The fields that the server calls immutable, or a webhook's message if it does. */
function immutabilityOf({ httpStatus, status, message }: ApiError): string | undefined {
  if (httpStatus !== 400 && httpStatus !== 422) return undefined;
  const causes = status.details?.causes ?? [];
  if (causes.length === 0) return IMMUTABLE.test(message) ? 'a field' : undefined;
  // A cause quotes the value first, and the value may hold any words.
  const fields = causes.filter((cause) =>
    IMMUTABLE.test(cause.message?.replace(/^Invalid value: .*["}\]]: /s, '') ?? ''),
  );
  return [...new Set(fields.map((cause) => cause.field))].join(', ') || undefined;
}

/** Whether the only complaint is that a Service's port or address is in use. */
function isOnlyAllocated({ status }: ApiError): boolean {
  return status.details?.causes?.every((cause) => /already allocated/.test(cause.message ?? '')) ?? false;
}

/** Without a dry run's answer, what the manifest lacks counts as a change only if we set it. */
function roughDifferences(live: LiveObject, body: KubeObject): Step['differences'] {
  return differencesBetween(contentOf(live), body).filter(
    ({ after, livePath }) => after !== undefined || managersOf(live, livePath, { exactly: true }).some(isOurs),
  );
}

function isOutgoing(live: LiveObject, { predecessors = [] }: Circumstances): boolean {
  const controller = controllerOf(live);
  // A Knative Service makes a Route of its own name, and that makes the Service.
  const goesWith = ({ live: old }: StaleObject): boolean =>
    old.metadata.uid === controller?.uid ||
    (isKind(old, Kind.KNATIVE_SERVICE) && controller?.kind === 'Route' && controller.name === old.metadata.name);
  return live.metadata.deletionTimestamp !== undefined || predecessors.some(goesWith);
}

function isMember({ release }: ReleaseContext, live: LiveObject, member: Member | undefined): boolean {
  // Controllers copy labels to what they make, and people remove them.
  return setOf(live) === undefined
    ? member?.uid === live.metadata.uid
    : setOf(live) === idOf(release) && (!!member || !controllerOf(live));
}
