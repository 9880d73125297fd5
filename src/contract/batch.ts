// How several events travel in one request: from a publisher to a hub, and from a dispatcher to a target.

/** A JSON array of events in the JSON format of CloudEvents. */
export const BATCH_TYPE = 'application/cloudevents-batch+json';

/** The most that one request to a hub may hold. */
export const MAX_BATCH_EVENTS = 1000;
export const MAX_BATCH_BYTES = 8 * 1024 * 1024;

/** On each call of a dispatcher: which try this is, from 1. For a batch, one number for each event, with commas between. */
export const ATTEMPT_HEADER = 'cdk8s-fn-attempt';

/** On each batch of a trigger with `orderBy`: the name of that attribute. */
export const ORDER_BY_HEADER = 'cdk8s-fn-order-by';

/** Of an event that the handler left out, as an earlier one of its key had failed. That counts as no try. */
export const SKIPPED_STATUS = 424;

/** The status of an answer whose body is a `PartialAnswer`. Any other status stands for every event of the batch. */
export const PARTIAL_STATUS = 207;

export interface PartialAnswer {
  /** Every other event was stored, or handled. */
  readonly failed: readonly BatchFailure[];
  /** From a target: its reply, in the JSON format of CloudEvents. */
  readonly reply?: Readonly<Record<string, unknown>>;
}

export interface BatchFailure {
  /** Its place in the batch, from 0. Ids need not be unique. */
  readonly index: number;
  readonly reason?: string;
  /** What the event would have been answered with by itself. Default: 500. */
  readonly status?: number;
}
