import { DeleteMessageBatchCommand, ReceiveMessageCommand, SQSClient, SQSClientConfig } from '@aws-sdk/client-sqs';

const RECEIVERS = 8;

/** As many loops as the source has at most. Each receives ten messages, hands them over and deletes them. */
export async function read(
  { queueUrl: QueueUrl, client }: { queueUrl: string; client: SQSClientConfig },
  handOver: (bodies: Buffer[]) => Promise<void>,
): Promise<void> {
  const sqs = new SQSClient(client);
  const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 20 });
  const loop = async (): Promise<void> => {
    for (;;) {
      const { Messages = [] } = await sqs.send(receive);
      if (Messages.length === 0) continue;
      await handOver(Messages.map(({ Body }) => Buffer.from(Body!)));
      const Entries = Messages.map(({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }));
      await sqs.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    }
  };
  await Promise.all(Array.from({ length: RECEIVERS }, loop));
}
