import { randomUUID } from 'node:crypto';
import {
  type BatchResultErrorEntry,
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  type Message,
  type QueueAttributeName,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import { awsClientOptions, describeAwsError } from './aws';
import { isFifo, type SqsSettings } from '../../../contract/inputs/sqs';

/** The most that SQS gives or takes in one call. */
export const MESSAGES_PER_CALL = 10;

/** The calls that reading a queue needs. Each rejects with an error that names its action, as IAM does. */
export class SqsQueue {
  private readonly client: SQSClient;
  private readonly url: string;

  constructor({ queueUrl, region }: SqsSettings, secret: (name: string) => string | undefined) {
    this.url = queueUrl;
    this.client = new SQSClient(awsClientOptions({ region, endpoint: new URL(queueUrl).origin }, secret));
  }

  public async attribute(name: QueueAttributeName): Promise<number> {
    const command = new GetQueueAttributesCommand({ QueueUrl: this.url, AttributeNames: [name] });
    const { Attributes } = await this.call('GetQueueAttributes', this.client.send(command));
    return Number(Attributes?.[name] ?? 0);
  }

  public async receive(hiddenSeconds: number, waitSeconds: number, abortSignal: AbortSignal): Promise<Message[]> {
    const command = new ReceiveMessageCommand({
      QueueUrl: this.url,
      MaxNumberOfMessages: MESSAGES_PER_CALL,
      VisibilityTimeout: hiddenSeconds,
      WaitTimeSeconds: waitSeconds,
      MessageAttributeNames: ['All'],
      MessageSystemAttributeNames: ['SentTimestamp', 'MessageGroupId'],
      // If an answer is lost, the SDK's retry gets the same messages, and their groups do not stay locked.
      ReceiveRequestAttemptId: isFifo(this.url) ? randomUUID() : undefined,
    });
    const { Messages = [] } = await this.call('ReceiveMessage', this.client.send(command, { abortSignal }));
    return Messages;
  }

  /** Gives the failures, which SQS lists in an answer of 200. */
  public async delete(messages: readonly Message[]): Promise<BatchResultErrorEntry[]> {
    const command = new DeleteMessageBatchCommand({ QueueUrl: this.url, Entries: entriesOf(messages) });
    return (await this.call('DeleteMessage', this.client.send(command))).Failed ?? [];
  }

  /** Keeps messages from other readers for this long from now. */
  public async hide(messages: readonly Message[], seconds: number): Promise<void> {
    const Entries = entriesOf(messages).map((entry) => ({ ...entry, VisibilityTimeout: seconds }));
    const command = new ChangeMessageVisibilityBatchCommand({ QueueUrl: this.url, Entries });
    await this.call('ChangeMessageVisibility', this.client.send(command));
  }

  public close(): void {
    this.client.destroy();
  }

  private call<T>(action: string, answer: Promise<T>): Promise<T> {
    return answer.catch((cause: unknown) => {
      throw new Error(`sqs:${action} on ${this.url} failed: ${describeAwsError(cause)}`, { cause });
    });
  }
}

function entriesOf(messages: readonly Message[]): Array<{ Id: string; ReceiptHandle: string | undefined }> {
  return messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
}
