export const SQS_EVENT_TYPE = 'cdk8s-fn.sqs';

export interface SqsSettings {
  readonly queueUrl: string;
  readonly region: string;
}

export function isFifo(queueUrl: string): boolean {
  return queueUrl.endsWith('.fifo');
}

/** Holds a message's group. It is CloudEvents' own name for what must stay in order. */
export const GROUP_ATTRIBUTE = 'partitionkey';

export const SQS_ATTRIBUTE_PREFIX = 'sqsattribute';
/** The data type of each message attribute that is no plain string, by its name, in the form of a query. */
export const TYPES_ATTRIBUTE = 'sqstypes';
