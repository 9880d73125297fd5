import type { Answer } from '../../../server/answer';

/** One call in Lambda's terms. */
export interface Translation {
  /** What the handler gets, in JSON. */
  readonly event: string;
  /** Throws for a result that is malformed, which fails the call. */
  answer(result: Buffer): Answer;
}

/** A program may answer with no bytes at all. */
export function parseResult(result: Buffer): unknown {
  try {
    return result.length === 0 ? null : JSON.parse(result.toString());
  } catch {
    throw new TypeError("The handler's result is not JSON.");
  }
}
