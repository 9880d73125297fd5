import type { Message } from '@aws-sdk/client-sqs';
import {
  GROUP_ATTRIBUTE,
  SQS_ATTRIBUTE_PREFIX,
  SQS_EVENT_TYPE,
  type SqsSettings,
  TYPES_ATTRIBUTE,
} from '../../../../contract/inputs/sqs';
import type { InputRecord } from '../../../../engine/ports';
import type { CreateInput } from '../../host';
import { recordOf } from '../../shared/record';
import { SqsInput } from '../../shared/sqs-input';

export const createInput: CreateInput<SqsSettings> = (settings, host) =>
  new SqsInput(settings, host, (message) => [sqsRecord(settings.queueUrl, message)]);

function sqsRecord(queueUrl: string, { MessageId, Body = '', Attributes, MessageAttributes }: Message): InputRecord {
  const { SentTimestamp, MessageGroupId } = Attributes ?? {};
  const time = SentTimestamp && new Date(Number(SentTimestamp)).toISOString();
  // By name, as SQS promises no order for them, and of two that give one attribute the last counts.
  const sent = Object.entries(MessageAttributes ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const types = new URLSearchParams();
  for (const [name, { DataType = 'String' }] of sent) if (DataType !== 'String') types.set(name, DataType);
  return recordOf({
    body: Buffer.from(Body),
    headers: sent.map(([name, { StringValue, BinaryValue }]) => [
      name,
      StringValue ?? Buffer.from(BinaryValue!).toString('base64'),
    ]),
    wrapper: { id: MessageId!, source: queueUrl, type: SQS_EVENT_TYPE, time },
    extensions: { [GROUP_ATTRIBUTE]: MessageGroupId, [TYPES_ATTRIBUTE]: String(types) || undefined },
    headerPrefix: SQS_ATTRIBUTE_PREFIX,
  });
}
