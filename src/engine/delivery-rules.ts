import type { Attributes, DeliveryTopology } from '../contract/topology';
import { redactBody } from '../rules/body-redaction';
import { Redaction } from '../rules/redaction';
import { type Answer, type CloudEvent, eventIn } from '../runtime/shared/cloud-event';

// Knative Eventing's rules for retries, replies and dead letters. The engine follows them too.

/** How one try ended. */
export interface Result {
  readonly succeeded: boolean;
  /** Not set if nothing answered, or for a job. */
  readonly answer?: Answer;
  readonly problem?: string;
  /** Set when no retry would help, as for a Job that has used up its own. */
  readonly isFinal?: boolean;
  /** Set when the connection to a pod ended before its answer. */
  readonly isBroken?: boolean;
  /** Set in a local run, when the receiver cannot run on this machine. The event has not failed. */
  readonly isUnavailable?: boolean;
}

interface Spreader {
  spread(ms: number): number;
}

export const ACCEPTED: Answer = { status: 202, headers: {}, body: Buffer.alloc(0) };

const BROKER_HOPS = 255;
const RETRIED_STATUSES = [404, 408, 409, 429];
const MAX_ERROR_DATA = 1024;
/** More than is kept, so that the cut does not split a credential before it is found. */
const SEARCHED_BYTES = 8 * 1024;
const MAX_BUSY_PAUSE_MS = 60_000;

const redaction = new Redaction();

export const TOO_MANY_HOPS: Result = {
  succeeded: false,
  answer: { ...ACCEPTED, status: 400 },
  problem: `replies have gone round ${BROKER_HOPS} times`,
};

export function resultOf(answer: Answer): Result {
  return { succeeded: answer.status >= 200 && answer.status < 300, answer };
}

export function isRetried({ answer, isFinal, isUnavailable }: Result): boolean {
  return !isFinal && !isUnavailable && (!answer || answer.status >= 500 || RETRIED_STATUSES.includes(answer.status));
}

/** Knative counts retries from 0, so a linear backoff's first one has no pause. */
export function pauseBefore(retry: number, { backoff }: Pick<DeliveryTopology, 'backoff'>): number {
  if (backoff === undefined) return 0;
  const factor = backoff.policy === 'linear' ? retry : 2 ** retry;
  return Math.min(backoff.delayMs * factor, backoff.maxMs ?? Infinity);
}

/** With jitter, so that events which failed together do not return together. It is taken off where it would pass the longest pause. */
export function spreadPause(ms: number, { backoff }: Pick<DeliveryTopology, 'backoff'>, clock: Spreader): number {
  const spread = clock.spread(ms);
  return spread <= (backoff?.maxMs ?? Infinity) ? spread : ms - (spread - ms);
}

/** On JetStream a 429 is no failure. This is how long to wait after one, before the same try is made again. */
export function busyPauseOf({ answer }: Result, clock: { now(): number }): number | undefined {
  if (answer?.status !== 429) return undefined;
  const asked = answer.headers['retry-after'] ?? '';
  const ms = /^[\d.]+$/.test(asked) ? Number(asked) * 1000 : Date.parse(asked) - clock.now();
  return ms > 0 ? Math.min(ms, MAX_BUSY_PAUSE_MS) : 1000;
}

/** The event as a broker passes it on, or nothing if it has gone round too often. */
export function enterBroker(arrived: CloudEvent): CloudEvent | undefined {
  const { knativebrokerttl = arrived.hopsLeft ?? BROKER_HOPS + 1, ...attributes } = arrived.attributes;
  const hopsLeft = Math.max(0, Number(knativebrokerttl) - 1);
  return hopsLeft === 0 ? undefined : { ...arrived, attributes, hopsLeft };
}

/** The event that an answer carries, if it carries a well-formed one. */
export function replyIn(answer: Answer | undefined): CloudEvent | undefined {
  const reply = answer && readReply(answer);
  return reply instanceof Error ? undefined : reply;
}

/** A broker takes any body but an event for a failure, and retries. */
export function refuseOtherBodies(result: Result): Result {
  const { succeeded, answer } = result;
  if (!succeeded || answer === undefined) return result;
  const reply = readReply(answer);
  if (reply === undefined ? answer.body.length === 0 : !(reply instanceof Error)) return result;
  const problem = `answered ${answer.status} with a body that is no CloudEvent`;
  return { succeeded: false, answer: { ...ACCEPTED, status: 502 }, problem };
}

/** The extensions that tell a dead letter's target what failed. */
export function errorDetails(failedUrl: string, { answer, problem }: Result): Attributes {
  const data = answer ? complaintIn(answer) : Buffer.from(redaction.ofText(`dispatch error: ${problem}`));
  return {
    knativeerrordest: redaction.ofText(failedUrl),
    knativeerrorcode: String(answer?.status ?? 500),
    knativeerrordata: data.toString('base64', 0, MAX_ERROR_DATA).slice(0, MAX_ERROR_DATA),
  };
}

/** Why a delivery failed, in a few words. */
export function reasonOf({ answer, problem }: Result): string {
  if (problem !== undefined) return redaction.ofText(problem);
  return `answered ${answer?.status} ${answer && complaintIn(answer).toString('utf8', 0, 200)}`.trim();
}

/** The start of a failed answer, with no credential. It is logged, and stored with the dead letter. */
function complaintIn({ headers, body }: Answer): Buffer {
  return redactBody(redaction, body.subarray(0, SEARCHED_BYTES), headers['content-type'] ?? '', new Set());
}

function readReply(answer: Answer): CloudEvent | Error | undefined {
  try {
    return eventIn(answer);
  } catch (error) {
    return error as Error;
  }
}
