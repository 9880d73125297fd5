import type { NatsInputConfig, QueueConfig } from '../../../contract/dispatcher';
import type { Input } from '../../../engine/ports';
import { type CloudEvent, createEvent, eventIn, toBinaryMessage } from '../../shared/cloud-event';
import { JetStreamApiCodes, JetStreamApiError, type JsMsg } from '../nats';
import { SetupError } from '../setup-error';
import { Metadata } from '../store/layout';
import { unless } from '../store/link';
import { decode } from '../store/message';
import type { NatsStore } from '../store/nats-store';
import { Reader } from '../store/reader';

const WRAPPED_TYPE = 'cdk8s-fn.nats';
const COPIES_AT_ONCE = 64;

/** Reads someone else's stream. All that it adds to that stream is a consumer. */
export class NatsInput implements Input {
  private consumer: string;

  constructor(
    private readonly queue: QueueConfig,
    private readonly config: NatsInputConfig,
    private readonly store: NatsStore,
  ) {
    this.consumer = store.link.layout.inputConsumer(queue.name);
  }

  /** Rejects with a `SetupError` if the stream is there, and will never let it read. */
  public async connect(): Promise<void> {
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
    const wanted = { max_ack_pending: COPIES_AT_ONCE, filter_subjects: [...subjects], metadata };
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

  public async read(store: (batch: readonly CloudEvent[]) => Promise<void>, stopping: AbortSignal): Promise<void> {
    const reader = new Reader(
      this.store.link,
      this.store.readingLimits,
      (message) => store([eventOf(message)]),
      stopping,
    );
    await reader.read(this.config.stream, this.consumer).finally(() => reader.idle());
  }

  public async lag(): Promise<number> {
    return (await this.store.link.manager.consumers.info(this.config.stream, this.consumer)).num_pending;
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
function eventOf(message: JsMsg): CloudEvent {
  const { attributes, body } = decode(message.headers, message.data).event;
  const [, [contentType] = []] = [...(message.headers ?? [])].find(([name]) => /^content-type$/i.test(name)) ?? [];
  const datacontenttype = [attributes.datacontenttype, contentType].find((type) => type && /^[ -~]+$/.test(type));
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
    { id, source: `/nats/${stream}`, type: WRAPPED_TYPE, subject, time: time.toISOString(), datacontenttype },
    body,
  );
}
