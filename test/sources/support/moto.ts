import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CreateQueueCommand, GetQueueAttributesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { installed } from './programs';
import { listening, Process } from '../../nats/support/system';
import { freePort } from '../../support/free-port';

export const REGION = 'eu-west-1';
export const DUMMY_KEYS = { accessKeyId: 'testing', secretAccessKey: 'testing-secret' };
const POLL_MS = 100;

export interface AwsAnswer {
  readonly status: number;
  readonly body: string;
  readonly contentType?: string;
}

export interface AwsCall {
  /** Such as `ReceiveMessage` or `AssumeRoleWithWebIdentity`. */
  readonly action: string;
  readonly parameters: Record<string, any>;
  readonly keyId?: string;
  readonly sessionToken?: string;
}

export function awsError(status: number, type: string, message: string): AwsAnswer {
  return { status, body: JSON.stringify({ __type: `com.amazonaws.sqs#${type}`, message }) };
}

/**
 * moto, an imitation of SQS and STS, behind a front that records calls, injects faults and can go down. moto keeps its
 * queues in memory, so the front is what a test kills. It also gives moto one call at a time, as moto takes no locks.
 */
export class Moto {
  public static async start(): Promise<Moto> {
    const moto = new Moto(await freePort(), await freePort());
    await listening(moto.innerPort);
    await moto.open();
    return moto;
  }

  public readonly endpoint: string;
  public readonly sqs: SQSClient;
  /** Keeps the SDK of a process on loopback, and away from this machine's own profiles. */
  public readonly env: Record<string, string>;
  public calls: AwsCall[] = [];
  /** Answers in moto's place, if it gives an answer. */
  public fault?: (call: AwsCall) => AwsAnswer | undefined;

  private readonly process: Process;
  private readonly front = createServer((incoming, response) => {
    this.serve(incoming, response).catch(() => response.destroy());
  });
  private turn: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly port: number,
    private readonly innerPort: number,
  ) {
    this.endpoint = `http://127.0.0.1:${port}`;
    this.env = {
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_ENDPOINT_URL: this.endpoint,
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
    };
    Object.assign(process.env, this.env);
    this.sqs = new SQSClient({ region: REGION, endpoint: this.endpoint, credentials: DUMMY_KEYS });
    const python = installed('moto/bin/python');
    this.process = new Process([python, join(__dirname, 'run_moto.py'), String(innerPort)], this.env).start();
  }

  /** Gives its URL. A name that ends in `.fifo` makes a FIFO queue. */
  public async createQueue(QueueName: string, attributes: Record<string, string> = {}): Promise<string> {
    const fifo = QueueName.endsWith('.fifo') && { FifoQueue: 'true', ContentBasedDeduplication: 'true' };
    const Attributes = { VisibilityTimeout: '3', ...fifo, ...attributes };
    return (await this.sqs.send(new CreateQueueCommand({ QueueName, Attributes }))).QueueUrl!;
  }

  public async countsOf(QueueUrl: string): Promise<{ visible: number; hidden: number }> {
    const { Attributes } = await this.sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
    return {
      visible: Number(Attributes!.ApproximateNumberOfMessages),
      hidden: Number(Attributes!.ApproximateNumberOfMessagesNotVisible),
    };
  }

  public async open(): Promise<void> {
    await once(this.front.listen(this.port, '127.0.0.1'), 'listening');
  }

  /** Cuts every connection, and refuses new ones until `open`. */
  public async shut(): Promise<void> {
    const closed = new Promise((resolve) => this.front.close(resolve));
    this.front.closeAllConnections();
    await closed;
  }

  public async stop(): Promise<void> {
    this.sqs.destroy();
    await Promise.all([this.shut(), this.process.stop()]);
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await text(incoming);
    const target = incoming.headers['x-amz-target'] as string | undefined;
    const parameters = target ? JSON.parse(body) : Object.fromEntries(new URLSearchParams(body));
    const call: AwsCall = {
      action: target?.split('.')[1] ?? parameters.Action,
      parameters,
      keyId: /Credential=([^/]+)/.exec(incoming.headers.authorization ?? '')?.[1],
      sessionToken: incoming.headers['x-amz-security-token'] as string | undefined,
    };
    this.calls.push(call);
    const answer =
      this.fault?.(call) ??
      (await (call.action === 'ReceiveMessage' ? this.longPoll(incoming, parameters) : this.forward(incoming, body)));
    const { status, contentType = 'application/x-amz-json-1.0' } = answer;
    response.writeHead(status, { 'content-type': contentType }).end(answer.body);
  }

  private async longPoll(incoming: IncomingMessage, parameters: AwsCall['parameters']): Promise<AwsAnswer> {
    const deadline = Date.now() + (parameters.WaitTimeSeconds ?? 0) * 1000;
    for (; ; await sleep(POLL_MS)) {
      if (incoming.socket.destroyed) throw new Error('The caller has gone.');
      const answer = await this.forward(incoming, JSON.stringify({ ...parameters, WaitTimeSeconds: 0 }));
      if (answer.status !== 200 || answer.body.includes('ReceiptHandle') || Date.now() >= deadline) return answer;
    }
  }

  private forward({ method, url: path, headers }: IncomingMessage, body: string): Promise<AwsAnswer> {
    const answer = this.turn.then(async () => {
      const sized = { ...headers, 'content-length': Buffer.byteLength(body) };
      const outgoing = request({ host: '127.0.0.1', port: this.innerPort, method, path, headers: sized, agent: false });
      const [response] = (await once(outgoing.end(body), 'response')) as [IncomingMessage];
      return {
        status: response.statusCode!,
        contentType: response.headers['content-type'],
        body: await text(response),
      };
    });
    this.turn = answer.catch(() => undefined);
    return answer;
  }
}
