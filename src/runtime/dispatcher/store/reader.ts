import { ByteBudget } from './byte-budget';
import { HeldBytes } from './held-bytes';
import type { Link } from './link';
import { ACK_WAIT_MS } from './streams';
import { endOfTurn } from './turn';
import { log } from '../../shared/log';
import type { Consumer, JsMsg } from '../nats';

/** Every reader may be sent this much at once, and the server cuts off a client that is 64 MiB behind. */
const PULL_BYTES = 128 * 1024;
const LARGE_PULLS_AT_ONCE = 8;
const HAND_OUT_AGAIN_MS = 2000;

/** What all readers of a dispatcher share. */
export class ReadingLimits {
  public readonly held = new HeldBytes();
  public readonly largePulls = new ByteBudget(LARGE_PULLS_AT_ONCE);
}

/**
 * Handles the messages of one durable consumer. Each starts as it arrives, so none waits here while its clock runs.
 * The consumer's `max_ack_pending` bounds their number, and `HeldBytes` their size.
 */
export class Reader {
  /** The newest handout of each message. */
  private readonly held = new Map<string, JsMsg>();
  private taken = 0;
  private heartbeat?: NodeJS.Timeout;
  private onIdle?: () => void;

  /** @param handle The message is acknowledged if this resolves, and otherwise handed out again. */
  constructor(
    private readonly link: Link,
    private readonly limits: ReadingLimits,
    private readonly handle: (message: JsMsg) => Promise<void>,
    private readonly stopping: AbortSignal,
  ) {}

  /** Resolves when it is stopped, or when the consumer must be looked up again, as after a change of leader. */
  public async read(stream: string, name: string): Promise<void> {
    const { limits, stopping } = this;
    const consumer = await this.link.client.consumers.get(stream, name);
    while (!stopping.aborted) {
      await limits.held.roomFor(this, stopping);
      const before = this.taken;
      try {
        await this.pull(consumer);
      } catch (error) {
        const { message } = error as Error;
        if (/heartbeats? missed|leadership change|consumer deleted|server shutdown/i.test(message)) return;
        // The client also reports it as an error when a pull has brought all that it asked for.
        if (!/exceeds maxbytes|batch completed/i.test(message)) throw error;
        if (this.taken === before) await limits.largePulls.run(1, () => this.pullOne(consumer));
      }
    }
  }

  /** Resolves when the work under way has ended. */
  public async idle(): Promise<void> {
    if (this.held.size > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
  }

  private async pull(consumer: Consumer): Promise<void> {
    const { stopping } = this;
    // Two missed heartbeats are how the client learns that the consumer has a new leader.
    const messages = await consumer.fetch({ max_bytes: PULL_BYTES, expires: 30_000, idle_heartbeat: 1500 });
    const stop = (): void => messages.stop();
    if (stopping.aborted) stop();
    stopping.addEventListener('abort', stop);
    try {
      for await (const message of messages) void this.take(message);
    } finally {
      stopping.removeEventListener('abort', stop);
    }
  }

  /** For a message that did not fit in a pull. Another dispatcher may have taken it meanwhile. */
  private async pullOne(consumer: Consumer): Promise<void> {
    const message = this.stopping.aborted ? null : await consumer.next({ expires: 1000 });
    if (message) void this.take(message);
  }

  private async take(message: JsMsg): Promise<void> {
    const { held, limits, stopping } = this;
    this.taken++;
    const { stream, streamSequence, timestampNanos } = message.info;
    // With the time, as a stream that is created again counts from 1 again.
    const key = `${streamSequence} ${timestampNanos}`;
    // After an outage the server hands out again what is still being handled here.
    const isRepeat = held.has(key);
    held.set(key, message);
    if (isRepeat) return;
    this.heartbeat ??= setInterval(() => this.beat(), ACK_WAIT_MS / 3);
    limits.held.add(this, message.data.length);
    try {
      await this.handle(message);
      await endOfTurn();
      held.get(key)!.ack();
    } catch (error) {
      if (!stopping.aborted) log.error('Could not handle a message', { stream, seq: streamSequence, error });
      held.get(key)!.nak(stopping.aborted ? undefined : HAND_OUT_AGAIN_MS);
    } finally {
      held.delete(key);
      limits.held.add(this, -message.data.length);
      if (held.size === 0) this.onIdle?.();
    }
  }

  private beat(): void {
    this.held.forEach((message) => message.working());
    if (this.held.size === 0) this.heartbeat = void clearInterval(this.heartbeat);
  }
}
