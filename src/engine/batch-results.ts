import { ACCEPTED, type Result } from './delivery-rules';
import { type BatchFailure, PARTIAL_STATUS, type PartialAnswer } from '../contract/batch';
import { memberText } from '../rules/json-member';
import type { Answer } from '../runtime/shared/cloud-event';

const MALFORMED: Result = {
  succeeded: false,
  answer: { ...ACCEPTED, status: 502 },
  problem: `answered ${PARTIAL_STATUS} with a body that is not { "failed": [{ "index": N }] }`,
};

/** How a call ended for its events. */
export interface BatchResult {
  /** For each event that is not in `failed`. Its answer holds the reply, if there is one. */
  readonly whole: Result;
  /** By their place in the batch. */
  readonly failed?: ReadonlyMap<number, Result>;
}

/** An answer that cannot be understood fails the whole batch, as it may have named any event. */
export function readBatchResult(result: Result, length: number): BatchResult {
  if (result.answer?.status !== PARTIAL_STATUS) return { whole: result };
  const text = result.answer.body.toString();
  const { failed, reply } = parse(text);
  const isFailure = (failure: BatchFailure | null): boolean =>
    Number.isInteger(failure?.index) && failure!.index >= 0 && failure!.index < length;
  if (!Array.isArray(failed) || !failed.every(isFailure)) return { whole: MALFORMED };
  const answer: Answer = reply
    ? {
        status: 200,
        headers: { 'content-type': 'application/cloudevents+json' },
        body: Buffer.from(memberText(text, 'reply')!),
      }
    : ACCEPTED;
  return {
    whole: { succeeded: true, answer },
    failed: new Map(failed.map((failure: BatchFailure) => [failure.index, resultOfFailure(failure)])),
  };
}

function resultOfFailure({ status, reason = '' }: BatchFailure): Result {
  const isError = Number.isInteger(status) && status! >= 400 && status! <= 599;
  const body = Buffer.from(typeof reason === 'string' ? reason : JSON.stringify(reason));
  return { succeeded: false, answer: { status: isError ? status! : 500, headers: {}, body } };
}

function parse(text: string): Partial<PartialAnswer> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}
