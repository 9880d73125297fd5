import { SendMessageBatchCommand, type SendMessageBatchRequestEntry } from '@aws-sdk/client-sqs';
import { Secret } from 'cdk8s-plus-27';
import { DUMMY_KEYS, type Moto, REGION } from './moto';
import type { Upstream } from './rig';
import { Source } from '../../../src';

export const AWS_SECRETS = {
  AWS_ACCESS_KEY_ID: DUMMY_KEYS.accessKeyId,
  // As in a Secret that was made from a file.
  AWS_SECRET_ACCESS_KEY: `${DUMMY_KEYS.secretAccessKey}\n`,
};

export async function sendMessages(
  moto: Moto,
  QueueUrl: string,
  messages: ReadonlyArray<Omit<SendMessageBatchRequestEntry, 'Id'>>,
): Promise<string[]> {
  const ids: string[] = [];
  for (let start = 0; start < messages.length; start += 10) {
    const Entries = messages.slice(start, start + 10).map((message, index) => ({ Id: String(index), ...message }));
    const { Successful = [], Failed = [] } = await moto.sqs.send(new SendMessageBatchCommand({ QueueUrl, Entries }));
    if (Failed.length > 0) throw new Error(Failed[0].Message);
    ids.push(...Successful.map(({ MessageId }) => MessageId!));
  }
  return ids;
}

export function sqsUpstream(moto: Moto, queueUrl: string): Upstream {
  const isFifo = queueUrl.endsWith('.fifo');
  return {
    source: (chart) =>
      Source.sqs({ queueUrl, region: REGION, credentials: Secret.fromSecretName(chart, 'aws', 'aws') }),
    secrets: Object.fromEntries(Object.entries(AWS_SECRETS).map(([key, value]) => [`aws/${key}`, value])),
    env: moto.env,
    async send(records) {
      const messages = records.map((record) => ({
        MessageBody: JSON.stringify(record),
        MessageGroupId: isFifo ? record.key : undefined,
      }));
      await sendMessages(moto, queueUrl, messages);
    },
    kill: () => moto.shut(),
    start: () => moto.open(),
  };
}
