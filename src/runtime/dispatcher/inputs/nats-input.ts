import { setImmediate } from 'node:timers/promises';
import { NATS_EVENT_TYPE, type NatsInputConfig, type QueueConfig } from '../../../contract/dispatcher';
import type { Input, InputBatch } from '../../../engine/ports';
import { type CloudEvent, createEvent, eventIn, toBinaryMessage } from '../../shared/cloud-event';
import { type Consumer, type ConsumerMessages, JetStreamApiCodes, JetStreamApiError, type JsMsg } from '../nats';
import { SetupError } from '../setup-error';
import { Metadata } from '../store/layout';
import { unless } from '../store/link';
import { decode } from '../store/message';
import type { NatsStore } from '../store/nats-store';
import { ACK_WAIT_MS } from '../store/streams';

const COPIES_AT_ONCE = 64;
/** The server cuts off a client that is 64 MiB behind. */
const PULL_MESSAGES = 32;

/** Reads someone else's stream. All that it adds to that stream is a consumer. */
export class NatsInput implements Input {
  private consumer: string;
  /** By sequence: the newest handout of each message that is not acknowledged. */
  private readonly held = new Map<number, JsMsg>();
  private session?: AbortController;
  private failure?: Error;
  private wake?: () => void;

  constructor(
    private readonly queue: QueueConfig,
    private readonly config: NatsInputConfig,
    private readonly store: NatsStore,
  ) {
    this.consumer = store.link.layout.inputConsumer(queue.name);
  }

  public async connect(): Promise<void> {
    await this.ensureConsumer();
    this.session = new AbortController();
    void this.pull(await this.store.link.client.consumers.get(this.config.stream, this.consumer), this.session.signal);
  }

  /** Rejects with a `SetupError` if the stream is there, and will never let it read. */
  public async ensureConsumer(): Promise<void> {
    const { stream, subjects = [], fromBeginning } = this.config;
    const { streams, link } = this.store;
    const own = await streams.ensureRead(this.queue);
    const theirs = await link.manager.streams.info(stream).catch(unless(JetStreamApiCodes.StreamNotFound));
    if (theirs === undefined) throw new Error(`the stream "${stream}" does not exist yet`);
    this.consumer = await this.findConsumer();
    // A work queue holds only what nobody has handled. Any other stream may be younger than the trigger.
    const start =
      fromBeginning || theirs.config.retention === 'workqueue'
        ? ({ deliver_policy: 'all' } as const)
        : ({
            deliver_policy: 'by_start_time',
            opt_start_time: own.config.metadata![Metadata.SINCE] ?? own.created,
          } as const);
    const metadata = {
      [Metadata.QUEUE]: this.queue.name,
      [Metadata.PURPOSE]: this.queue.purpose,
      [Metadata.FORMAT]: '1',
    };
    // With more, a later message could pass one that another dispatcher holds.
    const copies = this.queue.delivery.orderBy === undefined ? COPIES_AT_ONCE : 1;
    const wanted = { max_ack_pending: copies, filter_subjects: [...subjects], metadata };
    await streams.ensureConsumer(stream, this.consumer, wanted, start).catch((error: unknown) => {
      if (
        !(error instanceof JetStreamApiError) ||
        error.status !== 400 ||
        error.code === JetStreamApiCodes.StreamNotFound
      ) {
        throw error;
      }
      throw new SetupError(
        `The stream "${stream}" refuses a consumer for the trigger "${this.queue.name}": ${error.message}. ` +
          'Give Source.nats() `subjects` that no other consumer of a work queue reads, or raise the limit on consumers.',
      );
    });
  }

  public async read(stopping: AbortSignal): Promise<InputBatch> {
    const { held } = this;
    if (held.size === 0 && this.failure === undefined && !stopping.aborted) {
      await new Promise<void>((resolve) => stopping.addEventListener('abort', (this.wake = () => resolve())));
      stopping.removeEventListener('abort', this.wake!);
      // The client hands over one message at a time, of those that came together.
      await setImmediate();
    }
    if (this.failure !== undefined) throw this.failure;
    const batch = [...held].sort(([a], [b]) => a - b);
    return {
      records: batch.map(([sequence, message]) => ({
        event: eventOf(message, this.config.contentType),
        place: `${sequence} of the stream ${this.config.stream}`,
      })),
      acknowledge: async () => {
        for (const [sequence] of batch) {
          held.get(sequence)?.ack();
          held.delete(sequence);
        }
      },
    };
  }

  public async close(): Promise<void> {
    this.session?.abort();
    this.session = this.failure = undefined;
    this.held.forEach((message) => message.nak());
    this.held.clear();
  }

  public async lag(): Promise<number> {
    return (await this.store.link.manager.consumers.info(this.config.stream, this.consumer)).num_pending;
  }

  /** The consumer's `max_ack_pending` bounds what is held. */
  private async pull(consumer: Consumer, session: AbortSignal): Promise<void> {
    const heartbeat = setInterval(() => this.held.forEach((message) => message.working()), ACK_WAIT_MS / 3);
    let messages: ConsumerMessages | undefined;
    session.addEventListener('abort', () => messages?.stop());
    try {
      while (!session.aborted) {
        // Two missed heartbeats are how the client learns that the consumer has a new leader.
        messages = await consumer.fetch({ max_messages: PULL_MESSAGES, expires: 30_000, idle_heartbeat: 1500 });
        if (session.aborted) messages.stop();
        for await (const message of messages) {
          if (session.aborted) message.nak();
          else this.held.set(message.seq, message);
          this.wake?.();
        }
      }
    } catch (error) {
      if (!session.aborted) this.failure = error as Error;
      this.wake?.();
    } finally {
      clearInterval(heartbeat);
    }
  }

  /** A consumer knows how far it has read and cannot be renamed, so a renamed trigger goes on with the one that it had. */
  private async findConsumer(): Promise<string> {
    const { manager, layout, config } = this.store.link;
    const ours: Array<{ name: string; queue?: string; purpose?: string }> = [];
    for await (const {
      name,
      config: { metadata = {} },
    } of manager.consumers.list(this.config.stream)) {
      if (metadata[Metadata.OWNER] !== layout.prefix) continue;
      ours.push({ name, queue: metadata[Metadata.QUEUE], purpose: metadata[Metadata.PURPOSE] });
    }
    const usual = layout.inputConsumer(this.queue.name);
    const isLeft = (queue?: string): boolean => !config.queues.some(({ name }) => name === queue);
    const found =
      ours.find(({ name, queue }) => (queue === undefined ? name === usual : queue === this.queue.name)) ??
      ours.find(({ queue, purpose }) => purpose === this.queue.purpose && isLeft(queue));
    return found?.name ?? (ours.some(({ name }) => name === usual) ? `${usual}_${this.queue.purpose}` : usual);
  }
}

/** A CloudEvent in either mode is passed on. Any other message becomes the data of one. */
function eventOf(message: JsMsg, defaultType: string | undefined): CloudEvent {
  const { attributes, body } = decode(message.headers, message.data).event;
  const [, [contentType] = []] = [...(message.headers ?? [])].find(([name]) => /^content-type$/i.test(name)) ?? [];
  const datacontenttype = [attributes.datacontenttype, contentType, defaultType].find(
    (type) => type && /^[ -~]+$/.test(type),
  );
  try {
    const event = eventIn(
      toBinaryMessage({ attributes: { ...attributes, datacontenttype: datacontenttype ?? '' }, body }),
    );
    if (event !== undefined) return event;
  } catch {
    // It is no CloudEvent, or a malformed one.
  }
  const { stream, streamSequence, timestampNanos } = message.info;
  const time = new Date(timestampNanos / 1e6);
  // With the time, as a stream that is created again starts its sequence again.
  const id = `${streamSequence}-${time.getTime()}`;
  const { subject } = message;
  return createEvent(
    { id, source: `/nats/${stream}`, type: NATS_EVENT_TYPE, subject, time: time.toISOString(), datacontenttype },
    body,
  );
}
