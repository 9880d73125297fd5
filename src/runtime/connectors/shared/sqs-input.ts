import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '@aws-sdk/client-sqs';
import { httpStatusOf } from './aws';
import { Inbox } from './inbox';
import { MESSAGES_PER_CALL, SqsQueue } from './sqs-queue';
import type { SqsSettings } from '../../../contract/inputs/sqs';
import type { Input, InputBatch, InputRecord } from '../../../engine/ports';
import type { InputHost } from '../host';

const LONG_POLL_SECONDS = 20;
const MAX_RECEIVERS = 8;
/** Larger answers come one at a time, which bounds the memory. */
const SMALL_ANSWER_LENGTH = 1024 * 1024;
/** What a killed connector held comes back within the two minutes in which the engine recognises a repeat. */
const HIDDEN_SECONDS = { min: 3, max: 30 };
const HAND_BACK_MS = 5000;

/** What one receive gave. */
interface Received {
  readonly messages: readonly Message[];
  onStored(): void;
}

/** Reads an SQS queue. A message may stand for any number of records. */
export class SqsInput implements Input {
  private session?: SqsSession;

  constructor(
    private readonly settings: SqsSettings,
    private readonly host: InputHost,
    private readonly recordsOf: (message: Message) => readonly InputRecord[],
  ) {}

  public async connect(): Promise<void> {
    this.session = new SqsSession(new SqsQueue(this.settings, (name) => this.host.secret(name)));
    await this.session.start();
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    const received = await this.session!.inbox.take(stopping);
    return {
      records: received.flatMap(({ messages }) => messages.flatMap(this.recordsOf)),
      acknowledge: async () => received.forEach(({ onStored }) => onStored()),
    };
  }

  public lag(): Promise<number> {
    return this.session!.lag();
  }

  public async close(): Promise<void> {
    await this.session?.close();
  }
}

/**
 * Each receiver holds one answer until that is stored and deleted, since every receive counts towards the queue's
 * `maxReceiveCount`. Several keep a FIFO queue's order, as SQS gives no more of a group while some of it is held.
 */
class SqsSession {
  public readonly inbox = new Inbox<Received>();
  private readonly closing = new AbortController();
  /** What is not stored yet, with the timer that keeps it hidden. */
  private readonly held = new Map<readonly Message[], NodeJS.Timeout>();
  private readonly deletes = new Set<Promise<unknown>>();
  private receivers = 0;
  private wasFull = false;
  private hiddenSeconds = HIDDEN_SECONDS.max;

  constructor(private readonly queue: SqsQueue) {}

  public async start(): Promise<void> {
    const usual = await this.queue.attribute('VisibilityTimeout');
    this.hiddenSeconds = Math.min(Math.max(usual, HIDDEN_SECONDS.min), HIDDEN_SECONDS.max);
    // A reader that may not delete would repeat every message. So ask, with a handle that no message has.
    const nothing = [{ ReceiptHandle: 'none' }];
    await Promise.all([this.queue.delete(nothing), this.queue.hide(nothing, 0)].map((call) => call.catch(ifDenied)));
    this.addReceiver(await this.queue.receive(this.hiddenSeconds, 0, this.closing.signal));
  }

  /** Each call is billed, so a reader that keeps up does not ask. */
  public async lag(): Promise<number> {
    return this.wasFull || this.held.size > 0 ? this.queue.attribute('ApproximateNumberOfMessages') : 0;
  }

  public async close(): Promise<void> {
    this.closing.abort();
    this.held.forEach((timer) => clearInterval(timer));
    const handBacks = [...this.held.keys()].map((messages) => this.queue.hide(messages, 0));
    this.held.clear();
    await Promise.race([
      Promise.allSettled([...this.deletes, ...handBacks]),
      sleep(HAND_BACK_MS, undefined, { ref: false }),
    ]);
    this.queue.close();
  }

  private addReceiver(first?: readonly Message[]): void {
    this.receivers++;
    this.receive(first).catch((error: Error) => this.inbox.fail(error));
  }

  /** A full answer adds a receiver, and any other retires one. So an idle queue costs one call in 20 s. */
  private async receive(first?: readonly Message[]): Promise<void> {
    for (let messages = first; ; messages = undefined) {
      messages ??= await this.queue.receive(this.hiddenSeconds, LONG_POLL_SECONDS, this.closing.signal);
      const length = messages.reduce((sum, { Body = '' }) => sum + Body.length, 0);
      this.wasFull = messages.length === MESSAGES_PER_CALL;
      const wantsMore = this.wasFull && length < SMALL_ANSWER_LENGTH;
      if (wantsMore && this.receivers < MAX_RECEIVERS) this.addReceiver();
      if (messages.length > 0) await this.deleteOnceStored(messages);
      if (!wantsMore && this.receivers > 1) return void this.receivers--;
    }
  }

  private deleteOnceStored(messages: readonly Message[]): Promise<void> {
    this.closing.signal.throwIfAborted();
    // If renewals fail for long, the messages come again as repeats.
    const renew = (): void => void this.queue.hide(messages, this.hiddenSeconds).catch(() => undefined);
    this.held.set(messages, setInterval(renew, (this.hiddenSeconds * 1000) / 3));
    return new Promise((resolve) => {
      const onStored = (): void => {
        clearInterval(this.held.get(messages));
        this.held.delete(messages);
        resolve(this.delete(messages));
      };
      this.inbox.put({ messages, onStored });
    });
  }

  private async delete(messages: readonly Message[]): Promise<void> {
    const call = this.queue.delete(messages);
    this.deletes.add(call);
    const failures = await call.finally(() => this.deletes.delete(call));
    if (failures.length === 0) return;
    const [{ Code, Message: reason }] = failures;
    throw new Error(`SQS did not delete ${failures.length} stored messages, which will come again: ${Code}: ${reason}`);
  }
}

function ifDenied(error: Error): void {
  const { name } = error.cause as Error;
  if (httpStatusOf(error.cause) === 403 || name.includes('AccessDenied')) throw error;
}
